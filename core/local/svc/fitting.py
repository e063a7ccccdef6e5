"""The outer iteration: covariance parameters, row noise and basis sizes are updated until none of them changes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...arrays import BoolArray, FloatArray, IntArray
from ...model.metrics import compute_rmse
from ...progress import Progress, scale_progress
from .basis import SurfaceBasis
from .basis_sizes import INITIAL_SIZE, KNOTS_PER_FUNCTION, MAX_COEFFICIENT_COUNT, MIN_KNOT_COUNT, choose_sizes
from .noise import Observations, RowNoise, build_row_noise, build_variance_features, fit_variance_function
from .reml import PRIOR_MEAN, Posterior
from .sites import SiteLayout
from .working_model import MIN_ERROR_PARAMETERS, RowDiagnostics, WorkingModel

MAX_SAMPLE_ROW_COUNT = 20_000  # the error covariance and the variance function are estimated from so many rows
MAX_ITERATION_COUNT = 30
# Then the variance function is fixed and a gross response stays gross, which ends any cycle between them.
FREE_NOISE_ITERATION_COUNT = 10
MAX_FULL_PASS_COUNT = 4  # iterations over more rows than the sample
TYPICAL_ITERATION_COUNT = 6  # for progress only
GAIN_TOLERANCE = 0.5  # of `NewtonStep.gain`: the parameters are within about half a standard error of the optimum
INNER_GAIN_TOLERANCE = 1.5  # a smaller step of the priors waits for the joint step with the error parameters
NOISE_TOLERANCE = 0.03  # root mean squared change of the log noise variances
FULL_PASS_NOISE_TOLERANCE = 0.2  # weights that are this far off lose 2 % in the standard errors
INITIAL_PRIOR_STEP_COUNT = 3
MAX_PRIOR_STEP_COUNT = 12
STEP_RECOVERY_FACTOR = 1.5
DIAGNOSTIC_DRAW_COUNT = 32
MAX_ETA_STEP = 2.0

INITIAL_LOG_VARIANCE = -3.0
INITIAL_GAUSSIAN_ERRORS = (0.25, 0.08, 0.4)  # partial sill, range and nugget; the OLS residuals have variance 1
INITIAL_GLM_ERRORS = (0.1, 0.08, 0.05)
RESTART_LOG_VARIANCE = -8.0  # lets a variance that the sample could not detect recover on all rows
VARIANCE_PENALTY = 1.0  # a gamma hyperprior of shape 2 on the standard deviation, as a density of the log variance
GAUSSIAN_CONSTANT_VARIANCE = 1e12
GLM_CONSTANT_VARIANCE = 100.0  # keeps a separated term finite


@dataclass(frozen=True, eq=False)
class FitState:
    """Everything that an iteration updates, apart from the row noise."""

    basis: SurfaceBasis
    sizes: IntArray  # (p,)
    priors: FloatArray  # (p, 3)
    errors: FloatArray  # (3,)
    variance_coefficients: FloatArray  # (2 p,)


@dataclass(frozen=True, eq=False)
class SvcFit:
    """The last iteration."""

    model: WorkingModel
    posterior: Posterior
    state: FitState
    diagnostics: RowDiagnostics  # from `DIAGNOSTIC_DRAW_COUNT` draws
    converged: bool
    is_size_limited: BoolArray  # (p,) the term's basis would have grown beyond a limit


def fit_model(data: Observations, is_varying: BoolArray, seed: int, progress: Progress) -> SvcFit:
    """Fit the model to a sample of `data`, and then to all rows.

    Args:
        data: The rows, in random order.
        is_varying: Which terms (p,) have a surface.
        seed: Seed of the knots and of the posterior draws.
        progress: Receives the completed fraction.
    """
    sample = data.take_leading_rows(MAX_SAMPLE_ROW_COUNT)
    layout = SiteLayout(sample.points, seed)
    state, eta, noise = _initialise_fit(sample, layout, is_varying, seed)
    sample_fraction = np.sqrt(len(sample.y) / len(data.y))
    fit = _iterate_fit(
        sample,
        layout,
        state,
        eta,
        noise,
        is_sample=True,
        seed=seed,
        progress=scale_progress(progress, 0.0, sample_fraction),
    )
    if len(sample.y) == len(data.y):
        return fit

    layout = SiteLayout(data.points, seed)
    state = fit.state
    coefficients = state.basis.stack_coefficients(fit.posterior.mean, state.sizes)
    surfaces = state.basis.evaluate_surfaces(layout.anchors, coefficients)
    eta = np.einsum("np,np->n", surfaces[layout.stacked_anchors[layout.row_sites]], data.X)
    noise = build_row_noise(
        data,
        eta,
        held_out=eta,
        held_out_variance=np.exp(state.errors[0]),
        log_nugget=state.errors[2],
        variance_coefficients=state.variance_coefficients,
    )
    noise = replace(noise, within_ratio=fit.model.noise.within_ratio)
    sizes, _ = choose_sizes(fit.posterior, layout, information_ratio=len(data.y) / len(sample.y))
    priors = np.maximum(state.priors, [RESTART_LOG_VARIANCE, -np.inf, -np.inf])
    state = _resize_basis(replace(state, priors=priors), sizes, layout, seed)
    sample_converged = fit.converged
    del fit  # frees the sample's basis values
    fit = _iterate_fit(
        data,
        layout,
        state,
        eta,
        noise,
        is_sample=False,
        seed=seed,
        progress=scale_progress(progress, sample_fraction, 1.0),
    )
    return replace(fit, converged=sample_converged)


def estimate_uncertainty(posterior: Posterior) -> tuple[FloatArray, FloatArray]:
    """Return the mean squared error matrix (K, K) of the mean of `posterior`, and the priors (p, 3) behind it.

    REML often estimates a small variance as 0, and intervals from that estimate would be too narrow. These priors
    come from a hyperprior that avoids 0 instead (Chung et al. 2013).
    """
    products = posterior.products
    start = np.maximum(posterior.parameters, [RESTART_LOG_VARIANCE, -np.inf, -np.inf])
    penalised = Posterior(products, start, VARIANCE_PENALTY).maximise_objective(MAX_PRIOR_STEP_COUNT, GAIN_TOLERANCE)
    bias = posterior.mean - penalised.mean
    covariance = penalised.compute_covariance() + penalised.compute_parameter_covariance() + np.outer(bias, bias)
    return covariance, penalised.parameters


def _initialise_fit(
    data: Observations, layout: SiteLayout, is_varying: BoolArray, seed: int
) -> tuple[FitState, FloatArray, RowNoise]:
    """Return the initial state, linear predictor and noise."""
    p = len(is_varying)
    basis = SurfaceBasis.from_points(layout.points, MIN_KNOT_COUNT, seed)
    size = min(INITIAL_SIZE, len(basis.eigenvalues), MAX_COEFFICIENT_COUNT // p)
    state = FitState(
        basis=basis,
        sizes=size * is_varying.astype(np.intp),
        priors=np.tile(PRIOR_MEAN + np.array([INITIAL_LOG_VARIANCE, 0, 0]), (p, 1)),
        errors=np.log(INITIAL_GAUSSIAN_ERRORS if data.family is None else INITIAL_GLM_ERRORS),
        variance_coefficients=np.zeros(2 * p),
    )
    eta = np.zeros(len(data.y))
    if data.family is not None and data.family.name == "poisson":
        # Each count is shrunk towards its expectation under the null model.
        eta = np.log((data.y + 1) / (np.exp(data.offset) + 1))
    noise = build_row_noise(
        data,
        eta,
        held_out=eta,
        held_out_variance=data.level_scale**2,
        log_nugget=state.errors[2],
        variance_coefficients=state.variance_coefficients,
    )
    return state, eta, noise


def _iterate_fit(
    data: Observations,
    layout: SiteLayout,
    state: FitState,
    eta: FloatArray,
    noise: RowNoise,
    *,
    is_sample: bool,
    seed: int,
    progress: Progress,
) -> SvcFit:
    """Iterate from `state`. Unless `is_sample`, the error covariance and the variance function stay fixed."""
    constant_variance = GAUSSIAN_CONSTANT_VARIANCE if data.family is None else GLM_CONSTANT_VARIANCE
    max_iteration_count = MAX_ITERATION_COUNT if is_sample else MAX_FULL_PASS_COUNT
    noise_tolerance = NOISE_TOLERANCE if is_sample else FULL_PASS_NOISE_TOLERANCE
    previous_step = None
    step_fraction = 1.0
    iteration_count = 0
    while True:
        progress(1 - np.exp(-2 * iteration_count / TYPICAL_ITERATION_COUNT))
        iteration_count += 1
        model = WorkingModel(layout, data.X, noise, state.errors, state.basis, state.sizes)
        posterior = Posterior(model.accumulate_products(constant_variance), state.priors)
        if is_sample:
            step_count = INITIAL_PRIOR_STEP_COUNT if iteration_count == 1 else 1
            posterior = posterior.maximise_objective(step_count, INNER_GAIN_TOLERANCE)
        else:
            posterior = posterior.maximise_objective(MAX_PRIOR_STEP_COUNT, GAIN_TOLERANCE)
        state = replace(state, priors=posterior.parameters)
        sizes, is_size_limited = choose_sizes(posterior, layout)
        diagnostics = model.compute_diagnostics(posterior, DIAGNOSTIC_DRAW_COUNT, seed)
        is_settling = iteration_count > FREE_NOISE_ITERATION_COUNT
        next_state = state
        if is_sample and data.family is None and not is_settling:
            next_state = _update_variance_function(data, state, noise, diagnostics)
        eta = eta + np.clip(diagnostics.fitted - eta, -MAX_ETA_STEP, MAX_ETA_STEP)
        next_noise = build_row_noise(
            data,
            eta,
            held_out=diagnostics.held_out,
            held_out_variance=diagnostics.held_out_variance,
            log_nugget=next_state.errors[2],
            variance_coefficients=next_state.variance_coefficients,
        )
        excess = np.maximum(next_noise.excess, noise.excess) if is_settling else next_noise.excess
        next_noise = replace(next_noise, excess=excess, within_ratio=diagnostics.within_ratio)
        change = _measure_noise_change(layout, noise, state, next_noise, next_state)
        converged = bool((sizes == state.sizes).all() and change < noise_tolerance)
        if is_sample:
            step = posterior.compute_step(model.compute_error_score(posterior, seed))
            converged &= step.gain < GAIN_TOLERANCE
            # No line search is possible, since the working response changes too; so halve steps that oscillate.
            is_oscillating = previous_step is not None and step.is_reversal_of(previous_step)
            step_fraction = step_fraction / 2 if is_oscillating else min(1.0, STEP_RECOVERY_FACTOR * step_fraction)
            previous_step = step
            errors = np.maximum(next_state.errors + step_fraction * step.errors, MIN_ERROR_PARAMETERS)
            next_state = replace(next_state, priors=state.priors + step_fraction * step.priors, errors=errors)
        if converged or iteration_count == max_iteration_count:
            return SvcFit(model, posterior, state, diagnostics, converged, is_size_limited)
        del model, posterior
        state = _resize_basis(next_state, sizes, layout, seed)
        noise = next_noise


def _measure_noise_change(
    layout: SiteLayout, noise: RowNoise, state: FitState, next_noise: RowNoise, next_state: FitState
) -> float:
    """Return the root mean squared change of the sites' log noise variances."""
    variances = layout.compute_site_noise(noise.compute_variances(state.errors[2]), noise.within_ratio)
    next_variances = layout.compute_site_noise(
        next_noise.compute_variances(next_state.errors[2]), next_noise.within_ratio
    )
    return float(compute_rmse(np.log(next_variances / variances)))


