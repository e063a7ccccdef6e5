import struct

import pytest
from qgis.core import QgsProcessingException

from geovariate.tests.helpers.areal_maps import make_squares
from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool

SWM_HEADER = "VERSION@10.1;UNIQUEID@ID;SPATIALREFNAME@Unknown;INPUTFC@C:/a@b/caf\xe9.shp;FIXEDWEIGHTS@{}"


def read_links(path, feedback=None, id_field="ID"):
    layer = make_layer({id_field: [10, 20, 30, 40]}, make_squares(2))
    results = run_tool("neighbours", feedback, INPUT=layer, INPUT_WEIGHTS_FILE=path, OUTPUT=TEMPORARY, LINKS=TEMPORARY)
    links = read_columns(results["LINKS"])
    return sorted(zip(links["from_id"], links["to_id"], links["weight"], strict=True))


def write_swm(path, header, records, *, is_row_standardised):
    content = header.encode("cp1252") + b"\n" + struct.pack("<2i", len(records), is_row_standardised)
    for area_id, neighbours, values in records:
        content += struct.pack(f"<2i{len(neighbours)}i{len(values)}d", area_id, len(neighbours), *neighbours, *values)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("header", "id_field"),
    [
        ("1 4 sales ID", "ID"),
        ("0 4 House Sales ID", "ID"),
        ('0 4 "House Sales" ID', "ID"),
        ("0 4 House Sales ID", "Sales ID"),
    ],
)
def test_geoda_headers_are_read(header, id_field, tmp_path):
    (tmp_path / "w.gwt").write_text(f"{header}\n10 40 1\n40 10 1\n")
    assert read_links(tmp_path / "w.gwt", id_field=id_field) == [(10, 40, 1)]


def test_kwt_diagonal_is_dropped_silently(tmp_path):
    (tmp_path / "w.kwt").write_text("0 4 sales ID\n10 10 1\n10 20 0.5\n20 20 1\n20 10 0.5\n30 30 1\n40 40 1\n")
    feedback = RecordingFeedback()
    assert read_links(tmp_path / "w.kwt", feedback) == [(10, 20, 0.5)]
    assert "itself" not in feedback.text


@pytest.mark.parametrize("header", ["ID;Unknown", SWM_HEADER.format(False)])
def test_swm_row_standardisation_is_undone(header, tmp_path):
    records = [(10, [20, 40], [0.75, 0.25, 4]), (20, [10], [1, 3]), (30, [], []), (40, [10], [1, 1])]
    path = write_swm(tmp_path / "w.swm", header, records, is_row_standardised=True)
    assert read_links(path) == [(10, 20, 3), (10, 40, 1)]


def test_swm_with_one_weight_per_area_is_read(tmp_path):
    records = [(10, [20, 40], [0.5, 2]), (20, [10], [1, 1]), (30, [], []), (40, [10], [1, 1])]
    path = write_swm(tmp_path / "w.swm", SWM_HEADER.format(True), records, is_row_standardised=True)
    assert read_links(path) == [(10, 20, 1), (10, 40, 1)]


def test_truncated_swm_is_rejected(tmp_path):
    path = write_swm(tmp_path / "w.swm", "ID;Unknown", [(10, [20, 40], [1])], is_row_standardised=False)
    with pytest.raises(QgsProcessingException, match="incomplete, or is not an SWM"):
        read_links(path)
