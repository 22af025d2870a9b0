"""Choose the points to label, within a budget."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from activereg.arrays import Array, Seed, among, one_of, whole_number
from activereg.designs.design import Design
from activereg.designs.history import Batch, History
from activereg.designs.paper import DRAWN
from activereg.samplers.balanced import balanced
from activereg.samplers.lewis import lewis
from activereg.samplers.optimal import optimal
from activereg.samplers.pivotal import pivotal
from activereg.spaces.base import Space, require_space
from activereg.spaces.blocks import threads_on_blocks
from activereg.spaces.remainder import Remainder

Sampler: TypeAlias = Callable[[Any, int, "np.random.Generator"], tuple]

SAMPLERS: dict[str, Sampler] = {
    "balanced": balanced,
    "pivotal": pivotal,
    **DRAWN,
    "optimal": optimal,
    "lewis": lewis,
}
FIRST_BATCH_ONLY = ("volume", "optimal")
MAX_ENTRIES = 50_000_000  # budget × rank; thinning holds about 25 numbers for each


def select(
    space: Space,
    budget: int,
    *,
    method: str | Sampler = "balanced",
    after: Any = None,
    labeled: Any = None,
    exclude: Any = None,
    rng: Seed = None,
) -> Design:
    """Choose which points to label.

    Parameters
    ----------
    space : Pool or Polynomials
    budget : int
        The number of new labels. A budget that covers every row left takes them all. With `after` or
        `labeled`, 0 only merges what they hold. The default method also takes a budget under the rank.
    method : {"balanced", "pivotal", "leverage", "uniform", "volume", "optimal", "lewis"} or callable
        The default, "pivotal" and "optimal" give exactly `budget` distinct points. The others make
        `budget` draws and merge repeats. Your own is called as ``method(space, count, rng)``, and returns
        points and weights such that Σ w f(x) estimates the mean of f under the space's law.
    after : Design or Model, optional
        Earlier batches. The result covers them too, and its `new` lists the points to label now. Given a
        model, the default method may use its labels.
    labeled : array_like, optional
        Points whose labels are in hand, however they were chosen.
    exclude : array_like, optional
        Points never to propose. Those of `after` count as failed runs. They stay in D.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    Design
        The points of `after`, then those of `labeled`, then the new ones.

    Notes
    -----
    Given the leverage scores, the default costs O(n + s d (d + 200)).
    """
    if not callable(method):
        one_of("method", method, SAMPLERS)
    history = _history(require_space(space), after, labeled, exclude)
    budget = whole_number("budget", budget, least=0 if len(history.points) else 1)
    is_under_rank = space.rank_exceeds(budget + len(history.points))
    if is_under_rank and method != "balanced" and not callable(method):
        raise ValueError(
            f"a budget of {budget:,} is under the rank, {space.rank:,}, with {len(history.points):,} labels "
            f"in hand: method {method!r} needs as many labels as dimensions, and the default does not"
        )
    rng = np.random.default_rng(rng)
    if history.batches:  # one seed may serve for every batch, and must not propose the same points again
        rng = np.random.default_rng([int(rng.integers(2**63)), len(history.chosen)])
    with threads_on_blocks():
        history = _extended(space, history, budget, method, after, rng)
        design = Design.from_history(space, history)
        if not is_under_rank:
            design.warn_if_rank_lost()
    return design


def _history(space: Space, after: Any, labeled: Any, exclude: Any) -> History:
    """Check the arguments that describe the past, and join them."""
    excluded = space.as_points([] if exclude is None else exclude, "exclude")
    in_hand = space.as_points([] if labeled is None else labeled, "labeled")
    history = History((), excluded[:0])
    if after is not None:
        if not isinstance(getattr(after, "history", None), History):
            raise ValueError("after must be a Design or a Model; give rows chosen elsewhere as labeled=")
        if not after.belongs_to(space):
            raise ValueError("after is a design for another space; give its rows as labeled= instead")
        history = after.history
    history = history.with_labels(in_hand[~among(in_hand, excluded)]).excluding(excluded)
    return replace(history, latest=0)


def _extended(
    space: Space, history: History, budget: int, method: str | Sampler, after: Any, rng: "np.random.Generator"
) -> History:
    """Add `budget` points: from the last sampler's state as far as that goes, and the rest afresh."""
    taken = np.concatenate([history.points, history.excluded])
    if space.size is not None and budget >= space.size - len(taken):
        rest = np.setdiff1d(np.arange(space.size), taken)
        each = 1 / max(len(rest), 1)
        return history.plus(Batch.of(rest, np.full(len(rest), each), each))
    if not budget:
        return history
    _refuse_large_budget(space, budget)
    if len(taken) and method in FIRST_BATCH_ONLY:
        raise ValueError(f"method {method!r} takes no after, labeled or exclude; the default does")

    sampler = method if callable(method) else SAMPLERS[method]
    if method == "balanced" and hasattr(after, "next_sampler"):
        sampler = after.next_sampler(space) or sampler
    # Only a fresh batch can restore a rank that failures took.
    if sampler is balanced and history.state and _spans(space, history.points):
        known = len(history.points)
        history = _sampled(space, history, history.state, budget, rng)
        budget -= len(history.points) - known
    return _sampled(space, history, sampler, budget, rng) if budget else history


def _refuse_large_budget(space: Space, budget: int) -> None:
    if budget * max(space.width, 50) <= MAX_ENTRIES:  # which needs no rank
        return
    most = MAX_ENTRIES // max(space.rank, 50)
    if budget > most:
        raise ValueError(f"at rank {space.rank:,}, budget is {budget:,}, past the limit of {most:,}")


def _spans(space: Space, points: Array) -> bool:
    return len(points) > 0 and Design(space, points).rank == space.rank


def _sampled(
    space: Space, history: History, sampler: Sampler, count: int, rng: "np.random.Generator"
) -> History:
    """Run a sampler on what is left of the space, and add its batch."""
    remainder = Remainder(space, history.points, history.excluded)
    result = sampler(remainder if len(remainder.taken) else space, count, rng)
    if not isinstance(result, tuple | list) or len(result) not in (2, 3):
        raise ValueError("a sampler must return a pair: the points, and their weights")
    points, weights, *state = result
    batch = Batch.of(space.as_points(points, "the sampler's points"), weights, remainder.point_mass)
    total = batch.weights.sum()
    if total and not 1 / 3 < total < 3:  # the weights are only relative, as when they are all 1
        batch = Batch.of(batch.points, batch.weights / total, remainder.point_mass)
    free = ~among(batch.points, remainder.taken)
    return history.plus(Batch(batch.points[free], batch.weights[free], batch.probabilities[free]), *state)
