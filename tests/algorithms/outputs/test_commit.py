"""Outputs reach their destinations together or not at all, also beside other runs."""

import os
import sqlite3
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from qgis.core import QgsProcessingException

from geovariate.algorithms.outputs.commit import commit_outputs
from geovariate.tests.helpers.layers import open_layer, read_columns
from geovariate.tests.helpers.output_files import (
    POINTS,
    execute_sql,
    limit_file_size,
    list_file_names,
    list_layer_names,
    make_interrupting_feedback,
    make_points,
    read_files,
    run_pca,
)
from geovariate.tests.helpers.processing_runs import RecordingFeedback, run_qgis_process

LOCK_AND_WAIT_SCRIPT = """
import sys
from qgis.PyQt.QtCore import QLockFile
lock = QLockFile(sys.argv[1])
print(lock.tryLock(0), flush=True)
sys.stdin.read()
"""


def make_padded_points(text_length, path=None):
    return make_points({"padding": ["x" * text_length] * len(POINTS)}, path=path)


def dump_database(path):
    """Return the rows of every ordinary table, and the schema."""
    names = execute_sql(path, "SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE '%VIRTUAL%'")
    return {name: execute_sql(path, f'SELECT * FROM "{name}"') for (name,) in [*names, ("sqlite_master",)]}


def start_lock_holder(lock_path):
    command = [sys.executable, "-c", LOCK_AND_WAIT_SCRIPT, lock_path]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert process.stdout.readline() == "True\n"
    return process


def test_rerun_replaces_result_and_leaves_no_other_file(tmp_path):
    for component_count in (2, 1):
        uri = run_pca(OUTPUT=tmp_path / "out v1.2.gpkg", COMPONENTS=component_count)["OUTPUT"]
    assert list_file_names(tmp_path) == ["out v1.2.gpkg"]
    assert "PC2" not in read_columns(uri)


def test_rerun_replaces_added_layer(tmp_path):
    path = make_points(path=tmp_path / "data.gpkg")
    for component_count in (1, 2):
        uri = run_pca(OUTPUT=f"{path}|layername=results", COMPONENTS=component_count)["OUTPUT"]
    assert list_layer_names(path) == ["data", "results"]
    assert len(read_columns(uri)["PC2"]) == len(POINTS)
    assert execute_sql(path, "SELECT count(*) FROM rtree_results_geom") == [(len(POINTS),)]


def test_two_outputs_share_new_geopackage(tmp_path):
    path = tmp_path / "both.gpkg"
    run_pca(OUTPUT=f"{path}|layername=scores", LOADINGS=f"{path}|layername=loadings")
    assert list_layer_names(path) == ["loadings", "scores"]


@pytest.mark.parametrize("suffix", [".gpkg", ".sqlite"])
@pytest.mark.parametrize("journal_mode", ["DELETE", "WAL"])
def test_full_disk_commits_all_layers_of_file_or_none(suffix, journal_mode, tmp_path, monkeypatch):
    """As the size limit grows, the failure moves from the journal to the commit, until the run succeeds."""
    path = tmp_path / f"store{suffix}"
    outputs = {"OUTPUT": f"{path}|layername=scores", "LOADINGS": f"{path}|layername=loadings"}
    run_pca(make_padded_points(1_000), COMPONENTS=1, **outputs)
    execute_sql(path, f"PRAGMA journal_mode = {journal_mode}")
    expected = dump_database(path)
    layer = make_padded_points(5_000)
    failure_count = 0

    def commit_with_limit(*arguments):
        with limit_file_size(int(33_000 * 1.3**failure_count)):
            return commit_outputs(*arguments)

    monkeypatch.setattr("geovariate.algorithms.outputs.writer.commit_outputs", commit_with_limit)
    while failure_count < 20:
        try:
            run_pca(layer, COMPONENTS=2, **outputs)
            break
        except QgsProcessingException:
            failure_count += 1
        assert dump_database(path) == expected
        assert list_file_names(tmp_path) == [path.name]

    assert failure_count > 5
    assert open_layer(outputs["OUTPUT"]).featureCount() == len(read_columns(outputs["OUTPUT"])["PC2"]) == len(POINTS)
    assert any("PC2" in name for name in read_columns(outputs["LOADINGS"]))


def test_failure_in_second_layer_rolls_back_first(tmp_path):
    path = make_points(path=tmp_path / "store.gpkg")
    execute_sql(path, "CREATE INDEX loadings ON store (a)")  # its name collides with the table's
    expected = dump_database(path)
    with pytest.raises(QgsProcessingException, match="could not be read or written"):
        run_pca(OUTPUT=f"{path}|layername=scores", LOADINGS=f"{path}|layername=loadings")
    assert dump_database(path) == expected


def test_failed_rename_restores_every_file(tmp_path, monkeypatch):
    outputs = {"OUTPUT": tmp_path / "out.shp", "LOADINGS": tmp_path / "loadings.csv"}
    run_pca(COMPONENTS=1, **outputs)
    expected = read_files(tmp_path)
    replace = Path.replace

    def fail_for_report(source, target):
        if target.suffix == ".html":
            raise OSError("simulated failure")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fail_for_report)
    with pytest.raises(QgsProcessingException, match="simulated failure"):
        run_pca(COMPONENTS=2, REPORT=tmp_path / "report.html", **outputs)
    assert read_files(tmp_path) == expected


