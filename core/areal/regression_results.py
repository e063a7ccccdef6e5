"""The results of an areal regression."""

from __future__ import annotations

from dataclasses import dataclass
from math import log

from ..arrays import BoolArray, FloatArray
from ..model.ols import OlsResult
from ..model.residual_tests import ChiSquaredTest
from ..numerics.distributions import compute_normal_p_value, compute_t_p_value
from .impacts import Impacts
from .lm_tests import LmTests, ScoreTest
from .moran import MoranResult


@dataclass(frozen=True)
class ModelScore:
    """One row of a comparison of models."""

    model: str  # a key of `MODEL_SPECS`, or "ols"
    rho: float  # NaN if the model has none
    log_likelihood: float
    parameter_count: int
    area_count: int

    @property
    def aic(self) -> float:
        return 2 * (self.parameter_count - self.log_likelihood)

    @property
    def bic(self) -> float:
        return self.parameter_count * log(self.area_count) - 2 * self.log_likelihood


@dataclass(frozen=True, eq=False)
class RegressionDiagnostics:
    """The tests of an areal regression. A test is None where the model or the data do not allow it."""

    ols_moran: MoranResult | None
    ols_lm: LmTests | None  # of least squares on the variables alone
    dependence: ScoreTest | None  # the LM test of rho = 0, given all the model's regressors
    residual_lm: ScoreTest  # of the dependence that the model leaves
    residual_moran: MoranResult | None  # of the innovations; descriptive, since its moments ignore the fit
    lagged_variables: ChiSquaredTest | None  # the LM test for adding the variables' spatial lags
    hausman: ChiSquaredTest | None
    breusch_pagan: ChiSquaredTest | None


@dataclass(frozen=True, eq=False)
class ArealRegressionResult:
    """A fitted model of n areas."""

    model: str
    is_robust: bool
    terms: tuple[str, ...]  # the intercept, the variables and their lags
    lagged_columns: list[int]  # the variables that have a lag
    coefficients: FloatArray
    covariance: FloatArray  # of the coefficients
    degrees_of_freedom: FloatArray  # of each coefficient's t statistic
    rho: float  # 0 in the SLX model
    rho_standard_error: float  # NaN if rho is fixed or at a bound
    variance: float  # tau2 of the CAR model, or sigma2
    null_log_likelihood: float  # at rho = 0
    impacts: Impacts | None  # None if the coefficients are the only effects
    trend: FloatArray  # (n,) X b, without the lags
    fitted: FloatArray  # (n,) the trend plus the neighbours' contribution
    residuals: FloatArray  # (n,) NaN where the response is missing
    is_used: BoolArray  # (n,) the areas whose responses were fitted
    ols: OlsResult  # on those areas
    scores: dict[str, ModelScore]  # of every model that was fitted, and of "ols"
    diagnostics: RegressionDiagnostics
    notes: tuple[str, ...]

    @property
    def variable_names(self) -> tuple[str, ...]:
        return self.terms[1 : len(self.terms) - len(self.lagged_columns)]

    @property
    def standard_errors(self) -> FloatArray:
        return self.covariance.diagonal() ** 0.5

    @property
    def p_values(self) -> FloatArray:
        return compute_t_p_value(self.coefficients, self.standard_errors, self.degrees_of_freedom)

    @property
    def log_likelihood(self) -> float:
        return self.scores[self.model].log_likelihood

    @property
    def aic(self) -> float:
        return self.scores[self.model].aic

    @property
    def likelihood_ratio(self) -> float:
        """The likelihood ratio statistic for rho = 0."""
        return max(0.0, 2 * (self.log_likelihood - self.null_log_likelihood))

    @property
    def likelihood_ratio_p_value(self) -> float:
        return float(compute_normal_p_value(self.likelihood_ratio**0.5))

    @property
    def is_selected(self) -> bool:
        """Whether the model was chosen among several."""
        return self.scores.keys() != {self.model, "ols"}

    @property
    def uses_score_test(self) -> bool:
        """Whether spatial dependence is tested by the LM test, and not by the likelihood ratio."""
        return self.is_robust or self.model == "slx"

    @property
    def dependence_p_value(self) -> float:
        """The p-value of rho = 0."""
        if self.diagnostics.dependence is not None and self.uses_score_test:
            return self.diagnostics.dependence.p_value
        return self.likelihood_ratio_p_value
