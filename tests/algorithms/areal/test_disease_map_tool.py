import numpy as np
import pytest
from qgis.core import QgsProcessingException

from geovariate.tests.helpers import messy_inputs
from geovariate.tests.helpers.areal_maps import make_squares
from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, run_tool
from geovariate.tests.helpers.reports import ReportParser


def run_disease_map(geometries, columns, **parameters):
    columns = {name: values for name, values in columns.items() if values.dtype != bool}
    outputs = {"OUTPUT": TEMPORARY, "COEFFICIENTS": TEMPORARY}
    results = run_tool(
        "diseasemap", INPUT=make_layer(columns, geometries), **{"MAX_DRAWS": 400} | parameters, **outputs
    )
    return results, read_columns(results["OUTPUT"])


def test_separate_group_gets_its_own_level():
    geometries, columns = messy_inputs.generate_separate_group(np.random.default_rng(0))
    _, output = run_disease_map(geometries, columns, CASES="cases", EXPECTED="expected")
    group = columns["group"]
    assert output["risk"][group].mean() == pytest.approx(columns["cases"][group].mean() / 3, rel=0.05)
    assert np.mean(output["verdict"][group] == "high") >= 0.8
    np.testing.assert_array_equal(output["verdict"] == "high", output["risk_lo"] > 1)


def test_common_outcome_is_binomial():
    geometries, columns = messy_inputs.generate_prevalence(np.random.default_rng(0))
    results, output = run_disease_map(geometries, columns, CASES="cases", POPULATION="population")
    risks = 100 * columns["truth"] / output["exp_cases"]
    assert results["FAMILY_USED"] == "binomial"
    assert np.mean((output["risk_lo"] < risks) & (risks < output["risk_hi"])) > 0.88


def test_cases_above_the_population_are_rejected():
    geometries, columns = messy_inputs.generate_prevalence(np.random.default_rng(0))
    columns["cases"][4] = 150
    with pytest.raises(QgsProcessingException, match=r"exceed the population at feature id 5.*FAMILY to poisson"):
        run_disease_map(geometries, columns, CASES="cases", POPULATION="population")


def test_suppressed_counts_are_censored(tmp_path):
    geometries, columns = messy_inputs.generate_suppressed_counts(np.random.default_rng(0))
    _, output = run_disease_map(
        geometries, columns, CASES="published", POPULATION="population", REPORT=tmp_path / "r.html"
    )
    assert output["risk"][columns["west"]].mean() == pytest.approx(0.5, abs=0.06)
    assert output["exp_cases"].sum() == pytest.approx(columns["cases"].sum(), rel=0.02)
    assert "they are suppressed, and enter as a range" in ReportParser(tmp_path / "r.html").text


@pytest.mark.parametrize(("marker", "bound"), [(None, 10), ("*", 10), ("\u2264 9", None)])
def test_other_suppression_markers_give_the_same_risks(marker, bound):
    geometries, columns = messy_inputs.generate_suppressed_counts(np.random.default_rng(0))
    columns["marked"] = np.where(columns["cases"] < 10, marker, columns["published"].astype(object))
    parameters = {"POPULATION": "population", "MAX_DRAWS": 16}
    _, expected = run_disease_map(geometries, columns, CASES="published", **parameters)
    _, actual = run_disease_map(geometries, columns, CASES="marked", SUPPRESSED_BELOW=bound, **parameters)
    np.testing.assert_array_equal(actual["risk"], expected["risk"])


def test_category_gets_its_rate_ratio(tmp_path):
    is_urban = np.arange(64) % 3 == 0
    cases = np.random.default_rng(0).poisson(np.where(is_urban, 400, 200))
    columns = {"cases": cases, "expected": np.full(64, 200.0), "zone": np.where(is_urban, "urban", "rural")}
    fields = {"CASES": "cases", "EXPECTED": "expected", "EXPLANATORY": ["zone"]}
    results, _ = run_disease_map(make_squares(8), columns, **fields, REPORT=tmp_path / "r.html")
    table = read_columns(results["COEFFICIENTS"])
    assert table["term"][1] == "zone_urban"
    assert 1.85 < table["ratio_lo"][1] < 2 < table["ratio_hi"][1] < 2.15
    assert "Rate ratios" in ReportParser(tmp_path / "r.html").text


def make_strata():
    """The old have 10 times the rate of the young, in every area."""
    old_population = 100.0 * np.arange(1, 17)
    population = np.r_[np.full(16, 1000.0), old_population]
    strata = {"area": np.tile(np.arange(16), 2), "stratum": np.repeat(["young", "old"], 16)}
    return strata | {"cases": population * np.repeat([0.002, 0.02], 16), "population": population}


def run_strata(strata):
    parameters = {"STRATA": make_layer(strata), "ID_FIELD": "id", "MAX_DRAWS": 16}
    return run_disease_map(make_squares(4), {"id": np.arange(16)[::-1]}, **parameters)[1]


def test_strata_explain_differences_in_age():
    output = run_strata(make_strata())
    assert output["exp_cases"] == pytest.approx(2 + 2 * np.arange(16, 0, -1))
    assert output["smr"] == pytest.approx(np.ones(16))


def test_stratum_of_totals_is_rejected():
    strata = make_strata()
    totals = {name: values[:16] + values[16:] for name, values in strata.items() if name in ("cases", "population")}
    totals |= {"area": np.arange(16), "stratum": np.full(16, "all")}
    with pytest.raises(QgsProcessingException, match=r'"all" in "stratum".*total of the other strata'):
        run_strata({name: np.r_[values, totals[name]] for name, values in strata.items()})


def test_stratum_without_a_count_is_rejected():
    strata = make_strata()
    strata["cases"][2] = np.nan
    with pytest.raises(QgsProcessingException, match=r"both counts\. Correct feature id 3"):
        run_strata(strata)
