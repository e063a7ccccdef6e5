import numpy as np
import pytest
from scipy import sparse

from geovariate.core.areal.car import car_matrix
from geovariate.core.areal.graph import Graph
from geovariate.core.areal.proximity import nearest
from geovariate.core.errors import InputError
from geovariate.tests.helpers.areal_maps import REFERENCE_FORMULAS, make_lattice_graph, read_queen_data
from geovariate.tests.helpers.reference_data import assert_close, read_reference_csv, read_reference_json


def test_precision_matches_reference():
    result = car_matrix(read_queen_data("columbus")[0], 0.9, 2)
    expected = read_reference_json("areal/columbus/precision.json")
    first_ids, second_ids, entries = read_reference_csv("areal/columbus/precision.csv").values()
    upper_triangle = sparse.coo_matrix((entries, (first_ids.astype(int) - 1, second_ids.astype(int) - 1)))
    assert_close(np.triu(result.matrices["Q"].toarray()), upper_triangle.toarray(), 1e-12)
    assert result.log_determinant == pytest.approx(expected["log_det_precision"], rel=1e-9)
    assert result.marginal_variance == pytest.approx(expected["marginal_variance_by_uid"], rel=1e-9)


def read_reference_rho_range(name):
    return read_reference_json(f"areal/{name}/graph.json")["queen"]["rho_range_D_minus_rho_W"]


@pytest.mark.parametrize("name", REFERENCE_FORMULAS)
def test_rho_range_matches_reference(name):
    graph, _ = read_queen_data(name)
    assert car_matrix(graph).rho_range == pytest.approx(read_reference_rho_range(name), rel=1e-9)


@pytest.mark.parametrize("name", REFERENCE_FORMULAS)
def test_rho_outside_range_is_rejected(name):
    graph, _ = read_queen_data(name)
    min_rho, _ = read_reference_rho_range(name)
    for rho in (min_rho - 1e-6, 1.001):
        with pytest.raises(InputError, match=f"between {min_rho:.6g} and 1"):
            car_matrix(graph, rho)


def test_bipartite_graph_bounds_rho_at_minus_one():
    for graph in (make_lattice_graph(30), Graph.from_links(2, [0], [1])):
        assert car_matrix(graph).rho_range == pytest.approx((-1, 1), rel=1e-9)


def test_scaling_factor_matches_reference():
    result = car_matrix(read_queen_data("scotland")[0], 1.0)
    expected = read_reference_json("areal/scotland/bym2.json")["scaling_factors"][0]["factor"]
    assert_close(result.scaling_factors, np.where(result.graph.is_island, np.nan, expected), 1e-9)


@pytest.mark.parametrize("rho", [-1.05, 0.0, 1e-30, 0.99, 1.0])
def test_variances_of_weighted_components_match_dense_inverse(rho):
    rng = np.random.default_rng(0)
    pairs = nearest(rng.random((600, 2)) + 5 * rng.integers(0, 3, (600, 1)), 5).list_links().pairs
    graph = Graph.from_links(600, *pairs.T, rng.uniform(0.5, 2, len(pairs)))
    precision = (np.diag(graph.weight_sums) - rho * graph.weights.toarray()) / 3
    expected = np.linalg.pinv(precision, 1e-11, hermitian=True).diagonal()
    assert car_matrix(graph, rho, 3).marginal_variance == pytest.approx(expected, rel=1e-9)
