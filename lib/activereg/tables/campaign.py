"""A pool and its plan in memory, as a design and labels."""

import logging
import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from activereg.arrays import Array, whole_number
from activereg.designs.design import Design, RankWarning
from activereg.designs.history import History
from activereg.designs.selection import select
from activereg.fitting.fit import fit, made_flexible
from activereg.fitting.model import Model
from activereg.spaces.pool import Pool
from activereg.tables.agreement import check_cells, check_fingerprint, filled_columns, fingerprinted
from activereg.tables.candidates import excluded_rows
from activereg.tables.features import Features, learn_features
from activereg.tables.labels import Response, gather_labels
from activereg.tables.plans import Plan, check_length
from activereg.tables.recipes import Recipe, as_list
from activereg.tables.table import Table, listed

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Campaign:
    """A `table` of candidates with its `plan`, and the `responses` by their columns in the plan.

    `values` are the model's columns as `features` encodes them, and `pool` is their span. `excluded` are the
    rows that the plan's rules name.
    """

    table: Table
    plan: Plan
    responses: dict[str, Response]
    features: Features
    values: list[Array]
    pool: Pool
    excluded: Array

    @classmethod
    def start(cls, table: Table, path: Path = Path("plan.csv"), hidden: str = "", **options: Any) -> Self:
        """Start a plan with the options of `select_batch`. It does not see the column `hidden`."""
        if hidden:
            options |= {"target": None, "ignore": [*as_list(options.get("ignore")), hidden]}
        recipe = Recipe().with_options(table, **options).with_columns(table, table.names)
        return cls._of(table, Plan.start(path, table, fingerprinted(recipe, table)))

    @classmethod
    def resume(cls, table: Table, plan: Plan, restart: bool = False, **options: Any) -> Self:
        """Check a plan against its pool, and take in the options of `select_batch`."""
        recorded = plan.recipe
        if recorded == Recipe() and not any(options.values()):
            raise ValueError(
                f"{plan.path} has lost the record of its options: give them again, such as --ignore and "
                "--target, or --degree 1 if there were none"
            )
        check_fingerprint(plan, table, restart)
        if outside := [row for row in plan.batches if row >= len(table)]:
            last = f"{table.source} ends at row {len(table) - 1}"
            raise ValueError(f"{plan.path} has rows {listed(outside)}, but {last}")
        recipe = recorded.with_options(table, plan.file, **options)
        if not restart and str(recipe) != str(recorded):  # the rows' weights suit any model
            table.remarks.append(f"The plan's rows were chosen for another model: {recorded}.")
        if restart or not recipe.has_same_model(recorded):
            known = filled_columns(plan, table) | set(map(table.spelling, recorded.columns))
            recipe = fingerprinted(recipe.with_columns(table, known or table.names), table)
        plan = replace(plan, recipe=recipe)
        check_cells(plan, table, restart)
        return cls._of(table, plan)

    @classmethod
    def _of(cls, table: Table, plan: Plan) -> Self:
        plan, responses = gather_labels(plan, table)
        excluded = excluded_rows(table, plan.recipe.exclude)
        log.info("building the model's columns")
        features, values, X = learn_features(table, plan.recipe)
        pool = Pool(X, inputs=features.inputs(values, len(X)))
        return cls(table, plan, responses, features, values, pool, excluded)

    @cached_property
    def states(self) -> Array:
        """Whether each line is "labelled", for any response, or else "failed" or "blank"."""
        rows, responses = self.plan.rows, self.responses.values()
        labelled = np.any([response.is_measured[rows] for response in responses], axis=0)
        failed = np.any([response.failed[rows] for response in responses], axis=0)
        return np.select([labelled, failed], ["labelled", "failed"], "blank")

    @property
    def measured(self) -> list[Response]:
        """The responses that have some label."""
        return [response for response in self.responses.values() if response.is_measured.any()]

    @property
    def history(self) -> History:
        """The plan's history, with the failures and the labels in hand that the files now show."""
        rows, failed = self.plan.rows, self.states == "failed"
        history = self.plan.history.with_labels(rows[~failed])
        return history.excluding(np.concatenate([rows[failed], np.setdiff1d(self.excluded, rows)]))

    def fitted(self, response: Response) -> Model:
        """Fit the linear model of one response to the lines that have it."""
        rows = self.plan.rows
        design = Design.from_history(self.pool, self.history.excluding(rows[~response.is_measured[rows]]))
        log.info(f"fitting {len(design):,} labels of {response.name!r}")
        loss = response.loss(self.plan.recipe.loss)
        with warnings.catch_warnings(action="ignore", category=RankWarning):  # the report has its own words
            return fit(design, response.scaled(design.indices), loss=loss)

    def extended(self, budget: int, seed: int | None) -> tuple[Self, Design, Array]:
        """Choose `budget` more rows. Return the campaign with their lines, its design, and those rows."""
        plan, history, states = self.plan, self.history, self.states
        left = self.pool.size - len(history.points) - len(history.excluded)
        check_length(len(states) + min(budget, left))
        if not len(history.points) and not budget:
            raise ValueError("--budget must be at least 1 when there is no label in hand")
        if budget and not left and (plan.history.batches or not len(history.points)):
            excluded = ", or is excluded" if len(states) < self.pool.size else ""
            raise ValueError(f"every row of the pool is in {plan.path} already{excluded}")
        number = 1 + max(plan.batches.values(), default=0)
        rng = np.random.default_rng(None if seed is None else [whole_number("seed", seed, least=0), number])

        after: Model | Design | None = None
        if budget and len(self.responses) == 1 and "labelled" in states and "blank" not in states:
            after = best_of(self.fitted(self.measured[0]))
        elif len(history.points):
            after = Design.from_history(self.pool, history)
        log.info(f"choosing {budget:,} of {self.pool.size:,} rows")
        with warnings.catch_warnings(action="ignore", category=RankWarning):
            design = select(self.pool, budget, after=after, exclude=history.excluded, rng=rng)

        # In random order, so that neither a drift in time nor stopping early favours part of the pool.
        new = rng.permutation(np.setdiff1d(design.indices, plan.rows))
        plan = replace(plan.with_lines(new, number), history=replace(design.history, excluded=new[:0]))
        return replace(self, plan=plan), design, new

    def write(self) -> None:
        """Write the plan, with the labels that the pool has given it."""
        labels = {column: response.cells(self.plan, column) for column, response in self.responses.items()}
        self.plan.write(self.table, labels)


def best_of(linear: Model) -> Model:
    """Return the model that predicts a linear model's labels best."""
    return made_flexible(linear) if linear.loss == "squared" else linear
