"""Logistic and absolute loss beside stock learners, and Lewis weights' time: `python losses.py [FOLDER]`.

The folder holds `yes_no/` and `tables/`, of CSV files with a header, no blanks, and the target last.
The default is the shipped tables, whose top tenth counts as a yes.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LogisticRegression, QuantileRegressor
from sklearn.metrics import log_loss, mean_absolute_error
from threadpoolctl import threadpool_limits
from timing import print_table, side_by_side

import activereg as ar
from activereg.fitting.losses.solvers import least_absolute
from activereg.samplers.lewis import lewis_weights
from activereg.studies import datasets

TRIALS, BATCHES = 60, 4
WILD_SHARE, WILD_SIZE = 0.05, 20  # the size is in standard deviations of the labels


class Table:
    """A pool with its labels, and the best fit to all of them in some loss."""

    def __init__(self, name, frame, y, loss):
        self.name, self.y, self.loss = name, y, loss
        columns = pd.get_dummies(frame.iloc[:, :-1], drop_first=True).to_numpy(float)
        is_binary = [len(np.unique(column)) <= 2 for column in columns.T]
        self.scaled = (columns - columns.mean(axis=0)) / np.where(is_binary, 0.5, columns.std(axis=0))
        self.X = np.column_stack([np.ones(len(y)), columns])
        self.pool = ar.Pool(self.X)
        basis = self.pool.basis(np.arange(len(y)))
        if loss == "logistic":
            best = LogisticRegression(C=1e4, solver="newton-cholesky", fit_intercept=False, tol=1e-8)
            coordinates = best.fit(basis, y).coef_[0]
            self.best = self.error(best.predict_proba(basis)[:, 1])
        else:
            coordinates = least_absolute(basis, np.ones(len(y)), y)
            self.best = self.error(basis @ coordinates)
        self.coef = self.pool.coefficients(coordinates)

    def error(self, predicted):
        return (log_loss if self.loss == "logistic" else mean_absolute_error)(self.y, predicted)

    def ours(self, budget, batches, rng):
        """Return a run's error, whether its interval covers that, and the share of coefficients covered."""
        model = None
        for _ in range(batches):
            design = ar.select(self.pool, budget // batches, after=model, rng=rng)
            model = ar.fit(design, self.y[design.indices], loss=self.loss)
        error = self.error(model.predict(self.X))
        low, high = model.coef_interval
        covers = model.error_interval[0] <= error <= model.error_interval[1]
        return error, covers, np.mean((low <= self.coef) & (self.coef <= high))

    def stock(self, rows):
        """Return the error of scikit-learn's fit to these rows."""
        X, y = self.scaled[rows], self.y[rows]
        if self.loss == "absolute":
            return self.error(QuantileRegressor(alpha=0).fit(X, y).predict(self.scaled))
        if not np.ptp(y):  # it refuses one class, so give it Laplace's rule
            return self.error(np.full(len(self.y), (y.sum() + 1) / (len(y) + 2)))
        return self.error(LogisticRegression(max_iter=1000).fit(X, y).predict_proba(self.scaled)[:, 1])

    def random_rows(self, budget, rng):
        return rng.choice(len(self.y), budget, replace=False)

    def uncertain_rows(self, budget, rng):
        """scikit-activeml's uncertainty sampling, after a first batch of random rows."""
        from skactiveml.classifier import SklearnClassifier
        from skactiveml.pool import UncertaintySampling

        rows, known = self.random_rows(budget // BATCHES, rng), np.full(len(self.y), np.nan)
        classifier = SklearnClassifier(LogisticRegression(max_iter=1000), classes=[0, 1])
        strategy = UncertaintySampling(random_state=int(rng.integers(2**31)))
        while len(rows) < budget:
            known[rows] = self.y[rows]
            if np.ptp(self.y[rows]):
                more = strategy.query(self.scaled, known, classifier, batch_size=budget // BATCHES)
            else:
                more = rng.choice(np.flatnonzero(np.isnan(known)), budget // BATCHES, replace=False)
            rows = np.append(rows, more)
        return rows


def read(folder, kind):
    if folder is None:
        return {name: datasets.load(name) for name in ("diamonds", "randhie")}
    return {path.name.split(".")[0]: pd.read_csv(path) for path in sorted(Path(folder, kind).glob("*.csv*"))}


def logistic_row(name, frame, rng):
    target = frame.iloc[:, -1]
    is_yes = target == target.iloc[0] if target.nunique() == 2 else target > target.quantile(0.9)
    table = Table(name, frame, is_yes.to_numpy(float), "logistic")
    budget = 20 * table.pool.rank
    errors, covers, covered = np.transpose([table.ours(budget, BATCHES, rng) for _ in range(TRIALS)])
    random = [table.stock(table.random_rows(budget, rng)) for _ in range(3 * TRIALS)]
    uncertain = [table.stock(table.uncertain_rows(budget, rng)) for _ in range(TRIALS // 2)]
    factors = [(np.mean(runs) - table.best) * 2 * 20 for runs in (errors, random, uncertain)]
    return [table.name, *factors, factors[0] / factors[1], covers.mean(), covered.mean()]


def absolute_row(name, frame, rng):
    y = frame.iloc[:, -1].to_numpy(float)
    y = y + (rng.random(len(y)) < WILD_SHARE) * WILD_SIZE * y.std() * rng.standard_normal(len(y))
    table = Table(name, frame, y, "absolute")
    budget = 10 * table.pool.rank
    errors, covers, covered = np.transpose([table.ours(budget, 1, rng) for _ in range(TRIALS)])
    random = [table.stock(table.random_rows(budget, rng)) for _ in range(3 * TRIALS)]
    excesses = [np.median(runs) / table.best - 1 for runs in (errors, random)]
    return [table.name, *excesses, excesses[0] / excesses[1], covers.mean(), covered.mean()]


def with_summary(rows):
    """Add a row of geometric means, and plain means for the last two columns."""
    seen = []
    for row in rows:
        seen.append(row[1:])
        yield row
    yield ["**All**", *stats.gmean(seen)[:-2], *np.mean(seen, axis=0)[-2:]]


def lewis_row(name, X):
    def weights():
        return lewis_weights(ar.Pool(X), np.arange(len(X)), np.full(len(X), 1 / len(X)))

    leverage, lewis = side_by_side([lambda: ar.Pool(X).leverage, weights], clock=time.process_time)
    return [name, leverage, lewis, lewis / leverage]


def main(folder=None):
    rng, coverage = np.random.default_rng(0), ["Error covered", "Coefficients covered"]
    print_table(
        "Logistic loss: mean label factor at s = 20 d, in four batches",
        ["Table", "Ours", "Random rows", "Uncertainty sampling", "Ours / random", *coverage],
        with_summary(logistic_row(*item, rng) for item in read(folder, "yes_no").items()),
    )
    print_table(
        "Absolute loss, 5% wild labels: median excess at s = 10 d",
        ["Table", "Ours", "Random rows", "Ours / random", *coverage],
        with_summary(absolute_row(*item, rng) for item in read(folder, "tables").items()),
    )
    pools = {"Normal": rng.standard_normal((200_000, 50)), "Cauchy": rng.standard_cauchy((200_000, 50))}
    print_table(
        "Seconds for the scores of 200,000 × 50, from the matrix",
        ["Entries", "Leverage", "Lewis weights", "Ratio"],
        (lewis_row(*item) for item in pools.items()),
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:2])
