"""Invalid field names and parameter values raise an error with a remedy."""

import numpy as np
import pytest
from qgis.core import QgsProcessingException

from geovariate.tests.algorithms.cases import make_standard_data
from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool

COLUMNS, POINTS = make_standard_data("point")


def run_gwr(layer, **overrides):
    return run_tool("gwr", **{"INPUT": layer, "DEPENDENT": "y", "EXPLANATORY": ["a"], "OUTPUT": TEMPORARY} | overrides)


@pytest.mark.parametrize(
    ("tool", "fields", "result"),
    [("pca", {"FIELDS": "a;b"}, "PC1"), ("pcagwr", {"DEPENDENT": "y", "EXPLANATORY": "a;b"}, "predicted")],
)
def test_zeros_in_a_second_layers_log_ratios_are_named(tool, fields, result):
    parts = {name: np.exp(COLUMNS[name] / COLUMNS[name].std()) for name in ("a", "b", "y")}
    options = {"INPUT": make_layer(parts, POINTS), "MATRIX": "logratio", "OUTPUT": TEMPORARY} | fields
    options |= {"PREDICT_AT": make_layer({"a": [1.0, 2], "b": [3.0, 0]}, POINTS[:2]), "PREDICTIONS": TEMPORARY}
    with pytest.raises(QgsProcessingException, match=r'PREDICT_AT\) has non-positive values in "b"'):
        run_tool(tool, **options)
    feedback = RecordingFeedback()
    scores = read_columns(run_tool(tool, feedback, ZEROS="drop", **options)["PREDICTIONS"])[result]
    assert np.isnan(scores).tolist() == [False, True]
    assert "(feature id 2). Their results are NULL" in feedback.text
    assert "too few data" not in feedback.text


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"EXPLANATORY": "a,b"}, "semicolons, not commas"),
        ({"EXPLANATORY": ["expcted"]}, 'Did you mean "expected"'),
        ({"EXPLANATORY": ["a", "Y"]}, "cannot explain itself"),
        ({"EXPLANATORY": ["a", "twice"]}, '"a" and "twice" are exactly collinear'),
    ],
)
def test_invalid_field_list_is_refused_with_a_remedy(parameters, message):
    with pytest.raises(QgsProcessingException, match=message):
        run_gwr(make_layer(COLUMNS | {"twice": 2 * COLUMNS["a"]}, POINTS), **parameters)


def test_a_fraction_is_not_rounded_to_a_count():
    with pytest.raises(QgsProcessingException, match="whole number"):
        run_tool("pca", INPUT=make_layer(COLUMNS), FIELDS=["a", "b", "c"], COMPONENTS=1.5, OUTPUT=TEMPORARY)


@pytest.mark.parametrize("text", ["9000,5", "9,000", "9 km"])
def test_unparsable_number_is_refused(text):
    with pytest.raises(QgsProcessingException, match=f'BANDWIDTH.*decimal point and no unit, not "{text}"'):
        run_gwr(make_layer(COLUMNS, POINTS), BANDWIDTH_TYPE="fixed", BANDWIDTH=text)
