"""Products with the covariance of a subset of times, for a batch of cross-validation folds at once.

In the solvers, patterns are rows, and a batch of problems has the shape (batch, k, sites).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import BoolArray, FloatArray, IntArray
from .serial_correlation import RANK_TOLERANCE


@dataclass(frozen=True, eq=False)
class TrainingSets:
    """The training times of each problem in a batch."""

    masks: BoolArray  # (batch, n)
    design: FloatArray  # (n, d) the terms, such as the mean, that each problem fits to its training times and subtracts
    fit_weights: FloatArray  # (batch, n, d) turn a series into its coefficients

    @classmethod
    def from_masks(cls, masks: BoolArray, design: FloatArray) -> TrainingSets:
        """Return the problems that regress the times in `masks` (batch, n) on `design` (n, d), which may be empty."""
        return cls(masks, design, transpose_matrices(np.linalg.pinv(masks[:, :, None] * design, RANK_TOLERANCE)))

    def __len__(self) -> int:
        return len(self.masks)

    def __getitem__(self, selection: BoolArray | IntArray | slice) -> TrainingSets:
        return TrainingSets(self.masks[selection], self.design, self.fit_weights[selection])

    def compute_scores(self, patterns: FloatArray, Y: FloatArray) -> FloatArray:
        """Return the scores (batch, k, n) of all times of `Y` (n, p) on `patterns` (batch, k, p)."""
        scores = (patterns.reshape(-1, Y.shape[1]) @ Y.T).reshape(*patterns.shape[:2], -1)
        if self.design.size:
            scores -= scores @ self.fit_weights.astype(Y.dtype, copy=False) @ self.design.T.astype(Y.dtype, copy=False)
        return scores

    def multiply_gram(self, patterns: FloatArray, Y: FloatArray) -> FloatArray:
        """Return `patterns` (batch, k, p) times Y'Y of the training times of `Y` (n, p)."""
        scores = self.compute_scores(patterns, Y) * self.masks[:, None]
        return (scores.reshape(-1, len(Y)) @ Y).reshape(patterns.shape)


def transpose_matrices(matrices: FloatArray) -> FloatArray:
    """Return the transposes of a stack of `matrices`. NumPy 1.26 has no `ndarray.mT`."""
    return matrices.swapaxes(-1, -2)
