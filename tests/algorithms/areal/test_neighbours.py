import re

import numpy as np
import pytest
import shapely
from qgis.core import QgsCoordinateReferenceSystem, QgsFeature, QgsGeometry, QgsProcessingException
from scipy.io import mmread

from geovariate.algorithms.inputs.crs import transform_coords
from geovariate.tests.helpers.areal_maps import make_squares, read_queen_data, read_reference_pairs
from geovariate.tests.helpers.layers import make_layer, read_columns, save_layer
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool
from geovariate.tests.helpers.reference_data import (
    get_reference_path,
    read_reference_json,
)
from geovariate.tests.helpers.reports import ReportParser

CODES = ["007", "7", "a", "b", "c", "é", "e", "f", "<g>"]


def run_neighbours(layer, feedback=None, **parameters):
    return run_tool("neighbours", feedback, **{"INPUT": layer, "OUTPUT": TEMPORARY, "LINKS": TEMPORARY} | parameters)


def read_link_pairs(results):
    return sorted(sorted([link["from_id"], link["to_id"]]) for link in results["LINKS"].getFeatures())


def make_grid_layer(codes=CODES, polygons=None, rows=slice(None), **columns):
    polygons = make_squares(3) if polygons is None else polygons
    return make_layer(
        {name: np.array(values, dtype=object)[rows] for name, values in {"code": codes, **columns}.items()},
        polygons[rows],
    )


def add_link(links, wkt=None, **values):
    feature = QgsFeature(links.fields())
    for name, value in values.items():
        feature[name] = value
    feature.setGeometry(QgsGeometry.fromWkt(wkt or ""))
    assert links.dataProvider().addFeature(feature)


@pytest.mark.parametrize("rule", ["queen", "rook"])
def test_edge_cases_match_reference(rule):
    for name, case in read_reference_json("areal/hard_cases/expected.json").items():
        layer = f"{get_reference_path('areal/hard_cases/cases.gpkg')}|layername={name}"
        assert read_link_pairs(run_neighbours(layer, ID_FIELD="uid", METHOD=rule)) == case[rule], name


@pytest.mark.parametrize("rule", ["queen", "rook"])
def test_invalid_polygons_are_repaired(rule):
    feedback = RecordingFeedback()
    results = run_neighbours(get_reference_path("areal/ny8/data.gpkg"), feedback, ID_FIELD="uid", METHOD=rule)
    assert read_link_pairs(results) == read_reference_pairs("ny8", rule)
    assert "Repaired 5 invalid polygons" in feedback.text
    assert "overlap" in feedback.text


def make_layer_with_island():
    polygons = [shapely.box(0, 0, 50, 1), shapely.box(50, 0, 51, 1), shapely.box(47, 3, 48, 4)]
    return make_layer({"id": [10, 20, 30]}, polygons)


def test_island_is_reported_by_id():
    feedback = RecordingFeedback()
    results = run_neighbours(make_layer_with_island(), feedback, ID_FIELD="id")
    assert "ID 30" in feedback.text
    assert (results["N_LINKS"], results["N_ISLANDS"], results["N_COMPONENTS"]) == (1, 1, 2)
    assert read_columns(results["OUTPUT"])["component"].tolist() == [1, 1, 2]


def test_island_is_linked_by_boundary_distance():
    results = run_neighbours(make_layer_with_island(), ID_FIELD="id", ISLANDS="link")
    assert read_link_pairs(results) == [[10, 20], [10, 30]]


def test_dropped_island_gets_null():
    results = run_neighbours(make_layer_with_island(), ISLANDS="drop")
    np.testing.assert_equal(read_columns(results["OUTPUT"])["neighbours"], [1, 1, np.nan])


def make_layer_with_gap():
    polygons = make_squares(3)
    polygons[4] = shapely.box(1.001, 1.001, 1.999, 1.999)
    return make_grid_layer(polygons=polygons)


