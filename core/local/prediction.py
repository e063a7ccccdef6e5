"""Prediction from local coefficients and their covariance, which all local regressions share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import FloatArray, IntArray
from ..model.prediction import Auxiliary, Prediction, SurfacePredictor
from ..numerics.batched_cholesky import compute_quadratic_forms, transform_coefficients
from ..progress import Progress, ignore_progress
from ..space import Space
from ..validation import validate_coords
from .inference.adjustment import ErrorAdjustment
from .kernel_sums.weights import KernelWeights
from .results import LocalEstimates, LocalPrediction

# Receives, on any thread, the indices (m,) of some locations, their coefficients (m, p) and covariances (m, p, p).
type FitConsumer = Callable[[IntArray, FloatArray, FloatArray], None]

_NO_ESTIMATES = LocalEstimates((), np.empty((0, 0)), np.empty((0, 0)), np.inf)


@dataclass(frozen=True, eq=False, kw_only=True)
class CoefficientPredictor(SurfacePredictor):
    """A model with p coefficients at each location, on an intercept and the centred and scaled fields."""

    space: Space
    centre: FloatArray  # (p - 1,)
    scale: FloatArray  # (p - 1,)
    dispersion: float  # the error variance, or a GLM's scale
    terms: tuple[str, ...]  # of the reported estimates
    term_matrix: FloatArray  # (terms, p) from the coefficients to those estimates
    t_critical: float | FloatArray
    error_adjustment: Mapping[str, FloatArray] | None = None  # the fields of `ErrorAdjustment`, under robust inference

    @cached_property
    def _adjustment(self) -> ErrorAdjustment | None:
        return None if self.error_adjustment is None else ErrorAdjustment(**self.error_adjustment)

    @abstractmethod
    def map_fits(self, coords: FloatArray, auxiliary: Auxiliary, consume: FitConsumer, progress: Progress) -> None:
        """Pass the fits at `coords` (m, 2) with `auxiliary` to `consume` in batches, reporting to `progress`."""

    def scale_columns(self, X: FloatArray) -> FloatArray:
        """Return the scaled design (p, m), transposed and with the intercept first, for `X` (m, fields)."""
        columns = np.ones((1 + X.shape[1], len(X)))
        np.subtract(X.T, self.centre[:, None], out=columns[1:])
        columns[1:] /= self.scale[:, None]
        return columns

    def build_prediction(
        self, eta: FloatArray, eta_variance: FloatArray, auxiliary: Auxiliary, estimates: LocalEstimates
    ) -> LocalPrediction:
        """Return the prediction from the linear predictor `eta` (m,), `eta_variance`, `auxiliary` and `estimates`."""
        return LocalPrediction(eta, self.dispersion + eta_variance, estimates)

    def estimates_at(self, coords: ArrayLike, *, progress: Progress = ignore_progress) -> LocalEstimates:
        """Return the estimates at `coords` (m, 2), reporting to `progress`."""
        points = validate_coords(coords)
        return self._evaluate_rows(points, np.zeros((len(points), 1 + len(self.centre))), {}, progress).estimates

    def predict_rows(
        self, coords: FloatArray, X: FloatArray, auxiliary: Auxiliary, progress: Progress = ignore_progress
    ) -> LocalPrediction:
        return self._evaluate_rows(coords, self.scale_columns(X).T, auxiliary, progress)

    def _evaluate_rows(
        self, coords: FloatArray, scaled_X: FloatArray, auxiliary: Auxiliary, progress: Progress
    ) -> LocalPrediction:
        coefficients, standard_errors = np.empty((2, len(coords), len(self.terms)))
        eta, eta_variance = np.empty((2, len(coords)))

        def store_rows(rows: IntArray, fits: FloatArray, covariances: FloatArray) -> None:
            coefficients[rows], standard_errors[rows] = transform_coefficients(fits, covariances, self.term_matrix)
            if self._adjustment:
                points = self.space.embed(coords[rows])
                standard_errors[rows] = self._adjustment.adjust_errors(points, standard_errors[rows])
                covariances = self._adjustment.adjust_covariances(points, covariances)
            eta[rows] = np.einsum("mp,mp->m", scaled_X[rows], fits)
            eta_variance[rows] = compute_quadratic_forms(covariances, scaled_X[rows])

        self.map_fits(coords, auxiliary, store_rows, progress)
        estimates = LocalEstimates(self.terms, coefficients, standard_errors, self.t_critical)
        return self.build_prediction(eta, np.maximum(eta_variance, 0.0), auxiliary, estimates)

    def compute_parameters(self, coords: FloatArray, progress: Progress = ignore_progress) -> FloatArray:
        """Return the p coefficients, then the upper triangle of their covariance with the off-diagonal doubled."""
        p = 1 + len(self.centre)
        upper_rows, upper_columns = np.triu_indices(p)
        multiplicities = np.where(upper_rows == upper_columns, 1.0, 2.0)
        parameters = np.empty((p + len(upper_rows), len(coords)))

        def store_parameters(rows: IntArray, fits: FloatArray, covariances: FloatArray) -> None:
            if self._adjustment:
                covariances = self._adjustment.adjust_covariances(self.space.embed(coords[rows]), covariances)
            parameters[:p, rows] = fits.T
            parameters[p:, rows] = (multiplicities * covariances[:, upper_rows, upper_columns]).T

        self.map_fits(coords, {}, store_parameters, progress)
        return parameters

    def apply_parameters(self, parameters: FloatArray, X: FloatArray, auxiliary: Auxiliary) -> Prediction:
        columns = self.scale_columns(X)
        p = len(columns)
        eta_variance = np.zeros(len(X))
        start = p
        for j in range(p):
            eta_variance += columns[j] * np.einsum("km,km->m", parameters[start : start + p - j], columns[j:])
            start += p - j
        eta = np.einsum("km,km->m", parameters[:p], columns)
        return self.build_prediction(eta, np.maximum(eta_variance, 0.0), auxiliary, _NO_ESTIMATES)


@dataclass(frozen=True, eq=False, kw_only=True)
class LocalPredictor(CoefficientPredictor):
    """A model whose coefficients come from kernel-weighted fits to the training rows."""

    coords: FloatArray  # (n, 2) of the training rows
    kernel: str
    adaptive: bool

    @cached_property
    def weighting(self) -> KernelWeights:
        return KernelWeights.from_coords(self.coords, self.space, self.kernel, self.adaptive)
