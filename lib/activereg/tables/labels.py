"""Read labels, and bring together those of a plan and of its pool for each response."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from activereg.arrays import Array
from activereg.files import defused
from activereg.tables.agreement import are_rounded
from activereg.tables.decimals import parse_numbers
from activereg.tables.plans import Plan, names_in_plan
from activereg.tables.recipes import LABEL
from activereg.tables.table import Table, listed
from activereg.tables.values import BLANKS, are_blank

OUTCOMES = [("no", "yes"), ("false", "true"), ("fail", "pass"), ("n", "y")]
WHOLE_ROUNDING = 0.05  # of the median label: a whole number that is further off was corrected, not rounded


@dataclass(frozen=True)
class Response:
    """A measured quantity: each row's value or NaN, whether its run `failed`, and any `words` for 0 and 1.

    A formula's left side may ask to fit it on another `scale`.
    """

    name: str
    values: Array
    failed: Array
    words: tuple[str, str] | None = None
    scale: str | None = None

    @property
    def is_measured(self) -> Array:
        return np.isfinite(self.values)

    def loss(self, asked: str) -> str:
        """Choose the loss: the logistic one for labels of two kinds, unless another is asked for."""
        has_two_kinds = np.isin(self.values[self.is_measured], [0, 1]).all() and not self.scale
        if asked == "logistic" and not has_two_kinds:
            raise ValueError(f"--loss logistic needs labels of two kinds, and {self.name!r} has others")
        if asked == "auto":
            return "logistic" if has_two_kinds else "squared"
        return asked

    def scaled(self, rows: Array) -> Array:
        """Return the labels of these rows, as the formula's left side has them."""
        if not self.scale:
            return self.values[rows]
        with np.errstate(all="ignore"):
            scaled = getattr(np, self.scale)(self.values[rows])
        if len(wrong := rows[~np.isfinite(scaled)]):
            label = f"the label of row {wrong[0]} is {self.values[wrong[0]]:g}"
            raise ValueError(f"{label}, which has no {self.scale}. For labels from 0 up, use log1p or sqrt")
        return scaled

    def cells(self, plan: Plan, column: str) -> list[str]:
        """Return the plan's column of labels, with those that only the pool has written in."""
        cells, mark = plan.cells(column), "," if plan.file.separator == ";" else "."
        for line, row in enumerate(plan.batches):
            value = float(self.values[row])
            if np.isfinite(value) and cells[line].lower() in ("failed", *BLANKS):
                number = repr(value).removesuffix(".0").replace(".", mark)
                cells[line] = self.words[int(value)] if self.words and value in (0, 1) else number
            elif self.failed[row] and cells[line].lower() in BLANKS:
                cells[line] = "failed"
        return cells


def read_labels(table: Table, name: str) -> Response:
    """Read a column of numbers, or of two outcomes such as yes and no. The word `failed` marks a lost run."""
    values = parse_numbers(table, name).copy()
    cells = np.full(len(table), "", object)
    others = np.flatnonzero(~np.isfinite(values))
    text = table.text(name, others)
    filled = ~are_blank(text)
    cells[others[filled]] = pc.utf8_lower(text.filter(filled)).to_pylist()
    failed, written = cells == "failed", set(cells) - {"", "failed"}

    def refusal(word: str, problem: str) -> ValueError:
        return table.fault(name, int(np.argmax(cells == word)), problem)

    if "passed" in written:
        raise refusal("passed", "is no outcome, as failed marks a lost run: write outcomes as pass and fail")
    words = next((pair for pair in OUTCOMES if written & set(pair)), None)
    if words and np.isfinite(values).any():
        word = min(written & set(words))
        raise refusal(word, "is an outcome, but other labels are numbers. For a lost run write failed")
    if strays := written - set(words or ()):
        expected = f"{words[1]}, {words[0]}" if words else "a plain number, an outcome such as yes or no,"
        raise refusal(min(strays), f"is neither {expected} nor the word failed")
    if written == {"pass"} and failed.any():
        raise refusal(
            "failed",
            "marks a lost run, but beside pass and no fail it could be the outcome. "
            "For the outcome write fail; if the run was lost, write the outcomes as yes and no",
        )
    for label, word in enumerate(words or ()):
        values[cells == word] = label
    return Response(name, values, failed, words)