def test_near_misses_are_reported(tmp_path):
    feedback = RecordingFeedback()
    results = run_neighbours(make_layer_with_gap(), feedback, ID_FIELD="code", REPORT=tmp_path / "r.html")
    assert results["N_LINKS"] == 12
    assert "8 pairs" in feedback.text
    assert "0.001 m" in feedback.text
    assert "Near misses" in ReportParser(tmp_path / "r.html").text


def test_tolerance_closes_gaps():
    assert run_neighbours(make_layer_with_gap(), TOLERANCE=0.002)["N_LINKS"] == 20


def test_self_intersecting_polygon_keeps_its_links():
    polygons = make_squares(3)
    polygons[4] = shapely.Polygon([(1, 1), (2, 2), (2, 1), (1, 2)])
    assert run_neighbours(make_grid_layer(polygons=polygons))["N_LINKS"] == 20


def test_web_mercator_uses_true_distances_and_wraps_at_antimeridian():
    boxes = np.array(
        [shapely.box(179, 60, 180, 61), shapely.box(-180, 60, -179, 61), shapely.box(178, 60, 178.999, 61)]
    )
    systems = [QgsCoordinateReferenceSystem(code) for code in ("EPSG:4326", "EPSG:3857")]
    layer = make_layer(
        {"id": [1, 2, 3]}, shapely.transform(boxes, lambda xy: transform_coords(xy, *systems)), "EPSG:3857"
    )
    assert read_link_pairs(run_neighbours(layer, TOLERANCE=50)) == [[1, 2]]
    assert read_link_pairs(run_neighbours(layer, TOLERANCE=60)) == [[1, 2], [1, 3]]


@pytest.mark.parametrize("name", ["columbus", "scotland"])
def test_reference_weights_files_are_read(name):
    layer = get_reference_path(f"areal/{name}/data.gpkg")
    paths = list(get_reference_path("areal/formats").glob(f"{name}*.g[aw][lt]"))
    assert paths
    for path in paths:
        results = run_neighbours(layer, ID_FIELD="uid", INPUT_WEIGHTS_FILE=path)
        assert read_link_pairs(results) == read_reference_pairs(name), path.name


@pytest.mark.parametrize("reference_name", ["spdep.gal", "spdep.gwt", "spdep_inla.graph", "spdep_winbugs.txt"])
@pytest.mark.parametrize("name", ["columbus", "scotland"])
def test_written_weights_file_matches_spdep(name, reference_name, tmp_path):
    reference_path = get_reference_path("areal/formats") / f"{name}_queen.{reference_name}"
    path = tmp_path / f"{name}{reference_path.suffix}"
    run_neighbours(get_reference_path(f"areal/{name}/data.gpkg"), ID_FIELD="uid", WEIGHTS_FILE=path)
    whitespace = re.compile(r"\s" if "winbugs" in reference_name else r" +(?=\n)")
    assert whitespace.sub("", path.read_text()) == whitespace.sub("", reference_path.read_text())


@pytest.mark.filterwarnings("ignore:The default value for `spmatrix`")
@pytest.mark.parametrize("name", ["columbus", "scotland"])
def test_matrix_market_file_contains_weights(name, tmp_path):
    run_neighbours(get_reference_path(f"areal/{name}/data.gpkg"), ID_FIELD="uid", WEIGHTS_FILE=tmp_path / "w.mtx")
    assert (mmread(tmp_path / "w.mtx") != read_queen_data(name)[0].weights).nnz == 0


