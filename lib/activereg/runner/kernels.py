"""Execute notebooks on this machine, each in a fresh kernel of the running interpreter."""

import os
import tempfile
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from papermill.parameterize import parameterize_notebook

from activereg.runner.notebook import Job, Notebook, Run

_KERNELSPEC = {"display_name": "Python 3", "language": "python", "name": "python3"}
_LONGEST_SOCKET_FOLDER = 90  # a socket's whole path holds 103 bytes on macOS


def on_cores(
    count: int, jobs: dict[str, Job], snapshot: Path | None = None, on_cell: Callable = lambda: None
) -> Generator[tuple[str, Run], None, None]:
    """Run `count` jobs at a time, and yield each key with its run as it ends.

    An interrupt kills the kernels, and gets a note for each cell that was running.
    """
    kernels = {key: Kernel(job, snapshot, on_cell) for key, job in jobs.items()}
    threads, keys = ThreadPoolExecutor(count), {}
    try:
        keys = {threads.submit(kernel.run): key for key, kernel in kernels.items()}
        for future in as_completed(keys):
            yield keys.pop(future), future.result()
    except KeyboardInterrupt as interrupt:
        for future, key in keys.items():
            if future.running():
                interrupt.add_note(f"{jobs[key]} was interrupted {kernels[key].place}")
        raise
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for kernel in kernels.values():
            kernel.kill()
        threads.shutdown()


class Kernel:
    """One run of a job. Given the folder of a `Snapshot`, it uses the library and the input files there."""

    def __init__(self, job: Job, snapshot: Path | None, on_cell: Callable = lambda: None) -> None:
        self.place = "before its first cell"
        self._job, self._snapshot, self._on_cell = job, snapshot, on_cell
        self._manager: Any = None
        self._is_killed = False

    def kill(self) -> None:
        """End the run from another thread."""
        self._is_killed = True
        with suppress(AttributeError):  # it has ended, or has no process yet and stops at its first cell
            self._manager.provisioner.process.kill()

    def run(self) -> Run:
        """Execute the notebook. A cell that fails is named in the result, and not raised."""
        document = _with_parameters(self._job)
        with tempfile.TemporaryDirectory(prefix="activereg-") as scratch:
            figures = Path(scratch, "figures")
            figures.mkdir()
            error = self._execute(document, scratch, figures)
            saved = {file.name: file.read_bytes() for file in sorted(figures.iterdir())}
        document.metadata = {"kernelspec": _KERNELSPEC, "language_info": {"name": "python"}}  # no versions
        return Run(Notebook(self._job.notebook.path, nbformat.writes(document) + "\n"), saved, error)

    def _execute(self, document: Any, scratch: str, figures: Path) -> str | None:
        # The user's settings must not reach the kernel, nor a stray random.py in their folder.
        Path(scratch, "matplotlibrc").touch()
        env = os.environ | {"ACTIVEREG_FIGURES": str(figures), "IPYTHONDIR": scratch, "MATPLOTLIBRC": scratch}
        cwd = None
        if self._snapshot:
            cwd, library = self._snapshot / "inputs", str(self._snapshot / "library")
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [library, env.get("PYTHONPATH")]))
        self._manager = _manager(scratch)
        client = NotebookClient(
            document,
            self._manager,
            extra_arguments=["--InteractiveShellApp.ignore_cwd=True"],
            shutdown_kernel="immediate",
            startup_timeout=300,
            iopub_timeout=60,
            record_timing=False,
            coalesce_streams=True,
            on_cell_execute=self._enter,
        )
        try:
            client.execute(cwd=cwd, env=env, cleanup_kc=True)
        except CellExecutionError as cause:
            if cause.ename != "SystemExit" or cause.evalue not in ("", "0"):  # as papermill has it
                return f"failed {self.place}: {cause.ename}: {cause.evalue}"
        except RuntimeError as cause:  # the kernel died, or never started
            return f"failed {self.place}: {cause}"
        finally:
            self._manager = None
        return None

    def _enter(self, cell: Any, cell_index: int) -> None:
        if self._is_killed:
            raise DeadKernelError
        first_line = cell.source.strip().partition("\n")[0]
        self.place = f"in cell {cell_index + 1} (`{first_line[:70]}`)"
        self._on_cell()


def _manager(scratch: str) -> AsyncKernelManager:
    options: dict[str, Any] = {"connection_file": os.path.join(scratch, "kernel.json")}
    if os.name == "posix" and len(os.fsencode(scratch)) <= _LONGEST_SOCKET_FOLDER:
        options |= {"transport": "ipc", "ip": os.path.join(scratch, "k")}  # no ports to race for
    own_interpreter = KernelSpecManager(kernel_dirs=[])
    return AsyncKernelManager(kernel_spec_manager=own_interpreter, **options)


def _with_parameters(job: Job) -> Any:
    """Return the notebook without its outputs, and with papermill's cell of parameters if there are any."""
    document = nbformat.v4.upgrade(nbformat.reads(job.notebook.text, as_version=4))
    for cell in document.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    if not job.parameters:
        return document
    document.metadata.papermill = {}  # papermill expects this, and tags
    for cell in document.cells:
        cell.metadata.setdefault("tags", [])
    return parameterize_notebook(document, job.parameters, kernel_name="python3", language="python")
