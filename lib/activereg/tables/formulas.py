"""R-style formulas that cannot run code.

A formula comes with a plan or a saved model, from anyone, and formulaic would hand its factors to Python's
eval. So formulaic parses the terms and multiplies them out, and the factors are worked out here.
"""

import ast
import math
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from activereg.arrays import Array
from activereg.saving import Saved
from activereg.spaces.matrix import MAX_COLUMNS
from activereg.tables.table import Variable

_FROM_NUMPY = ["log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "tan", "tanh"]
_BASES = ["poly", "bs", "cr", "cc"]  # these make several columns
TRANSFORMS = ["I", "center", "scale", *_FROM_NUMPY, *_BASES]
_OPERATORS: dict[type, np.ufunc] = {
    ast.UAdd: np.positive,
    ast.USub: np.negative,
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_FAULTS = (SyntaxError, RecursionError, ValueError, TypeError, LookupError, OverflowError)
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
    stand_ins: dict[str, Variable]
    names: list[str] = field(default_factory=list)
    state: dict[str, dict] = field(default_factory=dict)

    @classmethod
    def parse(cls, written: str, every: Sequence[str] = (), resolve: Callable[[str], str] = str) -> "Formula":
        """Read a formula in which a dot stands for `every` column. `resolve` finds a column by name."""
        stand_ins: dict[Variable, str] = {}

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
    def variables(self) -> dict[str, Variable]:
        """The stand-ins that are left in some term."""
        return {key: self.stand_ins[key] for key in _STAND_IN.findall(" ".join(map(str, self._terms)))}

    @cached_property
    def _terms(self) -> Any:
        import formulaic  # it is slow to load

        with self._explained():
            _count_terms(formulaic.parser.DefaultFormulaParser().get_ast(self.text))
            return formulaic.Formula(self.text)

    def matrix(self, values: list, rows: int, limit: int) -> Array:
        """Return at most `limit` columns, given amounts or a Categorical for each of the `variables`."""
        from formulaic import ModelSpec
        from formulaic.parser.types import Factor, Term

        columns = dict(zip(self.variables, values, strict=True))
        terms, factors, width = [], {}, 0
        with self._explained(), warnings.catch_warnings(action="ignore"):  # log(0) is refused later, by row
            for term in self._terms:
                codes = [factor.expr for factor in term.factors if factor.expr != "1"]
                trees = {f"\0{code}\0": ast.parse(code, mode="eval").body for code in codes}
                width += math.prod(_width(tree, columns) for tree in trees.values())
                if width > limit:
                    raise too_wide(f"the term {':'.join(codes)!r}", limit)
                for name, tree in trees.items():
                    factors[name] = self._factor(tree, columns, rows)
                terms.append(Term([Factor(name, eval_method="lookup") for name in trees]) if trees else term)
            if not terms:
                raise ValueError("it has no terms")
            no_data = pd.DataFrame(index=range(rows))
            matrix = ModelSpec(terms, na_action="ignore").get_model_matrix(no_data, context=factors)
        # Factors are set off by null characters, as a category's own text may look like a stand-in.
        names = [re.sub("\0(.*?)\0", lambda code: self._shown(code[1]), name) for name in matrix.columns]
        self.names = [name.replace("[T.", "[") for name in names]
        return matrix.to_numpy(float)

    def _factor(self, tree: ast.expr, columns: dict, rows: int) -> Any:
        """Return a factor's column of numbers or of categories, or the columns of a basis."""
        match tree:
            case ast.Name(key):
                return pd.Series(columns[key], copy=False)
            case ast.Call(ast.Name(name), [argument, *options], keywords) if name in _BASES:
                named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in keywords}
                if name == "bs":  # it goes on past the pool's range
                    named["extrapolation"] = "extend"
                amounts = self._amounts(argument, columns)
                return self._stateful(tree, amounts, *map(ast.literal_eval, options), **named)
        return np.full(rows, self._amounts(tree, columns))

    def _amounts(self, tree: ast.expr, columns: dict) -> Any:
        """Work out arithmetic in floats, in which a comparison is 0 or 1."""
        match tree:
            case ast.Constant(int(number) | float(number)):
                return np.float64(number)
            case ast.Name(key) if isinstance(columns[key], pd.Categorical):
                raise ValueError(f"{key} holds categories, not numbers")
            case ast.Name(key):
                return columns[key]
            case ast.UnaryOp(sign, operand):
                return _OPERATORS[type(sign)](self._amounts(operand, columns))
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
                operands = self._amounts(left, columns), self._amounts(right, columns)
                return np.float64(_OPERATORS[type(sign)](*operands))
            case ast.Call(ast.Name("I"), [argument], []):
                return self._amounts(argument, columns)
            case ast.Call(ast.Name("center" | "scale"), [argument], []):
                return self._stateful(tree, self._amounts(argument, columns))
            case ast.Call(ast.Name(name), [argument], []) if name in _FROM_NUMPY:
                return getattr(np, name)(self._amounts(argument, columns))
        raise ValueError(f"{ast.unparse(tree)} is not allowed there")

    def _stateful(self, call: ast.Call, *arguments: Any, **options: Any) -> Any:
        """Apply one of formulaic's transforms, with what it has learnt from the pool."""
        from formulaic import transforms

        if self.names and ast.unparse(call) not in self.state:
            raise ValueError("it does not match what was saved of its transforms")
        state = self.state.setdefault(ast.unparse(call), {})
        return transforms.TRANSFORMS[ast.unparse(call.func)](*arguments, _state=state, **options)

    def _shown(self, text: str) -> str:
        def name(stand_in: re.Match[str]) -> str:
            name, as_written = self.stand_ins.get(stand_in[0], (stand_in[0], False))
            return f"C({name})" if as_written else name

        return _STAND_IN.sub(name, text)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from formulaic.errors import FormulaicError

        try:
            yield
        except (FormulaicError, *_FAULTS) as error:
            reason = self._shown(str(error).partition("\n")[0])
            raise ValueError(f"the formula cannot be used: {reason[:300]}") from error


def too_wide(cause: str, limit: int) -> ValueError:
    """Return the error for a model with too many columns."""
    return ValueError(
        f"the model would have more than {limit:,} columns, its limit, because of {cause}. "
        "Leave columns out with --ignore, or ask for a smaller --degree or --formula"
    )


def _width(factor: ast.expr, columns: dict) -> int:
    """Bound the columns of a factor, before it is worked out."""
    match factor:
        case ast.Name(key) if isinstance(columns[key], pd.Categorical):
            return len(columns[key].categories)
        case ast.Call(ast.Name(name), [_, *options], keywords) if name in _BASES:
            sizes = [*options, *(keyword.value for keyword in keywords)]
            if not all(isinstance(size, ast.Constant) for size in sizes):
                raise ValueError(f"{name} takes plain numbers as its options")
            return max([1, *map(ast.literal_eval, sizes)]) if sizes else 3
    return 1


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
            raise ValueError("^ takes a whole number from 1 to 20; for a power, write I(x^0.5)")
        if not hasattr(node.args[0], "operator"):  # R would take x^2 for x
            raise ValueError("^ makes products of a sum's terms; for a power, write I(x^2)")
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
