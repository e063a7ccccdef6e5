"""How many principal components to retain: by variance, Kaiser's (1960) rule or parallel analysis (Horn 1965)."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray
from ..errors import InputError
from ..formatting import format_count
from ..progress import Progress

RULES = ("variance", "mean", "parallel", "count")
PARALLEL_DRAW_COUNT = 200
PARALLEL_QUANTILE = 0.95
RANK_TOLERANCE = 1e-11  # eigenvalues of a correlation matrix below this are rounding error
TIE_TOLERANCE = 1e-12


def compute_rank(covariance: FloatArray) -> int:
    """Return the numerical rank of `covariance` (p, p), from its correlations, so that units do not matter."""
    deviations = np.sqrt(np.maximum(np.diag(covariance), np.finfo(float).tiny))
    eigenvalues = np.linalg.eigvalsh(covariance / deviations / deviations[:, None])
    return int(np.sum(eigenvalues > RANK_TOLERANCE))


def validate_component_count(components: int | None, rank: int) -> int:
    """Return `components`, or raise `InputError` unless it is from 1 to `rank`."""
    if components is None:
        raise InputError("RULE=count needs a number of components. Set COMPONENTS, or choose another rule.")
    if not 1 <= components <= rank:
        raise InputError(
            f"COMPONENTS is {components}, but these fields have only {format_count(rank, 'independent component')}. "
            f"Set it to a number from 1 to {rank}."
        )
    return components


def count_by_variance(eigenvalues: FloatArray, variance: float) -> int:
    """Return the minimum number of descending `eigenvalues` (p,) that sum to `variance` per cent of the total."""
    if not 0 < variance <= 100:
        raise InputError(f"VARIANCE must be a percentage above 0 and at most 100, not {variance:g}.")
    required_sum = eigenvalues.sum() * (variance / 100 - TIE_TOLERANCE)
    return 1 + int(np.sum(np.cumsum(eigenvalues) < required_sum))


def count_above_mean(eigenvalues: FloatArray, matrix: str) -> int:
    """Return how many `eigenvalues` (p,) of a matrix of the kind `matrix` are at least their mean."""
    dimension = len(eigenvalues)
    if matrix == "logratio":
        dimension -= 1  # the last eigenvalue is zero by construction
    mean = eigenvalues.sum() / dimension
    return int(np.sum(eigenvalues >= mean * (1 - TIE_TOLERANCE)))


def count_above_thresholds(eigenvalues: FloatArray, thresholds: FloatArray) -> int:
    """Return how many leading `eigenvalues` (p,) exceed their `thresholds` (p,), up to the first that does not."""
    return int(np.logical_and.accumulate(eigenvalues > thresholds).sum())


def simulate_parallel_thresholds(
    covariance: FloatArray, *, matrix: str, n: int | None, seed: int, progress: Progress
) -> FloatArray:
    """Return the 95th percentiles (p,) of the eigenvalues of independent normal variables.

    The Wishart matrices are drawn by Bartlett's decomposition, so the cost does not depend on `n`.

    Args:
        covariance: The analysed matrix (p, p), whose variances the simulated variables have.
        matrix: "correlation", "covariance" or "logratio".
        n: The number of observations.
        seed: Seed of the random generator.
        progress: Progress callback.

    Raises:
        InputError: If `n` is None.
    """
    if n is None:
        raise InputError(
            "Parallel analysis needs the number of observations. Give it as OBSERVATIONS, or in Python as n."
        )
    p = len(covariance)
    rng = np.random.default_rng(seed)
    transform = np.diag(np.sqrt(np.diag(covariance)))
    if matrix == "logratio":
        transform = (transform - transform.mean(axis=0)) * np.sqrt(p / (p - 1))
    rank = min(p, n - 1)
    degrees_of_freedom = n - 1 - np.arange(rank, dtype=np.int64)
    eigenvalues = np.empty((PARALLEL_DRAW_COUNT, p))
    for draw_index in range(PARALLEL_DRAW_COUNT):
        progress(draw_index / PARALLEL_DRAW_COUNT)
        factor = np.tril(rng.standard_normal((p, rank)), -1)
        np.fill_diagonal(factor, np.sqrt(rng.chisquare(degrees_of_freedom)))
        if matrix == "correlation":
            factor = factor / np.linalg.norm(factor, axis=1)[:, None]
        else:
            factor = transform @ factor / (n - 1) ** 0.5
        eigenvalues[draw_index] = np.linalg.eigvalsh(factor @ factor.T)[::-1]
    return np.quantile(eigenvalues, PARALLEL_QUANTILE, axis=0)
