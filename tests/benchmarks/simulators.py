"""Surrogates of simulators, beside Sobol points with a Gaussian process: `python simulators.py [TRIALS]`."""

import sys
import time
import warnings

import numpy as np
from formulas import SIMULATORS
from scipy.stats import gmean
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from threadpoolctl import threadpool_limits
from timing import print_table, side_by_side

import activereg as ar

CALLS, BATCHES, DEGREE = (60, 120), 3, 2


def ours(simulator, space, calls, rng, sees_labels=True):
    after = None
    for _ in range(BATCHES):
        design = ar.select(space, calls // BATCHES, after=after, rng=rng)
        model = ar.fit(design, simulator(design.points), method="flexible")
        after = model if sees_labels else design
    return model


def rival(simulator, calls, rng):
    """Fit a Gaussian kernel with a length for each input. From one start alone it often fits only noise."""
    points = simulator.sobol_points(calls, rng)
    centre, spread = points.mean(axis=0), points.std(axis=0)
    fits = []
    for length, noise in (1.0, 1e-2), (3.0, 1e-4):
        kernel = ConstantKernel(1, (1e-3, 1e6)) * RBF(np.full(len(centre), length), (1e-2, 1e4))
        process = GaussianProcessRegressor(kernel + WhiteKernel(noise, (1e-10, 1)), normalize_y=True)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fits.append(process.fit((points - centre) / spread, simulator(points)))
    best = max(fits, key=lambda process: process.log_marginal_likelihood_value_)
    return lambda X: best.predict((X - centre) / spread)


def measure(simulator, calls, trials):
    """Return an array over the trials for each measurement."""
    space = ar.Polynomials(DEGREE, measure=simulator.laws)
    X = simulator.sobol_points(4096, rng=0)
    y = simulator(X)
    points, mass, _ = space.candidates(2**16, np.random.default_rng(0))
    root = np.sqrt(mass)
    best_coef = np.linalg.lstsq(root[:, None] * space.basis(points), root * simulator(points))[0]

    def rmse(predict):
        return np.sqrt(np.mean((predict(X) - y) ** 2))

    def covered(interval, truth):
        return np.mean((interval[0] <= truth) & (truth <= interval[1]))

    runs = []
    for rng in np.random.default_rng([calls, space.dim]).spawn(trials):
        start = time.process_time()
        model = ours(simulator, space, calls, rng)
        middle = time.process_time()
        theirs = rival(simulator, calls, rng)
        end = time.process_time()
        error = rmse(model.predict)
        runs.append(
            {
                "ours": error / y.std(),
                "rival": rmse(theirs) / y.std(),
                "blind": rmse(ours(simulator, space, calls, rng, sees_labels=False).predict) / y.std(),
                "RMSE": covered(model.rmse_interval, error),
                "rows": covered(model.predict_interval(X), y),
                "coefficients": covered(model.coef_interval, best_coef),
                "our seconds": middle - start,
                "their seconds": end - middle,
            }
        )
    return {name: np.array([run[name] for run in runs]) for name in runs[0]}


def prediction_seconds(calls, rows=100_000):
    """The rival's hyperparameters stay unfitted, which does not change the time of its predictions."""
    simulator = SIMULATORS["borehole"]
    design = ar.select(ar.Polynomials(DEGREE, measure=simulator.laws), calls, rng=0)
    labels, X = simulator(design.points), simulator.sobol_points(rows, rng=0)
    model = ar.fit(design, labels, method="flexible")
    theirs = GaussianProcessRegressor(RBF(X.std(axis=0)), alpha=1e-6, optimizer=None).fit(
        design.points, labels
    )
    jobs = [
        lambda: model.predict_with_interval(X),
        lambda: [theirs.predict(block, return_std=True) for block in np.array_split(X, 50)],
    ]
    return [calls, *side_by_side(jobs, 2, time.process_time)]


def report(trials):
    found = {calls: {name: measure(f, calls, trials) for name, f in SIMULATORS.items()} for calls in CALLS}

    def accuracy(name):
        medians = [[np.median(found[calls][name][who]) for who in ("rival", "ours")] for calls in CALLS]
        return [float(value) for rival, ours in medians for value in (rival, ours / rival)]

    rows = [[name, len(simulator.laws), *accuracy(name)] for name, simulator in SIMULATORS.items()]
    rows.append(["Geometric mean", "", *gmean([row[2:] for row in rows]).tolist()])
    header = [part for calls in CALLS for part in (f"Rival, {calls} calls", "Ours / rival")]
    print_table("Median RMSE over the output's standard deviation", ["Simulator", "Inputs", *header], rows)

    def overall(calls):
        runs = {
            key: np.array([each[key] for each in found[calls].values()]) for key in found[calls]["piston"]
        }
        coverage = [f"{runs[key].mean():.0%}" for key in ("RMSE", "rows", "coefficients")]
        seconds = [float(runs[key].mean()) for key in ("our seconds", "their seconds")]
        return [calls, float(gmean(runs["ours"] / runs["blind"], axis=None)), *coverage, *seconds]

    header = ["Calls", "RMSE, `after=model` / `after=design`", "`rmse_interval` covers", "`predict_interval`"]
    header += ["`coef_interval`", "Seconds, all three batches", "Rival's one fit"]
    print_table("Over all simulators", header, map(overall, CALLS))
    title = "Seconds to predict 100,000 points of the borehole, with intervals"
    print_table(title, ["Calls", "Ours", "Rival"], map(prediction_seconds, (120, 1000)))


if __name__ == "__main__":
    with threadpool_limits(1):
        report(int(sys.argv[1]) if len(sys.argv) > 1 else 7)
