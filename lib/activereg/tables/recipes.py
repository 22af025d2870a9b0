"""A plan's options, which stay until they are taken back."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from activereg.arrays import one_of, whole_number
from activereg.tables.candidates import check_totals, usable_columns
from activereg.tables.formulas import Formula
from activereg.tables.table import Table, Variable, listed
from activereg.tables.values import read_column

LABEL = "label"
RESERVED = ("row", LABEL, "batch", "activereg")  # a plan's own columns
HIGHEST_DEGREE = 50
LOSSES = ["auto", "squared", "logistic", "absolute"]
# The functions of NumPy that a formula's left side may apply to the labels, and what undoes each.
INVERSES: dict[str, Callable] = {
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda values: 10.0**values,
    "log1p": np.expm1,
    "sqrt": lambda values: np.maximum(values, 0) ** 2,
}
_NO_COLUMNS = ["\0", "\1"]  # for a dot to stand for, when only the names that are written out matter
Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Recipe:
    """The options so far, and then the model's `columns` and the pool's fingerprint: `rows` and `checksums`.

    `target` is the pool's column for the plan's `label`; other `responses` have one name in both files.
    `columns` are those that the polynomial is in, or that a dot in `formula` stands for.
    """

    formula: str | None = None
    degree: int = 1
    target: str | None = None
    responses: list[str] = field(default_factory=list)
    scales: dict[str, str] = field(default_factory=dict)
    ignore: list[str] = field(default_factory=list)
    include: list[str] = field(default_factory=list)
    exclude: list[str] = field(default_factory=list)
    loss: str = "auto"
    columns: list[str] = field(default_factory=list)
    rows: int = 0
    checksums: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        whole_number("degree", self.degree, most=HIGHEST_DEGREE)
        one_of("loss", self.loss, LOSSES)
        texts = [self.formula or "", *self.label_columns, *self.columns]
        texts += [*self.ignore, *self.include, *self.exclude]
        kinds: dict[type, list] = {str: texts, int: [self.rows], float: list(self.checksums.values())}
        is_typed = all(type(value) is kind for kind, values in kinds.items() for value in values)
        if not is_typed or not set(self.scales.values()) <= set(INVERSES):
            raise TypeError("a field of the recipe has the wrong type")

    def __str__(self) -> str:
        shape = self.formula or ("linear" if self.degree == 1 else f"degree {self.degree}")
        return f"{shape}, without {listed(self.ignore)}" if self.ignore else shape

    @property
    def label_columns(self) -> list[str]:
        """The names under which the pool may hold labels."""
        return [self.target, *self.responses] if self.target else self.responses

    def with_options(
        self,
        table: Table,
        plan: Table | None = None,
        *,
        formula: str | None = None,
        degree: int | None = None,
        target: Names = None,
        response: Names = None,
        ignore: Names = None,
        include: Names = None,
        exclude: Names = None,
        loss: str | None = None,
    ) -> "Recipe":
        """Take in the options of one command, which `select_batch` describes, on a `plan` that may be new."""
        if formula is not None and degree is not None:
            raise ValueError("give --formula or --degree, not both")
        recipe = replace(self, loss=loss or self.loss)
        left, scale, named = "", None, set()
        if degree is not None:
            recipe = replace(recipe, formula=None, degree=whole_number("degree", degree), scales={})
        if formula is not None:
            left, scale, right = _sides(formula, table)
            recipe = replace(recipe, formula=right, degree=1, scales={})
            named = {name for name, _ in Formula.parse(right, _NO_COLUMNS, table.require).variables.values()}

        taken_back = as_list(include)
        ignored = {table.require(name) for name in as_list(ignore)}
        included = {table.require(name) for name in taken_back if name not in self.exclude}
        if both := sorted(ignored & included):
            raise ValueError(f"{listed(both)} cannot be both ignored and included")
        still_ignored = set(map(table.spelling, self.ignore)) - included - named
        rules = dict.fromkeys(self.exclude + as_list(exclude))
        recipe = replace(
            recipe,
            ignore=sorted(still_ignored | ignored),
            include=sorted((set(self.include) - ignored) | included),
            exclude=[rule for rule in rules if rule not in taken_back],
        )
        targets = [table.require(name) for name in as_list(target)]
        if left in table.names and left not in [*recipe.ignore, *recipe.label_columns, *targets]:
            if targets:
                raise ValueError(f"the formula's left side is {left!r}, but --target is {listed(targets)}")
            targets = [left]
        has_label = plan is None or bool(plan.find(LABEL))
        recipe = recipe._with_responses(table, targets, as_list(response), has_label)

        if scale is None:
            return recipe
        if left in recipe.responses:
            return replace(recipe, scales={left: scale})
        if recipe.responses and not recipe.target and not (plan and has_label):
            raise ValueError(f"the formula's left side is {left!r}, not one of {listed(recipe.responses)}")
        return replace(recipe, scales={LABEL: scale})

    def _with_responses(
        self, table: Table, targets: list[str], others: list[str], has_label: bool
    ) -> "Recipe":
        """Add the responses that are new. A single target fills the plan's `label`, if that is free."""
        if reserved := [name for name in others if name.casefold() in (*RESERVED, "")]:
            raise ValueError(f"a response cannot be named {reserved[0]!r}")
        known = set(map(table.spelling, self.label_columns))
        new = [name for name in dict.fromkeys([*targets, *map(table.spelling, others)]) if name not in known]
        if len(new) == 1 and not others and has_label and not self.target:
            return replace(self, target=new[0])
        return replace(self, responses=self.responses + new)

    def has_same_model(self, other: "Recipe") -> bool:
        """Tell whether two recipes make the same features."""
        names = ["formula", "degree", "ignore", "include", "label_columns"]
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def parsed(self, table: Table) -> Formula | None:
        """Return the formula, if there is one, in the table's columns."""
        if self.formula is None:
            return None
        return Formula.parse(self.formula, list(map(table.spelling, self.columns)), table.spelling)

    def variables(self, table: Table) -> list[Variable]:
        """Return the table's columns that the model reads."""
        if formula := self.parsed(table):
            return list(formula.variables.values())
        return [(table.spelling(name), False) for name in self.columns]

    def with_columns(self, table: Table, known: Collection[str]) -> "Recipe":
        """Choose the model's columns, among those `known` to the plan, and remark on what is left out."""
        labels = set(map(table.spelling, self.label_columns))
        usable, remarks = usable_columns(table, {*self.ignore, *self.include, *labels}, known)
        chosen = {*usable, *self.include} - labels
        recipe = replace(self, columns=[name for name in table.names if name in chosen])
        if self.formula is None and not recipe.columns:
            raise ValueError(" ".join([f"{table.source} has no column to build a model from.", *remarks[:3]]))
        if self.formula is None or "." in self.formula:  # otherwise it leaves nothing out unasked
            table.remarks += remarks
        if gaps := table.lines[-1] - table.lines[0] + 1 - len(table):
            table.remarks.append(f"Left out {gaps:,} empty lines: rows are numbered without them.")

        read = {name: read_column(table, name, as_written) for name, as_written in recipe.variables(table)}
        if both := [name for name in read if name in labels]:
            raise ValueError(f"the column {both[0]!r} cannot be both the target and part of the model")
        if both := [name for name in read if name in self.ignore]:
            raise ValueError(f"{both[0]!r} is in the formula, so it cannot be ignored or the target")
        check_totals(table, read.values())
        return recipe


def as_list(names: Names) -> list[str]:
    """Return the values of an option that may be given several times."""
    return [name.strip() for name in ([names] if isinstance(names, str) else names)] if names else []


def _sides(formula: str, table: Table) -> tuple[str, str | None, str]:
    """Split a formula into the name on its left, the function around that, and its right side."""
    left, _, right = (side.strip() for side in formula.rpartition("~"))
    if not right:
        raise ValueError("the formula has no terms")
    scale = None
    if not table.find(left) and (call := re.fullmatch(rf"(?:np\.)?({'|'.join(INVERSES)})\s*\((.+)\)", left)):
        scale, left = call[1], call[2].strip()
    if left and not table.find(left) and not left.isidentifier() and not re.fullmatch("`[^`]+`", left):
        raise ValueError(f"a formula's left side is a name, or {', '.join(INVERSES)} of one, not {left!r}")
    return table.spelling(left.strip("`")), scale, right
