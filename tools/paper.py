"""Run the paper's notebooks, and refresh notebooks/, figures/ and the front page if every claim holds.

    python tools/paper.py [NAME ...]

The run itself stays in build/paper.
"""

import base64
import io
import shutil
import sys
from collections.abc import Sequence

import numpy as np
from front_page import with_claims
from matplotlib.image import imread

from activereg import cli, resources
from activereg.runner.notebook import Notebook, find, shipped
from activereg.runner.results import write_together

GREY_LEVELS = 8  # of 255; another processor moves a pixel by up to 5


def refresh(names: Sequence[str]) -> int:
    """Return the exit status. Nothing is replaced unless it is 0."""
    sources, out = find(names), resources.ROOT / "build" / "paper"
    if strangers := [
        source.path for source in sources if not resources.NOTEBOOKS.samefile(source.path.parent)
    ]:
        raise ValueError(f"{strangers[0]} is not one of the paper's notebooks")
    shutil.rmtree(out, ignore_errors=True)
    if status := cli.main(["run", *names, "--out", str(out)]):
        print("The committed files were left as they were.")
        return status
    if edited := [source.path.name for source in sources if Notebook.read(source.path) != source]:
        raise ValueError(f"{edited[0]} was edited while it ran, so nothing was replaced")

    figures, files = resources.ROOT / "figures", {}
    paper = {notebook.name: notebook for notebook in shipped()}
    for source in sources:
        run = Notebook.read(out / source.path.name)
        text = run.text
        for figure in run.figures:
            drawn = {
                figures / file.name: file.read_bytes() for file in out.glob(f"figures/{figure['name']}.*")
            }
            png = figures / f"{figure['name']}.png"
            if all(path.exists() for path in drawn) and look_the_same(drawn[png], png.read_bytes()):
                text = text.replace(_base64(drawn[png]), _base64(png.read_bytes()))
            else:
                files |= drawn
        files[source.path], paper[source.name] = text.encode(), run
    page = resources.ROOT / "docs" / "index.md"
    files[page] = with_claims(page.read_text(encoding="utf-8"), list(paper.values())).encode()
    write_together(
        {path: new for path, new in files.items() if not path.exists() or path.read_bytes() != new}
    )

    shown = {figure["name"] for notebook in paper.values() for figure in notebook.figures}
    for file in figures.iterdir():
        if file.suffix in (".png", ".pdf") and file.stem not in shown:
            file.unlink()
    print("Refreshed notebooks/, figures/ and docs/index.md.")
    return 0


def look_the_same(png: bytes, other: bytes) -> bool:
    """Tell whether two pictures differ by a few grey levels at most, in every pixel."""
    try:
        one, two = imread(io.BytesIO(png)), imread(io.BytesIO(other))
    except (SyntaxError, OSError):  # a damaged file
        return False
    return one.shape == two.shape and round(255 * np.abs(one - two).max()) <= GREY_LEVELS


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


if __name__ == "__main__":
    try:
        sys.exit(refresh(sys.argv[1:]))
    except ValueError as error:
        sys.exit(str(error))
