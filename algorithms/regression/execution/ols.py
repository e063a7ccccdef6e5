"""Execution of the tool `ols`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....core.model.metrics import compute_leverage_complement
from ....core.regression.ols import LinearRegressionResult, ols
from ....ui.reports.regression.ols import build_ols_report, build_residual_styles
from ...framework.arguments import Arguments
from ...framework.reporter import Reporter
from ...inputs.coordinate_fields import has_locations
from ...inputs.prediction_targets import read_prediction_targets
from ...inputs.predictors import RegressionData, read_regression_data
from ...inputs.vector_reader import POINTS_OR_POLYGONS
from ...outputs.predictions import write_predictions
from ...outputs.writer import OutputWriter


def execute_ols(arguments: Arguments, reporter: Reporter, writer: OutputWriter) -> dict[str, Any]:
    """Fit the regression, and write its residuals, coefficients, predictions and report."""
    analysis_fields = [arguments.get_field("DEPENDENT"), *arguments.get_fields("EXPLANATORY")]
    is_spatial = arguments.is_set("EXPLANATORY_RASTERS") or has_locations(arguments, "INPUT", analysis_fields)
    geometry_types = POINTS_OR_POLYGONS if is_spatial else ()
    data = read_regression_data(arguments, reporter, geometry_types=geometry_types, remote="keep", allow_panel=True)
    features = data.features
    is_stepwise = arguments.get_choice("SELECTION") == "stepwise"
    result = ols(
        data.X,
        data.y,
        names=data.design.term_names,
        response=data.response,
        variables=[variable.name for variable in data.design.variables for _ in variable.term_names],
        weights=data.weights,
        coords=features.coords if is_spatial else None,
        space=features.frame.space,
        stepwise=is_stepwise,
        progress=reporter.start_stage("Fitting the regression", 0.3),
    )
    candidate_count = len(data.design.variables) if is_stepwise else None
    data = data.select_variables(result.selected)
    # After the fit, which is quick, so that the second layer needs only the selected fields.
    targets = read_prediction_targets(arguments, reporter, data, uses_location=False)

    title = f"OLS of {data.response_label}"
    writer.set_title(title)
    columns = _build_residual_columns(data, result)
    writer.write_layer("OUTPUT", features, columns, build_residual_styles(data.response_label))
    writer.write_table("COEFFICIENTS", _build_coefficient_columns(result))
    model = data.build_model(title, result.predictor, result.fit.classical.residuals)
    test_results = write_predictions(reporter, writer, model, targets)

    is_mapped = ~features.is_remote
    geometry = features.filter_rows(is_mapped).map_geometry if is_spatial else None
    mapped_residuals = columns["std_resid"][is_mapped]
    writer.write_report(
        lambda: build_ols_report(result, data.response_label, data.y, candidate_count, geometry, mapped_residuals)
    )
    return _get_scalar_outputs(result) | test_results


def _build_residual_columns(data: RegressionData, result: LinearRegressionResult) -> dict[str, Any]:
    fit = result.fit
    residuals = fit.classical.residuals
    leverage = np.einsum("ij,ij->i", fit.qr.basis, fit.qr.basis)
    complement = compute_leverage_complement(leverage)
    with np.errstate(invalid="ignore"):  # an exact fit has no residual variance
        standardised = fit.qr.root_weights * residuals / np.sqrt(fit.classical.measures.sigma2 * complement)
    return {
        "fitted": data.y - residuals,
        "residual": residuals,
        "std_resid": standardised,
        "leverage": leverage,
        "cooks_d": standardised**2 * leverage / (len(result.terms) * complement),
        "loo_error": fit.jackknife.held_out_errors,
    }


def _build_coefficient_columns(result: LinearRegressionResult) -> dict[str, Any]:
    fit = result.fit
    with np.errstate(divide="ignore", invalid="ignore"):
        t_values = result.coefficients / fit.standard_errors
    return {
        "term": list(result.terms),
        "estimate": result.coefficients,
        "std_error": fit.standard_errors,
        "t": t_values,
        "p_value": fit.p_values,
        "classic_se": fit.classical.standard_errors,
        "classic_p": fit.classical.p_values,
        "vif": np.r_[np.nan, fit.classical.vif],
    }


def _get_scalar_outputs(result: LinearRegressionResult) -> dict[str, Any]:
    measures = result.fit.classical.measures
    outputs = {
        "R2": measures.r2,
        "ADJUSTED_R2": measures.adjusted_r2,
        "AIC": measures.aic,
        "AICC": measures.aicc,
        "RMSE": measures.rmse,
        "LOO_RMSE": result.held_out_rmse,
        "BREUSCH_PAGAN_P": result.breusch_pagan.p_value,
        "JARQUE_BERA_P": result.jarque_bera.p_value,
        "SELECTED": ";".join(result.selected),
    }
    if result.residual_moran is not None:
        outputs["RESIDUAL_MORAN_I"] = result.residual_moran.statistic
        outputs["RESIDUAL_MORAN_P"] = result.residual_moran.p_value
    return outputs
