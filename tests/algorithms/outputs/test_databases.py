"""SpatiaLite and PostGIS, as input and as output.

PostGIS needs GEOVARIATE_TEST_POSTGIS: the connection string of a scratch database with that extension, password
included, as in "dbname='test' host=127.0.0.1 port=5432 user='me' password='secret'".
"""

import os
from dataclasses import dataclass

import pytest
from qgis.core import (
    QgsAbstractDatabaseProviderConnection,
    QgsDataSourceUri,
    QgsProcessingException,
    QgsProviderConnectionException,
    QgsProviderRegistry,
    QgsVectorLayer,
)

from geovariate.tests.helpers.edge_case_values import assert_values_preserved, make_edge_case_layer
from geovariate.tests.helpers.layers import open_layer, read_columns
from geovariate.tests.helpers.output_files import POINTS, run_pca
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback
from geovariate.tests.helpers.reference_data import skip_unless_ci

POSTGIS_URI = os.environ.get("GEOVARIATE_TEST_POSTGIS", "")
PASSWORD = QgsDataSourceUri(POSTGIS_URI).password()


@dataclass
class Database:
    provider: str
    connection_uri: str
    schema: str = ""
    connection: object = None

    def format_uri(self, table, geometry_column="geom"):
        schema = f'"{self.schema}".' if self.schema else ""
        geometry = f" ({geometry_column})" if geometry_column else ""
        return f'{self.provider}://{self.connection_uri} table={schema}"{table}"{geometry}'

    def format_input_uri(self, table):
        return self.format_uri(table, "geometry" if self.provider == "spatialite" else "geom")

    def open_table(self, table, geometry_column="geom"):
        if self.provider == "spatialite":
            return open_layer(f"{QgsDataSourceUri(self.connection_uri).database()}|layername={table}")
        return QgsVectorLayer(self.format_uri(table, geometry_column).partition("://")[2], table, self.provider)

    def list_tables(self):
        return sorted(table.tableName() for table in self.connection.tables(self.schema))


@pytest.fixture
def postgis():
    if not POSTGIS_URI:
        skip_unless_ci("GEOVARIATE_TEST_POSTGIS")
    connection = QgsProviderRegistry.instance().providerMetadata("postgres").createConnection(POSTGIS_URI, {})
    schema = f"geovariate_test_{os.getpid()}"
    connection.createSchema(schema)
    yield Database("postgres", POSTGIS_URI, schema, connection)
    connection.dropSchema(schema, True)


@pytest.fixture(params=["spatialite", "postgis"])
def database(request, tmp_path):
    if request.param == "postgis":
        return request.getfixturevalue("postgis")
    return Database("spatialite", f"dbname='{tmp_path / 'store.sqlite'}'")


@pytest.fixture
def scores_uri(postgis):
    """An earlier result with the field PC2."""
    run_pca(COMPONENTS=2, OUTPUT=postgis.format_uri("scores"))
    return postgis.format_uri("scores")


def test_rerun_replaces_tables_and_preserves_values(database):
    layer = make_edge_case_layer()
    outputs = {"OUTPUT": database.format_uri("My scores"), "LOADINGS": database.format_uri("loadings")}
    for component_count in (2, 1):
        run_pca(layer, COMPONENTS=component_count, **outputs)
    assert_values_preserved(database.open_table("My scores"), layer, geometry=True)
    assert "PC2" not in database.open_table("My scores").fields().names()
    assert read_columns(database.open_table("loadings", geometry_column=None))["field"].tolist() == ["a", "b"]


def test_table_as_input_gives_same_results(database):
    run_pca(make_edge_case_layer(), OUTPUT=database.format_uri("first"))
    columns = read_columns(run_pca(database.format_input_uri("first"), OUTPUT=TEMPORARY)["OUTPUT"])
    assert columns["PC1_2"] == pytest.approx(columns["PC1"])


def test_output_beside_input_table_preserves_both(database):
    layer = make_edge_case_layer()
    run_pca(layer, OUTPUT=database.format_uri("first"))
    run_pca(database.format_input_uri("first"), OUTPUT=database.format_uri("second"))
    for table in ("first", "second"):
        assert_values_preserved(database.open_table(table), layer, geometry=True)


def test_input_table_cannot_be_output(database):
    run_pca(OUTPUT=database.format_uri("first"))
    for layer in (database.format_input_uri("first"), database.open_table("first")):
        with pytest.raises(QgsProcessingException, match="would overwrite an input"):
            run_pca(layer, OUTPUT=database.format_uri("first"))


