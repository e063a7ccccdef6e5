"""How many basis functions each surface needs."""

from __future__ import annotations

import numpy as np

from ...arrays import BoolArray, IntArray
from .reml import Posterior
from .sites import SiteLayout

INITIAL_SIZE = 60
MAX_SIZE = 800
MAX_SIZE_PER_SITE = 0.4  # more functions than this are not identifiable
MAX_COEFFICIENT_COUNT = 2_000
MAX_PASS_COST = 1e12  # n K^2
KNOTS_PER_FUNCTION = 1.4
MIN_KNOT_COUNT = 150
# A basis grows until the prior variance of its last functions is this fraction of their sampling variance. Further
# coefficients would be shrunk almost to 0.
MAX_SIGNAL_RATIO = 0.2
SIGNAL_RATIO_PER_SITE = 5e-5  # small data can afford a smaller fraction
INTERCEPT_SIGNAL_RATIO = 3.0  # the correlated errors absorb the detail that the intercept's basis omits
# The Matern 3/2 kernel's k-th eigenvalue in the plane falls as k^-2.5. A truncated basis overestimates the range,
# so a slower decay predicts the final size better.
SPECTRAL_DECAY = 1.7
MIN_GROWTH = 1.4
MAX_GROWTH = 3.0
MAX_UNREPORTED_SHORTFALL = 2.0  # a basis counts as limited if it should be this many times larger


def choose_sizes(
    posterior: Posterior, layout: SiteLayout, information_ratio: float = 1.0
) -> tuple[IntArray, BoolArray]:
    """Return the basis sizes (p,) for `information_ratio` times the data of `posterior`, and which a limit cut."""
    basis = posterior.products.basis
    sizes = posterior.products.sizes
    requested = sizes.copy()
    target_ratio = min(SIGNAL_RATIO_PER_SITE * len(layout.points), MAX_SIGNAL_RATIO)
    for j in np.flatnonzero(sizes).tolist():
        ratios = posterior.compute_signal_ratios(j)
        last_ratio = information_ratio * ratios[-max(1, len(ratios) // 8) :].mean()
        growth = (last_ratio / (target_ratio if j else INTERCEPT_SIGNAL_RATIO)) ** (1 / SPECTRAL_DECAY)
        if growth > MIN_GROWTH:
            requested[j] *= min(growth, MAX_GROWTH)
    requested = np.minimum(requested, int(MAX_SIZE_PER_SITE * len(layout.points)))
    if len(basis.eigenvalues) < len(basis.knots):  # more knots would not raise the numerical rank
        requested = np.minimum(requested, len(basis.eigenvalues))
    increments = np.maximum(np.minimum(requested, MAX_SIZE) - sizes, 0)
    budget = min(MAX_COEFFICIENT_COUNT, np.sqrt(MAX_PASS_COST / len(layout.stacked_anchors))) - sizes.sum()
    granted = sizes + (increments * np.clip(budget / max(increments.sum(), 1), 0, 1)).astype(np.intp)
    # A small remainder of the budget is not worth another pass.
    if (granted <= MIN_GROWTH * sizes).all() and (granted < requested).any():
        granted = sizes
    return granted, requested > MAX_UNREPORTED_SHORTFALL * granted
