"""Check a design's labels, and fit them by the method and the loss that were asked for."""

from typing import Any

import numpy as np

from activereg.arrays import Array, one_of
from activereg.designs.design import Design
from activereg.fitting import least_squares
from activereg.fitting.assisted import assisted
from activereg.fitting.model import Model, targets
from activereg.fitting.solution import Solution
from activereg.spaces.blocks import threads_on_blocks

METHODS = ("assisted", "least_squares", "flexible")
LOSSES = ("squared", "logistic", "absolute")


def fit(design: Design, labels: Any, *, method: str = "assisted", loss: str = "squared") -> Model:
    """Fit a design's labels.

    Parameters
    ----------
    design : Design
    labels : array_like
        One value for each of ``design.points``, in that order, as in ``y[design.indices]``. A matrix has a
        column for each target. The linear fits in squared loss also take complex values.
    method : {"assisted", "least_squares", "flexible"}
        "least_squares" is the paper's fit, which minimises Σ w |y − f(x)|². The default is a member of the
        space too: it guesses the unlabelled values, corrects that guess by the labels, and shrinks the
        result as far as the labels ask. "flexible" makes the best predictions that we can, of any shape.
    loss : {"squared", "logistic", "absolute"}
        The other two go with the default method. "logistic" takes labels of 0 and 1, and predicts
        probabilities. "absolute" predicts medians, and resists wild labels.

    Returns
    -------
    Model

    Notes
    -----
    The paper's fit costs O(s d²). The default adds work for each target that is linear in s and independent
    of n, after one pass over the leverage scores.
    """
    one_of("method", method, METHODS)
    one_of("loss", loss, LOSSES)
    if loss != "squared" and method != "assisted":
        raise ValueError(f"method {method!r} has only the squared loss; leave it out for loss={loss!r}")
    if not isinstance(design, Design):
        raise ValueError(f"design must be a Design, as `select` returns, not {type(design).__name__}")
    labels = _checked(design, labels)
    is_complex = np.iscomplexobj(labels) or np.iscomplexobj(design.basis)
    if is_complex and (loss != "squared" or method == "flexible"):
        raise ValueError("complex labels and features need a linear fit in squared loss")

    units = _units(labels)
    with threads_on_blocks():
        if method == "least_squares" or design.has_lost_rank:
            design.warn_if_rank_lost()
        if method == "least_squares":
            return Model(design, labels, units, least_squares.solve(design.basis, design.weights, labels))
        solutions = [_linear(design, y, loss) for y in targets(labels, units)]
        model = Model.of(design, labels, units, solutions, loss=loss)
    return made_flexible(model) if method == "flexible" else model


def made_flexible(linear: Model) -> Model:
    """Return the flexible fit of the labels that a default fit in squared loss has just seen."""
    from activereg.fitting.flexible.mixture import fit_flexible

    design, labels, units = linear.design, linear.labels, linear.units
    pairs = zip(targets(labels, units), linear.solutions, strict=True)
    with threads_on_blocks():
        solutions = [fit_flexible(design, target, solution) for target, solution in pairs]
    return Model.of(design, labels, units, solutions, linear=linear)


def _linear(design: Design, labels: Array, loss: str) -> Solution:
    if loss == "squared":
        return assisted(design, labels)
    from activereg.fitting.losses.fit import fit_loss

    return fit_loss(design, labels, loss)


def _units(labels: Array) -> Array:
    """Return 1 for each target, or a power of two near its size if its squares could overflow."""
    exponents = np.frexp(np.abs(labels).reshape(len(labels), -1).max(axis=0))[1] - 1
    return np.ldexp(1.0, np.where(np.abs(exponents) > 60, exponents, 0))


def _checked(design: Design, labels: Any) -> Array:
    """Return a copy of the labels as floats, or raise a ValueError that names the first bad one."""
    if hasattr(labels, "compute"):  # a Dask array, which may hide a mask
        labels = labels.compute()
    if np.ma.is_masked(labels):
        labels = np.ma.filled(labels.astype(object), None)
    given = np.asarray(labels)
    is_pool = design.space.size is not None
    if given.ndim not in (1, 2) or len(given) != len(design) or not given.size:
        order = "y[design.indices]" if is_pool else "design.points"
        raise ValueError(
            f"labels has shape {given.shape}, but the design has {len(design):,} distinct points: "
            f"give one label for each, in the order of {order}"
        )
    values = given
    if given.dtype.kind not in "biufc":
        values = np.vectorize(_number, [complex])(given.astype(object))
    bad = np.argwhere(~np.isfinite(values))
    if bad.size:
        where = f"{'row' if is_pool else 'point'} {design.points[bad[0, 0]]}"
        if given.ndim == 2:
            names = getattr(labels, "columns", range(given.shape[1]))
            where += f", column {names[bad[0, 1]]!r},"
        raise ValueError(
            f"the label of {where} is {given[*bad[0]]}, not a finite number: "
            "write yes and no as 1 and 0, and if that run failed, fit design.without(...) instead"
        )
    return values.astype(complex) if values.imag.any() else values.real.astype(float)


def _number(value: Any) -> complex:
    try:
        return complex(value)
    except (TypeError, ValueError):
        return complex("nan")
