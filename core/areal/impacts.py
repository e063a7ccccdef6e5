"""Average direct, indirect and total impacts (LeSage and Pace, 2009)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray
from ..numerics.distributions import compute_t_p_value
from .profile_likelihood import RhoEstimate
from .regression_inference import ParameterCovariance

IMPACT_NAMES = ("direct", "indirect", "total")


@dataclass(frozen=True, eq=False)
class Impacts:
    """The impacts of each explanatory variable. The columns are those of `IMPACT_NAMES`."""

    estimates: FloatArray  # (p, 3)
    standard_errors: FloatArray  # (p, 3)
    p_values: FloatArray  # (p, 3) NaN for an impact that the model fixes at 0


def compute_impacts(
    coefficients: FloatArray,
    covariance: ParameterCovariance,
    lagged_columns: list[int],
    estimate: RhoEstimate | None,
    area_count: int,
) -> Impacts:
    """Compute the impacts, with standard errors by the delta method.

    Args:
        coefficients: Those of the intercept, the p variables and their lags.
        covariance: Of the coefficients and rho.
        lagged_columns: The variables that have a lag.
        estimate: The estimate of rho, or None if the model does not lag the response.
        area_count: The number of areas in the fit.
    """
    # The multipliers of a variable's coefficient and of its lag's, and their derivatives with respect to rho.
    own_multipliers = _insert_indirect(direct=1.0, total=1.0)
    lag_multipliers = _insert_indirect(direct=0.0, total=1.0)
    own_derivatives = np.zeros(3)
    lag_derivatives = np.zeros(3)
    if estimate is not None:
        rho = estimate.rho
        lag_multipliers = _insert_indirect(direct=estimate.trace / area_count, total=1 / (1 - rho))
        lag_derivatives = _insert_indirect(direct=estimate.square_trace / area_count, total=1 / (1 - rho) ** 2)
        own_multipliers += rho * lag_multipliers
        own_derivatives = lag_multipliers + rho * lag_derivatives

    variable_count = len(coefficients) - 1 - len(lagged_columns)
    own_terms = 1 + np.arange(variable_count)
    lag_terms = 1 + variable_count + np.arange(len(lagged_columns))
    gradients = np.zeros((variable_count, 3, len(coefficients) + 1))
    gradients[own_terms - 1, :, own_terms] = own_multipliers
    gradients[lagged_columns, :, lag_terms] = lag_multipliers
    gradients[:, :, -1] = np.outer(coefficients[own_terms], own_derivatives)
    gradients[lagged_columns, :, -1] += np.outer(coefficients[lag_terms], lag_derivatives)
    estimates = gradients[:, :, :-1] @ coefficients
    standard_errors = np.sqrt(np.sum(gradients @ covariance.matrix * gradients, axis=2))
    p_values = compute_t_p_value(estimates, standard_errors, covariance.degrees_of_freedom[own_terms, None])
    return Impacts(estimates, standard_errors, p_values)


def _insert_indirect(*, direct: float, total: float) -> FloatArray:
    return np.array([direct, total - direct, total])
