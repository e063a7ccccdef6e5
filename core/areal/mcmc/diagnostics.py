"""Convergence diagnostics: split R-hat and effective sample size (ESS), after Vehtari and others (2021).

The draws are not rank-normalised.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from ...arrays import FloatArray, IntArray
from ...progress import Progress, ignore_progress
from ...threads import parallel_map

BLOCK_VALUE_COUNT = 500_000
MIN_VARIANCE = 1e-300  # avoids division by zero for a constant chain


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """The diagnostics of several quantities."""

    rhat: FloatArray
    ess: FloatArray

    def select_quantities(self, indices: IntArray | slice) -> Diagnostics:
        """Return the diagnostics of the quantities `indices`."""
        return Diagnostics(self.rhat[indices], self.ess[indices])


def compute_diagnostics(*draws: NDArray[np.floating]) -> Diagnostics:
    """Return the diagnostics of all quantities in the arrays `draws`, each (chains, iterations, quantities)."""
    rhat, ess = np.hstack([map_quantity_blocks(_diagnose_block, array) for array in draws])
    return Diagnostics(rhat, ess)


def map_quantity_blocks(
    function: Callable[[FloatArray], FloatArray], draws: NDArray[np.floating], progress: Progress = ignore_progress
) -> FloatArray:
    """Compute statistics of each quantity in parallel, in blocks of bounded size.

    Args:
        function: Maps a block (quantities, chains, iterations) to its statistics (statistics, quantities).
        draws: The draws (chains, iterations, quantities).
        progress: Receives the completed fraction.

    Returns:
        The statistics of all quantities (statistics, quantities).
    """
    chain_count, iteration_count, quantity_count = draws.shape
    block_size = max(1, BLOCK_VALUE_COUNT // (chain_count * iteration_count))

    def process_block(start: int) -> FloatArray:
        return function(np.ascontiguousarray(draws[:, :, start : start + block_size].transpose(2, 0, 1), dtype=float))

    return np.concatenate(parallel_map(process_block, range(0, quantity_count, block_size), progress), axis=-1)


def _diagnose_block(draws: FloatArray) -> FloatArray:
    """Return R-hat and the ESS (2, quantities) of `draws` (quantities, chains, iterations)."""
    length = draws.shape[2] // 2
    split_chains = draws[:, :, : 2 * length].reshape(len(draws), -1, length)
    chain_means = split_chains.mean(axis=2, keepdims=True)
    fft_size = fft.next_fast_len(2 * length, real=True)
    spectra = fft.rfft(split_chains - chain_means, fft_size)
    autocovariances = fft.irfft(np.mean(spectra.real**2 + spectra.imag**2, axis=1), fft_size)[:, :length] / length
    within_variance = np.maximum(autocovariances[:, :1] * length / (length - 1), MIN_VARIANCE)
    total_variance = within_variance * (length - 1) / length + chain_means.var(axis=1, ddof=1)
    rhat = np.sqrt(total_variance[:, 0]) / np.sqrt(within_variance[:, 0])

    # Geyer's (1992) initial monotone sequence estimator.
    autocorrelations = 1 - (within_variance - autocovariances) / total_variance
    pair_sums = autocorrelations[:, : length - 1 : 2] + autocorrelations[:, 1::2]
    monotone_sums = np.minimum.accumulate(pair_sums, axis=1).clip(0)
    autocorrelation_time = np.maximum(2 * monotone_sums.sum(axis=1) - 1, 1.0)
    return np.array([rhat, split_chains.shape[1] * length / autocorrelation_time])
