from itertools import permutations

import numpy as np
import pytest

from geovariate.core.areal.graph import Graph
from geovariate.core.areal.local_moran import local_moran
from geovariate.core.areal.local_permutation import compute_q_values
from geovariate.core.areal.moran import compute_ols_moran, compute_residual_moran, moran
from geovariate.core.model.ols import fit_ols
from geovariate.tests.helpers.areal_maps import REFERENCE_FORMULAS, make_lattice_graph, read_queen_data
from geovariate.tests.helpers.reference_data import assert_close, read_reference_csv, read_reference_json
from geovariate.ui.reports.areal.autocorrelation import describe_residual_autocorrelation


def list_moments(result):
    return [result.statistic, result.expectation, result.variance, result.z, result.p_value]


@pytest.mark.parametrize("style", ["row_standardised", "binary"])
@pytest.mark.parametrize("name", REFERENCE_FORMULAS)
def test_global_moran_matches_spdep(name, style):
    graph, columns = read_queen_data(name)
    response, _ = REFERENCE_FORMULAS[name]
    expected = read_reference_json(f"areal/{name}/moran.json")[style]
    actual = moran(columns[response], graph, row_standardised=style != "binary", inference="classical")
    keys = ("I", "expectation", "variance_randomisation", "z_randomisation", "p_randomisation")
    assert list_moments(actual) == pytest.approx([expected[key] for key in keys], rel=1e-9)
    assert actual.permuted_statistics.var() == pytest.approx(actual.variance, rel=0.2)


@pytest.mark.parametrize("name", REFERENCE_FORMULAS)
def test_ols_residual_moran_matches_spdep(name):
    graph, columns = read_queen_data(name)
    response, fields = REFERENCE_FORMULAS[name]
    is_linked = ~graph.is_island
    X = np.column_stack([columns[field] for field in fields])[is_linked]
    actual = compute_ols_moran(X, fit_ols(X, columns[response][is_linked]).residuals, graph.select_areas(is_linked))
    expected = read_reference_json(f"areal/{name}/moran.json")["ols_residuals_row_standardised"]
    assert list_moments(actual) == pytest.approx(list(expected.values()), rel=1e-9)


@pytest.mark.parametrize("name", REFERENCE_FORMULAS)
def test_local_moran_matches_spdep(name):
    graph, columns = read_queen_data(name)
    response, _ = REFERENCE_FORMULAS[name]
    actual = local_moran(columns[response], graph, permutations=0)
    expected = read_reference_csv(f"areal/{name}/local_moran.csv")
    assert_close(actual.statistics, expected["Ii"], 1e-9)
    assert_close(actual.z, expected["z_cond"], 1e-9)
    assert_close(actual.p_values, expected["p_cond"], 1e-9)
    assert list(actual.quadrants) == list(expected["quadrant"])


@pytest.mark.parametrize("weights", [None, [1, 2, 3, 1, 5, 2, 1]])
def test_permutation_p_values_match_full_enumeration(weights):
    graph = Graph.from_links(7, [0, 0, 1, 2, 3, 4, 5], [1, 2, 2, 3, 4, 5, 6], weights)
    y = np.array([1.0, 2, 2, 4, 7, 9, 8])
    W = graph.build_row_standardised_weights().toarray()
    all_orders = np.array(list(permutations(range(7))))

    def compute_exact_p_value(values, observed):
        return min(1, 2 * min(np.mean(values >= observed - 1e-9), np.mean(values <= observed + 1e-9)))

    z = (y - y.mean())[all_orders]
    quadratic_forms = np.sum(z * (z @ W.T), axis=1)
    assert moran(y, graph, permutations=19_999, inference="classical").p_permutation == pytest.approx(
        compute_exact_p_value(quadratic_forms, quadratic_forms[0]), abs=0.004
    )
    studentised = (quadratic_forms / np.sum(z[0] ** 2) + 1 / 6) / np.sqrt(
        np.sum(z**2 * (z**2 @ (W + W.T) ** 2), axis=1)
    )
    assert moran(y, graph, permutations=19_999).p_permutation == pytest.approx(
        compute_exact_p_value(studentised, studentised[0]), abs=0.004
    )
    expected = [compute_exact_p_value(y[all_orders[all_orders[:, i] == i]] @ W[i], y @ W[i]) for i in range(7)]
    assert local_moran(y, graph, permutations=99_999).p_values == pytest.approx(expected, abs=0.012)


def test_white_noise_has_nominal_rejection_rate():
    result = local_moran(np.random.default_rng(0).normal(size=2_500), make_lattice_graph(50))
    assert np.mean(result.p_values < 0.05) == pytest.approx(0.05, abs=0.015)
    assert result.significant().sum() <= 1


def test_planted_cluster_is_detected():
    y = np.random.default_rng(0).normal(size=(50, 50))
    y[10:18, 10:18] += 4
    is_significant = local_moran(y.ravel(), make_lattice_graph(50)).significant().reshape(50, 50)
    assert is_significant[11:17, 11:17].all()
    assert is_significant.sum() - is_significant[9:19, 9:19].sum() <= 10


def test_p_values_of_tied_data_are_invariant_to_row_order_and_units():
    rng = np.random.default_rng(1)
    graph = make_lattice_graph(12)
    y = rng.poisson(1.0, 144)
    order = rng.permutation(144)
    permuted_data = 1000.0 * y[order] + 3, graph.select_areas(order)
    assert moran(*permuted_data).p_permutation == moran(y, graph).p_permutation
    np.testing.assert_equal(local_moran(*permuted_data).p_values, local_moran(y, graph).p_values[order])


def test_q_values_match_closed_form():
    q_values = compute_q_values(np.array([0.04, np.nan, 0.01, 0.03, 0.5]))
    assert_close(q_values, [0.16 / 3, np.nan, 0.04, 0.16 / 3, 0.5], 1e-12)


@pytest.mark.parametrize(
    ("noise_sd", "slope", "expected"),
    [(1, 0, "no clear spatial pattern"), (1, 5, "still cluster"), (0, 0, "too few or too alike")],
)
def test_residual_autocorrelation_is_described(noise_sd, slope, expected):
    rng = np.random.default_rng(2)
    coords = rng.random((500, 2))
    residuals = noise_sd * rng.normal(size=500) + slope * coords[:, 0]
    assert expected in describe_residual_autocorrelation(compute_residual_moran(coords, residuals))
