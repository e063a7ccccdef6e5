"""GWR and PCA-GWR against stored results of mgwr and GWmodel."""

import numpy as np
import pytest

from geovariate.core.local.gwr import gwr
from geovariate.core.local.pca_gwr import pca_gwr
from geovariate.core.space import PLANE, Space
from geovariate.tests.helpers.local_models import REFERENCE_KERNELS, get_estimate_columns, read_reference_case
from geovariate.tests.helpers.reference_data import assert_close, read_reference_csv, read_reference_json

FIT_CASES = [
    *(
        f"{data_set}_{kernel}_{bandwidth_type}"
        for data_set in ("georgia_points", "dublin")
        for kernel in REFERENCE_KERNELS
        for bandwidth_type in ("adaptive", "fixed")
    ),
    "georgia_counties_bisquare_adaptive",
    "georgia_lonlat_bisquare_adaptive",
    "georgia_lonlat_gaussian_fixed",
    "london_bisquare_adaptive",
    "london_boxcar_adaptive",
    "london_gaussian_fixed",
    "zillow_10k_bisquare_adaptive",
]
SEARCH_CASES = [*(f"georgia_points_{kernel}" for kernel in REFERENCE_KERNELS), "dublin_bisquare", "dublin_gaussian"]
STATISTIC_ATTRIBUTES = {"tr_S": "parameters", "adj_r2": "adjusted_r2"}  # where they differ from the reference's keys


def assert_statistics_match(actual, expected):
    for key in set(expected) - {"tr_StS", "alpha_corrected", "t_critical"}:
        assert getattr(actual, STATISTIC_ATTRIBUTES.get(key, key)) == pytest.approx(expected[key], rel=1e-8), key


def get_kernel_options(case):
    return {key: case[key] for key in ("kernel", "adaptive", "bandwidth")}


@pytest.mark.parametrize("name", FIT_CASES)
def test_fit_at_given_bandwidth_matches_mgwr(name):
    case = read_reference_json("gwr/expected/gaussian/cases.json")[name]
    space = Space(6371.0) if case["lonlat"] else PLANE
    fit = gwr(*read_reference_case(case), names=case["explanatory"], space=space, **get_kernel_options(case))

    assert_statistics_match(fit.measures, case["expected"])
    assert fit.alpha_corrected == pytest.approx(case["expected"]["alpha_corrected"], rel=1e-8)
    assert fit.estimates.t_critical == pytest.approx(case["expected"]["t_critical"], rel=1e-8)
    actual = get_estimate_columns(fit.estimates)
    actual |= {f"vif_{field}": vif for field, vif in zip(case["explanatory"], fit.local_vif.T, strict=True)}
    actual |= {"yhat": fit.fitted, "residual": fit.residuals, "std_residual": fit.std_residuals}
    expected = read_reference_csv(f"gwr/expected/gaussian/{name}.csv")
    rows = expected.pop("uid").astype(int) - 1
    for column, expected_values in expected.items():
        actual_values = actual[column] if column in actual else getattr(fit, column)
        assert_close(actual_values[rows], expected_values, 1e-8, column)


@pytest.mark.parametrize("criterion", ["aicc", "cv"])
@pytest.mark.parametrize("name", SEARCH_CASES)
def test_adaptive_search_matches_exhaustive_curve_and_its_optimum(name, criterion):
    case = read_reference_json("gwr/expected/bandwidth/optima.json")[name]
    optimum = case["adaptive"][criterion]["global_optimum"]
    search = gwr(*read_reference_case(case), kernel=case["kernel"], criterion=criterion).search
    assert search.bandwidth == optimum["k"]
    assert search.scores.min() == pytest.approx(optimum["score"], rel=1e-8)

    expected = read_reference_csv(f"gwr/expected/bandwidth/{name}_adaptive.csv")
    actual = dict(zip(search.bandwidths, search.scores, strict=True))
    assert all(actual.get(count, np.inf) == np.inf for count in expected["k"][expected["usable"] == 0])
    is_well_conditioned = expected["k"] >= optimum["smallest_usable_k"] + 10
    actual_scores = [actual[count] for count in expected["k"][is_well_conditioned]]
    np.testing.assert_allclose(actual_scores, expected[criterion][is_well_conditioned], rtol=1e-6)