def test_outputs_cannot_share_table(database):
    with pytest.raises(QgsProcessingException, match="Give each its own name"):
        run_pca(OUTPUT=database.format_uri("first"), LOADINGS=database.format_uri("first"))


def test_table_in_edit_mode_is_refused(database, project):
    run_pca(OUTPUT=database.format_uri("scores"))
    assert project.addMapLayer(database.open_table("scores")).startEditing()
    with pytest.raises(QgsProcessingException, match="in edit mode"):
        run_pca(OUTPUT=database.format_uri("scores"))


def test_cancel_leaves_server_unchanged(postgis, scores_uri, tmp_path):
    feedback = RecordingFeedback()
    feedback.progressChanged.connect(lambda percent: percent > 65 and feedback.cancel())
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run_pca(feedback=feedback, COMPONENTS=1, OUTPUT=scores_uri, REPORT=tmp_path / "report.html")
    assert postgis.list_tables() == ["scores"]
    assert "PC2" in postgis.open_table("scores").fields().names()


def test_table_survives_failed_rename(postgis, scores_uri, monkeypatch):
    rename = QgsAbstractDatabaseProviderConnection.renameVectorTable
    pending_errors = [QgsProviderConnectionException("simulated failure")]

    def fail_once(connection, schema, name, new_name):
        if new_name == "scores" and pending_errors:
            raise pending_errors.pop()
        rename(connection, schema, name, new_name)

    monkeypatch.setattr(QgsAbstractDatabaseProviderConnection, "renameVectorTable", fail_once)
    with pytest.raises(QgsProcessingException, match="could not be read or written"):
        run_pca(COMPONENTS=1, OUTPUT=scores_uri)
    assert postgis.list_tables() == ["scores"]
    assert "PC2" in postgis.open_table("scores").fields().names()


def test_table_with_dependent_view_survives(postgis, scores_uri):
    postgis.connection.executeSql(f"CREATE VIEW {postgis.schema}.summary AS SELECT a FROM {postgis.schema}.scores")
    with pytest.raises(QgsProcessingException, match="could not be read or written"):
        run_pca(COMPONENTS=1, OUTPUT=scores_uri)
    assert postgis.list_tables() == ["scores", "summary"]
    assert "PC2" in postgis.open_table("scores").fields().names()


def test_second_geometry_column_is_stored_as_text(postgis, tmp_path):
    postgis.connection.executeSql(
        f"CREATE TABLE {postgis.schema}.two AS SELECT i AS a, i * i AS b, ST_Point(i, 0)::geometry(Point, 4326) "
        "AS geom, ST_Point(i, 2)::geometry(Point, 4326) AS other FROM generate_series(1, 4) i"
    )
    columns = read_columns(run_pca(postgis.format_uri("two"), OUTPUT=tmp_path / "out.gpkg")["OUTPUT"], order_by="a")
    assert columns["other"].tolist() == [f"Point ({i} 2)" for i in range(1, 5)]


def test_table_read_by_query_is_protected(postgis, scores_uri):
    query = f"postgres://{POSTGIS_URI} key='uid' table=\"(select * from {postgis.schema}.scores)\" (geom)"
    with pytest.raises(QgsProcessingException, match="would overwrite an input"):
        run_pca(query, OUTPUT=scores_uri)


def test_password_is_absent_from_results_warnings_and_files(postgis, tmp_path):
    feedback = RecordingFeedback()
    uri = postgis.format_uri("scores")
    results = run_pca(feedback=feedback, OUTPUT=uri, REPORT=tmp_path / "a.html")
    run_pca(uri, feedback, OUTPUT=tmp_path / "b.shp", REPORT=tmp_path / "b.html")
    run_pca(uri, feedback, OUTPUT=tmp_path / "c.gpkg")
    assert results["OUTPUT"].featureCount() == len(POINTS)
    assert PASSWORD not in feedback.text + "".join(path.read_text("latin-1") for path in tmp_path.iterdir())


def test_password_is_absent_from_error_messages(postgis):
    uri = postgis.format_uri("t")
    for layer, output, message in [
        (postgis.format_uri("absent"), TEMPORARY, "Could not load"),
        (None, uri.replace(PASSWORD, PASSWORD + "x"), "Check its address, user and password"),
        (None, uri.replace(postgis.schema, "absent"), "does not exist"),
        (None, f"PG:{POSTGIS_URI}", "For PostGIS, give"),
        (None, f'ogr:{POSTGIS_URI} table="t" (geom)', "For PostGIS, give"),
    ]:
        with pytest.raises(QgsProcessingException, match=message) as raised:
            run_pca(layer, OUTPUT=output)
        assert PASSWORD not in str(raised.value)