def gather_labels(plan: Plan, table: Table) -> tuple[Plan, dict[str, Response]]:
    """Return the plan with a line for each label in the pool, and its responses by their columns in it."""
    recipe, own = plan.recipe, names_in_plan(table)
    in_table = {name: table.find(name) for name in recipe.responses}
    if plan.file.find(LABEL) or recipe.target or not in_table:
        if len(plan.file) and not plan.file.find(LABEL):
            raise ValueError(f"{plan.path} is not a plan: its header has no column {LABEL!r}")
        in_table = {LABEL: table.require(recipe.target) if recipe.target else None} | in_table

    responses = {}
    for key, name in in_table.items():
        column = plan.file.spelling(own[name] if name and key != LABEL else defused(key))
        response = Response(name or key, np.full(len(table), np.nan), np.zeros(len(table), bool))
        if column in plan.file.names:
            typed = _read_typed(plan.file, column)
            response.values[plan.file.rows], response.failed[plan.file.rows] = typed.values, typed.failed
            response = replace(response, words=typed.words)
        if name:
            response = _merged(plan, column, response, table)
            known = np.flatnonzero(response.is_measured | response.failed)
            plan = plan.with_lines(np.setdiff1d(known, plan.rows), batch=0)
        responses[column] = replace(response, scale=recipe.scales.get(key))
    return plan, responses


def _read_typed(table: Table, name: str) -> Response:
    """Read labels by their own decimal mark if they can be: the cells beside them may have the pool's."""
    try:
        labels = read_labels(replace(table, cells=table.cells.select([name])), name)
    except ValueError:
        return read_labels(table, name)
    if table.separator == ",":
        return labels
    try:
        differ = np.abs(read_labels(table, name).values - labels.values) > 0
    except ValueError:
        return labels
    if differ.any():
        problem = "could be a decimal or thousands: write no mark for thousands, or one more decimal"
        raise table.fault(name, int(differ.argmax()), problem)
    return labels


def _merged(plan: Plan, column: str, typed: Response, table: Table) -> Response:
    """Fill the plan's blanks from the pool. A number, in either file, is a failed run that was made again."""
    name, rows = typed.name, plan.rows
    recorded = read_labels(table, name)
    for row in rows[typed.failed[rows] & recorded.is_measured[rows]]:
        if not plan.batches[row]:  # it was struck out in the plan, or made again
            raise table.fault(name, row, f"is marked failed in {plan.path}. Mend one")
    values = np.where(typed.is_measured, typed.values, recorded.values)

    in_plan, in_table = typed.values[rows], recorded.values[rows]
    gaps = np.abs(in_plan - in_table)
    if (differ := gaps > 1e-13 * np.abs(in_table)).any():
        cells, written = plan.cells(column), table.text(name, rows).to_pylist()
        rounded = are_rounded(cells, in_table, plan) | are_rounded(written, in_plan, plan)
        is_whole = (in_plan % 1 == 0) | (in_table % 1 == 0)
        rounded &= ~is_whole | (gaps <= WHOLE_ROUNDING * np.nanmedian(np.abs(in_table)))
        for line in np.flatnonzero(differ):
            if not rounded[line]:
                problem = f"disagrees with the label {cells[line]} in {plan.path}. Mend one"
                raise table.fault(name, rows[line], problem)
            values[rows[line]] = max(in_plan[line], in_table[line], key=lambda value: len(repr(value)))
        which = listed(rows[differ].tolist(), 4)
        table.remarks.append(f"One file has rounded the labels of rows {which}: the fuller are used.")
    words = typed.words if typed.is_measured.any() else recorded.words
    return Response(name, values, (typed.failed | recorded.failed) & np.isnan(values), words)