@pytest.mark.parametrize("criterion", ["aicc", "cv"])
@pytest.mark.parametrize("name", ["georgia_points_bisquare", "georgia_points_gaussian", "dublin_gaussian"])
def test_fixed_search_finds_reference_optimum(name, criterion):
    case = read_reference_json("gwr/expected/bandwidth/optima.json")[name]
    optimum = case["fixed"][criterion]["refined_grid_optimum"]
    fit = gwr(*read_reference_case(case), kernel=case["kernel"], criterion=criterion, adaptive=False)
    assert fit.bandwidth == pytest.approx(optimum["bandwidth"], rel=2e-3)
    assert getattr(fit.measures, criterion) == pytest.approx(optimum["score"], abs=1e-3)


def test_fixed_search_reports_optimum_at_feasibility_boundary():
    case = read_reference_json("gwr/expected/bandwidth/optima.json")["dublin_bisquare"]
    fit = gwr(*read_reference_case(case), adaptive=False)
    assert fit.search.bound == "narrowest"
    assert fit.measures.aicc <= read_reference_csv("gwr/expected/bandwidth/dublin_bisquare_fixed.csv")["aicc"].min()


def test_search_finds_optimum_of_zillow_data():
    case = read_reference_json("gwr/expected/gaussian/cases.json")["zillow_10k_bisquare_adaptive"]
    fit = gwr(*read_reference_case(case))
    assert fit.bandwidth == 161
    assert fit.measures.aicc == pytest.approx(124358.05, abs=0.005)


@pytest.mark.parametrize("name", ["georgia_bisquare_adaptive", "georgia_gaussian_fixed"])
def test_prediction_matches_reference(name):
    case = read_reference_json("gwr/expected/prediction/cases.json")[name]
    fit = gwr(*read_reference_case(case, "train"), names=case["explanatory"], **get_kernel_options(case))
    coords, X, _ = read_reference_case(case, "new")
    prediction = fit.predict(coords, X)
    expected = read_reference_csv(f"gwr/expected/prediction/{name}.csv")
    assert_close(prediction.predicted, expected["prediction"], 1e-8)
    assert_close(prediction.variance, expected["prediction_var"], 1e-6)
    actual = get_estimate_columns(prediction.estimates)
    for column in expected:
        if column.startswith(("b_", "se_")):
            assert_close(actual[column], expected[column], 1e-8, column)


@pytest.mark.parametrize("criterion", ["aicc", "cv"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("correlation", {}),
        ("clr_half_min", {"matrix": "logratio", "zeros": "halfmin"}),
        ("clr_drop_zero_rows", {"matrix": "logratio", "zeros": "drop"}),
    ],
)
def test_pca_gwr_and_its_baseline_match_reference(name, options, criterion):
    case = read_reference_json("gwr/expected/pca_gwr/cases.json")[name]
    result = pca_gwr(*read_reference_case(case), names=case["explanatory"], criterion=criterion, **options)

    baseline = result.rivals[0]
    expected_fit = case["pca_gwr"][f"by_{criterion}"]
    expected_baseline = case["raw_gwr"][f"by_{criterion}"]
    assert result.gwr.bandwidth == expected_fit["bandwidth"]
    assert baseline.bandwidth == expected_baseline["bandwidth"]
    assert list(baseline.fields) == case["raw_gwr"]["explanatory"]
    assert_statistics_match(result.gwr.measures, expected_fit["expected"])
    assert_statistics_match(baseline.measures, expected_baseline["expected"])

    actual = get_estimate_columns(result.gwr.estimates) | {"yhat": result.gwr.fitted, "local_r2": result.gwr.local_r2}
    actual |= {f"score_PC{k + 1}": scores for k, scores in enumerate(result.scores.T)}
    actual |= {"uid": np.flatnonzero(result.used) + 1, "original_Intercept": actual["b_Intercept_fields"]}
    for column, expected in read_reference_csv(f"gwr/expected/pca_gwr/{name}_by_{criterion}.csv").items():
        if not column.startswith("gwmodel"):
            key = column if column in actual else column.replace("original_", "b_")
            assert_close(actual[key], expected, 1e-8, column)
