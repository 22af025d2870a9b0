"""Freeze all that a sweep's runs depend on, so that every worker runs the same code on the same files."""

import hashlib
import json
import os
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import Any

from activereg import resources
from activereg.files import file_digest
from activereg.runner.notebook import Job

_NUMERICS = ("numpy", "scipy", "pandas", "scikit-learn")


class Snapshot:
    """A folder with copies of the library, its tables, and the files that parameters name.

    Kernels import from ``library`` and work in ``inputs``, so an edit during a sweep cannot reach them.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.inputs = folder, folder / "inputs"
        package = folder / "library" / "activereg"  # laid out as in a wheel
        skipped = shutil.ignore_patterns(".*", "__pycache__", "*.ipynb")
        shutil.copytree(Path(resources.__file__).parent, package, ignore=skipped)
        shutil.copytree(resources.DATA, package / "data", ignore=skipped, dirs_exist_ok=True)
        (package / "notebooks").mkdir(exist_ok=True)
        self.inputs.mkdir()
        files = sorted(file for file in package.rglob("*") if file.is_file())
        contents = {file.relative_to(package).as_posix(): file_digest(file) for file in files}
        self._code = _digest(contents, [version(name) for name in _NUMERICS])
        self._copies: dict[str, tuple[str, str]] = {}

    def add(self, job: Job) -> tuple[str, Job]:
        """Copy in a job's input files. Return a digest of all that decides its result, and the job to run."""
        defaults = {key: parameter.default for key, parameter in job.notebook.parameters.items()}
        values = defaults | job.parameters
        digests: list[str] = []
        moved = {key: self._moved(value, digests) for key, value in values.items()}
        changed = {
            key: value for key, value in moved.items() if key in job.parameters or value != values[key]
        }
        cells = [(cell["cell_type"], cell["source"]) for cell in job.notebook.cells]
        return _digest(self._code, cells, repr(moved), digests), Job(job.notebook, changed)

    def _moved(self, value: Any, digests: list[str]) -> Any:
        """Return a parameter as the kernel should see it, and note the digest of each file that it names."""
        if isinstance(value, list):
            return [self._moved(entry, digests) for entry in value]
        if isinstance(value, dict):
            return {key: self._moved(entry, digests) for key, entry in value.items()}
        if not isinstance(value, str) or not os.path.isfile(os.path.expanduser(value)):
            return value
        if value not in self._copies:
            self._copies[value] = self._copy(value)
        name, digest = self._copies[value]
        digests.append(digest)
        return name

    def _copy(self, name: str) -> tuple[str, str]:
        # A relative name stays as it is: it may be a column's name that only happens to be a file's too.
        source = Path(os.path.expanduser(name))
        if source.is_absolute() or ".." in source.parts:
            name = f"elsewhere/{_digest(name)}/{source.name}"
        copy = self.inputs / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
        return name, file_digest(copy)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]
