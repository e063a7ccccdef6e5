"""Ripley's K and related functions against direct sums with exact weights, which spatstat confirms."""

import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
import pytest
import shapely

from geovariate.core.points.envelope import compute_envelope
from geovariate.core.points.ripley import ripley_k
from geovariate.tests.helpers.reference_data import get_reference_path, read_reference_csv, read_reference_json

RECTANGULAR_DATASETS = ["cells", "redwood", "japanesepines", "amacrine", "ties", "thin_strip"]
POLYGONAL_DATASETS = ["chorley", "gordon", "archipelago"]
COLUMNS_BY_CORRECTION = {"isotropic": "iso", "translation": "trans", "border": "border", "none": "none"}
GEOPACKAGE_HEADER_SIZES = (8, 40, 56, 56, 72)  # bytes before the WKB, by the envelope code in the header's flags


@cache
def read_geopackage(name):
    """Return the geometries and the columns, without QGIS."""
    with closing(sqlite3.connect(f"{get_reference_path(name).as_uri()}?immutable=1", uri=True)) as connection:
        query = "select table_name, column_name from gpkg_geometry_columns"
        table_name, geometry_column = connection.execute(query).fetchone()
        cursor = connection.execute(f'select * from "{table_name}"')
        column_names = [description[0] for description in cursor.description]
        columns = dict(zip(column_names, zip(*cursor, strict=True), strict=True))
    wkb = [blob[GEOPACKAGE_HEADER_SIZES[blob[3] >> 1 & 7] :] for blob in columns[geometry_column]]
    return shapely.from_wkb(wkb), columns


def read_field(dataset, field):
    _, columns = read_geopackage(f"points/{dataset}/data.gpkg")
    return columns[field]


def read_expected_curve(dataset, file_stem, correction):
    return read_reference_csv(f"points/{dataset}/{file_stem}.csv")[COLUMNS_BY_CORRECTION[correction]]


def fit_dataset(dataset, coords=None, **options):
    if coords is None:
        points, _ = read_geopackage(f"points/{dataset}/data.gpkg")
        coords = shapely.get_coordinates(points)
    window, _ = read_geopackage(f"points/{dataset}/window.gpkg")
    max_distance = read_reference_json(f"points/{dataset}/info.json")["rmax"]
    return ripley_k(coords, window, max_distance=max_distance, steps=50, simulations=0, duplicates="keep", **options)


def is_approximate(result):
    return any("approximate" in remark for remark in result.remarks)


def assert_curves_match(actual, expected, *, approximate=False):
    absolute_tolerance = 1e-12 * np.nan_to_num(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=1e-3 if approximate else 1e-8, atol=absolute_tolerance)


@pytest.fixture(scope="module")
def envelope():
    """The envelopes from the 39 patterns that spatstat simulated."""
    patterns = read_reference_csv("points/japanesepines/envelope_simulations.csv")
    coords = np.column_stack([patterns["x"], patterns["y"]])
    simulated = np.array([fit_dataset("japanesepines", coords[patterns["sim"] == number]).L for number in range(1, 40)])
    observed = fit_dataset("japanesepines")
    return compute_envelope(observed.L, simulated, observed.r, level=1 / 40, scales=np.ones(50))


@pytest.mark.parametrize("correction", COLUMNS_BY_CORRECTION)
@pytest.mark.parametrize("dataset", RECTANGULAR_DATASETS + POLYGONAL_DATASETS)
def test_k_matches_reference(dataset, correction):
    result = fit_dataset(dataset, correction=correction)
    assert is_approximate(result) == (correction == "translation" and dataset in POLYGONAL_DATASETS)
    np.testing.assert_allclose(result.r, read_reference_csv(f"points/{dataset}/k.csv")["r"], rtol=1e-12)
    assert_curves_match(result.K, read_expected_curve(dataset, "k", correction), approximate=is_approximate(result))


@pytest.mark.parametrize("dataset", ["redwood", "gordon"])
def test_l_matches_reference(dataset):
    assert_curves_match(fit_dataset(dataset).L, read_reference_csv(f"points/{dataset}/k.csv")["L_iso"])


@pytest.mark.parametrize("dataset", ["redwood", "gordon"])
def test_n_squared_normalisation_matches_reference(dataset):
    expected = read_reference_csv(f"points/{dataset}/k.csv")["iso_n2_strict"]
    assert_curves_match(fit_dataset(dataset, normalisation="n^2").K, expected)


@pytest.mark.parametrize("correction", ["isotropic", "translation"])
@pytest.mark.parametrize("dataset", ["cells", "redwood", "japanesepines", "amacrine", "gordon"])
def test_pair_correlation_matches_reference(dataset, correction):
    result = fit_dataset(dataset, correction=correction)
    assert_curves_match(result.g, read_expected_curve(dataset, "pcf", correction), approximate=is_approximate(result))


@pytest.mark.parametrize("correction", COLUMNS_BY_CORRECTION)
@pytest.mark.parametrize(
    ("dataset", "from_type", "to_type"),
    [
        ("amacrine", "on", "off"),
        ("amacrine", "off", "on"),
        ("chorley", "larynx", "lung"),
        ("chorley", "lung", "larynx"),
    ],
)
def test_cross_k_matches_reference(dataset, from_type, to_type, correction):
    result = fit_dataset(
        dataset, correction=correction, types=read_field(dataset, "type"), between=(from_type, to_type)
    )
    expected = read_expected_curve(dataset, f"kcross_{from_type}_to_{to_type}", correction)
    assert_curves_match(result.K, expected, approximate=is_approximate(result))


@pytest.mark.parametrize("correction", ["isotropic", "translation", "border"])
@pytest.mark.parametrize(
    ("scaling", "file_stem"), [("absolute", "kinhom_plain"), ("renormalised", "kinhom_renormalised")]
)
@pytest.mark.parametrize("dataset", ["redwood", "gordon"])
def test_inhomogeneous_k_matches_reference(dataset, scaling, file_stem, correction):
    result = fit_dataset(dataset, correction=correction, intensity=read_field(dataset, "lambda"), scaling=scaling)
    expected = read_expected_curve(dataset, file_stem, correction)
    assert_curves_match(result.K, expected, approximate=is_approximate(result))


def test_pointwise_envelope_matches_spatstat(envelope):
    expected = read_reference_csv("points/japanesepines/envelope.csv")
    assert_curves_match(envelope.pointwise_lower, expected["pointwise_lo"])
    assert_curves_match(envelope.pointwise_upper, expected["pointwise_hi"])


def test_global_envelope_matches_spatstat(envelope):
    expected = read_reference_csv("points/japanesepines/envelope.csv")
    assert_curves_match(envelope.global_lower, expected["global_lo"])
    assert_curves_match(envelope.global_upper, expected["global_hi"])


def test_mad_test_matches_spatstat(envelope):
    expected = read_reference_json("points/japanesepines/info.json")["envelope_tests"]
    assert envelope.observed_deviation == pytest.approx(expected["mad"], rel=1e-8)
    assert envelope.p_value == pytest.approx(expected["mad_p"], rel=1e-8)
