"""Run a grid of jobs, keeping each run as it ends, so that a sweep that was killed can go on."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from activereg.runner.notebook import RELATIONS, Job, Notebook, Run
from activereg.runner.results import write_together
from activereg.runner.snapshot import Snapshot

NUMBERS = ["predicted", "measured", "low", "high"]


class Sweep:
    """A grid's runs in the folder `out`, each named by a digest of its parameters, code and input files.

    `pending` has the jobs that are still to run, by the name of their folder under `out`.
    """

    def __init__(self, jobs: Sequence[Job], out: Path, snapshot: Snapshot) -> None:
        self.out = out
        self.jobs: dict[str, Job] = {}
        self.pending: dict[str, Job] = {}
        self._errors: dict[str, str | None] = {}
        for job in jobs:
            digest, frozen = snapshot.add(job)
            key = f"runs/{job.notebook.name}-{digest}"
            self.jobs[key] = job
            if not self._finished(key).exists():
                self.pending[key] = frozen

    def keep(self, key: str, run: Run) -> None:
        """Write a run. One that stopped early is kept as ``failed.ipynb``, and tried again next time."""
        folder = self.out / key
        folder.mkdir(parents=True, exist_ok=True)
        write_together({folder / name: content for name, content in run.figures.items()})
        # The notebook goes last, since it is what marks a run as finished.
        (folder / "failed.ipynb").unlink(missing_ok=True)
        path = folder / "failed.ipynb" if run.error else self._finished(key)
        write_together({path: run.notebook.text.encode()})
        self._errors[key] = run.error

    def records(self) -> Iterator[dict[str, Any]]:
        """Yield a record for each claim of each run, and one for each unfinished run, in the grid's order."""
        for key, job in self.jobs.items():
            run = {"notebook": job.notebook.name, "parameters": job.parameters, "run": key}
            if not self._finished(key).exists():
                yield run | {"verdict": "error", "error": self._errors.get(key) or "was not run"}
                continue
            for claim in Notebook.read(self._finished(key)).claims:
                values = [claim["predicted"], claim["measured"], *claim["interval"]]
                numbers = dict(zip(NUMBERS, map(float, values), strict=True))  # JSON has "inf" as text
                yield claim | run | numbers | {"relation": RELATIONS[claim["relation"]]}

    def _finished(self, key: str) -> Path:
        return self.out / key / f"{self.jobs[key].notebook.name}.ipynb"
