"""Multilayer perceptron (MLP) training by L-BFGS with an iteratively reweighted ridge penalty.

Each round of training rescales every input by the norm of its first-layer weights. The ridge penalty then acts as a
group-sparse one, like automatic relevance determination (Neal 1996), so the MLP works on few rows with many inputs.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import FloatArray, IntArray
from ..cancellation import raise_if_cancelled
from ..errors import InputError
from ..numerics.correlation import compute_pearson_correlations
from ..validation import check_choice, check_size_limit
from ..warning_filters import ignore_warnings

ACTIVATIONS = ("tanh", "relu")
MAX_WEIGHT_COUNT = 25_000
MAX_ROUND_ROW_COUNT = 25_000
MAX_ROUND_COST = 100_000_000  # rows times weights

# The schedules are empirical. Variances are fractions of the response's variance.
STRONG_PENALTY_ROUND_COUNT = 6
STRONG_PENALTY_ITERATION_COUNT = 20  # of L-BFGS, per round
INITIAL_NOISE_VARIANCE = 0.3
REFERENCE_ROW_COUNT = 200  # above this, the strong penalty grows with the fourth root of n
# Training error underestimates the noise of few rows, so the variance has a floor of this factor times sqrt(p) / n.
VARIANCE_FLOOR_FACTOR = 10
MAX_VARIANCE_FLOOR = 0.7

WEAK_PENALTY_VARIANCE = 0.03
WEAK_PENALTY_ITERATION_COUNT = 40
WEAK_PENALTY_REFIT_ROUND_COUNT = 3
MAX_VALIDATION_MSE_RATIOS = (1.25, 0.8)  # weak over strong penalty, after the first and the second round
VALIDATION_DIVISOR = 5  # a fifth of the rows
MIN_VALIDATION_ROW_COUNT = 8

RELEVANCE_EXPONENT = 0.75  # the penalty grows with this power of the effective number of inputs
MAX_RELEVANCE_FLOOR = 0.7
RELEVANCE_OFFSET = 1e-9  # avoids division by zero


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """Hyperparameters of the MLP.

    Attributes:
        layers: Number of units in each hidden layer.
        activation: One of `ACTIVATIONS`.
        penalty: Multiplier of the ridge penalty, which is also scaled by the noise variance and the inputs.
    """

    layers: tuple[int, ...] = (10, 10, 10)
    activation: str = "tanh"
    penalty: float = 4.0

    def count_weights(self, input_count: int) -> int:
        """Return the number of weights and biases of a network with `input_count` inputs."""
        return sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise((input_count, *self.layers, 1)))

    def check_values(self, input_count: int) -> None:
        """Raise `InputError` unless these hyperparameters are valid for `input_count` inputs."""
        check_choice(self.activation, ACTIVATIONS, "activation")
        if not self.layers or min(self.layers) < 1:
            raise InputError(
                f"LAYERS={self.layers} is invalid: each hidden layer needs at least one unit. "
                "Use sizes such as 10,10,10."
            )
        if not self.penalty >= 0:
            raise InputError(f"PENALTY={self.penalty:g} is invalid. Set it to 0 or more.")
        remedy = "Reduce the hidden layer sizes (LAYERS) or the number of inputs (COUNT)."
        check_size_limit(self.count_weights(input_count), MAX_WEIGHT_COUNT, "weight", remedy)


DEFAULT_ARCHITECTURE = Architecture()


@contextmanager
def ignore_convergence_warnings() -> Iterator[None]:
    """Silence the warning that ends each round. Enter it outside the thread pool, since the filters are global."""
    from sklearn.exceptions import ConvergenceWarning

    with ignore_warnings(category=ConvergenceWarning):
        yield


def train_mlp(X: FloatArray, y: FloatArray, architecture: Architecture, seed: int) -> Any:
    """Return a fitted `MLPRegressor`.

    A strong penalty is the safe default, but underfits sharp features. A weakly penalised network replaces that one
    only if its validation error is clearly below the other's training error.

    Args:
        X: Z-scores of the inputs (n, p), with the rows in random order.
        y: Z-scores of the response (n,).
        architecture: Hyperparameters.
        seed: Seed of the initial weights.
    """
    n, p = X.shape
    all_rows = np.arange(n)
    relevance = _compute_initial_relevance(X, y)

    strong_trainer = _MlpTrainer(X, y, relevance, architecture, seed, STRONG_PENALTY_ITERATION_COUNT)
    sample_size_factor = max(1, n / REFERENCE_ROW_COUNT) ** 0.25
    variance_floor = min(MAX_VARIANCE_FLOOR, VARIANCE_FLOOR_FACTOR * p**0.5 / n)
    noise_variance = INITIAL_NOISE_VARIANCE
    for _ in range(STRONG_PENALTY_ROUND_COUNT):
        fitted_rows = strong_trainer.train_round(all_rows, noise_variance * sample_size_factor)
        training_mse = strong_trainer.compute_mse(fitted_rows)
        noise_variance = max(training_mse, variance_floor)

    validation_count = min(max(n // VALIDATION_DIVISOR, MIN_VALIDATION_ROW_COUNT), n // 2, MAX_ROUND_ROW_COUNT)
    validation_rows, training_rows = np.split(all_rows, [validation_count])
    baseline_mse = min(strong_trainer.compute_mse(validation_rows), training_mse)
    weak_trainer = _MlpTrainer(X, y, relevance, architecture, seed, WEAK_PENALTY_ITERATION_COUNT)
    for max_ratio in MAX_VALIDATION_MSE_RATIOS:
        weak_trainer.train_round(training_rows, WEAK_PENALTY_VARIANCE)
        validation_mse = weak_trainer.compute_mse(validation_rows)
        if validation_mse > max_ratio * baseline_mse:
            return strong_trainer.regressor

    for _ in range(WEAK_PENALTY_REFIT_ROUND_COUNT):
        weak_trainer.train_round(all_rows, min(validation_mse, 2 * WEAK_PENALTY_VARIANCE))
    return weak_trainer.regressor


class _MlpTrainer:
    """Trains one MLP in warm-started rounds of `iteration_count` L-BFGS iterations, reweighting between them."""

    def __init__(
        self,
        X: FloatArray,
        y: FloatArray,
        initial_relevance: FloatArray,
        architecture: Architecture,
        seed: int,
        iteration_count: int,
    ) -> None:
        from sklearn.neural_network import MLPRegressor

        self.regressor = MLPRegressor(
            hidden_layer_sizes=architecture.layers,
            activation=architecture.activation,
            solver="lbfgs",
            max_iter=iteration_count,
            warm_start=True,
            random_state=seed,
        )
        self._X = X
        self._y = y
        self._initial_relevance = initial_relevance
        self._penalty = architecture.penalty
        self._batch_size = min(MAX_ROUND_ROW_COUNT, MAX_ROUND_COST // architecture.count_weights(X.shape[1]))
        self._processed_row_count = 0

    def train_round(self, row_indices: IntArray, noise_variance: float) -> IntArray:
        """Train on the next batch of `row_indices`, and return that batch.

        As under a Gaussian prior on the weights, the penalty is proportional to `noise_variance`.
        """
        raise_if_cancelled()
        regressor = self.regressor
        if self._processed_row_count == 0:
            relevance = self._initial_relevance
        else:
            weight_norms = np.linalg.norm(regressor.coefs_[0], axis=1) + RELEVANCE_OFFSET
            relevance = weight_norms / weight_norms.max()
            regressor.coefs_[0] /= relevance[:, None]
        batch = np.roll(row_indices, -self._processed_row_count)[: self._batch_size]
        self._processed_row_count += len(batch)
        effective_input_count = relevance @ relevance
        regressor.alpha = self._penalty * effective_input_count**RELEVANCE_EXPONENT * noise_variance
        regressor.fit(self._X[batch] * relevance, self._y[batch])
        regressor.coefs_[0] *= relevance[:, None]  # so that it predicts from unscaled inputs
        return batch

    def compute_mse(self, row_indices: IntArray) -> float:
        return float(np.mean((self.regressor.predict(self._X[row_indices]) - self._y[row_indices]) ** 2))


def _compute_initial_relevance(X: FloatArray, y: FloatArray) -> FloatArray:
    """Return scales in (0, 1] from the correlations of x and |x| with y, with a floor for pure interactions."""
    strengths = np.hypot(compute_pearson_correlations(X, y), compute_pearson_correlations(np.abs(X), y))
    strengths += RELEVANCE_OFFSET
    return np.maximum(strengths / strengths.max(), min(MAX_RELEVANCE_FLOOR, X.shape[1] ** -0.5))
