"""Time the three commands on large CSV files, beside a process that only reads them with pandas.

The rival of `predict` reads with pandas, runs scikit-learn's Gaussian process with `return_std`, and writes.
It predicts in blocks, which is quicker and smaller than all at once.

python tests/benchmarks/commands.py [--rows 1000000] [--cpu]
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern, WhiteKernel
from timing import best_of, print_table, side_by_side

BUDGET, NOISE = 200, 0.1
COMMAND = "import sys; from activereg.cli import main; sys.exit(main())"
READ = "import sys, pandas; pandas.read_csv(sys.argv[1])"
# A process's peak memory starts from its parent's, so a small one launches it.
LAUNCH = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
STOCK = """
import pickle, sys, numpy, pandas
process, table = pickle.load(open(sys.argv[1], "rb")), pandas.read_csv(sys.argv[2])
ids = table[[name for name in table if name == "name"]]
X = pandas.get_dummies(table.drop(columns=ids.columns))[process.feature_names_in_]
mean, std = numpy.hstack([process.predict(X[k : k + 5000], return_std=True) for k in range(0, len(X), 5000)])
ids.assign(prediction=mean, low=mean - 1.645 * std, high=mean + 1.645 * std).to_csv(sys.argv[3])
"""


def pools(rows, rng):
    """Yield each pool's description, its columns, the options of select and the labels' noise."""

    def numbers(count):
        return {f"x{place}": rng.normal(size=rows).round(4) for place in range(count)}

    def words(count):
        return pa.array([f"level {level}" for level in range(count)]).take(rng.integers(count, size=rows))

    text = {"name": [f"R{row:07}" for row in range(rows)], "a": words(3), "b": words(5), "c": words(8)}
    yield "3 numbers", numbers(3), [], NOISE
    yield "10 numbers", numbers(10), [], NOISE
    yield "30 numbers", numbers(30), [], NOISE
    yield "6 numbers, 3 columns of categories, an id", numbers(6) | text, [], NOISE
    yield "the same, `--formula`", numbers(6) | text, ["--formula", ". + x0:x1 + I(x2^2)"], NOISE
    yield "3 numbers, 1 column of 50 categories", numbers(3) | {"a": words(50)}, [], NOISE
    yield "3 numbers, `--degree 3`", numbers(3), ["--degree", 3], NOISE
    yield "3 numbers, labels without noise", numbers(3), [], 0


def python(*arguments):
    """Run a process, and return its peak memory in MB."""
    command = [sys.executable, "-c", LAUNCH, sys.executable, "-c", *map(str, arguments)]
    return int(subprocess.run(command, check=True, capture_output=True).stdout) // 1024


def write(path, columns):
    plain = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    pyarrow.csv.write_csv(pa.table(columns), path, plain)


def measure(folder, columns, options, noise, repeats, clock):
    """Return the seconds of pandas, select, fit, predict and its rival; then the last two's memory."""
    pool, plan, model = folder / "pool.csv", folder / "plan.csv", folder / "model.json"
    out, rival, memory = folder / "predictions.csv", folder / "rival.pickle", {}
    write(pool, columns)
    truth = (
        np.sin(columns["x0"]) + columns["x1"] + np.random.default_rng(1).normal(0, noise, len(columns["x0"]))
    )

    def select():
        plan.unlink(missing_ok=True)
        python(COMMAND, "select", pool, "--budget", BUDGET, "--plan", plan, "--seed", 0, *options)

    def fit():
        sheet = pd.read_csv(plan)
        sheet.assign(label=truth[sheet["row"]]).to_csv(plan, index=False)
        python(COMMAND, "fit", pool, "--plan", plan, "--out", out, "--save", model)

    def predict():
        memory["ours"] = python(COMMAND, "predict", model, pool, "--out", out)

    def stock():
        memory["stock"] = python(STOCK, rival, pool, folder / "stock.csv")

    labelled = pd.get_dummies(pd.read_csv(pool, nrows=BUDGET).drop(columns="name", errors="ignore"))
    process = GaussianProcessRegressor(Matern(nu=2.5) + DotProduct() + WhiteKernel(), normalize_y=True)
    with warnings.catch_warnings(action="ignore"):
        rival.write_bytes(pickle.dumps(process.fit(labelled, truth[:BUDGET])))
    seconds = side_by_side([lambda: python(READ, pool), select, fit, predict], repeats, clock)
    return *seconds, best_of(stock, 1, clock), memory["ours"], memory["stock"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--only", default="", help="only the pools whose description holds this text")
    parser.add_argument("--cpu", action="store_true", help="count processor seconds, on a busy machine")
    arguments = parser.parse_args()
    clock = (lambda: sum(os.times()[:4])) if arguments.cpu else time.perf_counter
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            f"The commands on {arguments.rows:,} rows and {BUDGET} labels, in seconds for the whole process",
            ["Pool", "pandas reads", "`select`", "`fit`", "`predict`", "Rival", "`predict`, MB", "Rival, MB"],
            (
                (name, *measure(Path(folder), *case, arguments.repeats, clock))
                for name, *case in pools(arguments.rows, np.random.default_rng(0))
                if arguments.only in name
            ),
        )


if __name__ == "__main__":
    main()
