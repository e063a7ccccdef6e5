"""Variograms and kriging of the meuse data, against gstat and nlme."""

import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose

from geovariate.core.geostats.anisotropy import ISOTROPIC, Anisotropy
from geovariate.core.geostats.empirical import Binning, compute_directional_variograms, compute_empirical_variogram
from geovariate.core.geostats.kriging import Kriging
from geovariate.core.geostats.least_squares import fit_least_squares
from geovariate.core.geostats.models import FixedParameters, VariogramModel
from geovariate.core.geostats.survey import Survey
from geovariate.core.geostats.variogram import variogram
from geovariate.tests.helpers.reference_data import (
    SAMPLE_DIRECTORY,
    get_reference_path,
    read_reference_csv,
    read_reference_json,
)

KINDS_BY_GSTAT_NAME = {"Exp": "exponential", "Sph": "spherical", "Gau": "gaussian", "Mat": "matern"}
WKB_POINT_SIZE = 21
TWO_BINS = Binning(max_distance=900, bin_count=2)

parametrize_fixed_names = pytest.mark.parametrize(
    "fixed_names", [("nugget",), ("partial_sill",), ("range",), ("nugget", "partial_sill"), ("nugget", "range")]
)
# The suffix names the reference columns: "" for global kriging, "_n30" for the nearest 30 points.
parametrize_kriging_cases = pytest.mark.parametrize(
    ("case_name", "suffix"),
    [(case_name, "") for case_name in ("ok_exp", "ok_sph", "ok_gau", "ok_mat", "uk_sqrt_dist", "uk_xy")]
    + [("ok_exp", "_n30"), ("uk_sqrt_dist", "_n30")],
)


@cache
def read_points(path, *fields):
    """Return the coordinates of a GeoPackage's points, then each of `fields`."""
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        table, geometry = database.execute("SELECT table_name, column_name FROM gpkg_geometry_columns").fetchone()
        rows = database.execute(f"SELECT {geometry}, {', '.join(fields)} FROM {table} ORDER BY uid").fetchall()
    blobs, *columns = zip(*rows, strict=True)
    points = shapely.from_wkb([blob[-WKB_POINT_SIZE:] for blob in blobs])
    return shapely.get_coordinates(points), *map(np.array, columns)


def make_meuse_survey(formula="1", **options):
    coords, log_zinc, sqrt_dist = read_points(SAMPLE_DIRECTORY / "meuse.gpkg", "log_zinc", "sqrt_dist")
    trend = "linear" if "x + y" in formula else "constant"
    return Survey(coords, log_zinc, sqrt_dist if "sqrt_dist" in formula else None, trend=trend, **options)


def make_meuse_kriging(case_name, suffix):
    case = read_reference_json("kriging/meuse/kriging.json")[case_name]
    parameters = case["variogram"]
    model = VariogramModel(KINDS_BY_GSTAT_NAME[parameters["model"]], **convert_parameters(parameters))
    return Kriging(make_meuse_survey(case["formula"]), model, max_points=30 if suffix else 0)


def convert_parameters(reference):
    return {"nugget": reference["nugget"], "partial_sill": reference["psill"], "range": reference["range"]}


def assert_parameters_match(model, expected, fixed_names=(), **tolerances):
    assert_allclose([getattr(model, name) for name in expected], list(expected.values()), **tolerances)
    for name in fixed_names:
        assert getattr(model, name) == expected[name]


def assert_prediction_matches(actual, file_name, suffix):
    expected = read_reference_csv(f"kriging/meuse/{file_name}.csv")
    untied_rows = expected["tie_n30"] == 0 if suffix else slice(None)
    assert_allclose(actual.predicted[untied_rows], expected[f"pred{suffix}"][untied_rows], rtol=0, atol=1e-8)
    assert_allclose(actual.variance[untied_rows], expected[f"var{suffix}"][untied_rows], rtol=0, atol=1e-8)
    assert actual.variance.min() >= 0


@pytest.mark.parametrize(
    ("case_name", "formula", "binning"),
    [
        ("default", "1", Binning()),
        ("width100", "1", Binning(max_distance=1500)),
        ("residual", "sqrt_dist", Binning()),
        ("cressie", "1", Binning(estimator="robust")),
    ],
)
def test_empirical_variogram_matches_gstat(case_name, formula, binning):
    actual = compute_empirical_variogram(make_meuse_survey(formula), binning)
    expected = read_reference_csv(f"kriging/meuse/variogram_{case_name}.csv")
    assert actual.pair_counts.tolist() == expected["np"].tolist()
    assert_allclose(
        [actual.lower_edges, actual.upper_edges, actual.distances, actual.semivariances],
        [expected["lower"], expected["upper"], expected["dist"], expected["gamma"]],
        rtol=1e-9,
    )


def test_covariogram_matches_gstat():
    """gstat 2.1: variogram(log(zinc) ~ 1, cutoff = 900, width = 450, covariogram = TRUE)."""
    actual = compute_empirical_variogram(make_meuse_survey(), TWO_BINS)
    assert_allclose(actual.covariances, [0.1649516809291, -0.0385534408034], rtol=1e-9)


