"""Spatial binning (Fan and Marron 1994), which approximates a criterion at a cost that falls with the bandwidth.

Neighbouring data points form a bin, and all use the local fit at its centroid. Every residual still contributes, so
the approximation detects gains in fit that are too small for a sample of the locations.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import pi, sqrt

import numpy as np
from scipy import sparse

from ...arrays import FloatArray, IntArray
from ...progress import Progress
from ...spatial.coincident_points import group_coincident_points
from ...spatial.neighbour_search import NeighbourIndex
from ..kernel_sums.weights import KernelWeights

# Within the kernel's radius, by `Kernel.is_compact`. The other kernels are smoother, and extend beyond their radius.
MIN_BINS_PER_KERNEL = {True: 128, False: 24}


@dataclass(frozen=True, eq=False)
class SpatialBins:
    """A partition of the n data points into bins that are small relative to a bandwidth."""

    bin_indices: IntArray  # (n,)
    membership: sparse.csc_matrix  # (bins, n) indicator matrix
    centroid_weighting: KernelWeights  # the same kernel, over the bins' centroids

    @classmethod
    def from_bandwidth(cls, weighting: KernelWeights, bandwidth: float) -> SpatialBins:
        """Return bins of the data of `weighting` that are fine enough for `bandwidth` and all larger ones."""
        index = weighting.neighbour_index
        bins_per_kernel = MIN_BINS_PER_KERNEL[weighting.kernel.is_compact]
        if weighting.adaptive:
            bin_indices = index.assign_bins(int(bandwidth / bins_per_kernel))
        else:
            cell_width = min(bandwidth, index.radius) * sqrt(pi / bins_per_kernel)
            _, bin_indices = group_coincident_points(np.floor((index.points - index.points.min(axis=0)) / cell_width))
        n = len(index)
        membership = sparse.csc_matrix((np.ones(n), bin_indices, np.arange(n + 1)))
        centroids = index.space.unembed(membership @ index.points / np.bincount(bin_indices)[:, None])
        return cls(bin_indices, membership, replace(weighting, neighbour_index=NeighbourIndex(centroids, index.space)))

    def sum_at_centroids(self, table: FloatArray, bandwidth: float, progress: Progress) -> FloatArray:
        """Return the approximate kernel-weighted sums (bins, q) at the centroids.

        Args:
            table: The values (n, q) to sum. Each row takes the weight of its bin's centroid.
            bandwidth: A count of data points, or a distance.
            progress: Receives the completed fraction.
        """
        if self.centroid_weighting.adaptive:
            bin_count, n = self.membership.shape
            bandwidth = max(round(bandwidth * bin_count / n), 2)
        return self.centroid_weighting.sum_at_data_points(self.membership @ table, bandwidth, progress)
