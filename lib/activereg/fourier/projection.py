"""Variable projection: least squares for the amplitudes, and Gauss-Newton steps for the frequencies.

Every function takes a batch of guesses, one a row, so that a wide search costs few calls.
"""

from typing import NamedTuple

import numpy as np

from activereg.arrays import Array, in_blocks
from activereg.fourier.samples import Samples

EXACT = 1e-12  # a residual with this share of the energy needs no more tones
# Keeps the equations solvable when two frequencies meet, or a sine vanishes at every sample.
MIN_RIDGE = 1e-14
BATCH = 30_000  # guesses × tones × samples at a time, so that the work stays in cache
ROUGH, FULL = (12, 1e-3), (40, 1e-9)  # the most steps, and the share of the loss that a step must promise


class Fits(NamedTuple):
    """For each guess, the best amplitudes and what is left of the target.

    A tone is amplitude × exp(2πi frequency x), or its real part. `loss` is |residual|² + ridge |amplitudes|².
    `gradient` and `curvature` are the two sides of the Gauss-Newton equations for the frequencies.
    """

    frequencies: Array
    amplitudes: Array
    residual: Array
    loss: Array
    gradient: Array
    curvature: Array

    @property
    def tones(self) -> int:
        """The number of tones in each fit."""
        return self.frequencies.shape[1]

    def take(self, rows: int | np.integer | list[int]) -> "Fits":
        """Return one of the fits, or several."""
        return Fits(*(field[np.atleast_1d(rows)] for field in self))


def waves(x: Array, frequencies: Array) -> Array:
    """Return exp(2πi frequency x), with x along a new last axis. One tangent is quicker than `exp`."""
    tangent = np.tan(frequencies[..., None] * (np.pi * x))
    values = np.empty(tangent.shape, complex)
    np.divide(2, 1 + tangent**2, out=values.real)
    np.multiply(values.real, tangent, out=values.imag)
    values.real -= 1
    return values


def design_matrix(samples: Samples, waves: Array) -> Array:
    """Return the regressors of each guess's waves, as rows: if real, cosines and then sines."""
    return samples.regressors(np.hstack([waves.real, -waves.imag]) if samples.real else waves)


def project(samples: Samples, frequencies: Array, ridge: Array | float = MIN_RIDGE) -> Fits:
    """Fit the amplitudes for each row of `frequencies`, in O(n k²) for n samples and k tones."""
    guesses, tones = frequencies.shape
    if guesses > 1 and frequencies.size * samples.x.size > BATCH:
        halves = (project(samples, half, ridge) for half in np.array_split(frequencies, 2))
        return Fits(*map(np.concatenate, zip(*halves, strict=True)))
    exponentials = waves(samples.x, frequencies)
    design = design_matrix(samples, exponentials)
    adjoint, ridge = design.conj().mT, np.full(tones, ridge)
    if samples.real:
        ridge = np.concatenate([ridge, ridge])  # a cosine and its sine share one
    inverse = np.linalg.inv(design @ adjoint + np.diag(ridge))

    def regress(rows: Array) -> tuple[Array, Array]:
        coefficients = rows @ adjoint @ inverse
        return coefficients, rows - coefficients @ design

    amplitudes, residual = (part[:, 0] for part in regress(samples.target[None, None]))
    loss = np.vecdot(residual, residual).real + np.abs(amplitudes) ** 2 @ ridge
    if samples.real:
        amplitudes = amplitudes[:, :tones] + 1j * amplitudes[:, tones:]

    # Kaufman's Jacobian: the part of each tone's derivative that no change of amplitudes can match.
    exponentials *= 2j * np.pi * amplitudes[:, :, None]
    exponentials *= samples.x
    slopes = samples.regressors(exponentials)
    matched, unmatched = regress(slopes)
    gradient = np.vecdot(slopes, residual[:, None]).real
    curvature = (unmatched @ unmatched.conj().mT + ridge * matched @ matched.conj().mT).real
    return Fits(frequencies, amplitudes, residual, loss, gradient, curvature)


def trend_alone(samples: Samples) -> Fits:
    """Return the fit without tones."""
    return project(samples, np.empty((1, 0)))


def best_pair(samples: Samples, net: Array) -> Array:
    """Return the best two frequencies of a net. Each pair's normal equations are cut from the whole net's."""
    design = design_matrix(samples, waves(samples.x, net[None]))[0]
    gram = design.conj() @ design.T + MIN_RIDGE * np.eye(len(design))
    moments = design.conj() @ samples.target
    pairs, explained = np.column_stack(np.triu_indices(net.size, 1)), []
    for block in in_blocks(pairs, 4):
        rows = np.hstack([block, block + net.size]) if samples.real else block
        solved = np.linalg.solve(gram[rows[:, :, None], rows[:, None]], moments[rows, None])
        explained.append(np.vecdot(moments[rows], solved[:, :, 0]).real)
    return net[None, pairs[np.concatenate(explained).argmax()]]


def refine(samples: Samples, start: Fits, ridge: Array | float = MIN_RIDGE, *, roughly: bool = False) -> Fits:
    """Move the frequencies downhill within the band, by Levenberg and Marquardt's damped steps."""
    fits = Fits(*(field.copy() for field in start))
    (low, high), (steps, tolerance) = samples.band, ROUGH if roughly else FULL
    damping = np.full(len(fits.loss), 1e-3)
    for _ in range(steps):
        # A frequency that is pressed against an end of the band stays there.
        is_free = np.where(fits.gradient > 0, fits.frequencies < high, fits.frequencies > low)
        gradient = np.where(is_free, fits.gradient, 0)
        curvature = np.where(is_free[:, :, None] & is_free[:, None, :], fits.curvature, 0)
        diagonal = damping[:, None, None] * (curvature + fits.loss[:, None, None]) * np.eye(fits.tones)
        step = np.linalg.solve(curvature + diagonal, gradient[:, :, None])[:, :, 0]
        moving = np.flatnonzero(np.vecdot(step, gradient) > tolerance * fits.loss)
        if not moving.size:
            break
        tried = project(samples, np.clip(fits.frequencies + step, low, high)[moving], ridge)
        is_better = tried.loss < fits.loss[moving]
        for field, new in zip(fits, tried, strict=True):
            field[moving[is_better]] = new[is_better]
        damping[moving] = np.maximum(damping[moving] * np.where(is_better, 0.1, 10), EXACT)
    return fits