def test_directional_variograms_match_gstat():
    """gstat 2.1: variogram(log(zinc) ~ 1, cutoff = 900, width = 450, alpha = c(0, 45, 90, 135))."""
    actual = compute_directional_variograms(make_meuse_survey(), TWO_BINS)
    expected_counts = {0: [371, 661], 45: [403, 865], 90: [309, 448], 135: [284, 388]}
    assert {azimuth: bins.pair_counts.tolist() for azimuth, bins in actual.items()} == expected_counts
    expected_semivariances = [0.288733747384, 0.217540053229, 0.348371647029, 0.458550440432]
    assert_allclose([bins.semivariances[0] for bins in actual.values()], expected_semivariances, rtol=1e-9)


@pytest.mark.parametrize("gstat_name", KINDS_BY_GSTAT_NAME)
def test_least_squares_fit_attains_global_minimum(gstat_name):
    expected = read_reference_json("kriging/meuse/wls_fits.json")[gstat_name]["minimum"]
    fit = variogram(make_meuse_survey(), KINDS_BY_GSTAT_NAME[gstat_name], method="wls")
    bins = fit.bins
    residuals = bins.semivariances - fit.model.compute_semivariance(bins.distances)
    assert np.sum(bins.pair_counts / bins.distances**2 * residuals**2) <= expected["weighted_sse"] * (1 + 1e-6)
    assert_parameters_match(fit.model, convert_parameters(expected), rtol=1e-3, atol=1e-6)
    assert fit.has_spatial_structure


@parametrize_fixed_names
def test_least_squares_fit_with_parameters_fixed_at_optimum_recovers_others(fixed_names):
    expected = convert_parameters(read_reference_json("kriging/meuse/wls_fits.json")["Sph"]["minimum"])
    fixed = FixedParameters(**{name: expected[name] for name in fixed_names})
    actual = fit_least_squares(compute_empirical_variogram(make_meuse_survey()), "spherical", fixed)
    assert_parameters_match(actual, expected, fixed_names, rtol=1e-3)


@parametrize_fixed_names
def test_likelihood_fit_with_parameters_fixed_at_optimum_recovers_others(fixed_names):
    expected = convert_parameters(read_reference_json("kriging/meuse/likelihood_fits.json")["ml_sqrt_dist"])
    fixed = FixedParameters(**{name: expected[name] for name in fixed_names})
    actual = variogram(make_meuse_survey("sqrt_dist"), "exponential", method="ml", fixed=fixed).model
    assert_parameters_match(actual, expected, fixed_names, rtol=1e-3)


@pytest.mark.parametrize("case_name", ["ml_constant", "ml_sqrt_dist", "reml_sqrt_dist"])
def test_likelihood_fit_matches_nlme(case_name):
    expected = read_reference_json("kriging/meuse/likelihood_fits.json")[case_name]
    method, _, formula = case_name.partition("_")
    fit = variogram(make_meuse_survey(formula), "exponential", method=method)
    assert fit.best.log_likelihood == pytest.approx(expected["loglik"], abs=1e-5)
    assert_parameters_match(fit.model, convert_parameters(expected) | {"phi": expected["phi"]}, rtol=0.01)


@parametrize_kriging_cases
def test_predictions_match_gstat(case_name, suffix):
    kriging = make_meuse_kriging(case_name, suffix)
    coords, sqrt_dist = read_points(get_reference_path("kriging/meuse/targets.gpkg"), "sqrt_dist")
    assert_prediction_matches(kriging.predict(coords, sqrt_dist if kriging.data.names else None), case_name, suffix)


@parametrize_kriging_cases
def test_leave_one_out_matches_gstat(case_name, suffix):
    actual = make_meuse_kriging(case_name, suffix).leave_one_out()
    assert_prediction_matches(actual.prediction, f"{case_name}_loo", suffix)
    expected = read_reference_json("kriging/meuse/kriging.json")[case_name][f"loo{suffix}"]
    for name in ("rmse", "mean_error", "mean_squared_z"):
        assert getattr(actual, name) == pytest.approx(expected[name], abs=1e-8)


@pytest.mark.parametrize(
    ("model", "anisotropy", "expected"),
    [
        (VariogramModel("exponential", 0.05, 0.6, 400), Anisotropy(40, 0.5), (5.66733360510, 0.339453292466)),
        (VariogramModel("matern", 0.05, 0.6, 300, shape=0.8), ISOTROPIC, (5.97668189190, 0.202947631633)),
        (VariogramModel("powered", 0.05, 0.6, 300, shape=1.3), ISOTROPIC, (6.00240251887, 0.273296075773)),
    ],
)
def test_anisotropy_and_shape_parameters_match_gstat(model, anisotropy, expected):
    """gstat 2.1: krige with anis = c(40, 0.5), with "Mat" and kappa = 0.8, and with "Exc" and kappa = 1.3."""
    actual = Kriging(make_meuse_survey(anisotropy=anisotropy), model).predict([[179_500, 331_000]])
    assert_allclose((actual.predicted[0], actual.variance[0]), expected, rtol=0, atol=1e-8)
