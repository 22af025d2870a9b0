"""The process's algebra, against the same model written out in full."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from activereg.fitting.processes import hyperparameters
from activereg.fitting.processes.hyperparameters import Posterior
from activereg.fitting.processes.kernel import Kernel
from activereg.fitting.processes.likelihood import Likelihood
from activereg.fitting.processes.regression import Recipe, regress
from activereg.geometry import standardised

shapes = pytest.mark.parametrize("is_rough", [False, True])


def problem(count, width=2, rank=3, dtype=float):
    rng = np.random.default_rng(0)
    columns = rng.standard_normal((count, rank + 1)).astype(dtype)
    if dtype is complex:
        columns += 1j * rng.standard_normal(columns.shape)
    return standardised(rng.uniform(size=(count, width))), columns[:, 1:], columns[:, 0]


def one_kernel(is_rough):
    return Kernel(is_rough, np.array([2.0, 0.7]), np.array([[1, 0.3], [-0.2, 1]]), 0.5, 0.4, 3)


@pytest.mark.parametrize(("is_rough", "power"), [(False, 2), (True, 1)])
def test_the_kernel_is_its_formula(is_rough, power):
    these, those = np.split(problem(12)[0], [5])
    kernel = one_kernel(is_rough)
    axes = np.diag(kernel.scales) @ kernel.shear
    expected = 1 / (1 + cdist(these @ axes, those @ axes) ** power) + 0.5 * these * kernel.scales**2 @ those.T
    angles = [np.arccos(places / np.hypot(places, 1)) for places in (these, those)]
    for order in (1, 2, 3):
        expected += 0.4 / (2 * order**3) * np.cos(order * angles[0]) @ np.cos(order * angles[1]).T
    assert kernel(these, those) == pytest.approx(expected, abs=1e-5)
    assert kernel.weighted_sum(these, those, np.arange(7.0)) == pytest.approx(expected @ range(7), abs=1e-4)


@shapes
@pytest.mark.parametrize("dtype", [float, complex])
def test_predictions_and_leave_one_out_residuals_are_those_of_a_wide_prior(is_rough, dtype):
    places, trend, labels = problem(14, dtype=dtype)
    kernel = one_kernel(is_rough)
    covariance = kernel(places, places) + 0.3 * np.eye(14) + 1e7 * trend @ trend.conj().T
    expected = covariance[0, 1:] @ np.linalg.solve(covariance[1:, 1:], labels[1:])
    own = kernel(places, places) + 0.3 * np.eye(14)
    residuals, _ = Likelihood([own], [np.arange(14)], trend, labels).leave_one_out()
    others = Likelihood([own[1:, 1:]], [np.arange(13)], trend[1:], labels[1:])
    predicted = kernel.weighted_sum(places[:1], places[1:], others.duals)[0] + trend[0] @ others.coefficients
    assert labels[0] - residuals[0] == pytest.approx(expected, rel=1e-5)
    assert predicted == pytest.approx(expected, rel=1e-5)


def test_regions_come_close_to_the_exact_process():
    places = problem(900)[0]
    truth = np.sin(4 * places[:, 0]) * places[:, 1]
    errors = []
    for most_labels in (400, 150):
        regressor = regress(Recipe(False, most_labels), places, places[:400], truth[:400]).regressor
        errors.append(np.sqrt(np.mean((regressor.predict(places[400:]) - truth[400:]) ** 2)))
    assert len(regressor.regions) == 4
    assert errors[1] < 2 * errors[0] < 0.05 * truth.std()


@shapes
@pytest.mark.parametrize(("group", "width", "dtype"), [(99, 3, float), (10, 3, complex), (99, 12, float)])
def test_the_gradient_matches_differences(is_rough, group, width, dtype, monkeypatch):
    monkeypatch.setattr(hyperparameters, "GROUP", group)
    posterior = Posterior(*problem(30, width, dtype=dtype), is_rough, is_additive=True)
    at = 0.3 * np.random.default_rng(1).standard_normal(posterior.size)
    steps = 1e-5 * np.eye(len(at))
    differences = [(posterior.loss(at + step)[0] - posterior.loss(at - step)[0]) / 2e-5 for step in steps]
    assert posterior.loss(at)[1] == pytest.approx(differences, abs=1e-4)


def test_the_search_finds_the_input_that_matters_and_the_noise():
    places, trend, noise = problem(150, width=5)
    labels = np.sin(6 * places[:, 2]) + 0.1 * noise
    found = regress(Recipe(False, 999), places, places, labels, trend)
    assert found.regressor.kernel.scales.argmax() == 2
    assert found.left_out.std() == pytest.approx(0.1 * np.exp(found.degrees_of_freedom / 150), rel=0.25)
    assert regress(Recipe(False, 999), places, places, noise, trend).noise > 100 * found.noise


def test_the_labels_units_and_trend_change_no_hyperparameter():
    places, trend, noise = problem(60)
    labels = np.sin(3 * places[:, 0]) + 0.2 * noise
    first, second = (
        regress(Recipe(False, 999), places, places, y, trend) for y in (labels, 1e9 * (labels + trend[:, 0]))
    )
    assert second.noise == pytest.approx(first.noise, rel=1e-3)
    assert second.regressor.kernel.scales == pytest.approx(first.regressor.kernel.scales, rel=1e-3)
