"""Poisson and logistic GWR against the mgwr package."""

import pytest

from geovariate.core.local.glm import glm_gwr
from geovariate.tests.helpers.local_models import get_estimate_columns, read_reference_case
from geovariate.tests.helpers.reference_data import assert_close, read_reference_csv, read_reference_json

ATTRIBUTE_NAMES = {"tr_S": "parameters", "deviance_explained": "r2"}  # where the reference's names differ


def read_case(case_name):
    return read_reference_json("gwr/expected/glm/cases.json")[case_name]


def fit_case(case, **options):
    exposure = read_reference_csv(f"gwr/data/{case['data']}.csv")[case["exposure"]] if case["exposure"] else None
    family = case["family"].replace("binomial", "logistic")
    return glm_gwr(*read_reference_case(case), family=family, exposure=exposure, names=case["explanatory"], **options)


@pytest.mark.parametrize("case_name", ["tokyo_poisson_offset", "tokyo_poisson", "clearwater_logistic"])
def test_fit_at_given_bandwidth_matches_mgwr(case_name):
    case = read_case(case_name)
    fit = fit_case(case, bandwidth=case["bandwidth"])
    actual_columns = get_estimate_columns(fit.estimates) | {"yhat": fit.fitted, "leverage": fit.leverage}
    for column, values in read_reference_csv(f"gwr/expected/glm/{case_name}.csv").items():
        if column != "uid":
            assert_close(actual_columns[column], values, 1e-6, column)
    for statistic, expected in case["expected"].items():
        owner = fit if statistic == "alpha_corrected" else fit.measures
        assert getattr(owner, ATTRIBUTE_NAMES.get(statistic, statistic)) == pytest.approx(expected, rel=1e-6), statistic


def test_counts_without_their_exposure_are_overdispersed():
    case = read_case("tokyo_poisson")
    assert fit_case(case, bandwidth=case["bandwidth"]).overdispersed


@pytest.mark.parametrize("case_name", ["tokyo_poisson_offset", "clearwater_logistic"])
def test_selected_aicc_is_at_most_that_of_reference_bandwidths(case_name):
    case = read_case(case_name)
    aicc_at_mgwr_bandwidth = fit_case(case, bandwidth=case["mgwr_search"]["k"]).measures.aicc
    assert fit_case(case).measures.aicc <= min(aicc_at_mgwr_bandwidth, case["expected"]["aicc"]) + 1e-6
