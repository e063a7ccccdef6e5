import numpy as np
import pytest
from scipy import signal

from geovariate.core.areal.mcmc.diagnostics import compute_diagnostics


def simulate_ar1_chains():
    return signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(4, 5_000, 30)), axis=1)


def test_diagnostics_of_stationary_ar1_chains_match_closed_form():
    diagnostics = compute_diagnostics(simulate_ar1_chains())
    assert diagnostics.ess.mean() == pytest.approx(20_000 * 0.2 / 1.8, rel=0.05)
    assert diagnostics.rhat.max() < 1.01


def test_rhat_of_shifted_chain_matches_closed_form():
    draws = simulate_ar1_chains()
    draws[0] += 2 * draws.std()
    assert compute_diagnostics(draws).rhat.mean() == pytest.approx((1 + 4 * 1.5 / 7) ** 0.5, rel=0.02)
