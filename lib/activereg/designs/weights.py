"""Derive a design's weights from its history."""

from typing import NamedTuple

import numpy as np

from activereg.arrays import Array
from activereg.designs.coverage import Strata
from activereg.designs.history import History
from activereg.spaces.base import Space

# Beside labels in hand, a few sampled points must not stand for all the rest alone. Every point's density
# of labels is raised by this many for each dimension, which truncates the weights (Ionides, 2008).
TRUNCATION = 5


class Weights(NamedTuple):
    """Each point's weight in a fit, and in a mean over D. The latter sum to 1, and are never truncated."""

    for_fit: Array
    for_error: Array


def derived_weights(space: Space, history: History) -> Weights:
    """Return the weights of a history's points.

    Labels in hand are taken as a random sample within each stratum that they tell apart. They then share
    a stratum with the sampled points in proportion to their number: Veach and Guibas's balance heuristic.
    """
    by_entry = np.concatenate([batch.weights for batch in history.batches])
    is_in_hand = np.isnan(by_entry[history.first_entries])
    weights = _sampled_weights(space, history, is_in_hand)
    if not is_in_hand.any():
        return Weights(weights, weights / weights.sum())
    if len(weights) == space.size:
        equal = np.full(space.size, space.point_mass)
        return Weights(equal, equal)

    # Each count is of the labels that there would be, if all of D were labelled as densely as here.
    in_hand_count = Strata(space, history.points[is_in_hand]).label_density(history.points)
    sampled_count = np.full(len(weights), float((~is_in_hand).sum()))
    sampled_count[~is_in_hand] = 1 / weights[~is_in_hand]
    count = in_hand_count + sampled_count * np.maximum(1 - in_hand_count * space.point_mass, 0)
    truncated, untruncated = 1 / (count + TRUNCATION * space.rank), 1 / count
    return Weights(truncated / truncated.sum(), untruncated / untruncated.sum())


def _sampled_weights(space: Space, history: History, is_in_hand: Array) -> Array:
    """Average the batches by their precision.

    With the points known before it standing for themselves, each batch is unbiased, even if its sampler
    saw the earlier labels (Des Raj, 1956).
    """
    starts = np.cumsum([len(batch.points) for batch in history.batches])[:-1]
    is_known = is_in_hand.copy()
    estimates, variances = [], []
    for batch, numbers in zip(history.batches, np.split(history.point_numbers, starts), strict=True):
        kept = numbers >= 0
        if batch.status == "in hand" or not kept.any():
            continue
        # Points that succeeded stand in for those that failed.
        weights = batch.weights[kept] * (batch.weights.sum() / batch.weights[kept].sum())
        if batch.status == "weighted" and len(batch.points) < len(history.chosen):
            weights = weights / weights.sum()
        unknown = 1 - is_known.sum() * space.point_mass
        estimate = np.bincount(numbers[kept], unknown * weights, len(is_known))
        estimates.append(np.where(is_known, estimate + space.point_mass, estimate))
        variances.append(unknown**2 * np.mean(1 - batch.probabilities[kept]) / kept.sum())
        is_known[numbers[kept]] = True
    if not estimates:
        return np.full(len(is_known), space.point_mass)
    precisions = 1 / (np.array(variances) + 1e-12 * space.point_mass)
    return precisions / precisions.sum() @ estimates
