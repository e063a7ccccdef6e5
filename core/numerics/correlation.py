"""Pearson's and Spearman's correlations, as inner products."""

from __future__ import annotations

import numpy as np

from ..arrays import FloatArray


def normalise_columns(X: FloatArray) -> FloatArray:
    """Centre the columns of `X` and scale them to unit norm; a constant column becomes zeros."""
    centred = X - X.mean(axis=0)
    centred /= np.where(np.ptp(X, axis=0) > 0, np.sqrt(np.einsum("i...,i...->...", centred, centred)), np.inf)
    return centred


def normalise_ranks(values: FloatArray) -> FloatArray:
    """Return the normalised ranks in each column of `values`, (n,) or (n, p). Ties get their mean rank."""
    columns = np.ascontiguousarray(values.T).reshape(-1, len(values))
    order = (np.argsort(columns, axis=1) + np.arange(0, columns.size, len(values))[:, None]).ravel()
    sorted_values = columns.take(order)
    is_run_start = np.append(True, sorted_values[1:] != sorted_values[:-1])
    is_run_start[:: len(values)] = True
    run_starts = np.flatnonzero(is_run_start)
    ranks = np.empty(columns.size)
    run_lengths = np.diff(run_starts, append=columns.size)
    ranks[order] = (run_starts + run_lengths / 2).repeat(run_lengths)  # centring removes each column's offset
    return normalise_columns(ranks.reshape(values.shape[::-1]).T)


def compute_pearson_correlations(X: FloatArray, y: FloatArray) -> FloatArray:
    """Return the correlation of each column of `X` (n, p) with `y` (n,); 0 where either is constant."""
    return normalise_columns(y) @ normalise_columns(X)