def _update_variance_function(
    data: Observations, state: FitState, noise: RowNoise, diagnostics: RowDiagnostics
) -> FitState:
    """Return `state` with the variance function that the held-out errors of `diagnostics` support."""
    coefficients, log_nugget_change = fit_variance_function(
        build_variance_features(data.X, diagnostics.held_out / data.level_scale),
        (data.y - diagnostics.held_out) ** 2,
        np.exp(state.errors[2]) / data.weights,
        diagnostics.held_out_variance + noise.excess,
        state.variance_coefficients,
    )
    errors = state.errors + np.array([0, 0, log_nugget_change])
    return replace(state, errors=errors, variance_coefficients=coefficients)


def _resize_basis(state: FitState, sizes: IntArray, layout: SiteLayout, seed: int) -> FitState:
    """Return `state` with `sizes`, and with more knots if those need them."""
    basis = state.basis
    knot_count = min(round(KNOTS_PER_FUNCTION * sizes.max()), len(layout.points))
    if knot_count > len(basis.knots) and (sizes != state.sizes).any():
        basis = SurfaceBasis.from_points(layout.points[:MAX_SAMPLE_ROW_COUNT], knot_count, seed)
    return replace(state, basis=basis, sizes=np.minimum(sizes, len(basis.eigenvalues)))
