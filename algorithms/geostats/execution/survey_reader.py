"""Reads a layer as a survey, through the shared regression pipeline."""

from __future__ import annotations

import numpy as np

from ....core.arrays import FloatArray
from ....core.errors import InputError
from ....core.formatting import format_count, format_list
from ....core.geostats.anisotropy import Anisotropy
from ....core.geostats.survey import Survey
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.feature_table import FeatureTable
from ...inputs.predictors import RegressionData, read_regression_data
from ...inputs.screening.locations import check_not_panel


def read_survey(
    arguments: Arguments, reporter: Reporter, *, anisotropy: Anisotropy, is_log: bool
) -> tuple[RegressionData, Survey]:
    """Return the usable features of INPUT with their trend's design, and the survey of FIELD.

    Args:
        arguments: The tool's arguments.
        reporter: Receives progress and warnings.
        anisotropy: That of the residuals.
        is_log: Model the logarithm of FIELD.

    Raises:
        InputError: If a field or a raster cannot be used, or most locations are repeated and REPEATS is auto.
    """
    error_field = arguments.get_field("ERROR_FIELD")
    data = read_regression_data(
        arguments,
        reporter,
        response_parameter="FIELD",
        allow_no_predictors=True,
        apply_transform=False,
        allow_panel=True,
        nullable_fields=[error_field] if error_field else [],
    )
    features = data.features
    if arguments.get_choice("REPEATS") != "average":
        try:
            check_not_panel(features, arguments.format_label("INPUT"), has_time_parameter=False)
        except InputError as error:
            raise InputError(
                f"{error} If the rows at a location are repeated measurements of one value, set "
                f"{arguments.format_label('REPEATS')} to average."
            ) from None
    survey = Survey(
        features.coords,
        data.y,
        data.X,
        trend=arguments.get_choice("TREND"),
        log=is_log,
        measurement_errors=_get_measurement_errors(features, error_field) if error_field else None,
        anisotropy=anisotropy,
        space=features.frame.space,
        name=data.response,
        names=data.design.term_names,
        seed=arguments.get_integer("SEED"),
        progress=reporter.start_stage("Preparing the data", 0.02),
    )
    return data, survey


def _get_measurement_errors(features: FeatureTable, field: str) -> FloatArray:
    """Return the standard deviations in `field`. A missing one is refused, since 0 would give it the most weight."""
    errors = features.values[field]
    is_invalid = ~(errors >= 0)
    if is_invalid.any():
        raise InputError(
            f'The measurement error "{field}" is empty or negative in {format_count(np.sum(is_invalid), "feature")} '
            f"(feature id {format_list(features.ids[is_invalid], quote=False)}). Give every feature a standard "
            "deviation of 0 or more, or leave ERROR_FIELD empty."
        )
    return errors
