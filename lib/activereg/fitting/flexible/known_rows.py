"""A row of the pool that has been labelled needs no guess."""

from dataclasses import dataclass

import numpy as np

from activereg.arrays import Array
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
        _, first, which, counts = np.unique(
            _keys(inputs), return_index=True, return_inverse=True, return_counts=True
        )
        copies, rows = np.zeros(len(first)), np.arange(pool.size or 0)
        for block in np.array_split(rows, 1 + len(rows) * inputs.shape[1] // 2**21):
            copies += np.bincount(_matches(inputs[first], pool.inputs(block))[1], minlength=len(first))
        means = np.bincount(which, weights * labels) / np.bincount(which, weights)
        return cls(inputs[first], means, counts / copies)

    def applied(self, predicted: Array, inputs: Array) -> Array:
        """Return the mean label over a row's copies in the pool: known for some, `predicted` for the rest."""
        rows, known = _matches(self.inputs, inputs)
        shares, blended = self.shares[known], predicted.copy()
        blended[rows] = shares * self.means[known] + (1 - shares) * predicted[rows]
        return blended


def _matches(known: Array, inputs: Array) -> tuple[Array, Array]:
    """Return the positions in `inputs` and in `known`, which is in the order of its keys, of equal rows."""
    keys, wanted = _keys(known), _keys(inputs)
    nearest = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    rows = np.flatnonzero(keys[nearest] == wanted)
    return rows, nearest[rows]


def _keys(rows: Array) -> Array:
    return np.ascontiguousarray(rows + 0.0).view(f"S{rows.shape[1] * 8}")[:, 0]
