"""A row of the pool that has been labelled needs no guess."""

from dataclasses import dataclass

import numpy as np

from activereg.arrays import Array, distinct, in_blocks, row_keys
from activereg.designs.design import Design
from activereg.fitting.error import census_weights
from activereg.saving import Saved


@dataclass(frozen=True, eq=False)
class KnownRows(Saved):
    """Distinct inputs, their mean labels, and the labelled share of their copies in the pool."""

    inputs: Array
    means: Array
    shares: Array

    @classmethod
    def of(cls, design: Design, inputs: Array, labels: Array) -> "KnownRows":
        pool, weights = design.space, census_weights(design)
        first, which = distinct(inputs)
        copies = np.zeros(len(first))
        for rows in in_blocks(np.arange(pool.size or 0), inputs.shape[1], cells=2**21):
            _, known = _matches(pool.inputs(rows), inputs[first])
            copies += np.bincount(known, minlength=len(first))
        means = np.bincount(which, weights * labels) / np.bincount(which, weights)
        return cls(inputs[first], means, np.bincount(which) / copies)

    def applied(self, predicted: Array, inputs: Array) -> Array:
        """Return the mean label over a row's copies in the pool: known for some, `predicted` for the rest."""
        rows, known = _matches(inputs, self.inputs)
        shares, blended = self.shares[known], predicted.copy()
        blended[rows] = shares * self.means[known] + (1 - shares) * predicted[rows]
        return blended


def _matches(inputs: Array, known: Array) -> tuple[Array, Array]:
    """Return the positions of equal rows in `inputs` and in `known`, whose rows are distinct."""
    keys, wanted = row_keys(known), row_keys(inputs)
    order = np.argsort(keys)
    nearest = order[np.minimum(keys[order].searchsorted(wanted), len(keys) - 1)]
    rows = np.flatnonzero(keys[nearest] == wanted)
    return rows, nearest[rows]
