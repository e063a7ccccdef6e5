"""Seasonal cycles, trends, seasonal means and serial correlation."""

import numpy as np
import pytest
from scipy.signal import detrend

from geovariate.benchmarks.calibration import get_study
from geovariate.benchmarks.calibration.components import (
    generate_autoregressive_series,
    generate_forecast,
    make_month_labels,
)
from geovariate.core.components.forecast_skill import CLIMATOLOGY, REGULARIZED
from geovariate.core.components.pcr import pcr
from geovariate.core.components.seasons import compute_seasonal_means, parse_season
from geovariate.core.components.serial_correlation import estimate_autocorrelation
from geovariate.core.components.spatial_pca import spatial_pca
from geovariate.core.components.time_axis import TimeAxis
from geovariate.core.errors import InputError, SeriousWarning
from geovariate.tests.helpers.reference_data import assert_close
from geovariate.tests.helpers.spatial_patterns import NO_PENALTIES, compute_subspace_distance, make_patch_field

MONTHS = make_month_labels(48)


def compute_leading_eofs(anomalies):
    return np.linalg.svd(anomalies)[2][:2].T


def test_monthly_anomalies_are_departures_from_each_calendar_month():
    coords, Y, _ = make_patch_field(30, 48)
    by_year = Y.reshape(4, 12, 30)
    expected = compute_leading_eofs((by_year - by_year.mean(axis=0)).reshape(48, 30))
    result = spatial_pca(coords, Y, times=MONTHS, components=2, **NO_PENALTIES)
    assert compute_subspace_distance(result.patterns, expected) < 1e-7


def test_detrending_matches_scipy():
    coords, Y, _ = make_patch_field(30, 20)
    result = spatial_pca(coords, Y, detrend=True, components=2, **NO_PENALTIES)
    assert compute_subspace_distance(result.patterns, compute_leading_eofs(detrend(Y, axis=0))) < 1e-7


@pytest.mark.parametrize(("step_hours", "period_hours"), [(24 * 8, 24 * 365.2425), (1, 24)])
def test_daily_and_hourly_data_lose_their_cycle(step_hours, period_hours):
    coords, Y, true_patterns = make_patch_field(40, 120, strength=3)
    hours = step_hours * np.arange(120)
    times = (np.datetime64("2001-01-01T00:00") + hours.astype("timedelta64[h]")).astype(str)
    Y += 50 * np.outer(np.sin(2 * np.pi * hours / period_hours), coords[:, 0])
    result = spatial_pca(coords, Y, times=times, components=3, **NO_PENALTIES)
    assert compute_subspace_distance(result.patterns, true_patterns) < 0.15


def test_cross_validation_is_invariant_to_cycle_and_trend():
    coords, Y, _ = make_patch_field(40, 48)
    options = {"times": MONTHS, "detrend": True, "sparseness": 0}
    expected = spatial_pca(coords, Y, **options)
    cycle = np.tile(np.random.default_rng(0).normal(size=(12, 40)), (4, 1))
    trend = np.outer(np.array(MONTHS, dtype="datetime64[s]").astype(float) / 1e8, coords[:, 0])
    actual = spatial_pca(coords, Y + 30 * (cycle + trend), **options)
    assert actual.smoothness == pytest.approx(expected.smoothness, rel=1e-5)
    assert_close(actual.patterns, expected.patterns, 1e-5)


def test_short_record_keeps_its_cycle_with_a_serious_warning():
    coords, Y, _ = make_patch_field(30, 12)
    result = spatial_pca(coords, Y, times=MONTHS[:12], components=2, **NO_PENALTIES)
    assert compute_subspace_distance(result.patterns, compute_leading_eofs(Y - Y.mean(axis=0))) < 1e-10
    assert isinstance(result.notes[0], SeriousWarning)


def test_held_out_forecast_matches_refit_without_its_buffer():
    coords, X, Y = generate_forecast(np.random.default_rng(0), n=48, seasonal_amplitude=2, coupling=0.7)
    is_training = np.abs(np.arange(48) - 20) > 2
    refit = pcr(coords, X[is_training], Y[is_training], times=np.array(MONTHS)[is_training], smoothness=0)
    expected = refit.forecast(X[20:21], MONTHS[20:21])
    errors = pcr(coords, X, Y, times=MONTHS, smoothness=0, buffer=2).errors
    assert_close(errors[REGULARIZED, 20], expected.values[0] - Y[20], 1e-6)
    assert_close(errors[CLIMATOLOGY, 20], expected.climatology[0] - Y[20], 1e-6)


def test_baseline_of_a_site_without_one_month_is_its_other_monthly_means():
    coords, X, Y = generate_forecast(np.random.default_rng(0), n=48, seasonal_amplitude=2)
    Y[::12, 0] = np.nan
    result = pcr(coords, X, Y, times=MONTHS, smoothness=0, detrend=False)
    assert result.forecast(X[:1], ["2005-03"]).climatology[0, 0] == pytest.approx(Y[2::12, 0].mean(), abs=1e-5)


@pytest.mark.parametrize("autocorrelation", [0.0, 0.5, 0.8])
def test_autocorrelation_is_unbiased_beside_many_terms(autocorrelation):
    series = generate_autoregressive_series(np.random.default_rng(0), 36, 500, autocorrelation)
    assert estimate_autocorrelation(series, np.tile(np.eye(12), (3, 1))) == pytest.approx(autocorrelation, abs=0.051)


@pytest.mark.parametrize(("text", "expected"), [("JJA", (5, 6, 7)), ("ndjf", (10, 11, 0, 1)), ("July", (6,))])
def test_season_is_parsed(text, expected):
    assert parse_season(text) == expected


@pytest.mark.parametrize("text", ["J", "JAJ", "summer", " "])
def test_unknown_season_is_rejected(text):
    with pytest.raises(InputError, match="not a season"):
        parse_season(text)


def test_winter_spans_the_years_end_and_needs_every_month():
    values = np.tile(np.arange(48.0)[:, None], 2)
    values[12, 1] = np.nan
    means, times = compute_seasonal_means(values, TimeAxis.from_labels(MONTHS), parse_season("DJF"))
    assert times.labels == ["2002", "2003", "2004"]
    np.testing.assert_allclose(means, [[12, np.nan], [24, 24], [36, 36]])


@pytest.mark.parametrize("scenario", ["unrelated, with a seasonal cycle", "unrelated, AR(1) 0.8"])
def test_unrelated_fields_rarely_have_skill(scenario):
    assert get_study("pcrforecast", scenario).run(20)["beats climatology"].mean <= 0.1


def test_coupled_fields_have_skill():
    assert get_study("pcrforecast", "coupling 0.7").run(10)["beats climatology"].mean >= 0.8


@pytest.mark.parametrize("scenario", ["AR(1) 0.8 noise", "white noise, 30 % of rows repeated"])
def test_noise_rarely_gives_a_pattern(scenario):
    assert get_study("spatialpca", scenario).run(15)["a pattern holds"].mean <= 0.14
