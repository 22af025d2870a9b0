"""Turn ``key=value`` text into values of the types that the notebooks' defaults have.

Left to itself, papermill only warns about a misspelt name and passes a list as a string.
"""

import ast
import itertools
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from activereg.runner.notebook import Job, Notebook, unknown

MAX_RUNS = 100_000
_LEAST = {"seed": 0, "trials": 1}
_KINDS = {bool: "true or false", int: "a whole number", float: "a finite number"}
_DEPTHS = {"[": 1, "(": 1, "{": 1, "]": -1, ")": -1, "}": -1}
_QUOTED = r"""(?<!\w)"[^"]*"|(?<!\w)'[^']*'"""


def jobs(notebooks: Sequence[Notebook], settings: Sequence[str], *, grid: bool = False) -> list[Job]:
    """Return a job for each notebook, with those of the settings that it has a parameter for.

    In a `grid` a setting has several values, as ``a,b,c`` or ``0..19``, and each combination is a job.
    """
    texts = _texts(notebooks, settings)
    found: list[Job] = []
    for notebook in notebooks:
        axes = {}
        for key, text in texts.items():
            if key in notebook.parameters:
                default = notebook.parameters[key].default
                axes[key] = _axis(key, text, default) if grid else [_value(key, text, default)]
        _check_size(len(found) + math.prod(map(len, axes.values())))
        points = itertools.product(*axes.values())
        found += [Job(notebook, dict(zip(axes, point, strict=True))) for point in points]
    return found


def _texts(notebooks: Sequence[Notebook], settings: Sequence[str]) -> dict[str, str]:
    known = dict.fromkeys(key for notebook in notebooks for key in notebook.parameters)
    texts: dict[str, str] = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        key = key.strip()
        if not equals:
            raise ValueError(f"write a parameter as key=value, not {setting!r}")
        if key not in known:
            what = f"parameter of {notebooks[0].name}" if len(notebooks) == 1 else "parameter"
            raise unknown(what, key, known)
        if key in texts:
            raise ValueError(f"parameter {key} is given twice")
        texts[key] = text
    return texts


def _value(key: str, text: str, default: Any) -> Any:
    """Read `text` as a value of the default's type. Text is taken as it stands."""
    if isinstance(default, str):
        return text
    if isinstance(default, list | tuple):
        return _list(key, text.strip(), default)
    kind, value = type(default), _literal(text)
    if kind is bool:
        value = {"true": True, "false": False}.get(text.strip().lower())
    elif kind in (int, float):
        value = _number(text, kind)
    if default is not None and type(value) is not kind:
        wanted = _KINDS.get(kind, f"a Python {kind.__name__}")
        raise ValueError(f"parameter {key} takes {wanted}, such as {default}, not {text!r}")
    if key in _LEAST and kind in (int, float) and value < _LEAST[key]:
        raise ValueError(f"parameter {key} must be at least {_LEAST[key]}, not {value}")
    return value


def _list(key: str, text: str, default: Sequence[Any]) -> list[Any]:
    items = _split(text[1:-1] if text[:1] + text[-1:] in ("[]", "()") else text)
    if default and not items:
        raise ValueError(f"parameter {key} needs at least one entry, as in {key}={default}")
    floats = [entry for entry in default if isinstance(entry, float)]
    example = next(iter(floats or default), None)
    return [_value(key, item, example) for item in items]


def _literal(text: str) -> Any:
    """Read 3, None or {"a": 1} as Python would, and leave any other text as it is."""
    with suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(text.strip())
    return text


def _number(text: str, kind: type) -> float | None:
    with suppress(ValueError):
        if kind is int and text.strip().isdecimal():
            return int(text)  # exact, however long a seed is
        number = float(text)
        if math.isfinite(number) and kind(number) == number:
            return kind(number)
    return None


def _axis(key: str, text: str, default: Any) -> list[Any]:
    """Read one axis of a grid, without its repeats."""
    values: list[Any] = []
    for item in _split(text) or [""]:
        if isinstance(default, list) and not item.startswith(("[", "(")):
            raise ValueError(f"parameter {key} is a list: put each list in brackets, as in {key}={default}")
        if type(default) in (int, float, type(None)) and (ends := re.fullmatch(r"(-?\d+)\.\.(-?\d+)", item)):
            first, last = map(int, ends.groups())
            if last < first:
                raise ValueError(f"parameter {key}: the range {item} is empty")
            _check_size(last - first + 1)
            values += [_value(key, str(number), default) for number in range(first, last + 1)]
        else:
            values.append(_value(key, item, default))
    return list({repr(value): value for value in values}.values())


def _split(text: str) -> list[str]:
    """Split at the commas outside brackets and quotes, and take the quotes off each quoted item."""
    items, depth = [""], 0
    for token in re.findall(f"{_QUOTED}|.", text, re.DOTALL):
        depth += _DEPTHS.get(token, 0)
        if token == "," and depth == 0:
            items.append("")
        else:
            items[-1] += token
    stripped = filter(None, map(str.strip, items))
    return [item[1:-1] if re.fullmatch(_QUOTED, item) else item for item in stripped]


def _check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise ValueError(f"the grid has {runs:,} runs or more; a sweep takes at most {MAX_RUNS:,}")
