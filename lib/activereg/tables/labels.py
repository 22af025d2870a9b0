"""Read labels, and bring together those of a plan and of its pool for each response."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from activereg.arrays import Array
from activereg.files import defused
from activereg.tables.agreement import are_rounded
from activereg.tables.decimals import parse_numbers
from activereg.tables.plans import Plan, own_columns
from activereg.tables.recipes import LABEL, SCALES
from activereg.tables.table import Table, listed
from activereg.tables.values import BLANKS, are_blank

OUTCOMES = [("no", "yes"), ("false", "true"), ("fail", "pass"), ("n", "y")]
COARSEST = 0.05  # a whole number that differs from a label by a larger share is no rounding of it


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
            scaled = SCALES[self.scale][0](self.values[rows])
        if len(wrong := rows[~np.isfinite(scaled)]):
            label = f"the label of row {wrong[0]} is {self.values[wrong[0]]:g}"
            raise ValueError(f"{label}, which has no {self.scale}. For labels from 0 up, use log1p or sqrt")
        return scaled

    def cells(self, plan: Plan, column: str) -> list[str]:
        """Return the plan's column of labels, with those that only the pool has written in."""
        cells, mark = plan.cells(column), "," if plan.table.separator == ";" else "."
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


def gather_labels(plan: Plan, pool: Table) -> tuple[Plan, dict[str, Response]]:
    """Return the plan with a line for each label in the pool, and its responses by their columns in it."""
    recipe, own = plan.recipe, own_columns(pool)
    sources = {name: pool.find(name) for name in recipe.responses}
    if plan.table.find(LABEL) or recipe.target or not sources:
        if len(plan.table) and not plan.table.find(LABEL):
            raise ValueError(f"{plan.path} is not a plan: its header has no column {LABEL!r}")
        sources = {LABEL: recipe.target and pool.require(recipe.target)} | sources

    responses = {}
    for key, source in sources.items():
        column = plan.table.spelling(own[source] if source and key != LABEL else defused(key))
        response = Response(source or key, np.full(len(pool), np.nan), np.zeros(len(pool), bool))
        if column in plan.table.names:
            typed = _read_typed(plan.table, column)
            response.values[plan.table.rows], response.failed[plan.table.rows] = typed.values, typed.failed
            response = replace(response, words=typed.words)
        if source:
            response = _merged(plan, column, response, pool)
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


def _merged(plan: Plan, column: str, typed: Response, pool: Table) -> Response:
    """Fill the plan's blanks from the pool. A number, in either file, is a failed run that was made again."""
    name, rows = typed.name, plan.rows
    in_pool = read_labels(pool, name)
    for row in rows[typed.failed[rows] & in_pool.is_measured[rows]]:
        if not plan.batches[row]:  # it was struck out in the plan, or made again
            raise pool.fault(name, row, f"is marked failed in {plan.path}. Mend one")
    values = np.where(typed.is_measured, typed.values, in_pool.values)

    mine, its = typed.values[rows], in_pool.values[rows]
    if (differ := np.abs(mine - its) > 1e-13 * np.abs(its)).any():
        cells = plan.cells(column)
        rounded = are_rounded(cells, its, plan) | are_rounded(pool.text(name, rows).to_pylist(), mine, plan)
        is_whole = (mine % 1 == 0) | (its % 1 == 0)
        rounded &= ~is_whole | (np.abs(mine - its) <= COARSEST * np.nanmedian(np.abs(its)))
        for line in np.flatnonzero(differ):
            if not rounded[line]:
                problem = f"disagrees with the label {cells[line]} in {plan.path}. Mend one"
                raise pool.fault(name, rows[line], problem)
            values[rows[line]] = max(mine[line], its[line], key=lambda value: len(repr(value)))
        which = listed(rows[differ].tolist(), 4)
        pool.remarks.append(f"One file has rounded the labels of rows {which}: the fuller are used.")
    words = typed.words if typed.is_measured.any() else in_pool.words
    return Response(name, values, (typed.failed | in_pool.failed) & np.isnan(values), words)
