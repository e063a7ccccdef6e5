"""The predictors of Gaussian GWR and PCA-GWR, which refit the local models at new locations."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ..arrays import FloatArray, IntArray
from ..components.log_ratios import compute_log_ratios
from ..model.prediction import Auxiliary
from ..progress import Progress
from ..spatial.neighbour_search import KdTreeLeaf
from ..threads import parallel_map
from .design import ScaledDesign
from .global_terms import GlobalTerms
from .kernel_sums.space_time import SpaceTimeWeights
from .prediction import FitConsumer, LocalPredictor
from .sampling import Sampling
from .specification import LocalModel, Specification
from .wls import LocalWls


@dataclass(frozen=True, eq=False, kw_only=True)
class SingleBandwidthPredictor(LocalPredictor):
    """The training rows and the bandwidth of a GWR of any family."""

    X: FloatArray  # (n, p - 1) unscaled
    y: FloatArray  # (n,)
    weights: FloatArray  # (n,)
    bandwidth: float
    times: FloatArray | None  # (n,)
    time_bandwidth: float | None
    global_terms: Mapping[str, Any] | None  # the fields of `GlobalTerms` besides its design
    covariance_scale: float  # from the local fits' covariances to the reported ones

    @staticmethod
    def collect_state(design: ScaledDesign, specification: Specification[Any]) -> dict[str, Any]:
        """Return the fields that follow from the `design` of all terms and its `specification`."""
        weighting = specification.model.weighting
        has_times = isinstance(weighting, SpaceTimeWeights)
        global_terms = None
        if specification.global_terms is not None:
            names = (field.name for field in fields(GlobalTerms) if field.name != "design")
            global_terms = {name: getattr(specification.global_terms, name) for name in names}
        return {
            "coords": weighting.neighbour_index.coords,
            "space": weighting.neighbour_index.space,
            "kernel": weighting.kernel.name,
            "adaptive": weighting.adaptive,
            "centre": design.centre,
            "scale": design.scale,
            "X": design.X,
            "y": design.y,
            "weights": design.sampling.weights,
            "bandwidth": specification.bandwidth,
            "times": weighting.times if has_times else None,
            "time_bandwidth": weighting.time_bandwidth if has_times else None,
            "global_terms": global_terms,
        }

    @cached_property
    def design(self) -> ScaledDesign:
        names = self.terms[1 : 1 + len(self.centre)]
        return ScaledDesign(names, self.X, self.y, self.centre, self.scale, Sampling(self.weights))

    @abstractmethod
    def build_model(self) -> LocalModel:
        """Return the estimator with all terms local."""

    @cached_property
    def _specification(self) -> Specification[Any]:
        model = self.build_model()
        if self.global_terms is None:
            return Specification(model, self.bandwidth, None)
        terms = GlobalTerms(self.design, **self.global_terms)
        local_model = model.derive_model(self.weighting, terms.local_columns, terms.offset)
        return Specification(local_model, self.bandwidth, None, terms)

    def specify_at_times(self, row_count: int, auxiliary: Auxiliary) -> Specification[Any]:
        """Return the model for `row_count` rows at the times in `auxiliary`, or else at the latest training time.

        Beyond the training period, the coefficients are those of its nearer end.
        """
        specification = self._specification
        if self.times is None or self.time_bandwidth is None:
            return specification
        target_times = auxiliary.get("time", np.full(row_count, np.inf)).clip(self.times.min(), self.times.max())
        weighting = SpaceTimeWeights.from_times(self.weighting, self.times, self.time_bandwidth)
        model = specification.model.derive_model(replace(weighting, target_times=target_times))
        return replace(specification, model=model)


@dataclass(frozen=True, eq=False, kw_only=True)
class GwrPredictor(SingleBandwidthPredictor):
    """Gaussian GWR. The variance of a new observation of mean weight is sigma2 + x' Cov(b) x."""

    KIND: ClassVar[str] = "gwr"

    def build_model(self) -> LocalWls:
        return LocalWls(self.design, self.weighting, "aicc")

    def map_fits(self, coords: FloatArray, auxiliary: Auxiliary, consume: FitConsumer, progress: Progress) -> None:
        specification = self.specify_at_times(len(coords), auxiliary)
        model = specification.model

        def fit_batch(batch: Sequence[KdTreeLeaf]) -> None:
            fits = model.fit_leaves(batch, self.bandwidth)
            coefficients, covariances = specification.extend_fits(batch, fits.coefficients, fits.unscaled_covariance)
            consume(fits.rows, coefficients, self.covariance_scale * covariances)

        leaves = model.weighting.neighbour_index.build_leaves(coords)
        parallel_map(fit_batch, model.group_leaves(leaves, self.bandwidth), progress)


@dataclass(frozen=True, eq=False, kw_only=True)
class PcaGwrPredictor(GwrPredictor):
    """GWR whose `X` is a linear projection of the fields, some of which may first become log-ratios."""

    KIND: ClassVar[str] = "pcagwr"

    field_centre: FloatArray  # (fields,)
    projection: FloatArray  # (fields, p - 1)
    log_ratio_columns: IntArray  # empty unless the PCA is of log-ratios
    zero_replacements: FloatArray | None  # of those columns; None gives NaN for a row with a non-positive value

    def scale_columns(self, X: FloatArray) -> FloatArray:
        values = X.astype(float)
        if len(self.log_ratio_columns):
            zeros = "drop" if self.zero_replacements is None else "halfmin"
            parts = values[:, self.log_ratio_columns]
            values[:, self.log_ratio_columns] = compute_log_ratios(parts, (), zeros, self.zero_replacements)
        return super().scale_columns(np.einsum("mf,fp->mp", values - self.field_centre, self.projection))
