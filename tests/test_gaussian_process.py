"""The process's algebra, against the same model written out in full."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from activereg.fitting.processes import hyperparameters
from activereg.fitting.processes.hyperparameters import Posterior, most_probable
from activereg.fitting.processes.kernel import Kernel
from activereg.fitting.processes.posterior import LocalProcesses, condition
from activereg.geometry import standardised

shapes = pytest.mark.parametrize("shape", ["cauchy", "rough"])


def problem(count, width=2, rank=3, dtype=float):
    rng = np.random.default_rng(0)
    columns = rng.standard_normal((count, rank + 1)).astype(dtype)
    if dtype is complex:
        columns += 1j * rng.standard_normal(columns.shape)
    return standardised(rng.uniform(size=(count, width))), columns[:, 1:], columns[:, 0]


def one_kernel(shape):
    return Kernel(shape, np.array([2.0, 0.7]), np.array([[1, 0.3], [-0.2, 1]]), 0.5, 0.4, 3)


@pytest.mark.parametrize(("shape", "power"), [("cauchy", 2), ("rough", 1)])
def test_the_kernel_is_its_formula(shape, power):
    these, those = np.split(problem(12)[0], [5])
    kernel = one_kernel(shape)
    axes = np.diag(kernel.scales) @ kernel.shear
    expected = 1 / (1 + cdist(these @ axes, those @ axes) ** power) + 0.5 * these * kernel.scales**2 @ those.T
    angles = [np.arccos(places / np.hypot(places, 1)) for places in (these, those)]
    for order in (1, 2, 3):
        expected += 0.4 / (2 * order**3) * np.cos(order * angles[0]) @ np.cos(order * angles[1]).T
    assert kernel(these, those) == pytest.approx(expected, abs=1e-5)
    assert kernel.weighted_sum(these, those, np.arange(7.0)) == pytest.approx(expected @ range(7), abs=1e-4)
    assert kernel.diagonal(these) == pytest.approx(kernel(these, these).diagonal())


@shapes
@pytest.mark.parametrize("dtype", [float, complex])
def test_predictions_and_leave_one_out_residuals_are_those_of_a_wide_prior(shape, dtype):
    places, trend, labels = problem(14, dtype=dtype)
    kernel = one_kernel(shape)
    covariance = kernel(places, places) + 0.3 * np.eye(14) + 1e7 * trend @ trend.conj().T
    expected = covariance[0, 1:] @ np.linalg.solve(covariance[1:, 1:], labels[1:])
    residuals = condition(kernel, 0.3, places, trend, labels, 99, 99)[2]
    process, coefficients, _ = condition(kernel, 0.3, places[1:], trend[1:], labels[1:], 99, 99)
    assert labels[0] - residuals[0] == pytest.approx(expected, rel=1e-5)
    assert process.mean(places[:1])[0] + trend[0] @ coefficients == pytest.approx(expected, rel=1e-5)


def test_the_posterior_covariance_is_a_block_of_the_joint_precision_inverted():
    places, trend, labels = problem(14)
    kernel = one_kernel("cauchy")
    process = condition(kernel, 0.3, places[3:], trend[3:], labels[3:], 99, 99)[0]
    joint = kernel(places, places) + np.diag([0] * 3 + [0.3] * 11)
    expected = np.linalg.inv(np.linalg.inv(joint)[:3, :3])
    assert process.covariance(places[:3]) == pytest.approx(expected)
    assert process.mean_and_variance(places[:3])[1] == pytest.approx(expected.diagonal())


def test_local_processes_come_close_to_the_exact_one():
    places, ones = problem(900)[0], np.ones((400, 1))
    truth = np.sin(4 * places[:, 0]) * places[:, 1]
    errors = []
    for joint in (400, 60):
        process, constant, _ = condition(
            one_kernel("cauchy"), 1e-6, places[:400], ones, truth[:400], joint, 2 * joint
        )
        errors.append(np.sqrt(np.mean((constant + process.mean(places[400:]) - truth[400:]) ** 2)))
    assert isinstance(process, LocalProcesses)
    assert errors[1] < 2 * errors[0] < 0.05 * truth.std()


@shapes
@pytest.mark.parametrize(("group", "width", "dtype"), [(99, 3, float), (10, 3, complex), (99, 12, float)])
def test_the_gradient_matches_differences(shape, group, width, dtype, monkeypatch):
    monkeypatch.setattr(hyperparameters, "GROUP", group)
    posterior = Posterior(*problem(30, width, dtype=dtype), shape, curves=True)
    at = 0.3 * np.random.default_rng(1).standard_normal(posterior.size)
    steps = 1e-5 * np.eye(len(at))
    differences = [(posterior.loss(at + step)[0] - posterior.loss(at - step)[0]) / 2e-5 for step in steps]
    assert posterior.loss(at)[1] == pytest.approx(differences, abs=1e-4)


def test_the_search_finds_the_input_that_matters_and_the_noise():
    places, trend, noise = problem(150, width=5)
    labels = np.sin(6 * places[:, 2]) + 0.1 * noise
    found = most_probable(places, trend, labels, "cauchy")
    residuals = condition(found.kernel, found.noise, places, trend, labels, 999, 999)[2]
    assert found.kernel.scales.argmax() == 2
    assert residuals.std() == pytest.approx(0.1, rel=0.25)
    assert found.log_odds > 100 > 2 > most_probable(places, trend, noise, "cauchy").log_odds


def test_the_labels_units_and_trend_change_no_hyperparameter():
    places, trend, noise = problem(60)
    labels = np.sin(3 * places[:, 0]) + 0.2 * noise
    first, second = (most_probable(places, trend, y, "rough") for y in (labels, 1e9 * (labels + trend[:, 0])))
    assert second.noise == pytest.approx(first.noise, rel=1e-3)
    assert second.kernel.scales == pytest.approx(first.kernel.scales, rel=1e-3)
