"""Robust inference for a fitted multiscale GWR."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...numerics.blas import limit_blas_threads
from ...progress import Progress, scale_progress
from ...spatial.neighbour_search import KdTreeLeaf
from ...threads import parallel_map
from ..multiscale.backfitting import SmoothTerm, backfit_terms, compute_partial_residuals
from ..multiscale.inference import MAX_PROBE_BATCH_SIZE, PROBE_TOLERANCE
from ..multiscale.prediction import TermRegression
from ..multiscale.predictor import MgwrPredictor
from ..multiscale.problem import StandardisedProblem
from ..multiscale.solver import MultiscaleSolution
from .reml import fit_covariance_model
from .simulation import Anchors
from .standard_errors import RobustInference, simulate_errors
from .variation import SIGNIFICANCE_LEVEL, compute_score_tests
from .working_data import WorkingData

VARIANCE_ALLOWANCE = 0.35  # set by simulation, to offset the selection of each term's bandwidth from the same data
MAX_SWEEPS = 50  # of backfitting the simulations, whose Monte Carlo error is far above what then remains
BATCH_COEFFICIENT_COUNT = 2**22  # per thread


def compute_multiscale_inference(
    problem: StandardisedProblem,
    solution: MultiscaleSolution,
    predictor: MgwrPredictor,
    *,
    held_out_variance: float,
    progress: Progress,
) -> RobustInference[MgwrPredictor]:
    """Test every slope for variation, and replace the classical standard errors and critical values.

    Args:
        problem: The data.
        solution: Their solution.
        predictor: Its predictor, with classical errors.
        held_out_variance: The mean squared leave-one-out error.
        progress: Receives the completed fraction.
    """
    design = problem.design
    coords = predictor.coords[problem.inverse_order]
    with limit_blas_threads():
        data = WorkingData.from_arrays(
            coords, design.X, design.y, weights=design.sampling.weights, space=predictor.space
        )
        fit = fit_covariance_model(data)
        variation = compute_score_tests(data, fit, design.terms[1:], scale_progress(progress, 0.1, 0.2))
        coverage = min(map(problem.smoothers.compute_coverage, solution.selection.bandwidths))
        errors = simulate_errors(
            data,
            fit.build_simulation_model(variation.p_values < SIGNIFICANCE_LEVEL, VARIANCE_ALLOWANCE),
            predictor,
            partial(_estimate_coefficients, problem, solution),
            anchors=Anchors.from_data(data, coords, predictor.space, coverage * len(coords)),
            auxiliary={},
            term_order=np.arange(len(design.terms)),
            progress=scale_progress(progress, 0.2, 0.9),
        )
    robust_predictor = errors.adjust_predictor(predictor, held_out_variance)
    estimates = robust_predictor.estimates_at(coords, progress=scale_progress(progress, 0.9, 1.0))
    return RobustInference(estimates, robust_predictor, variation)


def _estimate_coefficients(
    problem: StandardisedProblem,
    solution: MultiscaleSolution,
    responses: NDArray[Any],
    anchors: Anchors,
    progress: Progress,
) -> NDArray[Any]:
    """Return the coefficients (a, p, r) at `anchors` of the multiscale fits to `responses` (n, r)."""
    responses = responses[np.argsort(problem.inverse_order)]
    responses *= problem.sampling.root_weights[:, None]
    if solution.operators.trace_standard_error is None:
        regressions = [
            TermRegression(exact.smoother, np.column_stack([exact.table[:, 0], exact.table[:, 1:] @ responses]))
            for exact in solution.operator_regressions
        ]
    else:
        regressions = _backfit_responses(problem, solution, responses, progress)
    coefficients = np.empty((len(anchors.coords), len(regressions), responses.shape[1]), np.float32)

    def evaluate_leaf(leaf: KdTreeLeaf) -> None:
        coefficients[leaf.rows] = np.stack([regression.evaluate([leaf]) for regression in regressions], axis=1)

    parallel_map(evaluate_leaf, problem.smoothers.weighting.neighbour_index.build_leaves(anchors.coords))
    return coefficients


def _backfit_responses(
    problem: StandardisedProblem, solution: MultiscaleSolution, responses: NDArray[Any], progress: Progress
) -> list[TermRegression]:
    """Return each term's binned regression of the partial residuals of `responses` (n, r)."""
    X = problem.X
    smoothers = [problem.smoothers.make_binned_smoother(bandwidth) for bandwidth in solution.selection.bandwidths]
    terms = [SmoothTerm.from_column(x, smoother) for x, smoother in zip(X.T, smoothers, strict=True)]
    batch_size = int(np.clip(BATCH_COEFFICIENT_COUNT / X.size, 1, MAX_PROBE_BATCH_SIZE))

    def fit_batch(start: int) -> list[NDArray[Any]]:
        columns = responses[:, start : start + batch_size]
        initial = np.zeros((len(terms), *columns.shape))
        coefficients, _ = backfit_terms(terms, columns, initial, tolerance=PROBE_TOLERANCE, max_sweeps=MAX_SWEEPS)
        partial_residuals = compute_partial_residuals(X, columns, coefficients)
        return [
            term.smoother.sum_by_bin(term.x * values) for term, values in zip(terms, partial_residuals, strict=True)
        ]

    batches = parallel_map(fit_batch, range(0, responses.shape[1], batch_size), progress)
    return [
        TermRegression(term.smoother, np.hstack([term.smoother.sum_by_bin(term.x**2), *tables]))
        for term, *tables in zip(terms, *batches, strict=True)
    ]
