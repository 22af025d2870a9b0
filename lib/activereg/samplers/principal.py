"""Under the rank, labels can only fit the directions in which the inputs vary most."""

import numpy as np

from activereg.arrays import Array
from activereg.geometry import principal_axes, standardised
from activereg.spaces.base import Space
from activereg.spaces.pool import Pool

LABELS_PER_COMPONENT = 3
# The components and the batch come from a uniform sample, so the cost does not grow with the pool.
DRAWS_PER_LABEL, MIN_DRAWS, MAX_ENTRIES = 32, 1024, 10_000_000


def principal_pool(space: Space, count: int, known: int, rng: "np.random.Generator") -> tuple[Array, Pool]:
    """Return more than `count` points of D, and their leading principal components as a pool."""
    points = space.sample(1, rng)
    width = space.inputs(points).shape[1]
    wanted = max(DRAWS_PER_LABEL * count, MIN_DRAWS)
    draws = max(min(wanted, MAX_ENTRIES // width), 4 * count)
    while len(points) <= count:
        points = np.unique(np.concatenate([points, space.sample(draws, rng)]), axis=0)
    components = min((known + count) // LABELS_PER_COMPONENT, count - 1)
    places = standardised(space.inputs(points))
    axes, _ = principal_axes(places, max(components, 1), rng)
    scores = places @ axes
    return points, Pool(np.column_stack([np.ones(len(points)), scores[:, :components]]), inputs=scores)
