"""Blocks of a Gaussian log-likelihood: all sites jointly, or a batch of Vecchia's conditional densities.

A block whitens columns, and then returns the adjoint: the derivatives of the deviance with respect to the covariance of
each of its pairs and the variance of each site. The chain rule gives the gradient of any covariance model from those.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from ..arrays import FloatArray, IntArray
from .covariance import solve_lower_triangular
from .vecchia import compute_last_inverse_rows, factorise_conditioning_sets, mask_padding, solve_transposed_batch


class LikelihoodBlock(ABC):
    """The pairs between the sites `first` and `second`, of equal shape, among `points` (s, d)."""

    def __init__(self, points: FloatArray, first: IntArray, second: IntArray) -> None:
        self._differences = np.array([axis[first] - axis[second] for axis in points.T])
        self.squared_distances = np.sum(self._differences**2, axis=0)

    @cached_property
    def direction_terms(self) -> FloatArray:
        """Per pair in the plane, the squared distance times the cosine and the sine of twice its angle from east."""
        east, north = self._differences
        return np.array([east**2 - north**2, 2 * east * north])

    @abstractmethod
    def whiten_columns(
        self, covariances: FloatArray, variances: FloatArray, columns: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Factorise, and return the block's r whitened rows (r, c) and conditional standard deviations (r,).

        Args:
            covariances: Of the pairs; about 1 at most.
            variances: Of all sites (s,).
            columns: Values (s, c) at all sites.
        """

    @abstractmethod
    def compute_adjoint(self, whitened: FloatArray, basis: FloatArray) -> tuple[FloatArray, IntArray, FloatArray]:
        """Differentiate log det + |`whitened` @ `basis`|^2, at the last call of `whiten_columns`.

        Returns:
            The derivatives by the pairs' covariances; site indices; and the derivatives by those sites' variances.
        """


class JointBlock(LikelihoodBlock):
    """The exact density of all `points`."""

    def __init__(self, points: FloatArray) -> None:
        self._is_lower = np.tri(len(points), k=-1, dtype=bool)
        super().__init__(points, *np.nonzero(self._is_lower))

    def whiten_columns(
        self, covariances: FloatArray, variances: FloatArray, columns: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        matrix = np.diag(variances)
        matrix[self._is_lower] = covariances
        self._factor = np.linalg.cholesky(matrix)
        return solve_lower_triangular(self._factor, columns), np.diag(self._factor)

    def compute_adjoint(self, whitened: FloatArray, basis: FloatArray) -> tuple[FloatArray, IntArray, FloatArray]:
        solved, _ = lapack.dtrtrs(self._factor.T, whitened @ basis)
        adjoint = lapack.dpotri(self._factor.T)[0].T
        adjoint -= solved @ solved.T
        return 2 * adjoint[self._is_lower], np.arange(len(adjoint)), np.diag(adjoint)


class ConditionalBlock(LikelihoodBlock):
    """The density of the last site of each of m conditioning `sets` (k, m) of `points`, given the others."""

    def __init__(self, points: FloatArray, sets: IntArray) -> None:
        self._sets = np.ascontiguousarray(sets)
        self._first, self._second = np.tril_indices(len(sets), -1)
        super().__init__(points, self._sets[self._first], self._sets[self._second])

    def whiten_columns(
        self, covariances: FloatArray, variances: FloatArray, columns: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        self._factors = factorise_conditioning_sets(mask_padding(self._sets, covariances), variances[self._sets])
        self._weights = compute_last_inverse_rows(self._factors)
        self._columns = columns[self._sets] * (self._sets >= 0)[..., None]
        return np.einsum("km,kmc->mc", self._weights, self._columns), self._factors[-1, -1]

    def compute_adjoint(self, whitened: FloatArray, basis: FloatArray) -> tuple[FloatArray, IntArray, FloatArray]:
        factors = self._factors
        innovations = whitened @ basis
        vectors = np.einsum("kmc,mc->km", self._columns, -2 * innovations @ basis.T)
        for j in range(len(vectors) - 1):
            vectors[j] = (vectors[j] - np.einsum("im,im->m", factors[j, :j], vectors[:j])) / factors[j, j]
        vectors[-1] = 1 - np.sum(innovations**2, axis=1)
        vectors = solve_transposed_batch(factors, vectors)
        weights = self._weights
        pair_adjoint = weights[self._first] * vectors[self._second] + weights[self._second] * vectors[self._first]
        return pair_adjoint, self._sets.ravel(), (weights * vectors).ravel()
