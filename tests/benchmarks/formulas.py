"""Test functions that stand in for costly simulators, each with the laws of its inputs.

The formulas, and the credits for them, are as the UQTestFuns package lists them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from activereg.arrays import Array


@dataclass(frozen=True)
class Simulator:
    """A formula with one argument for each input, and a SciPy distribution for each. Call it on m × dim."""

    formula: Callable[..., Array]
    laws: list[Any]

    def __call__(self, points: Array) -> Array:
        return self.formula(*np.transpose(points))

    def sobol_points(self, count: int, rng: Any = None) -> Array:
        """Return the first points of a scrambled Sobol sequence, in the inputs' units."""
        levels = stats.qmc.Sobol(len(self.laws), rng=rng).random_base2((count - 1).bit_length())[:count]
        return np.column_stack([law.ppf(column) for law, column in zip(self.laws, levels.T, strict=True)])


def _with_laws(*laws: Any) -> Callable[[Callable[..., Array]], Simulator]:
    return lambda formula: Simulator(formula, list(laws))


def _uniform(*ranges: tuple[float, float]) -> list[Any]:
    return [stats.uniform(low, high - low) for low, high in ranges]


@_with_laws(
    stats.norm(0.1, 0.0161812),
    stats.lognorm(1.0056, scale=np.exp(7.71)),
    *_uniform((63_070, 115_600), (990, 1100), (63.1, 116), (700, 820), (1120, 1680), (9985, 12_045)),
)
def borehole(rw: Array, r: Array, Tu: Array, Hu: Array, Tl: Array, Hl: Array, L: Array, Kw: Array) -> Array:
    """The flow of water through a borehole between two aquifers (Harper and Gupta, 1983)."""
    resistance = np.log(r / rw) * (1 / Tu + 1 / Tl) + 2 * L / (rw**2 * Kw)
    return 2 * np.pi * (Hu - Hl) / resistance


@_with_laws(
    *_uniform((150, 200), (220, 300), (6, 10), (-10, 10), (16, 45)),
    *_uniform((0.5, 1), (0.08, 0.18), (2.5, 6), (1700, 2500), (0.025, 0.08)),
)
def wing_weight(*inputs: Array) -> Array:
    """The weight of a light aircraft's wing (Forrester and others, 2008)."""
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = inputs
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    return (
        0.036 * area**0.758 * fuel**0.0035 * pressure**0.006 * shape * (load * gross) ** 0.49 + area * paint
    )


@_with_laws(
    *_uniform((30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (90_000, 110_000), (290, 296), (340, 360))
)
def piston(M: Array, S: Array, V0: Array, k: Array, P0: Array, Ta: Array, T0: Array) -> Array:
    """The time of a piston's cycle (Ben-Ari and Steinberg, 2007)."""
    gas = P0 * V0 * Ta / T0
    force = P0 * S + 19.62 * M - k * V0 / S
    volume = S / (2 * k) * (np.sqrt(force**2 + 4 * k * gas) - force)
    return 2 * np.pi * np.sqrt(M / (k + gas * (S / volume) ** 2))


@_with_laws(*_uniform((-np.pi, np.pi)) * 3)
def ishigami(a: Array, b: Array, c: Array) -> Array:
    """Two waves, one of which the third input scales (Ishigami and Homma, 1991)."""
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


@_with_laws(*_uniform((50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)))
def otl_circuit(Rb1: Array, Rb2: Array, Rf: Array, Rc1: Array, Rc2: Array, gain: Array) -> Array:
    """The midpoint voltage of an output-transformerless push-pull circuit (Ben-Ari and Steinberg, 2007)."""
    load = gain * (Rc2 + 9)
    return (load * (12 * Rb2 / (Rb1 + Rb2) + 0.74 + 0.74 * Rf / Rc1) + 11.35 * Rf) / (load + Rf)


@_with_laws(*_uniform((0, 1)) * 4, *_uniform((0, 2 * np.pi)) * 4)
def robot_arm(*inputs: Array) -> Array:
    """The reach of an arm with four lengths and four angles (An and Owen, 2001)."""
    lengths, angles = np.split(np.array(inputs), 2)
    return np.abs(np.sum(lengths * np.exp(1j * angles.cumsum(axis=0)), axis=0))


@_with_laws(*_uniform((0, 1)) * 6)
def friedman(a: Array, b: Array, c: Array, d: Array, e: Array, inert: Array) -> Array:
    """One interaction, three main effects and an input that does nothing (Friedman and others, 1983)."""
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


@_with_laws(*map(stats.norm, [1, 1, 0.1, 0.5, 1, 1], [0.05, 0.1, 0.01, 0.05, 0.2, 0.2]))
def oscillator(mass: Array, c1: Array, c2: Array, limit: Array, force: Array, time: Array) -> Array:
    """The margin of an undamped oscillator under a pulse, a standard problem in reliability."""
    frequency = np.sqrt((c1 + c2) / mass)
    return 3 * limit - np.abs(2 * force / (c1 + c2) * np.sin(frequency * time / 2))


@_with_laws(
    stats.norm(39, 0.1),
    stats.norm(400, 0.1),
    stats.gumbel_r(1342.48, 272.894),
    stats.norm(250, 35),
    stats.uniform(70, 10),
)
def shaft(diameter: Array, span: Array, force: Array, torque: Array, strength: Array) -> Array:
    """The strength of a speed reducer's shaft less its stress, in MPa (Du and Sudjianto, 2004)."""
    return strength - 32 / (np.pi * diameter**3) * np.hypot(force * span / 4, 1000 * torque)


@_with_laws(*_uniform((0, 1)) * 6)
def corner_peak(*inputs: Array) -> Array:
    """A peak in a corner of six dimensions (Genz, 1984), here with the rates 0.1, 0.2, ..., 0.6."""
    return (1 + np.arange(1, 7) / 10 @ np.array(inputs)) ** -7


@_with_laws(*_uniform((0, 1)) * 5)
def product_peak(*inputs: Array) -> Array:
    """A peak in five dimensions (Genz, 1984), here off the centre and of unequal widths."""
    widths = np.array([[0.3], [0.4], [0.6], [0.8], [1.0]])
    return np.prod(1 / (widths**2 + (np.array(inputs) - 0.4) ** 2), axis=0)


@_with_laws(*_uniform((0, 1)) * 4)
def sobol_g(*inputs: Array) -> Array:
    """A product of factors with kinks (Saltelli and Sobol', 1995), here with constants 0, 1, 4.5, 9."""
    constants = np.array([[0], [1], [4.5], [9]])
    return np.prod((np.abs(4 * np.array(inputs) - 2) + constants) / (1 + constants), axis=0)


SIMULATORS = {
    "borehole": borehole,
    "wing weight": wing_weight,
    "piston": piston,
    "Ishigami": ishigami,
    "OTL circuit": otl_circuit,
    "robot arm": robot_arm,
    "Friedman": friedman,
    "Sobol G": sobol_g,
    "oscillator": oscillator,
    "shaft": shaft,
    "corner peak": corner_peak,
    "product peak": product_peak,
}
