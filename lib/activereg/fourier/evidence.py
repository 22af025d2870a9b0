"""How far each tone of a fit stands out from noise, and how well it is measured."""

from typing import NamedTuple

import numpy as np
from scipy.special import poch

from activereg.arrays import Array
from activereg.fourier.projection import EXACT, Fits, project, waves
from activereg.fourier.samples import Samples, with_likeliest_noise

CERTAIN = 1e-6  # a false-alarm probability that leaves no doubt
SLOW = 5  # cycles per record: slower noise has a level that is hardly known, so a tone must gain 4 times more


class Evidence(NamedTuple):
    """The samples under their noise, the tones' false alarms, and whether some may be correlated noise."""

    modelled: Samples
    false_alarms: Array
    suspects_drift: bool


def weigh(samples: Samples, fit: Fits) -> Evidence:
    """Test each tone against the noise. If that is correlated, tones in doubt count as part of it."""
    modelled = with_likeliest_noise(samples, fit.residual[0])
    alarms = false_alarms(modelled, fit if modelled is samples else project(modelled, fit.frequencies))
    is_certain = alarms < np.where(np.abs(fit.frequencies[0]) < SLOW, CERTAIN**4, CERTAIN)
    if not modelled.correlation or is_certain.all() or fit.loss[0] <= EXACT:
        return Evidence(modelled, alarms, False)
    modelled = with_likeliest_noise(samples, project(samples, fit.frequencies[:, is_certain]).residual[0])
    return Evidence(modelled, false_alarms(modelled, project(modelled, fit.frequencies)), True)


def false_alarms(samples: Samples, fit: Fits) -> Array:
    """Return the probability that noise gains as much as each tone anywhere in the band, after Baluev."""
    _, inverse = _linearised(samples, fit)
    own_blocks = np.einsum("iaib->iab", inverse.reshape(fit.tones, 3, fit.tones, 3))
    # Without a tone, the loss would grow by this share, once the others adapt.
    growth = np.abs(fit.amplitudes[0] ** 2 * np.linalg.inv(own_blocks)[:, 0, 0]) / max(fit.loss[0], EXACT)
    degrees = samples.degrees_of_freedom(fit.tones) + 1  # the search over the frequency is counted below
    time_variance = samples.x**2 @ samples.root_weights**2 - (samples.x @ samples.root_weights**2) ** 2
    bandwidth = (samples.band[1] - samples.band[0]) * np.sqrt(4 * np.pi * time_variance)
    # Noise passes the level at the band's first frequency, or crosses it later so many times on average.
    at_first = (1 + growth) ** (-degrees / 2)
    crossings = bandwidth * poch((degrees + 1) / 2, 0.5) * at_first * np.sqrt(growth)
    return at_first * np.exp(-crossings) - np.expm1(-crossings)


def standard_errors(samples: Samples, fit: Fits, modelled: Samples) -> Array:
    """Return rows of errors in amplitude, phase and frequency: the sandwich estimate, in modelled noise."""
    noise = np.linalg.norm(modelled.whiten(fit.residual[0] / samples.root_weights))
    jacobian, inverse = _linearised(samples, fit)
    if modelled is not samples:
        jacobian = modelled.unwhiten_transposed(samples.whiten_transposed(jacobian))
    inverse[1::3] += 2 * np.pi * samples.reference_x * inverse[2::3]  # moves the phases to the reference
    variances = np.vecdot(inverse @ (jacobian @ jacobian.conj().T).real, inverse).reshape(-1, 3).T
    errors = noise * np.sqrt(np.abs(variances) / samples.degrees_of_freedom(fit.tones))
    errors[1:] /= np.maximum(np.abs(fit.amplitudes[0]), 1e-100)
    return errors


def _linearised(samples: Samples, fit: Fits) -> tuple[Array, Array]:
    """Return the derivatives in amplitude, phase and frequency of unit tones, and their Gram inverse."""
    unit_tones = waves(samples.x, fit.frequencies[0]) * np.exp(1j * np.angle(fit.amplitudes.T))
    derivatives = [samples.regressors(factor * unit_tones) for factor in (1, 1j, 2j * np.pi * samples.x)]
    jacobian = np.stack(derivatives, axis=1).reshape(-1, samples.x.size)
    gram = (jacobian @ jacobian.conj().T).real
    return jacobian, np.linalg.inv(gram + EXACT * np.eye(len(gram)))
