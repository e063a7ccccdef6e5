"""Mutual information in nats, by the first estimator of Kraskov, Stögbauer and Grassberger (2004) or a Parzen window.

An estimate depends only on the set of pairs (x, y): not on their order, their units or a seed.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma

from ..arrays import FloatArray, IntArray
from ..errors import InputError
from ..progress import Progress, ignore_progress
from ..threads import parallel_map
from ..validation import check_choice
from .batches import compute_order_and_ranks, split_into_batches, take_along_rows
from .ksg_neighbours import StripIndex
from .parzen import BANDWIDTH_RULES, estimate_parzen_information
from .winsorising import compute_clip_limits

METHODS = ("neighbours", "parzen")
JITTER_STD = 1e-9  # of the noise that breaks ties between z-scores
# Tie breaking affects small samples in which both variables have ties, so those average over several jitters.
MAX_JITTER_COUNT = 8
MAX_JITTERED_ROW_COUNT = 2_000  # rows times jitters


class MutualInformationEstimator:
    """Estimates the mutual information of variables with one response. KSG estimates can be slightly negative.

    Args:
        y: Response (n,).
        method: "neighbours" for the KSG estimator, or "parzen".
        neighbour_count: k of the KSG estimator.
        bandwidth_rule: Key of `BANDWIDTH_RULES`, for the Parzen estimator.

    Raises:
        InputError: If a choice is unknown, or `neighbour_count` is not between 1 and n - 1.
    """

    def __init__(
        self, y: FloatArray, *, method: str = "neighbours", neighbour_count: int = 3, bandwidth_rule: str = "reference"
    ) -> None:
        check_choice(method, METHODS, "estimator")
        check_choice(bandwidth_rule, BANDWIDTH_RULES, "window width")
        n = len(y)
        self._is_winsorised = method == "neighbours"
        self._response_order = np.argsort(y)
        sorted_y = self.standardise_rows(y[None, self._response_order])[0]
        self._is_response_constant = not sorted_y.any()
        is_new_value = np.append(False, sorted_y[1:] != sorted_y[:-1])
        self._has_response_ties = not is_new_value[1:].all()
        # Up to n², which overflows the default integer of numpy 1 on Windows.
        self._tie_group_offsets = np.cumsum(is_new_value, dtype=np.int64) * n

        self._estimate_batch: Callable[[FloatArray], FloatArray]
        if method == "parzen":
            bandwidth = BANDWIDTH_RULES[bandwidth_rule](n)
            self._estimate_batch = lambda batch: np.array(
                [estimate_parzen_information(x, sorted_y, bandwidth) for x in batch]
            )
        elif 0 < neighbour_count < n:
            self._estimate_batch = _KsgEstimator(sorted_y, neighbour_count).estimate_batch
        else:
            raise InputError(f"NEIGHBOURS={neighbour_count} is invalid for {n:,} rows. Set it between 1 and {n - 1:,}.")

    def estimate_columns(self, X: FloatArray, progress: Progress = ignore_progress) -> FloatArray:
        """Return the estimate (p,) for each column of `X` (n, p), reporting to `progress`."""

        def estimate_batch(batch: slice) -> FloatArray:
            return self.estimate_standardised(self.standardise_rows(X[:, batch].T.take(self._response_order, axis=1)))

        return np.concatenate(parallel_map(estimate_batch, split_into_batches(X.shape[1], len(X)), progress))

    def standardise_rows(self, x: FloatArray) -> FloatArray:
        """Return z-scores of each row of `x` (batch, n); zeros if it is constant, as a rare flag can be in a fold."""
        sorted_x = np.sort(x, axis=1)  # makes even the rounding error independent of the order
        if self._is_winsorised:
            clip_limits = compute_clip_limits(sorted_x)[:, :, None]
            if np.isfinite(clip_limits).any():
                x = x.clip(*clip_limits)
                sorted_x = sorted_x.clip(*clip_limits)
        std = np.where(sorted_x[:, 0] < sorted_x[:, -1], sorted_x.std(axis=1, ddof=1), np.inf)
        return (x - sorted_x.mean(axis=1)[:, None]) / std[:, None]

    def estimate_standardised(self, z_scores: FloatArray) -> FloatArray:
        """Return the estimate for each row of `z_scores` (batch, n), which is paired with the ascending response."""
        estimates = np.zeros(len(z_scores))
        is_varying = z_scores.any(axis=1)
        if self._is_response_constant or not is_varying.any():
            return estimates
        z_scores = z_scores[is_varying]
        if self._has_response_ties:
            z_scores = self._sort_within_ties(z_scores)
        estimates[is_varying] = self._estimate_batch(z_scores)
        return estimates

    def _sort_within_ties(self, x: FloatArray) -> FloatArray:
        """Sort each row of `x` within each group of tied responses, which makes the order of the pairs canonical."""
        order, ranks = compute_order_and_ranks(x)
        sorted_ranks = np.sort(ranks + self._tie_group_offsets, axis=1) - self._tie_group_offsets
        return take_along_rows(take_along_rows(x, order), sorted_ranks)


@dataclass(frozen=True, eq=False)
class _Jitter:
    """One realisation of the tie-breaking noise."""

    order: IntArray  # (n,) sorts the jittered response
    x_noise: FloatArray  # (n,) in that order
    index: StripIndex  # of the jittered response


class _KsgEstimator:
    """ψ(n) + ψ(k) - mean(ψ(n_x + 1) + ψ(n_y + 1)), for marginal counts n_x and n_y within the k-th distance."""

    def __init__(self, sorted_y: FloatArray, k: int) -> None:
        n = len(sorted_y)
        self._sorted_y = sorted_y
        self._k = k
        self._digamma_table = digamma(np.arange(n + 1))
        has_ties = not np.diff(sorted_y).all()
        self._jitter_count = int(np.clip(MAX_JITTERED_ROW_COUNT // n, 1, MAX_JITTER_COUNT)) if has_ties else 1
        self._noise = JITTER_STD * np.random.default_rng(0).standard_normal((self._jitter_count, n, 2))
        self._jitter_cache: dict[int, _Jitter] = {}

    def estimate_batch(self, x: FloatArray) -> FloatArray:
        """Return the estimate for each row of z-scores `x` (batch, n)."""
        estimates = self._estimate_jittered(x, 0)
        if self._jitter_count == 1:
            return estimates
        distinct_counts = 1 + np.count_nonzero(np.diff(np.sort(x)), axis=1)
        is_heavily_tied = distinct_counts < x.shape[1] / 2
        if is_heavily_tied.any():
            tied_x = x[is_heavily_tied]
            estimates[is_heavily_tied] += sum(
                self._estimate_jittered(tied_x, jitter_index) for jitter_index in range(1, self._jitter_count)
            )
            estimates[is_heavily_tied] /= self._jitter_count
        return estimates

    def _estimate_jittered(self, x: FloatArray, jitter_index: int) -> FloatArray:
        jitter = self._get_jitter(jitter_index)
        x_counts, y_counts = jitter.index.count_marginal_neighbours(x.take(jitter.order, axis=1) + jitter.x_noise)
        psi = self._digamma_table
        return psi[-1] + psi[self._k] - (psi.take(x_counts) + psi.take(y_counts)).mean(axis=1)

    def _get_jitter(self, jitter_index: int) -> _Jitter:
        if jitter_index not in self._jitter_cache:
            x_noise, y_noise = self._noise[jitter_index].T
            jittered_y = self._sorted_y + y_noise
            order = np.argsort(jittered_y)
            index = StripIndex(jittered_y[order], self._k)
            self._jitter_cache[jitter_index] = _Jitter(order=order, x_noise=x_noise[order], index=index)
        return self._jitter_cache[jitter_index]
