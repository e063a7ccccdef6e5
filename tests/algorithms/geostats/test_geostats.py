"""Behaviour that involves both `variogram` and `kriging`, through QGIS."""

import json

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose
from qgis.core import (
    QgsApplication,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProcessingModelOutput,
)

from geovariate.tests.algorithms.cases.geostats import CASES
from geovariate.tests.helpers.layers import read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, run_qgis_process, run_tool
from geovariate.tests.helpers.reference_data import SAMPLE_DIRECTORY
from geovariate.tests.helpers.tool_harness import ToolHarness

MEUSE_PARAMETERS = {"INPUT": str(SAMPLE_DIRECTORY / "meuse.gpkg"), "FIELD": "log_zinc"}


def make_model_step(tool, parameters):
    step = QgsProcessingModelChildAlgorithm(f"geovariate:{tool}")
    step.setChildId(tool)
    for name, value in parameters.items():
        step.addParameterSources(name, [QgsProcessingModelChildParameterSource.fromStaticValue(value)])
    return step


def make_chained_model(variogram_parameters):
    """Return a Processing model that passes the outputs of `variogram` to `kriging`."""
    kriging_step = make_model_step("kriging", MEUSE_PARAMETERS)
    for name in ("MODEL_USED", "NUGGET", "PARTIAL_SILL", "RANGE", "SHAPE"):
        source = QgsProcessingModelChildParameterSource.fromChildOutput("variogram", name)
        kriging_step.addParameterSources(name.removesuffix("_USED"), [source])
    output = QgsProcessingModelOutput("errors")
    output.setChildId("kriging")
    output.setChildOutputName("OUTPUT")
    kriging_step.setModelOutputs({"errors": output})
    model = QgsProcessingModelAlgorithm("chain")
    model.addChildAlgorithm(make_model_step("variogram", MEUSE_PARAMETERS | variogram_parameters))
    model.addChildAlgorithm(kriging_step)
    model.updateDestinationParameters()
    return model


@pytest.mark.parametrize("model_parameters", [{"MODEL": "spherical"}, {"MODEL": "matern", "SHAPE": 0.8}])
def test_chained_model_matches_kriging_alone(model_parameters, tmp_path):
    fit_parameters = model_parameters | {"MAX_DISTANCE": 1200}
    model = make_chained_model(fit_parameters)
    assert model.validate() == (True, [])
    assert model.toFile(str(tmp_path / "chain.model3"))
    (output_name,) = (definition.name() for definition in model.destinationParameterDefinitions())
    process = run_qgis_process(tmp_path / "chain.model3", **{output_name: tmp_path / "errors.gpkg"})
    assert process.returncode == 0, process.stderr
    actual = read_columns(json.loads(process.stdout)["results"][output_name])
    expected = read_columns(run_tool("kriging", **MEUSE_PARAMETERS, **fit_parameters, OUTPUT=TEMPORARY)["OUTPUT"])
    assert_allclose(actual["pred_var"], expected["pred_var"], rtol=1e-12)


@pytest.mark.parametrize(("parameter_name", "output_name"), [("MODEL", "MODEL_USED"), ("RANGE", "RANGE")])
def test_model_designer_accepts_variogram_output_as_kriging_parameter(parameter_name, output_name):
    registry = QgsApplication.processingRegistry()
    parameter = registry.algorithmById("geovariate:kriging").parameterDefinition(parameter_name)
    output = registry.algorithmById("geovariate:variogram").outputDefinition(output_name)
    parameter_type = registry.parameterType(parameter.type())
    if not hasattr(parameter_type, "acceptedOutputTypes"):
        pytest.skip("this QGIS version has no QgsProcessingParameterType.acceptedOutputTypes")
    assert output.type() in parameter_type.acceptedOutputTypes()


@pytest.mark.parametrize("case", CASES[:1], ids=str)
def test_results_with_fixed_cutoff_are_invariant_to_translation_and_rotation(case):
    harness = ToolHarness(case)
    rotation = np.array([[0.8, 0.6], [-0.6, 0.8]])
    transformed = shapely.transform(
        harness.geometries, lambda coords: (coords - (495_000, 5_000_000)) @ rotation + (430_000, 4_100_000)
    )
    actual = harness.compute_results(harness.make_layer(geometries=transformed), MAX_DISTANCE=4000)
    expected = harness.compute_results(harness.make_layer(geometries=harness.geometries), MAX_DISTANCE=4000)
    harness.assert_same_results(actual, expected)
