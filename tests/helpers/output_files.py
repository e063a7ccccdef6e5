"""Write and inspect output files. All tools share the output writer, so its tests run one of them, PCA."""

import resource
import sqlite3
from contextlib import closing, contextmanager

from qgis.core import QgsProviderRegistry

from geovariate.tests.algorithms.cases import make_standard_data
from geovariate.tests.helpers.layers import make_layer
from geovariate.tests.helpers.processing_runs import RecordingFeedback, run_tool

COLUMNS, POINTS = make_standard_data("point")


def make_points(extra_columns=None, path=None):
    """Return the standard point layer with `extra_columns`, or with `path` a file's path."""
    return make_layer(COLUMNS | (extra_columns or {}), POINTS, path=path)


def run_pca(layer=None, feedback=None, **parameters):
    """Run PCA on the fields a and b of `layer`, by default the standard points."""
    return run_tool("pca", feedback, INPUT=make_points() if layer is None else layer, FIELDS=["a", "b"], **parameters)


def make_interrupting_feedback(action):
    """Return a feedback that calls `action` once, at the first progress update after the initial checks."""
    feedback = RecordingFeedback()
    pending_actions = [action]
    feedback.progressChanged.connect(lambda _: pending_actions and pending_actions.pop()())
    return feedback


def write_earlier_result(path):
    """Create a file that a run may replace."""
    if path.suffix == ".gpkg":
        make_layer({"earlier": [1]}, path=path)
    else:
        path.write_text("an earlier result")


def list_file_names(directory):
    return sorted(path.name for path in directory.iterdir())


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def list_layer_names(path):
    sublayers = QgsProviderRegistry.instance().querySublayers(str(path))
    return sorted(layer.name() for layer in sublayers if layer.name() != "layer_styles")


def execute_sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


@contextmanager
def limit_file_size(max_bytes):
    """Simulate a full disk. Python ignores SIGXFSZ, so a write beyond `max_bytes` fails with an error."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
