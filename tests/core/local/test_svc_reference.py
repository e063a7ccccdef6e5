"""The SVC's linear algebra against dense formulas, on data so small that the Vecchia factor is exact."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist

from geovariate.core.local.svc import sites, working_model
from geovariate.core.local.svc.basis import SurfaceBasis
from geovariate.core.local.svc.noise import RowNoise
from geovariate.core.local.svc.reml import PRIOR_MEAN, PRIOR_PRECISION, Posterior
from geovariate.core.local.svc.working_model import ERROR_PRIOR_MEAN, ERROR_PRIOR_PRECISION, WorkingModel

ROW_COUNT = 40
CONSTANT_VARIANCE = 50.0
PRIORS = np.array([[-1.0, -1.0, 0.5], [-0.5, -1.5, -1.0]])
ERRORS = np.array([-1.0, -2.0, -1.5])


@pytest.fixture
def case(monkeypatch):
    monkeypatch.setattr(sites, "NEIGHBOUR_COUNT", ROW_COUNT)
    monkeypatch.setattr(working_model, "TRACE_DRAW_COUNT", 1_000)
    rng = np.random.default_rng(0)
    points = rng.random((ROW_COUNT, 2))
    X = np.column_stack([np.ones(ROW_COUNT), rng.normal(size=ROW_COUNT)])
    y = rng.normal(size=ROW_COUNT)
    relative = rng.uniform(0.5, 2, ROW_COUNT)
    noise = RowNoise(response=y, sampling=0 * y, relative=relative, excess=0 * y)
    basis = SurfaceBasis.from_points(points, ROW_COUNT, 0)
    model = WorkingModel(sites.SiteLayout(points, 0), X, noise, ERRORS, basis, np.full(2, ROW_COUNT))
    posterior = Posterior(model.accumulate_products(CONSTANT_VARIANCE), PRIORS)
    return SimpleNamespace(points=points, X=X, y=y, relative=relative, basis=basis, model=model, posterior=posterior)


def build_surface_covariance(case, prior):
    lags = cdist(case.points, case.points) / np.exp(prior[1])
    smoothness = 1 / (1 + np.exp(-prior[2]))
    matern = (1 + 3**0.5 * lags) * np.exp(-(3**0.5) * lags)
    return CONSTANT_VARIANCE + np.exp(prior[0]) * ((1 - smoothness) * matern + smoothness * np.exp(-(lags**2) / 2))


def build_response_covariance(case, priors=PRIORS, errors=ERRORS):
    sill, error_range, nugget = np.exp(errors)
    covariance = sill * np.exp(-cdist(case.points, case.points) / error_range) + np.diag(nugget * case.relative)
    for column, prior in zip(case.X.T, priors, strict=True):
        covariance += np.outer(column, column) * build_surface_covariance(case, prior)
    return covariance


def compute_log_posterior(case, parameters):
    priors = parameters[:6].reshape(2, 3)
    errors = parameters[6:]
    covariance = build_response_covariance(case, priors, errors)
    deviance = np.linalg.slogdet(covariance)[1] + case.y @ np.linalg.solve(covariance, case.y)
    deviance += np.sum(PRIOR_PRECISION * (priors - PRIOR_MEAN) ** 2)
    return -(deviance + ERROR_PRIOR_PRECISION @ (errors - ERROR_PRIOR_MEAN) ** 2) / 2


def test_slope_posterior_matches_dense_gaussian_process(case):
    prior = build_surface_covariance(case, PRIORS[1])
    gain = np.linalg.solve(build_response_covariance(case), case.X[:, [1]] * prior).T
    functions = case.basis.evaluate_functions(case.points, ROW_COUNT)
    slope_functions = block_diag(functions, functions)[ROW_COUNT:]
    assert slope_functions @ case.posterior.mean == pytest.approx(gain @ case.y, abs=1e-5)
    actual = slope_functions @ case.posterior.compute_covariance() @ slope_functions.T
    assert actual == pytest.approx(prior - gain @ (case.X[:, [1]] * prior), abs=1e-5)


def test_gradient_matches_differences_of_dense_likelihood(case):
    parameters = np.r_[PRIORS.ravel(), ERRORS]
    expected = [
        (compute_log_posterior(case, parameters + step) - compute_log_posterior(case, parameters - step)) / 2e-4
        for step in 1e-4 * np.eye(len(parameters))
    ]
    actual = case.posterior.compute_step(case.model.compute_error_score(case.posterior, 0)).gradient
    assert actual == pytest.approx(expected, abs=1e-3)


def test_held_out_values_match_refits(case):
    covariance = build_response_covariance(case)
    expected = [
        covariance[~is_left_out, is_left_out.argmax()]
        @ np.linalg.solve(covariance[np.ix_(~is_left_out, ~is_left_out)], case.y[~is_left_out])
        for is_left_out in np.eye(ROW_COUNT, dtype=bool)
    ]
    assert case.model.compute_diagnostics(case.posterior, 1_000, 0).held_out == pytest.approx(expected, abs=1e-5)


def test_leverage_is_diagonal_of_hat_matrix(case):
    expected = 1 - np.exp(ERRORS[2]) * case.relative * np.diag(np.linalg.inv(build_response_covariance(case)))
    assert case.model.compute_diagnostics(case.posterior, 1_000, 0).leverage == pytest.approx(expected, abs=1e-5)
