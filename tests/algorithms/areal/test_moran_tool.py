import numpy as np
import pytest
import shapely
from qgis.core import QgsProcessingException

from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.messy_inputs import generate_constant_risk
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool
from geovariate.tests.helpers.reference_data import (
    SAMPLE_DIRECTORY,
    read_reference_csv,
    read_reference_json,
)
from geovariate.tests.helpers.reports import ReportParser


def test_moran_on_the_sample_matches_spdep():
    results = run_tool(
        "moran", INPUT=SAMPLE_DIRECTORY / "columbus.gpkg", FIELD="crime", INFERENCE="classical", OUTPUT=TEMPORARY
    )
    expected = read_reference_json("areal/columbus/moran.json")["row_standardised"]
    assert (results["MORAN_I"], results["P_VALUE"]) == pytest.approx(
        (expected["I"], expected["p_randomisation"]), rel=1e-9
    )
    assert read_columns(results["OUTPUT"])["local_i"] == pytest.approx(
        read_reference_csv("areal/columbus/local_moran.csv")["Ii"]
    )


def test_moran_on_points_uses_nearest_neighbours_without_warning():
    coords = np.random.default_rng(0).random((100, 2))
    feedback = RecordingFeedback()
    layer = make_layer({"y": coords[:, 0]}, shapely.points(coords))
    assert run_tool("moran", feedback, INPUT=layer, FIELD="y", OUTPUT=TEMPORARY)["MORAN_I"] > 0.8
    assert not feedback.text


COLUMBUS = {"INPUT": SAMPLE_DIRECTORY / "columbus.gpkg", "FIELD": "crime", "OUTPUT": TEMPORARY}
CAROLINA = {"INPUT": SAMPLE_DIRECTORY / "north_carolina.gpkg", "FIELD": "sid74", "OUTPUT": TEMPORARY}
EXPECTED = read_reference_json("areal/columbus/statistics.json")


def test_rates_match_spdep(tmp_path):
    results = run_tool("moran", **CAROLINA, POPULATION="bir74", REPORT=tmp_path / "r.html")
    assert [results["MORAN_I"]] == pytest.approx(read_reference_json("areal/nc_sids/statistics.json")["rate_moran"])
    assert "sid74 per bir74 is clustered" in ReportParser(tmp_path / "r.html").text


def test_second_field_matches_spdep(tmp_path):
    results = run_tool("moran", **COLUMBUS, SECOND_FIELD="inc", REPORT=tmp_path / "r.html")
    assert [results["MORAN_I"]] == pytest.approx(EXPECTED["bivariate_moran"])
    assert "the neighbours' inc: bivariate Moran's I = -0.429" in ReportParser(tmp_path / "r.html").text


def test_residual_test_matches_spdep(tmp_path):
    options = {"EXPLANATORY": ["inc", "hoval"], "INFERENCE": "classical", "REPORT": tmp_path / "r.html"}
    results = run_tool("moran", **COLUMBUS, **options)
    expected = list(read_reference_json("areal/columbus/moran.json")["ols_residuals_row_standardised"].values())
    assert (results["MORAN_I"], results["Z_SCORE"]) == pytest.approx((expected[0], expected[3]))
    assert "Given inc and hoval, crime is clustered" in ReportParser(tmp_path / "r.html").text


def test_gi_star_matches_spdep(tmp_path):
    results = run_tool("hotspots", **COLUMBUS, REPORT=tmp_path / "r.html")
    output = read_columns(results["OUTPUT"])
    assert output["gi_z"] == pytest.approx(EXPECTED["gi_star"])
    assert output["gi_z"][output["cluster"] == "hot"].min() > 1.96
    assert f"crime is high around {results['N_HOT']} of the 49" in ReportParser(tmp_path / "r.html").text


@pytest.mark.parametrize("tool", ["moran", "hotspots"])
def test_constant_risk_gives_no_cluster_with_population(tool):
    geometries, columns = generate_constant_risk(np.random.default_rng(1))
    feedback = RecordingFeedback()
    layer = make_layer(columns, geometries)
    results = run_tool(tool, feedback, INPUT=layer, FIELD="cases", POPULATION="population", OUTPUT=TEMPORARY)
    assert set(read_columns(results["OUTPUT"])["cluster"]) == {"ns"}
    assert not feedback.text


@pytest.mark.parametrize("tool", ["moran", "hotspots"])
def test_clusters_of_raw_rates_get_a_warning(tool):
    geometries, columns = generate_constant_risk(np.random.default_rng(1))
    feedback = RecordingFeedback()
    run_tool(tool, feedback, INPUT=make_layer(columns, geometries), FIELD="rate", OUTPUT=TEMPORARY)
    assert "give the count as FIELD and set POPULATION" in feedback.text


def test_zero_population_gets_null():
    geometries, columns = generate_constant_risk(np.random.default_rng(1))
    columns["population"][5] = 0
    layer = make_layer(columns, geometries)
    results = run_tool("hotspots", INPUT=layer, FIELD="cases", POPULATION="population", OUTPUT=TEMPORARY)
    assert np.flatnonzero(np.isnan(read_columns(results["OUTPUT"])["gi_z"])).tolist() == [5]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"FIELD": "nwprop", "POPULATION": "bir74"}, "whole number of events, and not a rate"),
        ({"POPULATION": "sid74"}, "both FIELD and POPULATION"),
        ({"POPULATION": "bir74", "EXPLANATORY": ["nwprop"]}, "cannot be combined"),
    ],
)
def test_invalid_combinations_are_rejected(parameters, message):
    with pytest.raises(QgsProcessingException, match=message):
        run_tool("moran", **CAROLINA | parameters)
