"""k-fold cross-validation of whole pipelines: input selection is repeated in each fold, so it cannot leak."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..arrays import FloatArray, IntArray
from ..model.metrics import ErrorMetrics
from ..progress import Progress
from ..threads import parallel_map
from .choice import Rules
from .network_predictor import FittedPipeline
from .perceptron import Architecture, ignore_convergence_warnings
from .pipeline import ModelSpec, fit_pipeline, select_inputs

MIN_PARALLEL_ROW_COUNT = 1_000  # below this, a second thread slows the training down
NO_FOLD = -1  # the held-out fold of the final model, which is fitted to all rows


@dataclass(frozen=True, eq=False)
class CrossValidationResult:
    """Out-of-fold performance of one model."""

    spec: ModelSpec
    predicted: FloatArray  # (n,) each by the model that was fitted without the row's fold
    scores: ErrorMetrics
    inputs_by_fold: tuple[tuple[str, ...], ...]


class CrossValidator:
    """Selects inputs and fits pipelines for each fold, and for the final model.

    Args:
        X: Candidates (n, p).
        y: Response (n,).
        fold_indices: Each row's fold (n,), from 0.
        names: The columns' names (p,).
        specs: The models to validate. The final model follows the first.
        rules: Selection settings, with a `count`.
        architecture: Hyperparameters of the networks.
        seed: Seed of subsampling and training.
    """

    def __init__(
        self,
        X: FloatArray,
        y: FloatArray,
        fold_indices: IntArray,
        *,
        names: Sequence[str],
        specs: Sequence[ModelSpec],
        rules: Rules,
        architecture: Architecture,
        seed: int,
    ) -> None:
        self._X = X
        self._y = y
        self._fold_indices = fold_indices
        self._names = names
        self._specs = specs
        self._rules = rules
        self._architecture = architecture
        self._seed = seed
        self._folds = range(fold_indices.max() + 1)
        self._is_serial = len(y) < MIN_PARALLEL_ROW_COUNT
        self._selected_columns: dict[tuple[str | None, int], list[int]] = {}  # by criterion and held-out fold

    def select_final_inputs(self, progress: Progress) -> tuple[str, ...]:
        """Select the final model's inputs and return their names, reporting to `progress`."""
        criterion = self._specs[0].criterion
        # The first fold's selection runs alongside, to use a second core.
        self._select_inputs([(criterion, NO_FOLD), (criterion, 0)], progress)
        return self._get_input_names(criterion, NO_FOLD)

    def select_fold_inputs(self, progress: Progress) -> None:
        """Select the inputs of every model in every fold, reporting to `progress`."""
        criteria = dict.fromkeys(spec.criterion for spec in self._specs)
        tasks = [task for task in product(criteria, self._folds) if task not in self._selected_columns]
        self._select_inputs(tasks, progress)

    def fit_models(self, progress: Progress) -> tuple[FittedPipeline, list[CrossValidationResult]]:
        """Return the final model and each spec's result, reporting to `progress`. Call it after both selections."""
        predictions = {spec: np.empty(len(self._y)) for spec in self._specs}

        def fit_and_predict(task: tuple[ModelSpec, int]) -> FittedPipeline:
            spec, fold = task
            columns = self._selected_columns[spec.criterion, fold]
            pipeline = fit_pipeline(
                self._X,
                self._y,
                np.flatnonzero(self._fold_indices != fold),
                columns=columns,
                architecture=None if spec.is_linear else self._architecture,
                seed=self._seed,
            )
            test_rows = np.flatnonzero(self._fold_indices == fold)
            predictions[spec][test_rows] = pipeline.predict(self._X[np.ix_(test_rows, columns)])
            return pipeline

        tasks = [(self._specs[0], NO_FOLD), *product(self._specs, self._folds)]
        with ignore_convergence_warnings():
            final_pipeline, *_ = parallel_map(fit_and_predict, tasks, progress, serial=self._is_serial)
        results = [
            CrossValidationResult(
                spec=spec,
                predicted=predicted,
                scores=ErrorMetrics.from_predictions(self._y, predicted),
                inputs_by_fold=tuple(self._get_input_names(spec.criterion, fold) for fold in self._folds),
            )
            for spec, predicted in predictions.items()
        ]
        return final_pipeline, results

    def _select_inputs(self, tasks: Sequence[tuple[str | None, int]], progress: Progress) -> None:
        """Store the selected columns for each pair of criterion and held-out fold."""

        def select_for_fold(task: tuple[str | None, int]) -> list[int]:
            criterion, fold = task
            return select_inputs(
                self._X,
                self._y,
                np.flatnonzero(self._fold_indices != fold),
                names=self._names,
                criterion=criterion,
                rules=self._rules,
                seed=self._seed,
            )

        selections = parallel_map(select_for_fold, tasks, progress, serial=self._is_serial)
        self._selected_columns.update(zip(tasks, selections, strict=True))

    def _get_input_names(self, criterion: str | None, fold: int) -> tuple[str, ...]:
        return tuple(self._names[column] for column in self._selected_columns[criterion, fold])
