"""The interface between a local model and the bandwidth search."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Protocol, Self

import numpy as np

from ...arrays import FloatArray, IntArray
from ...progress import Progress
from ...spatial.neighbour_search import KdTreeLeaf
from .binned_criterion import SpatialBins


@dataclass(frozen=True, eq=False)
class CriterionSums:
    """Statistics that add over locations, and from which a criterion follows. Each has a row per bandwidth.

    A model adds its own fields in a subclass.
    """

    loss: FloatArray  # (b,) such as the residual sum of squares or the deviance
    singular_counts: FloatArray  # (b, k) singular local fits, by the term at which they failed

    @classmethod
    def combine_fields(cls, function: Callable[[list[FloatArray]], FloatArray], parts: Sequence[Self]) -> Self:
        """Return the sums in which each field is `function` of that field's arrays in `parts`."""
        return cls(**{field.name: function([getattr(part, field.name) for part in parts]) for field in fields(cls)})

    @classmethod
    def add_locations(cls, parts: Sequence[Self]) -> Self:
        """Return the total of `parts`, which have the same bandwidths and disjoint locations."""
        return cls.combine_fields(lambda arrays: np.sum(arrays, axis=0), parts)

    @classmethod
    def concatenate_bandwidths(cls, parts: Sequence[Self]) -> Self:
        """Return the rows of all `parts`, which have the same locations."""
        return cls.combine_fields(np.concatenate, parts)

    def select_bandwidths(self, indices: IntArray | list[int]) -> Self:
        """Return the rows at `indices`."""
        return self.combine_fields(lambda arrays: arrays[0][indices], [self])

    def scale_sums(self, factor: float) -> Self:
        """Return the sums times `factor`, which extrapolates from a sample of the locations."""
        return self.combine_fields(lambda arrays: arrays[0] * factor, [self])


class Criterion[Sums: CriterionSums](Protocol):
    """A bandwidth selection criterion that is a function of sums over locations."""

    @property
    def supports_scan(self) -> bool:
        """Whether it is cheap to evaluate a long range of consecutive neighbour counts."""

    def compute_sums(
        self, bandwidths: FloatArray, leaves: Sequence[KdTreeLeaf], *, scan: bool, progress: Progress
    ) -> Sums:
        """Return the sums over the local fits at the data points in `leaves`.

        Args:
            bandwidths: Increasing bandwidths (b,).
            leaves: All leaves of the data, or a sample of them.
            scan: Whether `bandwidths` are consecutive neighbour counts.
            progress: Receives the completed fraction.
        """

    def compute_binned_sums(self, bins: SpatialBins, bandwidth: float, progress: Progress) -> Sums:
        """Return approximate sums over all n locations, in which each uses the local fit at its bin's centroid.

        Args:
            bins: A partition of the data points.
            bandwidth: The one bandwidth of the sums.
            progress: Receives the completed fraction.
        """

    def compute_scores(self, sums: Sums) -> FloatArray:
        """Return the criterion (b,) from `sums` over all n locations: lower is better, and inf is infeasible."""
