import numpy as np
import pytest

from geovariate.core.areal.bivariate_moran import bivariate_moran
from geovariate.core.areal.hot_spots import find_hot_spots
from geovariate.core.areal.local_moran import local_moran
from geovariate.core.areal.moran import moran
from geovariate.core.areal.rates import standardise_rates
from geovariate.core.errors import InputError
from geovariate.tests.helpers.areal_maps import make_lattice_graph, read_queen_data
from geovariate.tests.helpers.reference_data import assert_close, read_reference_json

EXPECTED = read_reference_json("areal/columbus/statistics.json")
GRAPH, COLUMNS = read_queen_data("columbus")


def test_rate_moran_matches_spdep():
    graph, columns = read_queen_data("nc_sids")
    expected = read_reference_json("areal/nc_sids/statistics.json")
    rates = standardise_rates(columns["sid74"], columns["bir74"])
    assert_close(rates, expected["standardised_rates"], 1e-9)
    assert [moran(rates, graph).statistic] == pytest.approx(expected["rate_moran"], rel=1e-9)


def test_residual_moments_match_spdep_and_the_permutations():
    X = np.column_stack([COLUMNS["inc"], COLUMNS["hoval"]])
    actual = moran(COLUMNS["crime"], GRAPH, X=X, inference="classical", permutations=9_999)
    expected = list(read_reference_json("areal/columbus/moran.json")["ols_residuals_row_standardised"].values())
    assert [actual.statistic, actual.expectation, actual.variance] == pytest.approx(expected[:3], rel=1e-9)
    assert actual.permuted_statistics.mean() == pytest.approx(expected[1], abs=4 * (expected[2] / 9_999) ** 0.5)


def test_residuals_of_an_exact_fit_are_rejected():
    with pytest.raises(InputError, match='fit "y" exactly'):
        moran(2 * COLUMNS["inc"], GRAPH, X=COLUMNS["inc"])


def test_bivariate_moran_matches_spdep():
    actual = bivariate_moran(COLUMNS["crime"], COLUMNS["inc"], GRAPH)
    assert [actual.statistic] == pytest.approx(EXPECTED["bivariate_moran"], rel=1e-9)


def test_local_bivariate_moran_matches_spdep():
    """spdep's z-scores divide by n - 1."""
    actual = local_moran(COLUMNS["crime"], GRAPH, second=COLUMNS["inc"], permutations=0)
    assert_close(actual.statistics * 48 / 49, EXPECTED["bivariate_local_moran"], 1e-9)


def test_classical_bivariate_variance_is_that_of_permutations():
    rng = np.random.default_rng(0)
    x, y = ((COLUMNS[name] - COLUMNS[name].mean()) / COLUMNS[name].std() for name in ("crime", "inc"))
    permuted = rng.permuted(np.tile(y, (20_000, 1)), axis=1) @ (GRAPH.build_row_standardised_weights().T @ x) / 49
    assert bivariate_moran(x, y, GRAPH, inference="classical").variance == pytest.approx(permuted.var(), rel=0.04)


def test_gi_star_matches_spdep():
    assert_close(find_hot_spots(COLUMNS["crime"], GRAPH, permutations=0).z, EXPECTED["gi_star"], 1e-9)


def test_planted_hot_and_cold_spots_are_found():
    y = np.random.default_rng(0).normal(size=(40, 40))
    y[5:11, 5:11] += 5
    y[25:31, 25:31] -= 5
    classes = find_hot_spots(y.ravel(), make_lattice_graph(40)).classify_areas().reshape(40, 40)
    assert (classes[6:10, 6:10] == "hot").all()
    assert (classes[26:30, 26:30] == "cold").all()
    assert np.sum(classes != "ns") <= 2 * 8 * 8


def test_high_outlier_among_low_neighbours_is_no_hot_spot():
    y = np.random.default_rng(0).normal(size=(20, 20))
    y[9:12, 9:12] = -4
    y[10, 10] = 30
    result = find_hot_spots(y.ravel(), make_lattice_graph(20))
    assert result.z[210] > 0
    assert result.classify_areas(fdr=False)[210] == "ns"
