"""Regression problems whose best fit is known, and the two noises that the chapters put on polynomials."""

from collections.abc import Callable
from typing import Any

import numpy as np

from activereg.arrays import Array
from activereg.designs.design import Design
from activereg.fitting import least_squares
from activereg.spaces.base import Space
from activereg.spaces.polynomials import Polynomials

Function = Callable[[Array], Array]


def integration_rule(space: Space) -> tuple[Array, Array]:
    """Return points and masses that average over D: a finite domain whole, or a fine grid of [−1, 1]."""
    if space.size is not None:
        return np.arange(space.size), np.full(space.size, 1 / space.size)
    if not isinstance(space, Polynomials) or (space.dim, space.measure) != (1, "uniform"):
        raise ValueError("space must be finite, or polynomials in one variable under the uniform law")
    edges = -np.cos(np.linspace(0, np.pi, 20_001))  # finest at the ends, where polynomials change fastest
    return (edges[1:] + edges[:-1]) / 2, np.diff(edges) / 2


class Problem:
    """Labels y = mean(x) + spread(x) z, with a fresh standard normal z for each request.

    Attributes
    ----------
    best : ndarray
        The coordinates of f*, the best fit under D.
    loss : float
        ‖y − f*‖², the unit of the excess.
    noise_tau : float
        E[τ r²] / E[r²] for r = y − f*: the size of τ where the noise is, at most K.
    """

    def __init__(
        self, space: Space, mean: Function = np.zeros_like, spread: Function = np.zeros_like
    ) -> None:
        self.space, self.mean, self.spread = space, mean, spread
        points, mass = integration_rule(space)
        basis = space.basis(points)
        self.best = basis.conj().T @ (mass * mean(points))
        losses = mass * (np.abs(mean(points) - basis @ self.best) ** 2 + spread(points) ** 2)
        self.loss = float(losses.sum())
        self.noise_tau = float(losses @ space.tau(points)) / self.loss if self.loss else 0.0

    def labels(self, points: Array, rng: "np.random.Generator") -> Array:
        """Return a label for each point."""
        return self.mean(points) + self.spread(points) * rng.standard_normal(len(points))

    def fit(self, design: Design, rng: "np.random.Generator") -> Array:
        """Label a design's points, once each, and return the coordinates of the paper's fit."""
        return least_squares.solve(design.basis, design.weights, self.labels(design.points, rng))

    def excess(self, coordinates: Array) -> Any:
        """Return ‖f̂ − f*‖² / ‖y − f*‖² under D, for coordinates along the last axis."""
        return np.sum(np.abs(coordinates - self.best) ** 2, axis=-1) / self.loss

    def expected_excess(self, design: Design) -> float:
        """Return the excess of the paper's fit on a design, averaged exactly over the random part of y."""
        operator = least_squares.operator(design.basis, design.weights)
        variance = np.sum(np.abs(operator * self.spread(design.points)) ** 2)
        return float(self.excess(operator @ self.mean(design.points)) + variance / self.loss)


def end_noise(degree: int, sigma: float = 1.0, signal: Function = np.zeros_like) -> Problem:
    """Polynomials on [−1, 1], with noise of norm `sigma` that an adversary has put where τ is largest.

    It is a fixed function: one period of a square wave on the last 1/d² of the interval, and 0 elsewhere.
    """
    space = Polynomials(degree)
    width = 2 / space.rank**2

    def labels(x: Array) -> Array:
        wave = np.where(x > 1 - width, np.sign(x - (1 - width / 2)), 0)
        return signal(x) + sigma * space.rank * wave

    return Problem(space, labels)


def even_noise(degree: int, sigma: float = 1.0, signal: Function = np.zeros_like) -> Problem:
    """Polynomials on [−1, 1], with independent Gaussian noise of the same size `sigma` everywhere."""
    return Problem(Polynomials(degree), signal, lambda x: np.full(len(x), sigma))
