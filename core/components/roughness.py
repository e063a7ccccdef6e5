"""The eigendecomposition of the thin-plate roughness matrix R: the basis of Demmler and Reinsch (1975)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import null_space

from ..arrays import FloatArray
from ..progress import Progress, scale_progress
from ..threads import parallel_map
from .thin_plate import ThinPlateBasis, sample_farthest_points

MAX_MODE_COUNT = 1_000  # up to this many sites the spectrum is complete
MIN_REDUCED_MODE_COUNT = 500
MAX_BASIS_VALUE_COUNT = 10**8  # modes times sites, unless that leaves fewer than MIN_REDUCED_MODE_COUNT
SITE_BLOCK_SIZE = 4_096
MAX_SERIAL_BLOCK_COUNT = 4  # fewer blocks do not repay the threads' start-up
MAX_APPROXIMATE_MODE_PENALTY = 40  # the approximate smoother omits modes that it would damp by more than this
# Eigenvalues below these fractions of the largest are rounding error.
KERNEL_EIGENVALUE_FLOOR = 1e-15
KNOT_ENERGY_TOLERANCE = 1e-12
GRAM_TOLERANCE = 1e-10

# Multiplies patterns (batch, k, p) by the inverse of I + penalty * R.
type Smoother = Callable[[FloatArray], FloatArray]


@dataclass(frozen=True, eq=False)
class RoughnessSpectrum:
    """The smoothest eigenvectors of R. Their orthogonal complement has the one eigenvalue `residual_roughness`."""

    modes: FloatArray  # (m, p) orthonormal rows
    roughness: FloatArray  # (m,) eigenvalues, ascending
    residual_roughness: float

    @property
    def is_complete(self) -> bool:
        return len(self.modes) == self.modes.shape[1]

    @cached_property
    def _modes_float32(self) -> FloatArray:
        return self.modes.astype(np.float32)

    def make_smoother(self, penalties: FloatArray, *, approximate: bool = False) -> Smoother:
        """Return the function that multiplies a batch of patterns by the inverses of I + penalty * R.

        Args:
            penalties: The penalty (batch,) of each problem.
            approximate: Use single precision and omit strongly damped modes, which suffices for cross-validation.
        """
        if not penalties.any():
            return lambda patterns: patterns
        modes = self.modes
        if approximate:
            mode_count = np.searchsorted(self.roughness * penalties.min(), MAX_APPROXIMATE_MODE_PENALTY)
            modes = self._modes_float32[:mode_count]
        residual_gains = 1 / (1 + penalties * self.residual_roughness)[:, None, None]
        mode_gains = 1 / (1 + penalties[:, None, None] * self.roughness[: len(modes)])
        excess_gains = (mode_gains - residual_gains).astype(modes.dtype)[:, 0]
        residual_gains = residual_gains.astype(modes.dtype)
        blocks = _split_sites(modes.shape[1])
        map_blocks: Callable = parallel_map if len(blocks) > MAX_SERIAL_BLOCK_COUNT else map

        def smooth_patterns(patterns: FloatArray) -> FloatArray:
            rows = patterns.reshape(-1, patterns.shape[2])
            coefficients = sum(map_blocks(lambda block: modes[:, block] @ rows[:, block].T, blocks))
            damped = np.transpose(coefficients) * np.repeat(excess_gains, patterns.shape[1], axis=0)
            smoothed = np.hstack(list(map_blocks(lambda block: damped @ modes[:, block], blocks)))
            return smoothed.reshape(patterns.shape) + residual_gains * patterns

        return smooth_patterns


def compute_roughness_spectrum(
    basis: ThinPlateBasis, points: FloatArray, sqrt_weights: FloatArray, progress: Progress
) -> RoughnessSpectrum:
    """Return the complete spectrum up to `MAX_MODE_COUNT` sites, and else a reduced-rank one.

    Args:
        basis: The spline basis.
        points: The sites' distinct normalised points (p, d).
        sqrt_weights: Square roots (p,) of the sites' weights.
        progress: Progress callback.
    """
    if len(points) <= MAX_MODE_COUNT:
        return _compute_complete_spectrum(basis, points, sqrt_weights)
    return _compute_reduced_spectrum(basis, points, sqrt_weights, progress)


def _compute_complete_spectrum(
    basis: ThinPlateBasis, points: FloatArray, sqrt_weights: FloatArray
) -> RoughnessSpectrum:
    """Decompose the kernel on the orthogonal complement of the trend."""
    trend = basis.evaluate_trend(points) * sqrt_weights[:, None]
    trend_basis, complement = np.split(np.linalg.qr(trend, mode="complete")[0], [trend.shape[1]], axis=1)
    kernel = basis.evaluate_kernel(points, points) * np.outer(sqrt_weights, sqrt_weights)
    eigenvalues, eigenvectors = np.linalg.eigh(complement.T @ kernel @ complement)
    eigenvalues = np.maximum(eigenvalues[::-1], KERNEL_EIGENVALUE_FLOOR * eigenvalues[-1])
    roughness = np.concatenate([np.zeros(trend.shape[1]), 1 / eigenvalues])
    modes = np.vstack([trend_basis.T, (complement @ eigenvectors).T[::-1]])
    return RoughnessSpectrum(modes=modes, roughness=roughness, residual_roughness=roughness[-1])


def _compute_reduced_spectrum(
    basis: ThinPlateBasis, points: FloatArray, sqrt_weights: FloatArray, progress: Progress
) -> RoughnessSpectrum:
    """Decompose R within the splines on a subset of knots, whose roughness is exactly their bending energy."""
    p = len(points)
    knot_count = min(MAX_MODE_COUNT, max(MIN_REDUCED_MODE_COUNT, MAX_BASIS_VALUE_COUNT // p))
    knots = points[sample_farthest_points(points, knot_count, scale_progress(progress, 0, 0.1))]
    splines = basis.multiply_kernel(
        points, knots, _compute_unit_energy_coefficients(basis, knots), scale_progress(progress, 0.1, 0.5)
    )
    splines *= sqrt_weights[:, None]
    trend_basis = np.linalg.qr(basis.evaluate_trend(points) * sqrt_weights[:, None])[0]
    trend_coefficients = trend_basis.T @ splines
    blocks = _split_sites(p)

    def detrend_and_compute_gram(block: slice) -> FloatArray:
        splines[block] -= trend_basis[block] @ trend_coefficients
        return splines[block].T @ splines[block]

    gram = sum(parallel_map(detrend_and_compute_gram, blocks, scale_progress(progress, 0.5, 0.7)))
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    indices = np.flatnonzero(eigenvalues > GRAM_TOLERANCE * eigenvalues[-1])[::-1]
    whitening = eigenvectors[:, indices] / np.sqrt(eigenvalues[indices])
    modes = np.empty((trend_basis.shape[1] + len(indices), p))

    def fill_modes(block: slice) -> None:
        modes[:, block] = np.hstack([trend_basis[block], splines[block] @ whitening]).T

    parallel_map(fill_modes, blocks, scale_progress(progress, 0.7, 1))
    roughness = np.concatenate([np.zeros(trend_basis.shape[1]), 1 / eigenvalues[indices]])
    # Roughness grows with the square of a mode's index (Weyl's law), which gives the omitted modes' harmonic mean.
    harmonic_mean = 4 * roughness[len(modes) // 2] * p / len(modes)
    return RoughnessSpectrum(modes=modes, roughness=roughness, residual_roughness=max(harmonic_mean, roughness[-1]))


def _compute_unit_energy_coefficients(basis: ThinPlateBasis, knots: FloatArray) -> FloatArray:
    """Return the kernel coefficients, in columns, of splines that are orthonormal in bending energy."""
    complement = null_space(basis.evaluate_trend(knots).T)
    energies, eigenvectors = np.linalg.eigh(complement.T @ basis.evaluate_kernel(knots, knots) @ complement)
    is_positive = energies > KNOT_ENERGY_TOLERANCE * energies[-1]
    return complement @ (eigenvectors[:, is_positive] / np.sqrt(energies[is_positive]))


def _split_sites(site_count: int) -> list[slice]:
    """Return consecutive slices of `SITE_BLOCK_SIZE` sites."""
    return [slice(start, start + SITE_BLOCK_SIZE) for start in range(0, site_count, SITE_BLOCK_SIZE)]
