"""R-style formulas that cannot run code.

formulaic hands parts of a formula to Python's eval, and a formula comes with a plan or a saved model, from
anyone. So it sees only text rebuilt from numbers, operators, listed transforms and stand-ins for columns.
"""

import ast
import copy
import math
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from activereg.arrays import Array
from activereg.saving import Saved
from activereg.spaces.matrix import MAX_COLUMNS
from activereg.tables.table import Source

_FROM_NUMPY = ["log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "tan", "tanh"]
_BASES = ["poly", "bs", "cr", "cc"]  # these make several columns
TRANSFORMS = ["I", "center", "scale", *_FROM_NUMPY, *_BASES]
_CONTEXT = {name: getattr(np, name) for name in _FROM_NUMPY} | {"as_number": np.float64}
LONGEST = 100_000

_NAME = r"`[^`]+`|[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"""\s*(?: C\(\s*(?P<category>{_NAME})\s*\)
              | (?:np\.)?(?P<transform>[^\W\d]\w*)\s*\(
              | (?P<plain>(?:df|degree|raw)\s*=(?!=)|(?:True|False)\b|[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?)
              | (?P<column>{_NAME})
              | (?P<operator>\*\*|[<>=!]=|[-+*/:^(),<>.])
              | (?P<other>\S) )""",
    re.VERBOSE,
)
_STAND_IN = re.compile(r"\bcolumn_\d+\b")


@dataclass
class Formula(Saved):
    """A formula's right side: its `text`, with the dots written out and a `stand_ins` key for each column.

    Its first matrix, which is the pool's, gives it its `names` and the `state` of its transforms.
    """

    text: str
    stand_ins: dict[str, Source]
    names: list[str] = field(default_factory=list)
    state: dict[str, dict] = field(default_factory=dict)

    @classmethod
    def parse(cls, written: str, every: Sequence[str] = (), resolve: Callable[[str], str] = str) -> "Formula":
        """Read a formula in which a dot stands for `every` column. `resolve` finds a column by name."""
        stand_ins: dict[Source, str] = {}

        def stand_in(name: str, as_written: bool = False) -> str:
            return stand_ins.setdefault((name, as_written), f"column_{len(stand_ins)}")

        text = ""
        for token in _TOKEN.finditer(written.strip()):
            kind = token.lastgroup or ""
            word = token[kind]
            if kind == "other" or (kind == "transform" and word not in TRANSFORMS):
                raise ValueError(
                    f"{word!r} is not allowed there in a formula, which holds column names (in `backticks` "
                    f"if need be), operators, C(column) and {', '.join(TRANSFORMS)}"
                )
            if kind in ("column", "category"):
                word = stand_in(resolve(word.strip("`")), kind == "category")
            elif kind == "transform":
                word += "("
            elif word == ".":
                word = _sum([stand_in(name) for name in every] or ["1"])
            text += word.replace("^", "**") + " "
            if len(text) > LONGEST:
                raise ValueError(f"the formula, written out, is past the limit of {LONGEST:,} characters")
        return cls(text, {key: source for source, key in stand_ins.items()})

    @cached_property
    def sources(self) -> dict[str, Source]:
        """The stand-ins that are left in some term."""
        return {key: self.stand_ins[key] for key in _STAND_IN.findall(" ".join(map(str, self._terms)))}

    @cached_property
    def _terms(self) -> Any:
        import formulaic  # it is slow to load

        text = self.parse(self.text).text  # that of a saved model is checked again
        with self._explained():
            _count_terms(formulaic.parser.DefaultFormulaParser().get_ast(text))
            return formulaic.Formula(text)

    def matrix(self, values: list, rows: int, limit: int) -> Array:
        """Return at most `limit` columns, given amounts or a Categorical for each of the `sources`."""
        from formulaic import ModelSpec
        from formulaic.parser.types import Factor, Term

        frame = pd.DataFrame(dict(zip(self.sources, values, strict=True)), index=range(rows), copy=False)
        levels = {key: len(cells.cat.categories) for key, cells in frame.items() if cells.dtype == "category"}
        terms, widths, as_written = [], {}, {}
        with self._explained(), warnings.catch_warnings(action="ignore"):  # log(0) is refused later, by row
            for term in self._terms:
                widths[str(term)] = math.prod(self._width(factor.expr, levels) for factor in term.factors)
                factors = []
                for factor in term.factors:
                    code = ast.unparse(_AsInR().visit(ast.parse(factor.expr, mode="eval")))
                    as_written[code] = factor.expr
                    factors.append(Factor(code, eval_method=factor.eval_method))
                terms.append(Term(factors))
            if not terms:
                raise ValueError("the formula has no terms")
            if sum(widths.values()) > limit:
                raise too_wide(f"the term {self._shown(max(widths, key=widths.__getitem__))!r}", limit)
            spec = ModelSpec(terms, na_action="ignore", transform_state=copy.deepcopy(self.state))
            matrix = spec.get_model_matrix(frame, context=_CONTEXT)

        def restored(factor: re.Match[str]) -> str:
            return self._shown(as_written.get(factor[1]) or factor[1]) + factor[2].replace("[T.", "[", 1)

        state = matrix.model_spec.transform_state
        if not self.names:
            # A category's own text, in square brackets, may look like a stand-in.
            self.names = [re.sub(r"([^\[\]:]+)(\[.*?\](?=:|$)|)", restored, name) for name in matrix.columns]
            for call, items in state.items():
                self.state[call] = {key: _plain(item) for key, item in items.items()}
        if state.keys() != self.state.keys() or matrix.shape[1] != len(self.names):
            raise ValueError("the saved formula does not match what was saved of its transforms")
        return matrix.to_numpy(float)

    def _width(self, factor: str, levels: dict) -> int:
        """Bound the columns of one factor. Refuse arithmetic on categories, or of unbounded cost."""
        if factor in levels:
            return levels[factor]
        top = ast.parse(factor, mode="eval").body
        for node in ast.walk(top):
            if problem := _problem(node, top, levels):
                raise ValueError(self._shown(f"in the formula's term {factor!r}, {problem}"))
        if not isinstance(top, ast.Call) or ast.unparse(top.func) not in _BASES:
            return 1
        sizes = [math.ceil(min(ast.literal_eval(option), 1e9)) for option in _options(top)]
        return max([1, *sizes]) if sizes else 3

    def _shown(self, text: str) -> str:
        def name(stand_in: re.Match[str]) -> str:
            name, as_written = self.stand_ins[stand_in[0]]
            return f"C({name})" if as_written else name

        return _STAND_IN.sub(name, text)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from formulaic.errors import FormulaicError

        try:
            yield
        except (FormulaicError, SyntaxError, RecursionError) as error:
            reason = str(error).splitlines()[0] if isinstance(error, FormulaicError) else "invalid syntax"
            formula = self._shown(self.text).strip()
            raise ValueError(
                f"the formula {formula[:80]!r} cannot be used: {self._shown(reason)[:200]}"
            ) from error


def too_wide(cause: str, limit: int) -> ValueError:
    """Return the error for a model with too many columns."""
    return ValueError(
        f"the model would have more than {limit:,} columns, its limit, because of {cause}. "
        "Leave columns out with --ignore, or ask for a smaller --degree or --formula"
    )


class _AsInR(ast.NodeTransformer):
    """Make a comparison a number, and let a B-spline go on past the pool's range."""

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        return ast.Call(ast.Name("as_number"), [self.generic_visit(node)], [])  # type: ignore[list-item]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) == "bs":
            node.keywords.append(ast.keyword("extrapolation", ast.Constant("extend")))
        return self.generic_visit(node)


def _plain(item: Any) -> Any:
    """Return a piece of state as data that can be saved. `poly` keeps its lists as dicts by position."""
    if isinstance(item, dict):
        return [float(item[place]) for place in range(len(item))]
    return np.asarray(item).tolist()


def _sum(terms: list[str]) -> str:
    """Add terms in nested halves, so that a long sum is not a deep tree."""
    half = len(terms) // 2
    return f"({_sum(terms[:half])} + {_sum(terms[half:])})" if half else terms[0]


def _count_terms(node: Any) -> int:
    """Bound the terms that formulaic goes through to expand a formula, and refuse if they are too many."""
    if not hasattr(node, "operator"):
        return 1
    symbol, counts = node.operator.symbol, [_count_terms(argument) for argument in node.args]
    if symbol == "**":
        power = str(node.args[1])
        if not power.isdecimal() or not 0 < int(power) <= 20:
            raise ValueError("in a formula, ^ takes a whole number from 1 to 20; for a power, write I(x^0.5)")
        if not hasattr(node.args[0], "operator"):  # R would take x^2 for x
            raise ValueError("in a formula, ^ makes products of a sum's terms; for a power, write I(x^2)")
        count = counts[0] ** int(power)
    elif symbol == ":":
        count = math.prod(counts)
    elif symbol in ("*", "/"):
        count = sum(counts) + math.prod(counts)
    else:
        count = sum(counts)
    if count > 10 * MAX_COLUMNS:
        raise too_wide(f"the formula's operator {symbol}", MAX_COLUMNS)
    return count


def _problem(node: ast.AST, top: ast.AST, categories: Collection[str]) -> str | None:
    """Say what is wrong with one node of the factor `top`."""
    if isinstance(node, ast.Name) and node.id in categories:
        return f"{node.id} holds categories, not numbers"
    if isinstance(node, ast.Tuple | ast.Starred | ast.Attribute):
        return "a transform takes one expression"
    if isinstance(node, ast.Compare) and len(node.ops) > 1:
        return "comparisons cannot be chained"
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
        return None if _STAND_IN.search(ast.unparse(node)) else "a power must involve a column"
    if isinstance(node, ast.Call):
        name, options = ast.unparse(node.func), _options(node)
        if name not in _BASES and options:
            return "this transform takes one expression"
        if name in _BASES and not (node is top and all(isinstance(one, ast.Constant) for one in options)):
            return f"{name} must stand alone, with plain numbers as its options"
    return None


def _options(call: ast.Call) -> list[ast.expr]:
    return call.args[1:] + [keyword.value for keyword in call.keywords]
