"""Held-out errors: by class of the observed or predicted value, and against those of the mean."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..arrays import BoolArray, FloatArray, IntArray
from ..numerics.distributions import compute_t_p_value

ROWS_PER_BIN = 50
MAX_BIN_COUNT = 20


@dataclass(frozen=True, eq=False)
class QuartileClass:
    """One quartile of the observed values, or several that lie within one tied value."""

    quartiles: list[int]  # from 1 to 4
    mask: BoolArray  # (n,)


def split_into_quartiles(observed: FloatArray) -> list[QuartileClass]:
    """Return the non-empty quartile classes of `observed` (n,), in ascending order."""
    edges = [-np.inf, *np.quantile(observed, [0.25, 0.5, 0.75]), np.inf]
    classes: list[QuartileClass] = []
    for quartile, (lower_edge, upper_edge) in enumerate(pairwise(edges), start=1):
        mask = (observed > lower_edge) & (observed <= upper_edge)
        if mask.any():
            classes.append(QuartileClass(quartiles=[quartile], mask=mask))
        else:
            classes[-1].quartiles.append(quartile)
    return classes


def compute_binned_means(x: FloatArray, y: FloatArray, edges: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the means of `x` (n,) and of `y` (n,) in each non-empty bin of `x` between the ascending `edges`."""
    _, bin_indices, bin_sizes = np.unique(edges.searchsorted(x), return_inverse=True, return_counts=True)
    return np.bincount(bin_indices, x) / bin_sizes, np.bincount(bin_indices, y) / bin_sizes


def compute_error_curve(cv_predicted: FloatArray, observed: FloatArray) -> FloatArray:
    """Return the mean prediction and mean squared error (2, bins) in bins of `cv_predicted` (n,) of `observed`."""
    bin_count = int(np.clip(len(cv_predicted) // ROWS_PER_BIN, 1, MAX_BIN_COUNT))
    edges = np.quantile(cv_predicted, np.linspace(0, 1, bin_count + 1)[1:-1])
    return np.array(compute_binned_means(cv_predicted, (observed - cv_predicted) ** 2, edges))


def compute_held_out_site_means(observed: FloatArray, site_indices: IntArray, fold_indices: IntArray) -> FloatArray:
    """Return the mean (n,) of `observed` at each row's site in the other folds, or the overall mean without any."""
    cell_indices = np.unique(site_indices * (fold_indices.max() + 1) + fold_indices, return_inverse=True)[1]
    sums = np.bincount(site_indices, observed)[site_indices] - np.bincount(cell_indices, observed)[cell_indices]
    counts = np.bincount(site_indices)[site_indices] - np.bincount(cell_indices)[cell_indices]
    return np.where(counts > 0, sums / np.maximum(counts, 1), observed.mean())


def compute_skill_p_value(
    cv_predicted: FloatArray, observed: FloatArray, block_indices: IntArray, reference: FloatArray | None = None
) -> float:
    """Test, one-sided, whether `cv_predicted` (n,) is nearer to `observed` (n,) than `reference`, by default its mean.

    It is Diebold and Mariano's (1995) test on the totals of `block_indices` (n,), since nearby rows err alike.
    """
    reference_errors = observed - (observed.mean() if reference is None else reference)
    gains = np.bincount(block_indices, reference_errors**2 - (observed - cv_predicted) ** 2)
    sizes = np.bincount(block_indices)
    residuals = gains - sizes * gains.sum() / len(observed)
    standard_error = np.sqrt(np.sum(residuals**2) * len(sizes) / (len(sizes) - 1))
    two_sided = float(compute_t_p_value(gains.sum(), standard_error, len(sizes) - 1))
    return two_sided / 2 if gains.sum() > 0 else 1.0
