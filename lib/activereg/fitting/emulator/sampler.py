"""Choose a batch where an emulator is least sure.

Its error is mostly a combination of the leading eigenfunctions of its posterior covariance. They span a
linear space, so the paper's view applies: a volume sample of that space pins them down, and takes each point
with a known probability, its leverage.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from activereg.arrays import Array
from activereg.fitting.emulator.process import Emulator
from activereg.inclusion import quadrature
from activereg.samplers.balanced import balanced
from activereg.samplers.volume import volume
from activereg.spaces.base import Space
from activereg.spaces.pool import Pool

CANDIDATES, CANDIDATES_PER_LABEL = 512, 4  # the least numbers; more gain nothing measurable
MOST_LABELS = 256  # in a batch. The cost is cubic, and a larger one is left to the default sampler.
UNIFORM_SHARE = 1 / 8  # so that no weight is huge, and a wrong emulator is found out


def next_sampler(model: Any) -> Any:
    """Return a sampler that uses a flexible model's labels, or None if they are too noisy to help."""
    for summary in model.summaries:
        if not isinstance(summary.predictor, Emulator) or not summary.error.avoidable > summary.error.best:
            return None
    return partial(_least_sure, [summary.predictor for summary in model.summaries])


def _least_sure(emulators: list[Emulator], space: Space, count: int, rng: "np.random.Generator") -> tuple:
    if count > MOST_LABELS:
        return balanced(space, count, rng)
    points, mass = quadrature(space, max(CANDIDATES, CANDIDATES_PER_LABEL * count), rng)
    size, uniform = len(points), int(UNIFORM_SHARE * count)
    covariances = [
        emulator.covariance(space.inputs(points)) * np.sqrt(np.outer(mass, mass)) for emulator in emulators
    ]
    covariance = sum(each / linalg.norm(each) for each in covariances)
    leading = Pool(linalg.eigh(covariance, subset_by_index=(size - count + uniform, size - 1))[1])

    chosen: Array = volume(leading, leading.rank, rng)[0]
    others = np.delete(np.arange(size), chosen)
    chosen = np.append(chosen, rng.choice(others, uniform, replace=False))
    probabilities = leading.leverage + (1 - leading.leverage) * uniform / len(others)
    return points[chosen], mass[chosen] / probabilities[chosen]
