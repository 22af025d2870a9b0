"""Response surfaces on [−1, 1]², each a function of an m × 2 array, and pools to fit them on.

The oscillator and the surface reaction are those of Shimizu, Cheng, Musco and Weare (ICLR 2024).
"""

from collections.abc import Callable

import numpy as np
from scipy.integrate import solve_ivp

from activereg.arrays import Array
from activereg.spaces.polynomials import Polynomials
from activereg.spaces.pool import Pool


def oscillator(z: Array) -> Array:
    """Return max |x(t)| on t ≤ 20, for x'' + x'/2 + (2 + z₁) x = cos((1 + z₂) t) / 2 from rest."""
    stiffness, forcing = 2 + z[:, 0], 1 + z[:, 1]
    steady = 0.5 / (stiffness - forcing**2 + 0.5j * forcing)
    root = -0.25 + 1j * np.sqrt(stiffness - 1 / 16)
    # The transient's amplitude cancels the steady state's position and velocity at t = 0.
    transient = -steady.real + 1j * (steady.real / 4 - forcing * steady.imag) / root.imag
    tick = 0.01
    turn, decay = np.exp(1j * forcing * tick), np.exp(root * tick)
    peak = np.zeros(len(z))
    for _ in range(round(20 / tick)):
        steady *= turn
        transient *= decay
        np.maximum(peak, np.abs(steady.real + transient.real), out=peak)
    return peak


def reaction(z: Array) -> Array:
    """Return ρ(4), for ρ' = a (1 − ρ) − g ρ − 10 (1 − ρ)² ρ from ρ(0) = 0.9."""
    adsorption, desorption = 0.1 + np.exp(z[:, 0] / 2), 0.001 + 0.01 * np.exp(z[:, 1] / 2)

    def rate(_: float, cover: Array) -> Array:
        return (1 - cover) * (adsorption - 10 * (1 - cover) * cover) - desorption * cover

    return solve_ivp(rate, (0, 4), np.full(len(z), 0.9), t_eval=[4], rtol=1e-9, atol=1e-9).y[:, 0]


def cone(z: Array) -> Array:
    """Return the distance from a point off the centre, which has a kink there."""
    return np.hypot(z[:, 0] - 0.2, z[:, 1] + 0.1)


def step(z: Array) -> Array:
    """Return 1 above a wavy line and 0 below it."""
    return np.where(z[:, 1] > np.sin(2 * z[:, 0]), 1.0, 0.0)


SURFACES = {surface.__name__: surface for surface in (oscillator, reaction, cone, step)}


def surface_pool(
    surface: Callable[[Array], Array], degree: int, size: int, rng: np.random.Generator, dim: int = 2
) -> tuple[Pool, Array]:
    """Return uniform points with polynomial features of a total degree, and the surface's labels there."""
    space = Polynomials(degree, dim)
    points = space.sample(size, rng)
    return Pool(space.basis(points), inputs=points), surface(points)
