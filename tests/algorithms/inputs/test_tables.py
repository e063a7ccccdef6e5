"""Tables as spreadsheets and statistical offices save them, through one tool."""

import numpy as np
import pytest
from qgis.core import QgsProcessingException, QgsVectorLayer

from geovariate.tests.helpers.layers import read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool
from geovariate.tests.helpers.reports import ReportParser

# Two perfectly correlated fields of three equally spaced values have these scores.
EXPECTED_SCORES = [-(2**0.5), 0, 2**0.5]


@pytest.fixture
def write_csv(tmp_path):
    def write_text(text, encoding="utf-8"):
        (tmp_path / "in.csv").write_text(text, encoding=encoding)
        return str(tmp_path / "in.csv")

    return write_text


def run_pca(source, fields="a;b", feedback=None, **parameters):
    return read_columns(
        run_tool("pca", feedback, INPUT=source, FIELDS=fields, OUTPUT=TEMPORARY, **parameters)["OUTPUT"]
    )


@pytest.mark.parametrize("fields", ["2001;2002", "field_2;field_3"])
def test_years_are_column_names(fields, write_csv):
    columns = run_pca(write_csv("name,2001,2002\nu,1,10\nv,2,20\nw,3,30\n"), fields)
    assert list(columns)[:3] == ["name", "2001", "2002"]
    np.testing.assert_allclose(columns["PC1"], EXPECTED_SCORES, atol=1e-12)


def test_years_are_column_names_in_a_loaded_layer(write_csv, project):
    layer = project.addMapLayer(QgsVectorLayer(write_csv("name,2001,2002\nu,1,10\nv,2,20\nw,3,30\n")))
    np.testing.assert_allclose(run_pca(layer.id(), "field_2;field_3")["PC1"], EXPECTED_SCORES, atol=1e-12)


def test_years_are_column_names_in_a_spreadsheet(tmp_path):
    from osgeo import ogr

    book = ogr.GetDriverByName("XLSX").CreateDataSource(str(tmp_path / "in.xlsx"))
    sheet = book.CreateLayer("in")
    for name in ("2001", "2002"):
        sheet.CreateField(ogr.FieldDefn(name, ogr.OFTReal))
    for value in (1, 2, 3):
        feature = ogr.Feature(sheet.GetLayerDefn())
        feature.SetField(0, value)
        feature.SetField(1, 10 * value)
        sheet.CreateFeature(feature)
    book.Close()
    np.testing.assert_allclose(run_pca(tmp_path / "in.xlsx", "2001;2002")["PC1"], EXPECTED_SCORES, atol=1e-12)


def test_table_without_header_keeps_its_first_row(write_csv):
    columns = run_pca(write_csv("u,1,10\nv,2,20\nw,3,30\n"), "field_2;field_3")
    np.testing.assert_allclose(columns["PC1"], EXPECTED_SCORES, atol=1e-12)


def test_units_are_dropped_and_placeholders_are_missing(write_csv):
    columns = run_pca(write_csv("a,b\n1.0%,$10\n-,$5\n2.0%,$20\n4%,#DIV/0!\n3.0%,$30\n..,$1\n"))
    np.testing.assert_allclose(columns["PC1"][::2], EXPECTED_SCORES, atol=1e-12)
    assert np.isnan(columns["PC1"][1::2]).all()


def test_listed_numbers_and_texts_are_missing(write_csv):
    columns = run_pca(write_csv("a,b\n1,10\n0,5\n2,20\n4,n.d.\n3,30\n"), MISSING_VALUES="0; N.D.")
    np.testing.assert_allclose(columns["PC1"][::2], EXPECTED_SCORES, atol=1e-12)


def test_point_beside_whole_numbers_is_ambiguous(write_csv):
    with pytest.raises(QgsProcessingException, match=r'"1\.324" in feature 1, which is ambiguous'):
        run_pca(write_csv("a;b\n1.324;640\n650;287\n12;5\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n,a,b\nw,1,2\nx,2,1\ny,4,8\nz,3,3\nTotal,10,14\n", "feature 5, is the total"),
        ("n,a,b\nAll,1000,0.35\nw,100,0.2\nx,200,0.1\ny,400,0.8\nz,300,0.3\n", "feature 1, is the total"),
        ("My survey,,\nn,a,b\nw,1,2\nx,2,1\ny,4,8\n", "lines above its column names"),
    ],
)
def test_total_or_title_row_is_named(text, message, write_csv):
    with pytest.raises(QgsProcessingException, match=message):
        run_pca(write_csv(text))


GARBLED_CSV = "name,a,b\nKöln,1,10\nMünster,2,20\nBonn,3,30\n"


def test_wrongly_decoded_text_is_named_with_the_remedy(write_csv):
    feedback = RecordingFeedback()
    run_pca(write_csv(GARBLED_CSV, "cp1252"), feedback=feedback)
    assert 'Text in "name"' in feedback.text
    assert "ENCODING" in feedback.text


@pytest.mark.parametrize(("name", "encoding"), [("Köln", "windows-1252"), ("北京", "gbk"), ("서울", "windows-949")])
def test_encoding_decodes_a_file_given_by_path(name, encoding, write_csv):
    feedback = RecordingFeedback()
    path = write_csv(f"name,a,b\n{name},1,10\nv,2,20\nw,3,30\n", encoding.replace("windows-", "cp"))
    assert run_pca(path, feedback=feedback, ENCODING=encoding)["name"][0] == name
    assert not feedback.text


def test_unknown_encoding_is_refused(write_csv):
    with pytest.raises(QgsProcessingException, match='no encoding "ansi"'):
        run_pca(write_csv(GARBLED_CSV, "cp1252"), ENCODING="ansi")


def test_wrongly_decoded_field_name_is_explained(write_csv):
    with pytest.raises(QgsProcessingException, match="not in UTF-8"):
        run_pca(write_csv("Höhe,b\n1,2\n2,1\n4,8\n", "cp1252"), "Höhe;b")


def test_serious_warning_precedes_others_and_stands_in_the_summary(write_csv, tmp_path):
    rows = "".join(f"{i},{i * i % 17}\n" for i in range(40))
    feedback = RecordingFeedback()
    run_pca(write_csv(f"a,b\n{rows}-9999,3\n"), feedback=feedback, VARAINCE=1, REPORT=tmp_path / "report.html")
    assert feedback.text.index("Treated as missing") < feedback.text.index("VARAINCE")
    summary = ReportParser(tmp_path / "report.html").text.partition("Notes")[0]
    assert '-9999 in "a" (1 feature)' in summary
    assert "VARAINCE" not in summary


def test_empty_rows_are_kept_with_null_results(write_csv):
    feedback = RecordingFeedback()
    columns = run_pca(write_csv("a;b\n1,5;2\n;\n2,5;1\nNA;4\n4;8\n"), feedback=feedback)
    assert np.isnan(columns["PC1"]).tolist() == [False, True, False, True, False]
    assert "Left out 2 of the 5" in feedback.text


@pytest.mark.parametrize("duplicate_name", ["a", "A"])
def test_first_of_duplicate_columns_is_read(duplicate_name, write_csv):
    columns = run_pca(write_csv(f"a,b,{duplicate_name}\n1,10,5\n2,20,9\n3,30,4\n"))
    np.testing.assert_allclose(columns["PC1"], EXPECTED_SCORES, atol=1e-12)
