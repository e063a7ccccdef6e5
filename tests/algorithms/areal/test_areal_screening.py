import numpy as np
import pytest
import shapely
from qgis.core import QgsProcessingException

from geovariate.tests.helpers import messy_inputs
from geovariate.tests.helpers.areal_maps import make_squares
from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool

# The tool, its parameters and an output field.
ANALYSES = [
    ("moran", {"FIELD": "y", "PERMUTATIONS": 99}, "local_i"),
    ("hotspots", {"FIELD": "cases", "POPULATION": "expected", "PERMUTATIONS": 99}, "gi_z"),
    ("arealregression", {"DEPENDENT": "y", "EXPLANATORY": ["x"]}, "fitted"),
    ("diseasemap", {"CASES": "cases", "EXPECTED": "expected", "MAX_DRAWS": 16}, "risk"),
]


def make_white_noise(geometry_type):
    rng = np.random.default_rng(0)
    geometries = make_squares(10) if geometry_type == "polygon" else shapely.points(rng.uniform(1, 99, (100, 2)))
    y, x = rng.normal(size=(2, 100))
    return geometries, {"y": y, "x": x, "cases": rng.poisson(9, 100), "expected": rng.uniform(8, 10, 100)}


def test_missing_codes_give_the_moran_statistic_of_nulls():
    geometries, columns = messy_inputs.generate_missing_codes(np.random.default_rng(0))
    results = run_tool("moran", INPUT=make_layer(columns, geometries), FIELD="income", OUTPUT=TEMPORARY)
    assert results["MORAN_I"] == pytest.approx(0.854, abs=5e-4)


def test_stacked_years_give_no_finding():
    geometries, columns = messy_inputs.generate_stacked_years(np.random.default_rng(0))
    with pytest.raises(QgsProcessingException, match=r'720 rows lie at 144 locations.*"year" = 2020'):
        run_tool("moran", INPUT=make_layer(columns, geometries), FIELD="y", OUTPUT=TEMPORARY)


@pytest.mark.parametrize("geometry_type", ["point", "polygon"])
@pytest.mark.parametrize(("tool", "parameters", "field"), ANALYSES)
def test_copied_rows_change_no_result(tool, parameters, field, geometry_type):
    geometries, columns = make_white_noise(geometry_type)
    rows = np.r_[np.arange(100), np.arange(30), np.full(25, 50)]
    feedback = RecordingFeedback()
    copied_layer = make_layer({name: values[rows] for name, values in columns.items()}, geometries[rows])
    actual = run_tool(tool, feedback, INPUT=copied_layer, OUTPUT=TEMPORARY, **parameters)
    expected = run_tool(tool, INPUT=make_layer(columns, geometries), OUTPUT=TEMPORARY, **parameters)
    assert read_columns(actual["OUTPUT"])[field] == pytest.approx(read_columns(expected["OUTPUT"])[field][rows])
    assert "86 rows lie at only 31 locations (feature id 1, 2" in feedback.text


@pytest.mark.parametrize("has_links", [False, True])
def test_coincident_points_enter_as_their_mean(has_links):
    geometries, columns = make_white_noise("point")
    geometries[80:] = geometries[80]
    y = columns["y"] + 2 * (np.arange(100) >= 80)
    merged_layer = make_layer({"id": np.arange(81), "y": np.r_[y[:80], y[80:].mean()]}, geometries[:81])
    parameters = {"FIELD": "y", "ID_FIELD": "id", "PERMUTATIONS": 0, "OUTPUT": TEMPORARY}
    expected = run_tool("moran", INPUT=merged_layer, **parameters)
    if has_links:
        links = run_tool("neighbours", INPUT=merged_layer, ID_FIELD="id", OUTPUT=TEMPORARY, LINKS=TEMPORARY)["LINKS"]
        parameters["LINKS"] = links
    actual = run_tool("moran", INPUT=make_layer({"id": np.arange(100), "y": y}, geometries), **parameters)
    assert actual["MORAN_I"] == pytest.approx(expected["MORAN_I"])


def test_counts_of_one_polygon_are_added():
    geometries, columns = make_white_noise("polygon")
    geometries[1] = geometries[0]
    results = run_tool("diseasemap", INPUT=make_layer(columns, geometries), OUTPUT=TEMPORARY, **ANALYSES[-1][1])
    expected_ratio = columns["cases"][:2].sum() / columns["expected"][:2].sum()
    assert read_columns(results["OUTPUT"])["smr"][:2] == pytest.approx(expected_ratio)


def test_remote_point_does_not_set_the_distance_band():
    geometries, columns = messy_inputs.generate_remote_point(np.random.default_rng(0))
    parameters = {"METHOD": "distance", "OUTPUT": TEMPORARY}
    actual = run_tool("neighbours", INPUT=make_layer(columns, geometries), **parameters)
    expected = run_tool("neighbours", INPUT=make_layer({"y": columns["y"][:-1]}, geometries[:-1]), **parameters)
    assert (actual["N_LINKS"], actual["N_ISLANDS"]) == (expected["N_LINKS"], 1)


def test_remote_island_gives_no_serious_warning():
    feedback = RecordingFeedback()
    layer = make_layer({"id": np.arange(37)}, np.r_[make_squares(6), [shapely.box(900, 0, 901, 1)]])
    run_tool("neighbours", feedback, INPUT=layer, OUTPUT=TEMPORARY)
    assert "1 remote feature" in feedback.text
    assert "Check the coordinates" not in feedback.text


@pytest.mark.parametrize("weight", [4321.0, 9999.0])
def test_link_weights_are_not_screened(weight):
    weights = np.r_[weight, np.linspace(1, 2, 98)]
    links = make_layer({"from_id": np.arange(99), "to_id": np.arange(1, 100), "weight": weights})
    feedback = RecordingFeedback()
    layer = make_layer({"id": np.arange(100)}, make_squares(10))
    outputs = {"OUTPUT": TEMPORARY, "LINKS": TEMPORARY}
    results = run_tool("neighbours", feedback, INPUT=layer, ID_FIELD="id", INPUT_LINKS=links, **outputs)
    assert read_columns(results["LINKS"])["weight"] == pytest.approx(weights)
    assert not feedback.text
