"""Geographically weighted PCA against GWmodel."""

import numpy as np
import pytest

from geovariate.core.components.pca import fix_signs
from geovariate.core.local.gwpca import gwpca
from geovariate.tests.helpers.reference_data import assert_close, read_reference_csv, read_reference_json


def fit_dublin_case(case, **options):
    table = read_reference_csv("gwr/data/dublin.csv")
    coords = np.column_stack([table["cx"], table["cy"]])
    X = np.column_stack([table[name] for name in case["variables"]])
    return gwpca(coords, X, names=case["variables"], components=3, **options)


@pytest.mark.parametrize("case_name", ["dublin_bisquare_adaptive", "dublin_gaussian_fixed"])
def test_components_at_given_bandwidth_match_gwmodel(case_name):
    case = read_reference_json("gwr/expected/gwpca/cases.json")[case_name]
    expected = read_reference_csv(f"gwr/expected/gwpca/{case_name}.csv")
    local = fit_dublin_case(case, kernel=case["kernel"], adaptive=case["adaptive"], bandwidth=case["bandwidth"]).local
    loadings = fix_signs(local.loadings)
    for k in range(8):
        assert_close(local.eigenvalues[:, k], expected[f"eigenvalue_PC{k + 1}"], 1e-8)
    for k in range(3):
        assert_close(100 * local.shares[:, k], expected[f"percent_PC{k + 1}"], 1e-8)
        for j, field in enumerate(case["variables"]):
            assert_close(loadings[:, j, k], expected[f"loading_PC{k + 1}_{field}"], 1e-8)
    assert [case["variables"][j] for j in local.leading_fields[:, 0]] == list(expected["leading_variable_PC1"])


def test_cross_validation_curve_and_optimum_match_gwmodel():
    cases = read_reference_json("gwr/expected/gwpca/cases.json")
    expected_scores = read_reference_csv("gwr/expected/gwpca/dublin_cv_curve.csv")["cv_sum_of_squares"]
    search = fit_dublin_case(cases["dublin_bisquare_adaptive"]).search
    assert search.bandwidth == cases["bandwidth"]["cv_sum_of_squares"]["k"]
    np.testing.assert_allclose(search.scores[search.bandwidths >= 10], expected_scores, rtol=1e-6)
