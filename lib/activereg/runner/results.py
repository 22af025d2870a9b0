"""Write executed notebooks and their figures to a folder."""

import json
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from activereg import resources
from activereg.files import replacing
from activereg.runner.notebook import Notebook, Run


def prepare_folder(out: Path, notebooks: Sequence[Notebook]) -> None:
    """Create the output folder, unless writing there would replace a source or a committed figure."""
    if out.resolve() in {resources.ROOT.resolve(), resources.NOTEBOOKS.resolve()}:
        raise ValueError(f"--out {out} holds the paper itself; choose another folder")
    for notebook in notebooks:
        if (out / notebook.path.name).resolve() == notebook.path.resolve():
            raise ValueError(f"--out {out} would overwrite {notebook.path}; choose another folder")
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()  # an unwritable folder is found now, not after the runs


def write_folder(runs: Sequence[Run], out: Path) -> None:
    """Write the runs and ``claims.json``, which also keeps the claims of earlier runs in that folder."""
    earlier = {}
    for path in out.glob("[!.]*.ipynb"):
        with suppress(ValueError):  # a file of the user's that only looks like a notebook
            if (notebook := Notebook.read(path)).code:
                earlier[path.name] = notebook
    present = earlier | {run.notebook.path.name: run.notebook for run in runs}
    claims = [claim for name in sorted(present) for claim in present[name].claims]
    files = {out / "claims.json": (json.dumps(claims, indent=1, ensure_ascii=False) + "\n").encode()}
    for run in runs:
        files[out / run.notebook.path.name] = run.notebook.text.encode()
        files |= {out / "figures" / name: content for name, content in run.figures.items()}
    (out / "figures").mkdir(exist_ok=True)
    write_together(files)
    stale = _figure_names(earlier.values()) - _figure_names(present.values())
    for file in (out / "figures").iterdir():
        if file.stem in stale and file.suffix in (".png", ".pdf"):
            file.unlink()


def write_together(files: dict[Path, bytes]) -> None:
    """Write every file aside before any is replaced, so that a full disk or a kill changes none."""
    with ExitStack() as drafts:
        for path, content in files.items():
            drafts.enter_context(replacing(path)).write_bytes(content)


def _figure_names(notebooks: Iterable[Notebook]) -> set[str]:
    return {figure["name"] for notebook in notebooks for figure in notebook.figures}
