"""Execution of the tool `applymodel`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ....core.areal.regression_predictor import ArealPredictor
from ....core.errors import InputError
from ....core.geostats.predictor import KrigingPredictor
from ....core.learning.network_predictor import NetworkPredictor
from ....core.local.glm_predictor import GlmGwrPredictor
from ....core.local.gwr_predictors import GwrPredictor, PcaGwrPredictor
from ....core.local.multiscale.predictor import MgwrPredictor
from ....core.local.svc.predictor import SvcPredictor
from ....core.model.linear_predictor import LinearPredictor
from ....core.model.model_file import read_model_file
from ....core.model.prediction import Predictor
from ....ui.reports.regression.saved_model import build_saved_model_report
from ...framework.arguments import Arguments
from ...framework.field_names import match_field_name
from ...framework.reporter import Reporter
from ...inputs.prediction_layer import TrainingSummary
from ...inputs.prediction_targets import PredictionTargets, read_target_grid, read_target_layer
from ...inputs.raster_predictors import RasterBand, check_band_count, mark_categorical_bands, open_predictor_bands
from ...outputs.predictions import write_predictions
from ...outputs.writer import OutputWriter

PREDICTOR_CLASSES: tuple[type[Predictor], ...] = (
    LinearPredictor,
    ArealPredictor,
    GwrPredictor,
    GlmGwrPredictor,
    PcaGwrPredictor,
    MgwrPredictor,
    SvcPredictor,
    NetworkPredictor,
    KrigingPredictor,
)


def execute_apply_model(arguments: Arguments, reporter: Reporter, writer: OutputWriter) -> dict[str, Any]:
    """Load MODEL_FILE, and write its predictions and the report."""
    path = Path(arguments.get_string("MODEL_FILE"))
    model = read_model_file(path, PREDICTOR_CLASSES)
    if not (arguments.is_set("PREDICT_AT") or writer.is_requested("PREDICTION_RASTER")):
        raise InputError(
            f"There is nowhere to predict. Set {arguments.format_label('PREDICT_AT')}, or give rasters and the output "
            f"{arguments.format_label('PREDICTION_RASTER')}."
        )
    training = TrainingSummary.from_model(model)
    variable_names = [variable.name for variable in model.design.variables]
    bands = _match_bands(open_predictor_bands(arguments, reporter), variable_names)
    check_band_count(bands, variable_names, arguments)
    mark_categorical_bands(bands, model.design)
    layer = read_target_layer(
        arguments,
        reporter,
        training,
        response=model.response,
        design=model.design,
        auxiliary=list(model.auxiliary.values()),
        bands=bands,
        uses_location=model.predictor.USES_LOCATION,
    )
    targets = PredictionTargets(layer, read_target_grid(arguments, reporter, training.frame, model.design, bands))

    writer.set_title(f"Predictions from {model.title}")
    results = write_predictions(reporter, writer, model, targets)
    writer.write_report(lambda: build_saved_model_report(model, path.name, results))
    return results


def _match_bands(bands: Sequence[RasterBand], variable_names: Sequence[str]) -> Sequence[RasterBand]:
    """Return the bands that are named like the variables, if there are such for all, and else `bands` in order."""
    bands_by_name = {band.name: band for band in bands}
    band_names = [match_field_name(name, list(bands_by_name)) for name in variable_names]
    if all(name in bands_by_name for name in band_names):
        return [bands_by_name[name] for name in band_names]
    return bands
