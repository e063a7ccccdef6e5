import numpy as np
import pytest
from scipy import linalg, special, stats

from geovariate.core.areal.disease import disease_map
from geovariate.core.areal.disease_counts import compute_expected_counts
from geovariate.core.areal.graph import Graph
from geovariate.core.errors import InputError
from geovariate.tests.helpers.areal_maps import make_lattice_graph, read_queen_data
from geovariate.tests.helpers.reference_data import read_reference_csv, read_reference_json


@pytest.mark.parametrize(("name", "model", "prior_sd"), [("scotland", "bym2", 10), ("nc_sids", "leroux", None)])
def test_posterior_matches_nuts_within_monte_carlo_error(name, model, prior_sd):
    graph, columns = read_queen_data(name)
    reference_fit = read_reference_json(f"areal/{name}/{model}.json")
    cases, expected, x = (columns[field] for field in reference_fit["columns"])
    result = disease_map(cases, expected, graph, x, model=model, tails="normal", prior_sd=prior_sd, effective_draws=700)
    assert result.converged

    areas = read_reference_csv(f"areal/{name}/{model}_relative_risk.csv")
    terms = {
        key: np.array([term[key] for term in reference_fit["posterior"].values()])
        for key in areas
        if key[:4] in ("mean", "mcse", "ess", "q025", "q50", "q975") and "gt" not in key
    }
    for actual, reference in ((result.parameters, terms), (result.risk, areas)):
        inflation = np.sqrt(1 + reference["ess"] / actual.ess)  # scales the reference's error to our ESS
        for key, values in (
            ("mean", actual.mean),
            ("q025", actual.lower),
            ("q50", actual.median),
            ("q975", actual.upper),
        ):
            assert (np.abs(values - reference[key]) <= 4 * inflation * reference[f"mcse_{key}"]).all(), key
    p = areas["p_gt_1"]
    standard_error = np.sqrt(areas["mcse_p_gt_1"] ** 2 + (p * (1 - p) + 1 / result.risk.ess) / result.risk.ess)
    assert (np.abs(result.p_excess - p) <= 4 * standard_error).all()
    assert result.waic == pytest.approx(reference_fit["waic"], abs=1.5)


@pytest.mark.parametrize(("model", "family"), [("bym2", "poisson"), ("leroux", "poisson"), ("bym2", "binomial")])
def test_disconnected_map_with_missing_and_censored_counts_matches_importance_sampling(model, family):
    graph = Graph.from_links(7, [0, 1, 2, 4], [1, 2, 3, 5])
    rng = np.random.default_rng(0)
    draw_count = 400_000
    cases = np.array([0, 1, np.nan, 6, 0, 2, 4])
    max_cases = cases + np.array([0, 3, 0, 0, 0, 0, 0])
    population = np.full(7, 8) if family == "binomial" else None
    expected = np.array([2, 1.5, 1, 2, 1, 1, 1.5])
    laplacian = np.diag(graph.weight_sums) - graph.weights.toarray()
    mixing = rng.random((draw_count, 1))
    if model == "bym2":
        blocks = [np.linalg.pinv(laplacian[rows, rows], 1e-9) for rows in (slice(4), slice(4, 6))]
        covariance = linalg.block_diag(*(block / np.exp(np.log(block.diagonal()).mean()) for block in blocks), 1)
        u = rng.multivariate_normal(np.zeros(7), covariance, draw_count)
        scale = rng.exponential(1 / np.log(100), (draw_count, 1))
        effects = scale * (np.sqrt(mixing) * u + np.sqrt(1 - mixing) * rng.normal(size=(draw_count, 7)))
    else:
        contrast_basis = linalg.null_space(np.ones((1, 7)))
        scale = 0.01 / rng.exponential(size=(draw_count, 1))
        values, vectors = np.linalg.eigh(contrast_basis.T @ laplacian @ contrast_basis)
        effects = (rng.normal(size=(draw_count, 6)) * np.sqrt(scale / (mixing * values + 1 - mixing))) @ (
            contrast_basis @ vectors
        ).T
    is_outlier = rng.random((draw_count, 7)) < 0.15
    effects += is_outlier * rng.normal(size=(draw_count, 7))
    effects[:, 4:6] += rng.normal(size=(draw_count, 1))
    eta = np.minimum(rng.normal(0, 0.5, (draw_count, 1)) + effects, 30)
    log_likelihoods = np.zeros(draw_count)
    for row in np.flatnonzero(np.isfinite(cases)):
        distribution = stats.poisson(expected[row] * np.exp(eta[:, row]))
        if family == "binomial":
            distribution = stats.binom(8, special.expit(eta[:, row] + special.logit(expected[row] / 8)))
        log_likelihoods += np.log(1e-300 + sum(map(distribution.pmf, np.arange(cases[row], max_cases[row] + 1))))
    weights = special.softmax(log_likelihoods)

    options = {"model": model, "population": population, "max_cases": max_cases}
    result = disease_map(cases, expected, graph, prior_sd=0.5, effective_draws=600, **options)
    p = weights @ (eta > 0)
    assert (np.abs(result.p_excess - p) < 4 * np.sqrt(p * (1 - p) * (1 / result.risk.ess + weights @ weights))).all()
    standard_errors = result.parameters.sd * np.sqrt(1 / result.parameters.ess + weights @ weights)
    assert (np.abs(result.parameters.mean[2:] - weights @ np.hstack([scale, mixing])) < 4 * standard_errors[2:]).all()
    assert result.terms[1] == "Component 2"
    if family == "binomial":
        risks = special.expit(eta + special.logit(expected / 8)) * 8 / expected
        tolerances = 4 * result.risk.sd * np.sqrt(1 / result.risk.ess + weights @ weights)
        assert (np.abs(result.risk.mean - weights @ risks) < tolerances).all()


