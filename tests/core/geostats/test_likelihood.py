"""The Gaussian likelihood and Vecchia's approximation, against dense linear algebra."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from geovariate.core.geostats.likelihood import Likelihood
from geovariate.core.geostats.likelihood_fit import fit_single_structure
from geovariate.core.geostats.models import NestedModel, VariogramModel
from geovariate.core.geostats.survey import Survey
from geovariate.tests.helpers.geostats import (
    MODEL,
    compute_reference_covariances,
    make_uniform_data,
    make_uniform_survey,
)

SHORT_RANGE_MODEL = VariogramModel("exponential", nugget=0.2, partial_sill=1, range=5)


@cache
def make_large_survey():
    return make_uniform_survey(1_500, model_range=5)


@cache
def compute_reference_log_likelihood():
    """Return the log-likelihood of `SHORT_RANGE_MODEL` for the large survey, at the optimal constant mean."""
    data = make_large_survey()
    y = data.observed
    covariances = compute_reference_covariances(data.coords, model_range=5)
    solved_ones, solved_y = np.linalg.solve(covariances, np.c_[np.ones(len(y)), y]).T
    rss = y @ solved_y - solved_y.sum() ** 2 / solved_ones.sum()
    return -(len(y) * np.log(2 * np.pi) + np.linalg.slogdet(covariances)[1] + rss) / 2


@pytest.mark.parametrize(
    ("options", "tolerance"), [({"max_exact_sites": 2_000}, 1e-11), ({}, 0.003), ({"max_conditional_count": 700}, 0.03)]
)
def test_exact_vecchia_and_sampled_likelihoods_match_reference(options, tolerance):
    data = make_large_survey()
    actual = Likelihood(data, **options).compute_log_likelihood(data, SHORT_RANGE_MODEL)
    assert actual == pytest.approx(compute_reference_log_likelihood(), rel=tolerance)


def test_vecchia_fit_recovers_true_parameters():
    data = make_large_survey()
    actual = fit_single_structure(Likelihood(data), data, "exponential")
    assert_allclose((actual.nugget, actual.partial_sill, actual.range), (0.2, 1, 5), rtol=0.3)


def test_restricted_likelihood_includes_every_replicate():
    coords, y, rng = make_uniform_data(50)
    coords[35:] = coords[rng.integers(0, 8, 15)]
    terms = np.c_[np.ones(50), rng.normal(size=50)]
    covariances = compute_reference_covariances(coords)
    precision = np.linalg.inv(covariances)
    information = terms.T @ precision @ terms
    residuals = y - terms @ np.linalg.solve(information, terms.T @ precision @ y)
    log_determinants = np.linalg.slogdet(covariances)[1] + np.linalg.slogdet(information)[1]
    expected = -(48 * np.log(2 * np.pi) + log_determinants + residuals @ precision @ residuals) / 2
    data = Survey(coords, y, terms[:, 1])
    assert Likelihood(data, restricted=True).compute_log_likelihood(data, MODEL) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize("max_exact_sites", [0, 400])
def test_gradient_matches_finite_differences(max_exact_sites, restricted):
    coords, y, rng = make_uniform_data(90)
    coords[80:] = coords[:10]
    data = Survey(coords, y, rng.normal(size=90), measurement_errors=rng.uniform(0, 0.4, 90))
    likelihood = Likelihood(data, restricted=restricted, estimates_anisotropy=True, max_exact_sites=max_exact_sites)

    def evaluate_parameters(parameters):
        nugget, *values = np.exp(parameters[:5])
        model = NestedModel(
            nugget, (VariogramModel("exponential", 0, *values[:2]), VariogramModel("matern", 0, *values[2:]))
        )
        return likelihood.evaluate_model(data, model, tuple(parameters[5:]), with_gradient=True)

    origin = np.array([-1.5, -0.5, 2.0, -1.0, 3.0, 0.3, -0.4])
    expected = [
        (evaluate_parameters(origin + step).deviance - evaluate_parameters(origin - step).deviance) / 2e-5
        for step in 1e-5 * np.eye(7)
    ]
    assert_allclose(evaluate_parameters(origin).gradient, expected, rtol=1e-4, atol=1e-5)
