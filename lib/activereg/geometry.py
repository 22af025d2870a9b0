"""Nearness among points: common units, distances, a kernel, and a tree of median splits."""

from collections.abc import Iterator

import numpy as np

from activereg.arrays import Array, in_blocks

# Far above rounding error and far below any real difference, so that ties fall alike on every machine.
TIE = 1e-9
SKETCH_WIDTH = 128  # a random projection to so many columns keeps distances well enough to split by


def scaling(inputs: Array) -> tuple[Array, Array]:
    """Return the centre and the factors that standardise each column. A constant one gets the factor 0."""
    low, spans = inputs.min(axis=0), np.ptp(inputs, axis=0)
    divisors = np.where(spans > 0, spans, np.inf)
    shares = inputs - low
    shares /= divisors  # first, so that no square overflows
    means = shares.mean(axis=0)
    variances = np.einsum("ij,ij->j", shares, shares) / len(shares) - means**2
    return low + means * spans, 1 / (divisors * np.sqrt(scaling_variances(means, variances)))


def scaling_variances(means: Array, variances: Array) -> Array:
    """Return the columns' variances, but 1/4 for any of zeros and ones, so that a rare one is no outlier."""
    return np.where(np.isclose(variances, means * (1 - means), rtol=1e-6, atol=0), 0.25, variances)


def standardised(inputs: Array) -> Array:
    """Return the columns after `scaling`, in the common unit at which their variances sum to 1."""
    centre, factors = scaling(inputs)
    places = inputs - centre
    places *= factors
    places /= np.linalg.norm(places) / np.sqrt(len(places)) or 1
    return places


def squared_distances(these: Array, those: Array) -> Array:
    """Return |a − b|² for every row a of `these` and b of `those`."""
    return _as_rows(these) @ _as_columns(those)


def squared_distances_by_block(these: Array, those: Array) -> Iterator[Array]:
    """Yield the same for a few rows of `these` at a time, which stay in the processor's cache."""
    columns = _as_columns(those)
    for rows in in_blocks(_as_rows(these), min(len(those), 512)):
        yield rows @ columns


def _as_rows(places: Array) -> Array:
    """Return (a, |a|², 1), whose product with (−2b, 1, |b|²) is the squared distance."""
    return np.column_stack([places, np.einsum("ij,ij->i", places, places), np.ones(len(places))])


def _as_columns(places: Array) -> Array:
    return np.column_stack([-2 * places, np.ones(len(places)), np.einsum("ij,ij->i", places, places)]).T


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
    count, width = places.shape
    if width > SKETCH_WIDTH:
        places = places @ rng.standard_normal((width, SKETCH_WIDTH)) / np.sqrt(SKETCH_WIDTH)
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


def principal_axes(places: Array, count: int, rng: "np.random.Generator") -> tuple[Array, Array]:
    """Return up to `count` principal axes of centred rows, and their singular values, by a randomised SVD."""
    axes = rng.standard_normal((places.shape[1], min(count + 20, *places.shape)))
    for _ in range(2):
        axes = np.linalg.qr(places.T @ (places @ axes)).Q
    _, values, rotation = np.linalg.svd(places @ axes, full_matrices=False)
    leading = np.count_nonzero(values[:count] >= 1e-7 * values[0])
    axes = axes @ rotation[:leading].T
    signs = np.sign(rng.standard_normal(len(axes)) @ axes)  # so that none is left to the machine
    return axes * signs, values[:leading]
