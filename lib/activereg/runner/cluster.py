"""Run a sweep's jobs on a Dask cluster, whose workers need none of the caller's files or code."""

import io
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
import zipfile
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from pathlib import Path
from typing import Any

from activereg.runner.notebook import Job, Run

MAX_BYTES = 2**30
WORKER_TIMEOUT = 60  # seconds to wait for a cluster that has no workers

_PROGRAM = """
import pathlib, pickle, sys
folder = pathlib.Path(sys.argv[1])
sys.path.insert(0, str(folder / "library"))
from activereg.runner.kernels import Kernel

run = Kernel(pickle.load(sys.stdin.buffer), folder).run()
(folder / "result").write_bytes(pickle.dumps(run))
"""


def on_cluster(
    address: str, jobs: dict[str, Job], snapshot: Path, report: Callable[[str], object]
) -> Generator[tuple[str, Run], None, None]:
    """Run the jobs through the scheduler at `address`, which gives a lost worker's jobs to the others."""

    # A local function travels as code, not by name. It must use only the standard library.
    def execute(archive: bytes, job: bytes) -> bytes:
        with tempfile.TemporaryDirectory(prefix="activereg-") as folder:
            zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
            command = [sys.executable, "-P", "-c", _PROGRAM, folder]
            process = subprocess.run(command, input=job, capture_output=True)
            if process.returncode:
                last_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
                raise RuntimeError(f"the run ended with status {process.returncode}. {last_line}")
            return Path(folder, "result").read_bytes()

    archive = _archive(snapshot)
    with _connect(address) as client:
        # A task, unlike scattered data, is made again if the worker that holds it is lost.
        with warnings.catch_warnings(action="ignore"):  # of a large graph
            shared = client.submit(bytes, archive)
        executor = client.get_executor(pure=False)
        keys = {executor.submit(execute, shared, pickle.dumps(job)): key for key, job in jobs.items()}
        for _ in _while_alive(client, report):
            for future in wait(keys, timeout=1, return_when=FIRST_COMPLETED).done:
                key = keys.pop(future)
                try:
                    run = pickle.loads(future.result())
                except Exception as error:  # such as KilledWorker, for a run that ends every worker it gets
                    run = Run(jobs[key].notebook, {}, f"failed on the cluster: {error!r}")
                yield key, run
            if not keys:
                return


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask: install activereg with its [cluster] extra") from None
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (TypeError, RuntimeError) as error:  # the address and Dask's settings for encryption disagree
        raise ValueError(
            f"cannot connect to {address}. A tls:// address needs certificates in Dask's settings "
            f"(distributed.comm.tls), and those may forbid tcp://. Dask says: {error}"
        ) from error


def _while_alive(client: Any, report: Callable[[str], object]) -> Iterator[None]:
    """Yield as long as the scheduler answers and has lately had a worker, and report those that it loses."""
    known, last_seen = set(client.nthreads()), time.monotonic()
    if not known:
        report(f"The cluster has no workers; waiting up to {WORKER_TIMEOUT} s for one.")
    while known or time.monotonic() - last_seen <= WORKER_TIMEOUT:
        yield
        try:
            workers = set(client.nthreads())
        except (OSError, AttributeError):  # a client that has lost its scheduler sets it to None
            report("Lost the scheduler.")
            return
        for address in sorted(known - workers):
            report(f"Lost the worker {address}; its runs go to the others.")
        known = workers
        if workers:
            last_seen = time.monotonic()
    report(f"The cluster has had no workers for {WORKER_TIMEOUT} s.")


def _archive(folder: Path) -> bytes:
    paths = sorted(folder.rglob("*"))
    if (size := sum(path.stat().st_size for path in paths)) > MAX_BYTES:
        raise ValueError(f"the input files take {size / 2**30:.1f} GiB; a cluster is sent at most 1 GiB")
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
        for path in paths:
            archive.write(path, path.relative_to(folder))
    return content.getvalue()
