"""Nearness among points: common units, distances, a kernel, and a tree of median splits."""

import numpy as np

from activereg.arrays import Array

# Far above rounding error and far below any real difference, so that ties fall alike on every machine.
TIE = 1e-9


def standardised(inputs: Array) -> Array:
    """Drop the constant columns, and centre and scale the rest to variances that sum to 1.

    They are equal, but that a column of two values counts as evenly split: a rare category is no outlier.
    """
    low, spans = inputs.min(axis=0), np.ptp(inputs, axis=0)
    if not spans.any():
        return np.zeros((len(inputs), 1))
    places = np.compress(spans > 0, inputs, axis=1)
    places -= low[spans > 0]
    places /= spans[spans > 0]  # first, so that no square overflows
    means = places.mean(axis=0)
    places -= means
    variances = np.einsum("ij,ij->j", places, places) / len(places)
    units = scaling_variances(means, variances)
    places /= np.sqrt(units * np.sum(variances / units))
    return places


def scaling_variances(means: Array, variances: Array) -> Array:
    """Return the columns' variances, but 1/4 for any of zeros and ones, as if it were evenly split."""
    return np.where(np.isclose(variances, means * (1 - means), rtol=TIE, atol=0), 0.25, variances)


def squared_distances(these: Array, those: Array) -> Array:
    """Return |a − b|² for every row a of `these` and b of `those`, by one matrix product."""
    left, right = np.ones((len(these), these.shape[1] + 2)), np.ones((len(those), those.shape[1] + 2))
    np.multiply(these, -2, out=left[:, 2:])
    right[:, 2:] = those
    left[:, 0], right[:, 1] = np.einsum("ij,ij->i", these, these), np.einsum("ij,ij->i", those, those)
    return left @ right.T


def cauchy(squared: Array) -> Array:
    """Turn squared distances, in place, into 1 / (1 + r²): a mixture of Gaussian kernels of all widths."""
    squared += 1
    return np.reciprocal(squared, out=squared)


def cells(places: Array, most: int, rng: "np.random.Generator", *, step: int = 1) -> tuple[Array, Array]:
    """Halve a set again and again along each part's principal direction, until no part has over `most` rows.

    Returns
    -------
    order, bounds : ndarray
        Part j is ``order[bounds[j]:bounds[j + 1]]``, and its size is a multiple of `step`. Their number is
        a power of two, and parts 2j and 2j + 1 are siblings.
    """
    count = len(places)
    order, bounds = np.arange(count), np.array([0, count])
    while (sizes := np.diff(bounds)).max() > most:
        # Pad every part to one length with its own mean, so that all are split at once.
        slots = bounds[:-1, None] + np.arange(sizes.max())
        filled = slots < bounds[1:, None]
        members = order[np.minimum(slots, count - 1)]
        parts = places[members]
        parts -= (filled / sizes[:, None])[:, None, :] @ parts
        parts[~filled] = 0
        along = _first_scores(parts, rng) + TIE * rng.random(filled.shape)
        ranks = np.argsort(np.where(filled, along, np.inf), axis=1)
        order = np.take_along_axis(members, ranks, axis=1)[filled]
        bounds = np.arange(2 * len(sizes) + 1) * (count // step) // (2 * len(sizes)) * step
    return order, bounds


def _first_scores(parts: Array, rng: "np.random.Generator") -> Array:
    """Run the power method on each centred part. Unlike an SVD it leaves no sign or tie to the machine."""
    scores = rng.standard_normal((*parts.shape[:2], 1))
    for _ in range(4):
        direction = parts.mT @ scores
        scores = parts @ (direction / (np.linalg.norm(direction, axis=1, keepdims=True) + TIE))
    return scores[..., 0]


def principal_scores(places: Array, count: int, rng: "np.random.Generator") -> Array:
    """Return the scores of centred rows on up to `count` principal components, by a randomised SVD."""
    directions = rng.standard_normal((places.shape[1], min(count + 10, *places.shape)))
    for _ in range(2):
        directions = np.linalg.qr(places.T @ (places @ directions)).Q
    scores = places @ directions
    variances, turn = np.linalg.eigh(scores.T @ scores)
    turn *= np.sign(rng.standard_normal(len(turn)) @ turn)  # so that no sign is left to the machine
    leading = np.flatnonzero(variances >= TIE * variances[-1])[::-1][:count]
    return scores @ turn[:, leading]
