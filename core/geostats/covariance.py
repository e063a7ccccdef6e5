"""Covariances between sites, relative to the sill, and the Cholesky factor of their matrix."""

from __future__ import annotations

from math import pi

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from ..arrays import FloatArray, IntArray
from ..cancellation import raise_if_cancelled
from ..space import Space
from .correlation_functions import CORRELATION_FUNCTIONS
from .models import CovarianceModel, VariogramModel
from .sites import Sites

# Without this jitter a smooth model, or two nearly coincident points, would give a singular matrix.
MIN_RELATIVE_NUGGET = 2e-10
NEGLIGIBLE_CORRELATION = 1e-12
BLOCK_SIZE = 128  # rows or columns of a triangular matrix per step, so that the other triangle is skipped


class NormalisedCovariance:
    """The covariance function of `model` divided by its sill, for Cartesian points embedded from `space`."""

    def __init__(self, model: CovarianceModel, space: Space) -> None:
        self._model = model
        self._space = space
        self._sill = model.sill

    def compute_covariances(self, chords: FloatArray) -> FloatArray:
        """Return the covariances of distinct observations at the Euclidean distances `chords`, overwriting those."""
        last, *others = self._model.structures
        parts = [compute_structure_covariances(part, self._space, chords.copy(), self._sill) for part in others]
        covariances = compute_structure_covariances(last, self._space, chords, self._sill)
        for part in parts:
            covariances += part
        return covariances

    def compute_variances(self, counts: FloatArray | float = 1.0) -> FloatArray:
        """Return the variance of the mean of `counts` observations at one location."""
        relative_nuggets = self._model.nugget / self._sill / counts
        return self._model.partial_sill / self._sill + np.maximum(relative_nuggets, MIN_RELATIVE_NUGGET)

    def compute_site_variances(self, sites: Sites, indices: IntArray | slice = slice(None)) -> FloatArray:
        """Return the variances of the means at `indices` of `sites`, with their error variances."""
        return self.compute_variances(sites.counts[indices]) + sites.error_variances[indices] / self._sill

    def factorise_matrix(self, sites: Sites) -> FloatArray:
        """Return the lower Cholesky factor (s, s) of the covariance matrix of `sites`.

        Block by block, the work is in numpy's matrix products, which release the GIL; scipy's Cholesky does not.
        """
        points = sites.points
        variances = self.compute_site_variances(sites)
        factor = np.zeros((len(points), len(points)), order="F")
        for start in range(0, len(points), BLOCK_SIZE):
            raise_if_cancelled()
            stop = start + BLOCK_SIZE
            panel = self.compute_covariances(cdist(points[start:stop], points[start:]))
            np.fill_diagonal(panel, variances[start:stop])
            panel -= factor[start:stop, :start] @ factor[start:, :start].T
            diagonal_factor = np.linalg.cholesky(panel[:, :BLOCK_SIZE])
            factor[start:stop, start:stop] = diagonal_factor
            if stop < len(points):
                factor[stop:, start:stop] = solve_lower_triangular(diagonal_factor, panel[:, BLOCK_SIZE:]).T
        return factor


def compute_structure_covariances(
    structure: VariogramModel, space: Space, chords: FloatArray, unit: float
) -> FloatArray:
    """Return the covariances of `structure`, divided by `unit`, at `chords` in `space`, overwriting those."""
    covariances = CORRELATION_FUNCTIONS[structure.kind](scale_distances(structure, space, chords), structure.shape)
    covariances *= structure.partial_sill / unit
    return covariances


def scale_distances(structure: VariogramModel, space: Space, chords: FloatArray) -> FloatArray:
    """Return the distances at `chords` in `space`, divided by the range of `structure`, overwriting `chords`."""
    # A smooth model whose support spans the sphere is positive definite in chordal distance, but not in
    # great-circle distance (Gneiting 2013).
    uses_chordal_distance = (
        space.radius is not None
        and structure.is_smooth
        and structure.compute_correlation(pi * space.radius)[0] > NEGLIGIBLE_CORRELATION
    )
    scaled_distances = chords if uses_chordal_distance else space.convert_chord_to_arc(chords)
    scaled_distances *= structure.phi
    return scaled_distances


def solve_lower_triangular(factor: FloatArray, right_hand_sides: FloatArray) -> FloatArray:
    """Return L^-1 B for the lower triangular `factor` L (s, s) and the `right_hand_sides` B (s, r)."""
    return linalg.solve_triangular(factor, right_hand_sides, lower=True, check_finite=False)