@pytest.mark.parametrize("extension", ["gal", "gwt"])
def test_text_ids_survive_a_round_trip_in_any_row_order(extension, tmp_path):
    polygons = make_squares(3)
    path = tmp_path / f"my weights.{extension}"
    polygons[8] = shapely.box(7, 7, 8, 8)
    first = run_neighbours(make_layer({"the code": CODES}, polygons), ID_FIELD="the code", WEIGHTS_FILE=path)
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    reloaded = run_neighbours(
        make_layer({"the code": CODES[::-1]}, polygons[::-1]), METHOD="rook", INPUT_WEIGHTS_FILE=path
    )
    assert read_link_pairs(reloaded) == read_link_pairs(first)
    assert ["007", "7"] in read_link_pairs(reloaded)
    assert reloaded["N_ISLANDS"] == 1


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("w.gal", "0 2 x code\na 1\nz\nz 1\na\n", 'not among the field "code" of the input: "z"'),
        ("w.gal", "0 2 x code\na 1\nb\na 1\nb\n", '"a" more than once'),
        ("w.gal", "0 2 x code\na 1\nb\nb 1\na\n", "lacks ID 007"),
        ("w.gal", "0 9 x code\na 2\nb\n", "Line 3"),
        ("w.gal", "0 9 x code\na 1\nb\n", "declares 9 areas"),
        ("w.gal", "2\n1 1\n2\n2 1\n1\n", "never matched by row"),
        ("w.gwt", "0 9 x code\na b -1\n", "negative"),
        ("w.gwt", "0 9 x code\na b\n", "Line 2"),
        ("w.gwt", "", "number of areas"),
    ],
)
def test_malformed_weights_files_are_rejected(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(QgsProcessingException, match=message):
        run_neighbours(make_grid_layer(), INPUT_WEIGHTS_FILE=tmp_path / name)


def test_integer_ids_in_float_notation_are_matched(tmp_path):
    (tmp_path / "w.gwt").write_text("0 2 x id\n1e+05 7.0 1\n")
    layer = make_layer({"id": [100_000, 7]}, make_squares(2)[:2])
    assert read_link_pairs(run_neighbours(layer, INPUT_WEIGHTS_FILE=tmp_path / "w.gwt")) == [[7, 100_000]]


@pytest.mark.parametrize(
    ("codes", "file_name", "message"),
    [
        (["a", *CODES[1:]], "w.gal", 'repeats "a"'),
        ([*CODES[1:], None], "w.gal", "empty in feature 9"),
        (["New York", *CODES[1:]], "w.gal", "spaces"),
        (CODES, "w.swm", "not a weights format"),
    ],
)
def test_invalid_ids_and_extensions_are_rejected(codes, file_name, message, tmp_path):
    with pytest.raises(QgsProcessingException, match=message):
        run_neighbours(make_grid_layer(codes), ID_FIELD="code", WEIGHTS_FILE=tmp_path / file_name)
    assert not list(tmp_path.iterdir())


def test_missing_link_weight_is_replaced_by_median():
    endpoints = {"from_id": ["007", "7", "b", "c"], "to_id": ["7", "a", "c", "é"]}
    table = make_layer({**endpoints, "weight": ["0.01", "0.02", "0.06", "n/a"]})
    feedback = RecordingFeedback()
    links = run_neighbours(make_grid_layer(), feedback, INPUT_LINKS=table, ID_FIELD="code")["LINKS"]
    assert sorted(read_columns(links)["weight"]) == [0.01, 0.02, 0.02, 0.06]
    assert "1 link without a weight" in feedback.text


def test_gwt_values_are_weights_unless_they_are_distances(tmp_path):
    for values, expected in (((1, 2, 1.414), [1, 1, 1]), ((4, 1, 2), [4, 1, 2])):
        (tmp_path / "w.gwt").write_text("0 9 x code\n007 7 {}\n007 a {}\n007 c {}\n".format(*values))
        feedback = RecordingFeedback()
        links = run_neighbours(make_grid_layer(), feedback, INPUT_WEIGHTS_FILE=tmp_path / "w.gwt")["LINKS"]
        assert read_columns(links)["weight"].tolist() == expected
        assert "3 links in one direction only" in feedback.text


@pytest.mark.parametrize("id_field", ["code", None])
def test_edited_links_are_followed_on_a_reordered_layer(id_field):
    links = run_neighbours(make_grid_layer(), METHOD="rook", ID_FIELD=id_field)["LINKS"]
    deleted_id = next(
        link.id() for link in links.getFeatures() if link.geometry().centroid().asPoint().toString(1) == "0.5,1.0"
    )
    links.dataProvider().deleteFeatures([deleted_id])
    add_link(links, "LINESTRING (0.2 0.3, 5 0, 2.7 2.1)")
    output = read_columns(run_neighbours(make_grid_layer(rows=slice(None, None, -1)), INPUT_LINKS=links)["OUTPUT"])
    assert output["neighbours"][::-1].tolist() == [2, 2, 2, 3, 4, 3, 2, 3, 3]

    add_link(links, "LINESTRING (0.5 0.5, 9 9)")
    with pytest.raises(QgsProcessingException, match="1 link with an endpoint outside all input features"):
        run_neighbours(make_grid_layer(), INPUT_LINKS=links)


@pytest.mark.parametrize(
    ("parameter", "name"), [("WEIGHTS_FILE", "w.gal"), ("WEIGHTS_FILE", "w.gwt"), ("LINKS", "l.csv")]
)
def test_feature_ids_match_copy_but_not_reordered_layer(parameter, name, tmp_path):
    run_neighbours(make_grid_layer(), METHOD="rook", **{parameter: tmp_path / name})
    neighbour_source = {f"INPUT_{parameter}": tmp_path / name}
    assert read_link_pairs(
        run_neighbours(save_layer(make_grid_layer(), tmp_path / "copy.gpkg"), **neighbour_source)
    ) == read_link_pairs(run_neighbours(make_grid_layer(), METHOD="rook"))
    with pytest.raises(QgsProcessingException, match=r"by feature id.*sorted.*ID_FIELD"):
        run_neighbours(make_grid_layer(rows=np.roll(np.arange(9), 1)), **neighbour_source)


def test_link_without_geometry_is_matched_by_id():
    links = run_neighbours(make_grid_layer(), METHOD="rook", ID_FIELD="code")["LINKS"]
    add_link(links, from_id="007", to_id="<g>", weight=0.5)
    results = run_neighbours(make_grid_layer(), INPUT_LINKS=links)
    assert sorted(read_columns(results["LINKS"])["weight"]) == [0.5] + [1] * 12


def test_empty_rows_of_links_table_are_ignored():
    table = make_layer({"from_id": ["007", " ", None], "to_id": ["7", "", None]})
    assert read_link_pairs(run_neighbours(make_grid_layer(), ID_FIELD="code", INPUT_LINKS=table)) == [["007", "7"]]


def test_link_with_unknown_id_is_rejected():
    links = run_neighbours(make_grid_layer(), METHOD="rook", ID_FIELD="code")["LINKS"]
    add_link(links, from_id="007", to_id="nowhere")
    with pytest.raises(QgsProcessingException, match='"nowhere"'):
        run_neighbours(make_grid_layer(), INPUT_LINKS=links)


@pytest.mark.parametrize("id_field", ["code", None])
def test_supplied_neighbours_may_refer_to_excluded_rows(id_field, tmp_path):
    layer = make_grid_layer(y=[1.0, 4.0, 2.0, 8.0, None, 3.0, 9.0, 5.0, 7.0])
    links = run_neighbours(layer, ID_FIELD=id_field, WEIGHTS_FILE=tmp_path / "w.gal")["LINKS"]
    statistics = [
        run_tool("moran", INPUT=layer, FIELD="y", OUTPUT=TEMPORARY, PERMUTATIONS=0, **neighbour_source)["MORAN_I"]
        for neighbour_source in ({}, {"LINKS": links}, {"WEIGHTS_FILE": tmp_path / "w.gal"})
    ]
    assert statistics == pytest.approx([statistics[0]] * 3, rel=1e-12)
