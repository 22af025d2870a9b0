"""The flexible fit beside stock learners on random rows: `python predictions.py [FOLDER [PART ...]]`.

The folder holds `tables/` and `wide/`, of CSV files with a header, no blanks, and the target last. The
default is the shipped tables. The parts are few, many, wide, intervals and speed.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits
from timing import best_of, print_table, side_by_side

import activereg as ar
from activereg.studies import datasets
from activereg.studies.stock import STOCK, stock_learner, stock_scaled

FIRST_SEED = 100  # the defaults were tuned on earlier ones


class Table:
    """A pool of a table's rows, and up to 3,000 new rows beyond it."""

    def __init__(self, name, frame, size):
        self.name = name
        rows = np.random.default_rng(1).permutation(len(frame))[: size + 3000]
        self.X, self.y = (part.to_numpy()[rows] for part in datasets.split(frame))
        self.pool = ar.Pool(self.X[:size])

    def errors(self, predicted):
        """Return the mean squared error over the pool, and over the new rows if there are enough."""
        inside, outside = np.split((predicted - self.y) ** 2, [self.pool.size])
        return inside.mean(), outside.mean() if len(outside) > 500 else np.nan

    def random_rows(self, budget, seed):
        return np.random.default_rng(seed).permutation(self.pool.size)[:budget]

    def models(self, budget, trials, in_hand=False):
        for seed in range(FIRST_SEED, FIRST_SEED + trials):
            if in_hand:
                design = ar.select(self.pool, 0, labeled=self.random_rows(budget, seed))
            else:
                design = ar.select(self.pool, budget, rng=seed)
            yield ar.fit(design, self.y[design.indices], method="flexible")

    def ours(self, budget, trials):
        """Return the median errors of the flexible fit, and of the linear one."""
        pairs = [(model, model.linear) for model in self.models(budget, trials)]
        return np.median([[self.errors(fit.predict(self.X)) for fit in pair] for pair in pairs], axis=0)

    def theirs(self, name, budget, trials):
        scaled, errors = stock_scaled(self.X[:, 1:]), []
        for seed in range(FIRST_SEED, FIRST_SEED + trials):
            rows = self.random_rows(budget, seed)
            learner = stock_learner(name, scaled.shape[1], seed).fit(scaled[rows], self.y[rows])
            errors.append(self.errors(learner.predict(scaled)))
        return np.median(errors, axis=0)


def read(folder, kind, size=3000):
    if folder is None:
        return [Table(name, datasets.load(name), size) for name in ("diamonds", "randhie")]
    paths = sorted(Path(folder, kind).glob("*.csv*"))
    return [Table(path.name.split(".")[0], pd.read_csv(path), size) for path in paths]


def with_means(rows):
    found = []
    for name, *figures in rows:
        found.append(figures)
        yield [name, *("" if np.isnan(figure) else figure for figure in figures)]
    yield ["**Geometric mean**", *gmean(found, axis=0, nan_policy="omit").tolist()]


def beside_stock(tables, budget, their_budget, trials, learners=STOCK):
    def row(table):
        ours, linear = table.ours(budget, trials)
        theirs = np.array([table.theirs(name, their_budget, trials) for name in learners])
        return [table.name, *(ours[0] / theirs[:, 0]), *(ours / theirs.min(axis=0)), ours[0] / linear[0]]

    print_table(
        f"Our squared error with {budget:,} labels, over that of stock learners with {their_budget:,}",
        ["Table", *map(str.capitalize, learners), "Best", "Best, on new rows", "Our linear fit"],
        with_means(row(table) for table in tables if table.pool.size > their_budget),
    )


def few(folder):
    tables = read(folder, "tables")
    beside_stock(tables, 40, 80, 21)
    beside_stock(tables, 120, 240, 9)


def many(folder):
    tables = read(folder, "tables", 10_000)
    beside_stock(tables, 400, 400, 3)
    beside_stock(tables, 2000, 2000, 1)


def wide(folder):
    tables = read(folder, "wide")
    beside_stock(tables, 40, 40, 11, ["ridge"])
    beside_stock(tables, 120, 120, 7, ["ridge"])


def coverage(table, budget, trials, in_hand):
    """Yield, for each run, whether the RMSE's interval covers, its width, and the share of rows covered."""
    X, y = table.X[: table.pool.size], table.y[: table.pool.size]
    for model in table.models(budget, trials, in_hand):
        predicted, lows, highs = model.predict_with_interval(X)
        low, high = model.rmse_interval
        covered = np.delete((lows <= y) & (y <= highs), model.design.indices)
        yield low <= np.sqrt(np.mean((predicted - y) ** 2)) <= high, high / low, covered.mean()


def intervals(folder):
    def row(title, budget, trials, in_hand=False):
        budgets = [budget or int(np.ceil(1.2 * table.pool.rank)) for table in tables]
        runs = np.array([list(coverage(*job, trials, in_hand)) for job in zip(tables, budgets, strict=True)])
        rows = runs[..., 2].mean(axis=1)
        return [title, runs[..., 0].mean(), np.median(runs[..., 1]), rows.mean(), rows.min(), rows.max()]

    tables = read(folder, "tables")
    cases = [("1.2 d", None, 20), ("40", 40, 20), ("120", 120, 12), ("400", 400, 4)]
    cases += [("40 in hand", 40, 15, True), ("120 in hand", 120, 10, True)]
    print_table(
        "Coverage of 90% intervals",
        ["Labels", "RMSE", "Its high / low", "Unlabelled rows", "In the lowest table", "In the highest"],
        (row(*case) for case in cases),
    )


def speed(_):
    table = Table("diamonds", datasets.load("diamonds"), 20_000)
    rows = np.random.default_rng(0).integers(len(table.y), size=100_000)
    scaled = stock_scaled(table.X[:, 1:])

    def row(budget):
        design, known = ar.select(table.pool, budget, rng=0), table.random_rows(budget, 0)

        def ours():
            ar.fit(design, table.y[design.indices], method="flexible").predict_with_interval(table.X[rows])

        def stock(name, **options):
            learner = stock_learner(name, scaled.shape[1]).fit(scaled[known], table.y[known])
            for block in np.array_split(scaled[rows], 20):
                learner.predict(block, **options)

        if budget > 1000:
            return [budget, best_of(ours, 1, time.process_time), "", ""]
        jobs = [ours, lambda: stock("process", return_std=True), lambda: stock("forest")]
        return [budget, *side_by_side(jobs, 2, time.process_time)]

    print_table(
        "Seconds to fit diamonds, and to predict 100,000 rows with intervals",
        ["Labels", "Flexible", "Process", "Forest, without intervals"],
        map(row, (120, 1000, 4000, 16_000)),
    )


def main(folder=None, *chosen):
    for part in (few, many, wide, intervals, speed):
        if not chosen or part.__name__ in chosen:
            part(folder)


if __name__ == "__main__":
    for category in (ConvergenceWarning, ar.RankWarning, pd.errors.PerformanceWarning):
        warnings.simplefilter("ignore", category)
    with threadpool_limits(1):
        main(*sys.argv[1:])
