"""Multiscale GWR against the mgwr package."""

import pytest

from geovariate.core.local.mgwr import mgwr
from geovariate.tests.helpers.local_models import get_estimate_columns, read_reference_case
from geovariate.tests.helpers.reference_data import assert_close, read_reference_csv, read_reference_json

pytestmark = pytest.mark.parametrize("case_name", ["georgia_points", "dublin"])


def fit_case(case, **options):
    coords, X, y = read_reference_case(case)
    return mgwr(coords, X, (y - y.mean()) / y.std(), names=case["explanatory"], **options)


def test_fit_at_given_bandwidths_matches_mgwr(case_name):
    case = read_reference_json("gwr/expected/mgwr/cases.json")[case_name]
    expected = case["exact"]
    fit = fit_case(case, bandwidths=expected["bandwidths"], standardise=True)
    actual_columns = get_estimate_columns(fit.estimates) | {"yhat": fit.fitted}
    for column, values in read_reference_csv(f"gwr/expected/mgwr/{case_name}_exact.csv").items():
        if column != "uid":
            assert_close(actual_columns[column], values, 1e-6, column)
    for statistic in ("rss", "sigma2", "aic", "aicc", "bic", "r2"):
        assert getattr(fit.measures, statistic) == pytest.approx(expected[statistic], rel=1e-6)
    assert_close(fit.term_parameters, expected["enp_per_term"], 1e-6)
    assert_close(fit.alpha_corrected, expected["alpha_corrected_per_term"], 1e-6)
    assert_close(fit.estimates.t_critical, expected["t_critical_per_term"], 1e-6)


def test_selected_aicc_is_at_most_one_above_mgwr(case_name):
    case = read_reference_json("gwr/expected/mgwr/cases.json")[case_name]
    fit = fit_case(case)
    assert fit.converged
    assert fit.measures.aicc < case["mgwr_default_search"]["aicc"] + 1