def test_open_connection_with_write_ahead_log_sees_new_result(tmp_path):
    path = run_pca(OUTPUT=tmp_path / "out.gpkg", COMPONENTS=1)["OUTPUT"]
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("SELECT * FROM out").fetchall()
        run_pca(OUTPUT=path, COMPONENTS=2)
        assert connection.execute("SELECT count(PC2) FROM out").fetchall() == [(len(POINTS),)]


@pytest.mark.parametrize("state", ["new", "holds the input"])
def test_four_processes_add_layers_to_one_geopackage(state, tmp_path):
    path = tmp_path / "store.gpkg"
    input_path = make_padded_points(5_000, path=tmp_path / "in.gpkg" if state == "new" else path)

    def run_process(index):
        outputs = {"OUTPUT": f"{path}|layername=scores{index}", "LOADINGS": f"{path}|layername=loadings{index}"}
        return run_qgis_process("pca", INPUT=input_path, FIELDS=["a", "b"], **outputs)

    with ThreadPoolExecutor(4) as executor:
        processes = list(executor.map(run_process, range(4)))

    for index, process in enumerate(processes):
        assert process.returncode == 0, process.stderr
        layer = open_layer(f"{path}|layername=scores{index}")
        assert layer.featureCount() == len(POINTS)
        assert layer.renderer().type() == "RuleRenderer"
        assert open_layer(f"{path}|layername=loadings{index}").featureCount() == 2
    assert not list(tmp_path.glob(".*"))


def test_file_created_by_another_run_survives_rollback(tmp_path):
    path = tmp_path / "store.gpkg"

    def create_file():
        run_pca(OUTPUT=f"{path}|layername=other")
        execute_sql(path, "CREATE INDEX scores ON other (a)")  # makes the outer run's commit fail

    with pytest.raises(QgsProcessingException, match="could not be read or written"):
        run_pca(feedback=make_interrupting_feedback(create_file), OUTPUT=f"{path}|layername=scores")
    assert list_layer_names(path) == ["other"]


def test_run_waits_for_directory_lock_and_can_be_cancelled(tmp_path, monkeypatch):
    feedback = RecordingFeedback()
    monkeypatch.setattr("geovariate.algorithms.outputs.locks.time.sleep", lambda _: feedback.cancel())
    with start_lock_holder(tmp_path / ".geovariate.lock"), pytest.raises(QgsProcessingException, match="Cancelled"):
        run_pca(feedback=feedback, OUTPUT=tmp_path / "out.gpkg")


@pytest.mark.parametrize("lock_name", [".geovariate.lock", ".geovariate-0123abcd/.lock"])
def test_lock_and_staging_directory_of_killed_run_are_removed(lock_name, tmp_path):
    (tmp_path / lock_name).parent.mkdir(exist_ok=True)
    with start_lock_holder(tmp_path / lock_name) as process:
        process.kill()
    run_pca(OUTPUT=tmp_path / "out.gpkg")
    assert list_file_names(tmp_path) == ["out.gpkg"]


def test_staging_directory_of_live_run_is_kept_at_any_age(tmp_path):
    lock_path = tmp_path / ".geovariate-0123abcd" / ".lock"
    lock_path.parent.mkdir()
    with start_lock_holder(lock_path):
        os.utime(lock_path, (1, 1))
        os.utime(lock_path.parent, (1, 1))
        run_pca(OUTPUT=tmp_path / "out.gpkg")
        assert lock_path.exists()


@pytest.mark.parametrize(("age_days", "is_kept"), [(0, True), (8, False)])
def test_staging_directory_without_lock_expires(age_days, is_kept, tmp_path):
    directory = tmp_path / ".geovariate-x_7kq2zz"
    directory.mkdir()
    timestamp = time.time() - age_days * 24 * 3_600
    os.utime(directory, (timestamp, timestamp))
    run_pca(OUTPUT=tmp_path / "out.gpkg")
    assert directory.exists() == is_kept


def test_backup_of_run_killed_during_commit_is_kept(tmp_path):
    backup_path = tmp_path / ".geovariate-0123abcd" / ".backup" / "earlier.csv"
    backup_path.parent.mkdir(parents=True)
    backup_path.write_text("the only copy")
    os.utime(backup_path.parents[1], (1, 1))
    run_pca(OUTPUT=tmp_path / "out.gpkg")
    assert backup_path.read_text() == "the only copy"


@pytest.mark.parametrize("mode", [0o600, 0o664], ids=oct)
def test_rerun_keeps_file_permissions(mode, tmp_path):
    outputs = {"OUTPUT": tmp_path / "out.shp", "LOADINGS": tmp_path / "loadings.gpkg"}
    run_pca(**outputs)
    for path in tmp_path.iterdir():
        path.chmod(mode)
        os.utime(path, (1, 1))
    run_pca(**outputs)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {mode}
    assert all(path.stat().st_mtime > 1 for path in tmp_path.iterdir())
