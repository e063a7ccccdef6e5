"""Building Processing models."""

from qgis.core import QgsProcessingModelChildAlgorithm, QgsProcessingModelChildParameterSource, QgsProcessingModelOutput

from geovariate.tests.helpers.processing_runs import stringify_paths


def build_model_child(tool, parameters, *, child_id=None, output_name=None):
    """Return a step that runs `tool` with static `parameters`, and exposes `output_name` as a model output."""
    child = QgsProcessingModelChildAlgorithm(f"geovariate:{tool}")
    child.setChildId(child_id or tool)
    for name, value in stringify_paths(parameters).items():
        child.addParameterSources(name, [QgsProcessingModelChildParameterSource.fromStaticValue(value)])
    if output_name:
        output = QgsProcessingModelOutput("result")
        output.setChildId(child.childId())
        output.setChildOutputName(output_name)
        child.setModelOutputs({"result": output})
    return child
