"""Empirical variograms and covariograms, omnidirectional or directional.

The estimators are the method of moments (Matheron 1962), and the robust one of Cressie and Hawkins (1980).
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..arrays import FloatArray, IntArray
from ..errors import InputError
from ..progress import Progress, ignore_progress
from ..spatial.pair_blocks import PairBlock, PairIndex
from ..validation import check_choice, check_size_limit
from .survey import Survey

ESTIMATORS = ("classical", "robust")
AZIMUTHS = (0, 45, 90, 135)  # degrees clockwise from north
DEFAULT_CUTOFF_FRACTION = 0.33333  # of the bounding box's diagonal, as in gstat
DEFAULT_BIN_COUNT = 15
MAX_BIN_COUNT = 1_000
DEFAULT_SAMPLE_SIZE = 30_000
MIN_SAMPLE_SIZE = 100
DIRECTIONAL_SAMPLE_SIZE = 3_000
ACCUMULATOR_COUNT = 4  # per bin; consecutive pairs mostly share a bin, and one accumulator would serialise their sums
BLOCK_PAIR_COUNT = 2**18  # each pass over a block is so short that smaller blocks would contend for the GIL


@dataclass(frozen=True, eq=False)
class EmpiricalVariogram:
    """Estimates for each non-empty distance bin (lower, upper]. The first bin also includes distance 0."""

    lower_edges: FloatArray
    upper_edges: FloatArray
    pair_counts: IntArray  # unordered pairs
    distances: FloatArray  # mean of each bin's pairs
    semivariances: FloatArray
    covariances: FloatArray
    cutoff: float  # maximum pair distance
    point_count: int  # points that were paired

    def __len__(self) -> int:
        return len(self.pair_counts)


@dataclass(frozen=True)
class Binning:
    """The options of an empirical variogram.

    Raises:
        InputError: If an option is outside its domain.
    """

    max_distance: float | None = None  # the cutoff; None selects a third of the bounding box's diagonal
    bin_count: int = DEFAULT_BIN_COUNT
    estimator: str = "classical"
    sample_size: int = DEFAULT_SAMPLE_SIZE  # a larger survey is subsampled; 0 uses all rows

    def __post_init__(self) -> None:
        check_choice(self.estimator, ESTIMATORS, "estimator")
        check_size_limit(self.bin_count, MAX_BIN_COUNT, "bin", "Reduce BINS.")
        if self.bin_count < 1:
            raise InputError(f"BINS must be positive, not {self.bin_count}. Increase it, or use the default.")
        if self.max_distance is not None and not 0 < self.max_distance < np.inf:
            raise InputError(
                f"MAX_DISTANCE must be positive and finite, not {self.max_distance:g}. Change it, or leave it empty."
            )
        if self.sample_size != 0 and self.sample_size < MIN_SAMPLE_SIZE:
            raise InputError(
                f"SAMPLE_SIZE is {self.sample_size}. Set it to at least {MIN_SAMPLE_SIZE}, or to 0 for all points."
            )

    def compute_cutoff(self, data: Survey) -> float:
        """Return the maximum pair distance for `data`."""
        return self.max_distance or DEFAULT_CUTOFF_FRACTION * data.geometry.diagonal


DEFAULT_BINNING = Binning()


def compute_empirical_variogram(
    data: Survey, binning: Binning = DEFAULT_BINNING, *, progress: Progress = ignore_progress
) -> EmpiricalVariogram:
    """Return the omnidirectional variogram of the trend's residuals, at distances corrected for anisotropy.

    Args:
        data: The observations.
        binning: The bins, the estimator and the sample size.
        progress: Receives the completed fraction.
    """
    rows = data.random_order[: binning.sample_size or None]
    residuals = data.residuals[rows]
    cutoff = binning.compute_cutoff(data)

    def reduce_block(block: PairBlock) -> FloatArray:
        bin_indices = block.compute_bin_indices(binning.bin_count)
        return _sum_by_bin(block, bin_indices, binning.bin_count, residuals, binning.estimator)

    pair_index = PairIndex(data.geometry.transform_to_model_space(data.coords[rows]), data.geometry.model_space)
    sums = pair_index.sum_pairs(reduce_block, cutoff, progress, block_pair_count=BLOCK_PAIR_COUNT)
    return _build_variogram(sums, cutoff, binning.estimator, len(rows))


def compute_directional_variograms(
    data: Survey, binning: Binning = DEFAULT_BINNING, *, progress: Progress = ignore_progress
) -> dict[int, EmpiricalVariogram]:
    """Return a variogram per azimuth of `AZIMUTHS`, with a tolerance of 22.5 degrees, at uncorrected distances.

    Args:
        data: The observations. If their extent is too large for directions, the result is empty.
        binning: The bins and the estimator. At most `DIRECTIONAL_SAMPLE_SIZE` rows are paired.
        progress: Receives the completed fraction.
    """
    if not data.geometry.has_directions:
        return {}
    rows = data.random_order[:DIRECTIONAL_SAMPLE_SIZE]
    residuals = data.residuals[rows]
    cutoff = binning.compute_cutoff(data)
    east, north = data.geometry.project_to_plane(data.coords[rows]).T
    sector_count = len(AZIMUTHS)

    def reduce_block(block: PairBlock) -> FloatArray:
        azimuths = np.arctan2(block.compute_differences(east), block.compute_differences(north))
        # The mask is a fast modulo, which merges opposite directions.
        sectors = np.rint(azimuths * (sector_count / np.pi)).astype(np.intp) & (sector_count - 1)
        bin_indices = block.compute_bin_indices(binning.bin_count) * sector_count + sectors
        return _sum_by_bin(block, bin_indices, sector_count * binning.bin_count, residuals, binning.estimator)

    sums = PairIndex(data.coords[rows], data.geometry.input_space).sum_pairs(reduce_block, cutoff, progress)
    return {
        azimuth: _build_variogram(sums[:, sector::sector_count], cutoff, binning.estimator, len(rows))
        for sector, azimuth in enumerate(AZIMUTHS)
    }


def _sum_by_bin(
    block: PairBlock, bin_indices: IntArray, bin_count: int, residuals: FloatArray, estimator: str
) -> FloatArray:
    """Return the pair counts, and the sums of distances, difference terms and products, as (4, bin_count)."""
    row_values = residuals.take(block.rows)
    column_values = residuals.take(block.columns)
    row_count, column_count = block.distances.shape
    row_offsets = np.arange(row_count + 1) * column_count
    padded_bin_count = bin_count + len(AZIMUTHS)  # entries that are not pairs fall into the extra bins
    bin_indices += np.arange(column_count) % ACCUMULATOR_COUNT * padded_bin_count

    def sum_by_row_and_bin(values: NDArray[Any]) -> NDArray[Any]:
        # A sparse matrix sums its duplicate entries in two thirds of the time of bincount.
        shape = (row_count, ACCUMULATOR_COUNT * padded_bin_count)
        accumulators = sparse.csr_array((values.ravel(), bin_indices.ravel(), row_offsets), shape).toarray()
        return accumulators.reshape(row_count, ACCUMULATOR_COUNT, padded_bin_count).sum(axis=1)[:, :bin_count]

    distance_sums = sum_by_row_and_bin(block.distances).sum(axis=0)
    difference_terms = np.subtract(row_values[:, None], column_values, out=block.distances)
    if estimator == "classical":
        np.square(difference_terms, out=difference_terms)
    else:
        np.sqrt(np.abs(difference_terms, out=difference_terms), out=difference_terms)
    difference_sums = sum_by_row_and_bin(difference_terms).sum(axis=0)
    # Complex numbers give two sums in one pass: the columns' values, and their count.
    column_sums = sum_by_row_and_bin(np.broadcast_to(column_values + 1j, difference_terms.shape))
    return np.array([column_sums.imag.sum(axis=0), distance_sums, difference_sums, row_values @ column_sums.real])


def _build_variogram(sums: FloatArray, cutoff: float, estimator: str, point_count: int) -> EmpiricalVariogram:
    """Convert the `sums` of `_sum_by_bin` to estimates for the non-empty bins."""
    edges = np.linspace(0, cutoff, sums.shape[1] + 1)
    bin_indices = np.flatnonzero(sums[0])
    pair_counts = sums[0, bin_indices]
    distances, mean_difference_terms, covariances = sums[1:, bin_indices] / pair_counts
    if estimator == "classical":
        semivariances = mean_difference_terms / 2
    else:
        bias_correction = 0.457 + 0.494 / pair_counts
        semivariances = mean_difference_terms**4 / (2 * bias_correction)
    return EmpiricalVariogram(
        lower_edges=edges[bin_indices],
        upper_edges=edges[bin_indices + 1],
        pair_counts=pair_counts.astype(np.intp),
        distances=distances,
        semivariances=semivariances,
        covariances=covariances,
        cutoff=cutoff,
        point_count=point_count,
    )
