"""A recovered signal: its tones and its trend."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from activereg.arrays import Array
from activereg.fourier.checks import numbers


def _unknown() -> Array:
    return np.empty(0)


@dataclass(frozen=True, repr=False, eq=False)
class Signal:
    """trend(t) + Σ amplitude cos(2π frequency (t − reference_time) + phase), strongest tone first.

    If the samples were complex, exp(i ·) stands for cos(·) and frequencies have signs.

    Attributes
    ----------
    frequencies : ndarray
        In cycles per unit of time. A real tone counts once.
    amplitudes : ndarray
        Never negative. Tones that were asked for beyond an exact fit have amplitude and frequency 0.
    phases : ndarray
        In radians, from −π to π, at `reference_time`.
    reference_time : float
        The start of the interval if one was given, and otherwise the earliest sample.
    trend : numpy.polynomial.Legendre
        A function of t: the constant, or the polynomial, that the tones ride on.
    rmse : float
        The weighted root mean square of the residuals at the samples.
    frequency_errors, amplitude_errors, phase_errors : ndarray
        Standard errors. They describe the peak that was found, and not the chance that it is an alias.
    false_alarm_probabilities : ndarray
        The chance that noise, on top of the other tones, gives so strong a tone anywhere in the band.
    drift : Signal or None
        What least squares gains from noise, spread over several peaks. `predict` and `rmse` count it.
    """

    frequencies: Array
    amplitudes: Array
    phases: Array
    reference_time: float
    trend: np.polynomial.Legendre
    rmse: float
    frequency_errors: Array = field(default_factory=_unknown)
    amplitude_errors: Array = field(default_factory=_unknown)
    phase_errors: Array = field(default_factory=_unknown)
    false_alarm_probabilities: Array = field(default_factory=_unknown)
    drift: "Signal | None" = None

    @property
    def mean(self) -> float | complex:
        """The mean of the trend from the first sample to the last."""
        return self.trend.coef[0].item()

    def predict(self, t: Any) -> Array:
        """Evaluate the signal at times of any shape."""
        t = numbers("t", t)
        values = self.trend(t)
        if self.drift is not None:
            values = values + self.drift.predict(t)
        for frequency, amplitude, phase in zip(self.frequencies, self.amplitudes, self.phases, strict=True):
            angle = 2 * np.pi * frequency * (t - self.reference_time) + phase
            values = values + amplitude * (np.exp(1j * angle) if np.iscomplexobj(values) else np.cos(angle))
        return values

    def __repr__(self) -> str:
        count, degree = self.frequencies.size, self.trend.degree()
        tones = "1 tone" if count == 1 else f"{count} tones"
        level = f"a trend of degree {degree} with mean" if degree else "a mean of"
        drift = "" if self.drift is None else " and drift"
        lines = [f"Signal: {tones} on {level} {self.mean:.6g}{drift}, rmse {self.rmse:.3g}"]
        if count:
            heading = f"{'frequency':>14}{'period':>14}{'amplitude':>12}{'phase':>8}"
            lines.append(f"{heading}{'± frequency':>13}{'± amplitude':>13}{'false alarm':>13}")
        for tone, frequency in enumerate(self.frequencies):
            period = 1 / abs(frequency) if frequency else np.inf
            line = f"{frequency:14.7g}{period:14.7g}{self.amplitudes[tone]:12.4g}{self.phases[tone]:z8.3f}"
            for column in (self.frequency_errors, self.amplitude_errors, self.false_alarm_probabilities):
                if column.size:
                    line += f"{column[tone]:13.2g}"
            lines.append(line)
        if count:
            lines.append(f"Phases are at t = {self.reference_time:.15g}.")
        return "\n".join(lines)
