"""Guess the label of every point, and find the best fit to that guess.

The guess mixes ridge regression with a rough Gaussian process, which suits a real table. If the labels have
little noise, a smooth process with the space as its trend joins them, which suits a response surface.
"""

from typing import NamedTuple

import numpy as np

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting.processes.regression import Recipe, regress
from activereg.fitting.processes.scales import input_sample
from activereg.fitting.ridge import Ridge
from activereg.fitting.stacking import stacked_shares
from activereg.inclusion import quadrature

ROUGH, SMOOTH = Recipe(is_rough=True, most_labels=1024), Recipe(is_rough=False, most_labels=1024)
# Noisy labels gain nothing from the smooth process. It is tried if the leave-one-out error so far is under
# SMALL_ERROR of the labels' variance, or if the rough process has cut that of ridge regression to LARGE_GAIN.
SMALL_ERROR, LARGE_GAIN = 0.02, 0.4
MIN_SPARE_LABELS = 3  # beyond the rank, for a process that has the space as its trend
MAX_INPUTS = 128  # with more, a process costs much and adds little to ridge regression
# Nodes add a hundredth to the error, and have a Gram matrix near I, as far as bounds on the cost allow.
NODES_PER_LABEL, NODES_PER_DIMENSION = 100, 40
USUAL_NODES, MAX_NODES, MAX_ENTRIES = 20_000, 200_000, 20_000_000


class Guess(NamedTuple):
    """The coordinates of the best fit to a guess, and the guess's values and leave-one-out residuals."""

    coordinates: Array
    fitted: Array
    left_out: Array


def guess(design: Design, labels: Array, ridge: Ridge, influence: Array) -> Guess:
    """Improve on a ridge fit, as judged by squared leave-one-out residuals with the weights `influence`."""
    space, count = design.space, len(design)
    inputs = space.inputs(design.points)
    if inputs.shape[1] > MAX_INPUTS or (labels == labels[0]).all():
        return Guess(ridge.coordinates, design.basis @ ridge.coordinates, ridge.left_out)

    def size_of(residuals: Array) -> float:
        return influence @ np.abs(residuals) ** 2 + 1e-300

    sample = input_sample(space, inputs)
    processes = [regress(ROUGH, sample, inputs, labels)]
    trends = [ridge.coordinates, np.zeros(space.rank)]
    ridge_error, rough_error = size_of(ridge.left_out), size_of(processes[0].left_out)
    is_error_small = min(ridge_error, rough_error) < SMALL_ERROR * size_of(labels - labels.mean())
    is_gain_large = rough_error < LARGE_GAIN * ridge_error
    if (is_error_small or is_gain_large) and count >= space.rank + MIN_SPARE_LABELS:
        processes.append(regress(SMOOTH, sample, inputs, labels, trend=design.basis))
        trends.append(processes[1].coefficients)

    all_left_out = np.column_stack([ridge.left_out, *(process.left_out for process in processes)])
    shares = stacked_shares(all_left_out * np.sqrt(influence)[:, None])
    left_out = all_left_out @ shares
    nodes, mass = _nodes(design, size_of(ridge.left_out - left_out) / size_of(left_out))
    points = np.concatenate([design.points, nodes])
    basis, inputs = space.basis(points), space.inputs(points)
    values = basis @ (shares @ trends)
    for share, process in zip(shares[1:], processes, strict=True):
        if share:
            values = values + share * process.regressor.predict(inputs)
    coordinates = _projection(basis[count:], mass, values[count:], ridge.coordinates)
    return Guess(coordinates, values[:count], left_out)


def _nodes(design: Design, gain: float) -> tuple[Array, Array]:
    """Return weighted points that stand for D, the same every time.

    `gain` is the variance that the processes explain, over what is left. With `gain` nodes for each label,
    the nodes' error would equal the labels'.
    """
    count = len(design)
    wanted = max(NODES_PER_LABEL * gain * count, NODES_PER_DIMENSION * design.space.rank)
    affordable = min(max(USUAL_NODES, 20 * count), MAX_NODES, MAX_ENTRIES // design.space.width)
    size = max(min(wanted, affordable), 4 * count)
    return quadrature(design.space, int(size), np.random.default_rng(0))


def _projection(basis: Array, mass: Array, values: Array, start: Array) -> Array:
    """Solve least squares on the nodes. Their Gram matrix is nearly I, so a few gradient steps do."""
    coordinates = start
    for _ in range(3):
        weighted = mass * (values - basis @ coordinates)
        coordinates = coordinates + (weighted.conj() @ basis).conj()
    return coordinates
