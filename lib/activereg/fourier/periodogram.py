"""The generalised Lomb-Scargle periodogram over the whole band, by the non-uniform FFT."""

from collections.abc import Callable

import finufft
import numpy as np

from activereg.arrays import Array
from activereg.fourier.samples import Samples

TRIALS_PER_CYCLE = 5
PROBES = 32  # for the energies of whitened waves, which come out within a fifth
SPARE_PEAKS = 3  # beyond those asked for, whose tops may turn out higher
ACCURACY = 1e-5  # of the transforms


class Periodogram:
    """Scans of one set of samples, each in O(n + m log m) for n samples and m = `size` trial frequencies.

    `aliasing` is the highest correlation, at these times, of two tones that are cycles apart.
    """

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        low, high = samples.band
        self.size = max(int(np.ceil(TRIALS_PER_CYCLE * (high - low))) + 1, 9)
        self._spacing = (high - low) / (self.size - 1)

        # For each trial wave e, whitened and detrended: Σ |e|², and Σ e², which tells cosine from sine.
        square = self._transform(2 * samples.x)(samples.root_weights**2)
        from_zero = np.abs(np.linspace(low, high, self.size, dtype=np.float32))
        self.aliasing = np.abs(square[(from_zero > 1) & (from_zero < max(-low, high) - 1)]).max(initial=0)
        self._sums = self._transform(samples.x)
        if samples.correlation:
            # No transform gives the energy here, so Hutchinson's estimate does. It only orders the peaks.
            probes = samples.detrend(np.random.default_rng(0).choice([-1.0, 1.0], (PROBES, samples.x.size)))
            energy = sum(np.abs(self._sums(row)) ** 2 for row in samples.whiten_transposed(probes)) / PROBES
        else:
            energy = np.ones(self.size, np.float32)
            for overlap in map(self._sums, samples.whiten_transposed(samples.trend_basis)):
                energy -= np.abs(overlap) ** 2
                square -= overlap**2
        if samples.correlation or not samples.real:
            square[:] = 0
        # Turned by half the angle of Σ e², the cosine and the sine are orthogonal. This is Lomb's time shift.
        self._turn = np.exp(-0.5j * np.angle(square))
        self._cosine_energy = np.maximum(energy + np.abs(square), 10 * ACCURACY)
        self._sine_energy = np.maximum(energy - np.abs(square), 10 * ACCURACY)

    def _transform(self, x: Array) -> Callable[[Array], Array]:
        """Return the map from values at `x` to Σ value exp(−2πi frequency x) at the trial frequencies."""
        plan = finufft.Plan(1, (self.size,), eps=ACCURACY, isign=-1, nthreads=1, upsampfac=1.25)
        plan.setpts(2 * np.pi * self._spacing * x)
        shift = np.exp(-2j * np.pi * (self.samples.band[0] + self.size // 2 * self._spacing) * x)
        return lambda values: plan.execute(values * shift).astype(np.complex64)

    def power(self, residuals: Array) -> Array:
        """Return the energy of each whitened row that each trial tone would explain, halved if real."""
        sums = np.array([self._sums(row) for row in self.samples.whiten_transposed(residuals)])
        sums *= self._turn
        return sums.real**2 / self._cosine_energy + sums.imag**2 / self._sine_energy

    def peaks(self, residuals: Array, count: int) -> Array:
        """Return the frequencies of the `count` highest local maxima of each row's power.

        Parabolas give their tops, since the trial frequencies may favour an alias over the true tone.
        """
        power = self.power(residuals)
        padded = np.hstack([power[:, 1:2], power, power[:, -2:-1]])  # reflected at the ends
        heights = np.where((power > padded[:, :-2]) & (power >= padded[:, 2:]), power, 0)
        rows, trials = np.arange(len(power)), np.empty((count + SPARE_PEAKS, len(power)), int)
        for order in range(len(trials)):
            trials[order] = heights.argmax(axis=1)
            heights[rows, trials[order]] = -1
        left, middle, right = padded[rows, trials], padded[rows, trials + 1], padded[rows, trials + 2]
        shift = np.clip((right - left) / np.maximum(2 * (2 * middle - left - right), 1e-30), -0.5, 0.5)
        highest = np.argsort(-middle - shift * (right - left) / 4, axis=0, kind="stable")[:count]
        return self.samples.band[0] + self._spacing * (trials + shift)[highest, rows].T
