"""Every name that a released version documents still exists. Adding names does not fail these tests."""

import inspect
import json
import re
from pkgutil import resolve_name

import pytest
from qgis.core import QgsApplication

from geovariate.tests.helpers.reference_data import DATA_DIRECTORY

PUBLIC_NAMES = json.loads((DATA_DIRECTORY / "public_names.json").read_text("utf-8"))
RELEASED_EXAMPLES = dict(
    re.findall(r"## (\w+)\n\n```python\n(.+?)```", (DATA_DIRECTORY / "released_examples.md").read_text("utf-8"), re.S)
)


@pytest.mark.parametrize("name", PUBLIC_NAMES["algorithms"])
def test_algorithm_keeps_parameters_choices_and_outputs(name):
    expected = PUBLIC_NAMES["algorithms"][name]
    algorithm = QgsApplication.processingRegistry().algorithmById(f"geovariate:{name}")
    assert algorithm is not None
    assert set(expected["parameters"]) <= {definition.name() for definition in algorithm.parameterDefinitions()}
    assert set(expected["outputs"]) <= {definition.name() for definition in algorithm.outputDefinitions()}
    for parameter_name, choices in expected["choices"].items():
        assert set(choices) <= set(algorithm.parameterDefinition(parameter_name).options()), parameter_name


@pytest.mark.parametrize(("qualified_name", "keywords"), PUBLIC_NAMES["core"].items(), ids=PUBLIC_NAMES["core"])
def test_core_name_exists_and_keeps_keywords(qualified_name, keywords):
    member = resolve_name(qualified_name)
    assert [keyword for keyword in keywords if keyword not in inspect.signature(member).parameters] == []


@pytest.mark.parametrize("source", RELEASED_EXAMPLES.values(), ids=RELEASED_EXAMPLES)
def test_released_example_prints_documented_attributes(source, capsys):
    exec(source, {})
    output = capsys.readouterr().out
    assert output.count("\n") >= source.count("print(")
    assert "bound method" not in output