def make_small_map():
    rng = np.random.default_rng(1)
    return rng.poisson(5, 36).astype(float), np.full(36, 5.0), make_lattice_graph(6), rng.normal(size=36)


@pytest.fixture(scope="module")
def short_run():
    return disease_map(*make_small_map(), max_draws=80)


def test_short_run_reports_non_convergence(short_run):
    assert not short_run.converged
    assert "have not converged after 80 draws" in short_run.notes[0]


def test_draws_are_invariant_to_row_order_and_units(short_run):
    cases, expected, graph, x = make_small_map()
    order = np.random.default_rng(2).permutation(36)
    permuted = disease_map(cases[order], expected[order], graph.select_areas(order), x[order] * 1e-6 + 1, max_draws=80)
    assert permuted.risk.mean == pytest.approx(short_run.risk.mean[order], rel=1e-5)


def test_extreme_count_among_zeros_is_fitted():
    cases = np.r_[np.zeros(35), 1e6]
    result = disease_map(cases, np.full(36, 2.0), make_lattice_graph(6), max_draws=400)
    assert result.risk.mean[-1] == pytest.approx(5e5, rel=0.002)
    assert result.risk.mean[:-1].max() < 0.5


@pytest.mark.parametrize(
    ("count", "expected_count", "message"),
    [(-9, 5, "whole"), (0.5, 5, "whole"), (1, 0, "no cases"), (1, -1, "negative")],
)
def test_invalid_counts_are_rejected(count, expected_count, message):
    cases, expected, graph, _ = make_small_map()
    cases[3] = count
    expected[3] = expected_count
    with pytest.raises(InputError, match=message):
        disease_map(cases, expected, graph)


def test_expected_counts_use_the_rate_of_known_areas():
    assert compute_expected_counts(np.array([1, 5, np.nan]), np.array([100, 200, 400.0])) == pytest.approx([2, 4, 8])


def test_isolated_hot_spot_keeps_its_risk():
    cases = np.random.default_rng(0).poisson(8, 100).astype(float)
    cases[55] = 24
    result = disease_map(cases, np.full(100, 8.0), make_lattice_graph(10), max_draws=400)
    assert 1 < result.risk.lower[55] < 3 < result.risk.upper[55]
