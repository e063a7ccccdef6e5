"""A point pattern, with optional types and intensities."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class PointPattern:
    """Pairs run from centres to targets. Without types, every point is both."""

    coords: FloatArray  # (n, 2)
    is_centre: BoolArray | None = None  # (n,) for cross K; the other points are the targets
    inverse_intensity: FloatArray | None = None  # (n,) for inhomogeneous K

    @property
    def centre_indices(self) -> IntArray:
        if self.is_centre is None:
            return np.arange(len(self.coords))
        return np.flatnonzero(self.is_centre)

    @property
    def pair_count(self) -> int:
        """The number of unordered pairs of a centre and a target."""
        centre_count = len(self.centre_indices)
        if self.is_centre is None:
            return centre_count * (centre_count - 1) // 2
        return centre_count * (len(self.coords) - centre_count)

    @property
    def is_target(self) -> BoolArray | None:
        return None if self.is_centre is None else ~self.is_centre

    @property
    def centre_weights(self) -> FloatArray:
        """Each point's weight (n,) as a centre, or 0 if it is not one."""
        return self._compute_weights(self.is_centre)

    @property
    def target_weights(self) -> FloatArray:
        """Each point's weight (n,) as a target, or 0 if it is not one."""
        return self._compute_weights(self.is_target)

    def select_centres(self) -> PointPattern:
        """Return the pattern of the centres alone, without types."""
        indices = self.centre_indices
        inverse_intensity = None if self.inverse_intensity is None else self.inverse_intensity[indices]
        return PointPattern(self.coords[indices], inverse_intensity=inverse_intensity)

    def _compute_weights(self, mask: BoolArray | None) -> FloatArray:
        """Return the inverse intensities, or 1 without any, and 0 outside `mask`."""
        weights = np.ones(len(self.coords)) if self.inverse_intensity is None else self.inverse_intensity
        return weights if mask is None else np.where(mask, weights, 0.0)
