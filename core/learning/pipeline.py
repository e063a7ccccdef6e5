"""The modelling pipeline that is refitted in each fold: input selection, winsorising, standardisation, regression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import FloatArray, IntArray
from ..numerics.correlation import compute_pearson_correlations
from ..numerics.standardisation import Standardiser
from ..spatial.row_order import compute_checksum_order
from .choice import Rules, argsort_descending, select_columns
from .network_predictor import FittedPipeline
from .perceptron import Architecture, train_mlp
from .winsorising import compute_clip_limits

CRITERIA = ("information", "correlation")
MAX_RANKING_ROW_COUNT = 10_000
MAX_TRAINING_ROW_COUNT = 150_000
RIDGE_PENALTIES = np.logspace(-3, 6, 10)


@dataclass(frozen=True)
class ModelSpec:
    """How a model selects its inputs, and which regressor it uses."""

    criterion: str | None  # one of `CRITERIA`; None uses all columns
    is_linear: bool = False  # ridge regression instead of the network


def select_inputs(
    X: FloatArray,
    y: FloatArray,
    training_rows: IntArray,
    *,
    names: Sequence[str],
    criterion: str | None,
    rules: Rules,
    seed: int,
) -> list[int]:
    """Return the indices of the selected columns, in order of selection.

    Args:
        X: Candidates (n, p).
        y: Response (n,).
        training_rows: Indices of the only rows that are used.
        names: The columns' names (p,).
        criterion: The ranking's score, one of `CRITERIA`. None selects all columns.
        rules: Selection settings.
        seed: Seed for subsampling to `MAX_RANKING_ROW_COUNT` rows.
    """
    if criterion is None:
        return list(range(len(names)))
    if len(training_rows) > MAX_RANKING_ROW_COUNT:
        training_rows = np.random.default_rng(seed).choice(training_rows, MAX_RANKING_ROW_COUNT, replace=False)
    X = X[training_rows]
    y = y[training_rows]
    if criterion == "information":
        scores = rules.build_estimator(y).estimate_columns(X)
    else:
        scores = np.abs(compute_pearson_correlations(X, y))
    ranking = argsort_descending(scores)
    varying_columns = ranking[np.ptp(X, axis=0)[ranking] > 0].tolist()
    return select_columns(X, varying_columns or [0], names, rules).selected


def fit_pipeline(
    X: FloatArray,
    y: FloatArray,
    training_rows: IntArray,
    *,
    columns: Sequence[int],
    architecture: Architecture | None,
    seed: int,
) -> FittedPipeline:
    """Fit a network or a ridge regression.

    Args:
        X: Candidates (n, p).
        y: Response (n,). If it is non-negative in all n rows, so are the predictions.
        training_rows: Indices of the rows to fit.
        columns: Indices of the inputs.
        architecture: The network. None fits ridge regression, with its penalty chosen by leave-one-out error.
        seed: Seed of the row order and the initial weights.
    """
    from sklearn.linear_model import RidgeCV

    min_prediction = 0.0 if y.min() >= 0 else -np.inf
    # Reordered by the training rows alone, so that held-out rows do not even affect the order of summation.
    training_rows = training_rows[compute_checksum_order(X[np.ix_(training_rows, columns)], y[training_rows])]
    training_rows = np.random.default_rng(seed).permutation(training_rows)[:MAX_TRAINING_ROW_COUNT]
    X = X[np.ix_(training_rows, columns)]
    y = y[training_rows]

    training_range = np.array([X.min(axis=0), X.max(axis=0)])
    clip_limits = compute_clip_limits(np.sort(X.T))
    X = X.clip(*clip_limits)
    input_standardiser = Standardiser.from_values(X)
    y = y.clip(*compute_clip_limits(np.sort(y)[None])[:, 0])  # a mistyped response would steer the whole fit
    response_standardiser = Standardiser.from_values(y)
    X = input_standardiser.standardise_values(X)
    y = response_standardiser.standardise_values(y)
    if architecture is None:
        ridge = RidgeCV(RIDGE_PENALTIES).fit(X, y)
        weights = [ridge.coef_[:, None]]
        biases = [np.array([ridge.intercept_])]
    else:
        network = train_mlp(X, y, architecture, seed)
        weights = network.coefs_
        biases = network.intercepts_
    return FittedPipeline(
        clip_limits=clip_limits,
        input_means=input_standardiser.mean,
        input_stds=input_standardiser.std,
        weights=tuple(weights),
        biases=tuple(biases),
        activation=architecture.activation if architecture else "",
        response_mean=float(response_standardiser.mean),
        response_std=float(response_standardiser.std),
        min_prediction=min_prediction,
        training_range=training_range,
    )
