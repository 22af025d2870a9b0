"""Find notebooks, and read their parameters, claims and figures without running anything."""

import ast
import difflib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from activereg import resources

RELATIONS = {"≤": "at most", "≥": "at least", "=": "equals", "≈": "near"}


class Parameter(NamedTuple):
    """One line of a notebook's parameters cell."""

    default: Any
    help: str


@dataclass(frozen=True)
class Notebook:
    """A notebook's file as it was when read. An executed one records its claims and figures."""

    path: Path
    text: str

    @classmethod
    def read(cls, path: Path) -> "Notebook":
        return cls(path, path.read_text(encoding="utf-8"))

    @property
    def name(self) -> str:
        """The file's name without its number, as in ``kappa_equals_d``."""
        return _unnumbered(self.path)

    @cached_property
    def cells(self) -> list[dict[str, Any]]:
        """The cells as JSON, each with its source as one string."""
        try:
            return [cell | {"source": "".join(cell["source"])} for cell in json.loads(self.text)["cells"]]
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{self.path} is not a Jupyter notebook") from None

    @property
    def code(self) -> list[dict[str, Any]]:
        return [cell for cell in self.cells if cell["cell_type"] == "code"]

    @property
    def title(self) -> str:
        opening = self.cells[0]["source"] if self.cells else ""
        return opening[2:].partition("\n")[0] if opening.startswith("# ") else self.name

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        """The assignments in the cell tagged ``parameters``, each with the comment that ends it."""
        source = next((cell["source"] for cell in self.code if is_parameters(cell)), "")
        try:
            statements = ast.parse(source).body
        except SyntaxError:
            raise ValueError(f"{self.path}: each parameter must be written as `name = value`") from None
        lines, found = source.encode().splitlines(), {}
        for statement in statements:
            match statement:
                case ast.Assign([ast.Name(key)]) | ast.AnnAssign(ast.Name(key), value=ast.expr()):
                    comment = lines[(statement.end_lineno or 1) - 1][statement.end_col_offset :]
                    found[key] = Parameter(_default(statement), comment.decode().lstrip(" #"))
        return found

    @property
    def claims(self) -> list[dict[str, Any]]:
        return [{"notebook": self.name, **claim} for claim in self._records("claim")]

    @property
    def figures(self) -> list[dict[str, Any]]:
        return self._records("figure")

    def _records(self, kind: str) -> list[dict[str, Any]]:
        outputs = (output for cell in self.code for output in cell.get("outputs", []))
        recorded = (output.get("metadata", {}).get("activereg", {}) for output in outputs)
        return [record[kind] for record in recorded if kind in record]


class Job(NamedTuple):
    """A notebook, and the parameters that replace its defaults in one run."""

    notebook: Notebook
    parameters: dict[str, Any]

    def __str__(self) -> str:
        return " ".join([self.notebook.name, *(f"{key}={value}" for key, value in self.parameters.items())])


class Run(NamedTuple):
    """An executed notebook, its figures by file name, and why it stopped early if it did."""

    notebook: Notebook
    figures: dict[str, bytes]
    error: str | None


def is_parameters(cell: dict[str, Any]) -> bool:
    return "parameters" in cell["metadata"].get("tags", [])


def shipped() -> list[Notebook]:
    """Return the paper's notebooks in reading order."""
    return [Notebook.read(path) for path in _shipped_paths().values()]


def find(names: Sequence[str]) -> list[Notebook]:
    """Return the notebooks of these names or at these paths, or the whole paper if there are none."""
    found: dict[str, Notebook] = {}
    for path in map(_locate, names):
        notebook = Notebook.read(path)
        if not found.setdefault(notebook.name, notebook).path.samefile(path):
            raise ValueError(f"two notebooks are named {notebook.name}; run them apart")
    return list(found.values()) or shipped()


def unknown(what: str, word: str, choices: Iterable[str]) -> ValueError:
    """Return the refusal of a misspelt word, which suggests the nearest choice or else lists them all."""
    choices = list(choices)
    nearest = difflib.get_close_matches(word, choices, n=1)
    advice = f"did you mean {nearest[0]}?" if nearest else f"choose from: {', '.join(choices) or 'none'}"
    return ValueError(f"no {what} is named {word!r}; {advice}")


def _default(assignment: Any) -> Any:
    """Return a parameter's default, or None if it takes code to find it."""
    try:
        default = ast.literal_eval(assignment.value)
    except ValueError:
        return None
    is_float = isinstance(assignment, ast.AnnAssign) and ast.unparse(assignment.annotation) == "float"
    return float(default) if is_float and type(default) is int else default


def _shipped_paths() -> dict[str, Path]:
    return {_unnumbered(path): path for path in sorted(resources.NOTEBOOKS.glob("[0-9]*.ipynb"))}


def _unnumbered(path: Path) -> str:
    return re.sub(r"^\d+_", "", path.stem)


def _locate(name: str) -> Path:
    path, paths = Path(name), _shipped_paths()
    if path.suffix == ".ipynb" and (path.exists() or path.name != name):
        return path
    if _unnumbered(path) not in paths:
        raise unknown("notebook", name, paths)
    return paths[_unnumbered(path)]
