"""Checks on times, values, intervals and bands, with messages that name the argument and the row."""

from numbers import Real
from typing import Any

import numpy as np

from activereg.arrays import Array, whole_number
from activereg.fourier.samples import Samples

MAX_TONES = 100
MAX_TREND = 20
MAX_SIZE = 10_000_000  # samples times tones
MAX_CYCLES = 2_000_000  # the width of the band times the length of the record


def numbers(name: str, values: Any, *, allow_complex: bool = False) -> Array:
    """Return `values` as floats, of any shape. Masked and missing entries become NaN."""
    array = np.asarray(values)
    if array.dtype.kind in "mM":
        raise ValueError(
            f"{name} holds dates or durations: convert them to numbers, such as days since the first"
        )
    if array.dtype.kind == "c" and not allow_complex:
        raise ValueError(f"{name} must be real, not complex")
    try:
        array = array.astype(complex if array.dtype.kind == "c" else float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from None
    return np.where(np.ma.getmaskarray(values), np.nan, array) if np.ma.isMaskedArray(values) else array


def series(name: str, values: Any, *, length: int | None = None, allow_complex: bool = False) -> Array:
    """Return `values` as a vector of finite floats."""
    array = numbers(name, values, allow_complex=allow_complex)
    if array.ndim != 1 or not array.size:
        raise ValueError(f"{name} must be a non-empty list of numbers, not an array of shape {array.shape}")
    if length is not None and array.size != length:
        raise ValueError(f"{name} has {array.size:,} entries for {length:,} times")
    refuse_rows(name, array, ~np.isfinite(array), "must be finite")
    return array


def refuse_rows(name: str, values: Array, wrong: Array, rule: str) -> None:
    """Raise a ValueError that names the first wrong row, if there is one."""
    if wrong.any():
        row = int(wrong.argmax())
        raise ValueError(f"{name} {rule}, but row {row} is {values[row]}")


def positions(x: Any) -> Array:
    """Return `x`, of any shape, as points of [−1, 1]."""
    array = numbers("x", x)
    refuse_rows("x", array.ravel(), ~(np.abs(array.ravel()) <= 1), "must lie in [−1, 1]")
    return array


def finite(name: str, value: Any) -> float:
    """Return `value` as a finite float."""
    if not isinstance(value, Real) or not np.isfinite(float(value)):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def ends(interval: Any) -> tuple[float, float]:
    """Return the start and the end of an interval."""
    pair = numbers("interval", interval)
    if pair.shape != (2,) or not 0 < float(pair[1]) - float(pair[0]) < np.inf:
        raise ValueError(f"interval must be (start, end), finite and with start < end, not {interval!r}")
    return float(pair[0]), float(pair[1])


def checked_samples(
    t: Any, y: Any, tones: Any, band: tuple[Any, Any], weights: Any, interval: Any, trend: Any
) -> tuple[Samples, int]:
    """Return the samples of positive weight, and the most tones that may be tried."""
    t = series("t", t)
    y = series("y", y, length=t.size, allow_complex=True)
    weights = np.ones(t.size) if weights is None else series("weights", weights, length=t.size)
    refuse_rows("weights", weights, weights < 0, "must not be negative")
    start, end = (float(t.min()), t.max()) if interval is None else ends(interval)
    refuse_rows("t", t, (t < start) | (t > end), f"must lie in the interval {interval}")
    tones = None if tones is None else whole_number("tones", tones, least=0, most=MAX_TONES)
    trend = whole_number("trend", trend, least=0, most=MAX_TREND)

    used = np.flatnonzero(weights)
    used = used[np.argsort(t[used], kind="stable")]
    t, real = t[used], not np.iscomplexobj(y)
    most = _most_tones(t.size, np.unique(t).size, tones, trend, real)
    return Samples(t, y[used], weights[used] / weights.max(), trend, _band(t, *band, real), start), most


def _most_tones(count: int, distinct: int, tones: int | None, trend: int, real: bool) -> int:
    per_tone = 3 if real else 1.5
    needed = trend + 2 + int(per_tone * (tones or 0))
    if distinct < needed:
        raise ValueError(
            f"tones={tones} with trend={trend} needs at least {needed} distinct times of positive weight, "
            f"and t has {distinct}"
        )
    if count * (tones or 1) > MAX_SIZE:
        raise ValueError(f"samples times tones is {count:,} × {tones or 1}, past the limit of {MAX_SIZE:,}")
    # A third of the samples is kept for telling tones from noise.
    return max(tones or 0, min(int((distinct - trend - 1) / per_tone * 2 / 3), MAX_TONES, MAX_SIZE // count))


def clock_step(times: Array) -> float | None:
    """Return the smallest gap, if all gaps are whole multiples of it."""
    gaps = np.diff(np.unique(times))
    ticks = np.rint(gaps / gaps.min())
    step = gaps.sum() / ticks.sum()
    return step if np.abs(gaps / step - ticks).max() < 1e-3 and np.median(ticks) < 1000 else None


def _band(t: Array, lowest: Any, highest: Any, real: bool) -> tuple[float, float]:
    """Return the ends of the band in cycles per record."""
    span = t[-1] - t[0]
    if highest is None:
        step = clock_step(t)
        if step is None:
            raise ValueError(
                "max_frequency is needed, in cycles per unit of t: uneven times set no limit on it"
            )
        highest = 0.5 / step
    high = finite("max_frequency", highest)
    low = (0.0 if real else -high) if lowest is None else finite("min_frequency", lowest)
    if real and low < 0:
        raise ValueError(f"min_frequency must not be negative for real y, not {low:g}")
    if low >= high:
        raise ValueError(
            f"max_frequency must be above {0 if lowest is None else 'min_frequency'}, not {high:g}"
        )
    if (high - low) * span > MAX_CYCLES:
        raise ValueError(
            f"max_frequency={high:g} gives a band of {(high - low) * span:.3g} cycles per record, "
            f"past the limit of {MAX_CYCLES:,}: is it in cycles per unit of t?"
        )
    return low * span, high * span
