"""Choose a batch where an emulator is least sure.

Its error is mostly a combination of the leading eigenfunctions of its posterior covariance. They span a
linear space, so the paper's view applies: a volume sample of that space pins them down, and takes each point
with a known probability, its leverage.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from activereg.fitting.emulator.process import Emulator
from activereg.inclusion import quadrature
from activereg.samplers.balanced import balanced
from activereg.samplers.volume import volume
from activereg.spaces.base import Space
from activereg.spaces.pool import Pool

UNIFORM_SHARE = 1 / 8  # so that no weight is huge, and a wrong emulator is found out

CANDIDATES, CANDIDATES_PER_LABEL = 512, 4  # at least
MAX_BATCH = 256  # the cost is cubic, so a larger one is left to the default sampler


def next_sampler(model: Any) -> Any:
    """Return a sampler that uses a flexible model's labels, or None if they are too noisy to help."""
    for summary in model.summaries:
        if not isinstance(summary.predictor, Emulator) or summary.error.avoidable <= summary.error.best:
            return None
    return partial(_posterior_volume, [summary.predictor for summary in model.summaries])


def _posterior_volume(
    emulators: list[Emulator], space: Space, count: int, rng: "np.random.Generator"
) -> tuple:
    if count > MAX_BATCH:
        return balanced(space, count, rng)
    points, mass = quadrature(space, max(CANDIDATES, CANDIDATES_PER_LABEL * count), rng)
    uniform_count, size = int(UNIFORM_SHARE * count), len(points)
    rank = count - uniform_count
    covariance = np.zeros((size, size))
    for emulator in emulators:  # each target counts alike
        weighted = emulator.covariance(space.inputs(points)) * np.sqrt(np.outer(mass, mass))
        covariance += weighted / linalg.norm(weighted)
    _, eigenvectors = linalg.eigh(covariance, subset_by_index=(size - rank, size - 1))
    leading = Pool(eigenvectors)

    chosen, _ = volume(leading, rank, rng)
    others = np.delete(np.arange(size), chosen)
    chosen = np.append(chosen, rng.choice(others, uniform_count, replace=False))
    probabilities = leading.leverage + (1 - leading.leverage) * uniform_count / len(others)
    return points[chosen], mass[chosen] / probabilities[chosen]
