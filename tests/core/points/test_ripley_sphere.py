"""Windows and Ripley's K on the sphere, against closed forms."""

import numpy as np
import pytest
import shapely

from geovariate.core.errors import InputError
from geovariate.core.points.ripley import ripley_k
from geovariate.core.points.window import Window
from geovariate.core.space import EARTH, Space
from geovariate.core.spatial.longitudes import fix_antimeridian
from geovariate.tests.helpers.point_patterns import compute_reference_k, make_irregular_window, make_uniform_points

UNIT_SPHERE = Space(1.0)
OCTANT_LATITUDE = np.degrees(np.arcsin(3**-0.5))  # of the vertices of an octant centred on the pole
ANTIMERIDIAN_WINDOWS = {
    "two parts": [shapely.box(178, 50, 180, 52), shapely.box(-180, 50, -178, 52)],
    "longitudes beyond 180": shapely.box(178, 50, 182, 52),
    "unwrapped": fix_antimeridian(shapely.box(-178, 50, 178, 52)),
}


def make_global_points(point_count):
    longitudes, sin_latitudes = np.random.default_rng(0).uniform([-180, -1], [180, 1], (point_count, 2)).T
    return np.column_stack([longitudes, np.degrees(np.arcsin(sin_latitudes))])


def fit_northern_hemisphere(correction):
    """Return the result for 60 points, their distances, and their latitudes in radians."""
    coords = np.abs(make_global_points(60)) * (2, 1) - (180, 0)
    window = shapely.box(-180, 0, 180, 90)
    result = ripley_k(
        coords, window, max_distance=0.9, steps=6, simulations=0, space=UNIT_SPHERE, correction=correction
    )
    points = UNIT_SPHERE.embed(coords)
    return result, UNIT_SPHERE.compute_distances(points, points), np.radians(coords[:, 1])


@pytest.fixture(scope="module")
def global_result():
    return ripley_k(make_global_points(1200), max_distance=1.3, steps=5, simulations=19, space=UNIT_SPHERE)


@pytest.fixture(scope="module")
def octant_hull():
    coords = np.array([[0, OCTANT_LATITUDE], [120, OCTANT_LATITUDE], [-120, OCTANT_LATITUDE], [5, 80]])
    return Window.from_convex_hull(coords, UNIT_SPHERE)


@pytest.mark.parametrize("bounds", [(10, 40, 30, 60), (170, -5, 200, 5), (-180, 60, 180, 90), (0, -60, 360, 60)])
def test_area_between_meridians_and_parallels(bounds):
    west, south, east, north = np.radians(bounds)
    expected = (east - west) * (np.sin(north) - np.sin(south))
    assert Window.from_polygons(shapely.box(*bounds), UNIT_SPHERE).area == pytest.approx(expected, rel=1e-6)


def test_isotropic_correction_in_hemisphere_uses_only_equator():
    result, distances, latitudes = fit_northern_hemisphere("isotropic")
    cosines = np.minimum(np.tan(latitudes[:, None]) / np.tan(np.clip(distances, 1e-9, 1.5)), 1)
    weights = 1 / (1 - np.arccos(cosines) / np.pi)
    np.testing.assert_allclose(result.K, compute_reference_k(weights, distances, result.r, 2 * np.pi), rtol=1e-8)


def test_border_correction_in_hemisphere_uses_only_equator():
    result, distances, latitudes = fit_northern_hemisphere("border")
    mean_counts = np.array([((distances[latitudes > r] <= r).sum(axis=1) - 1).mean() for r in result.r])
    np.testing.assert_allclose(result.K, 2 * np.pi / len(latitudes) * mean_counts, rtol=1e-8)


def test_global_random_k_equals_area_of_spherical_cap(global_result):
    np.testing.assert_allclose(global_result.K, 2 * np.pi * (1 - np.cos(global_result.r)), rtol=0.02)


def test_global_expected_l_equals_chord(global_result):
    np.testing.assert_allclose(global_result.envelope.expected, 2 * np.sin(global_result.r / 2))


def test_global_random_pair_correlation_equals_one(global_result):
    np.testing.assert_allclose(global_result.g, 1, atol=0.05)


def test_global_default_window_emits_warning(global_result):
    assert "whole globe" in global_result.notes[0]


def test_hull_around_pole_has_area_of_octant(octant_hull):
    assert octant_hull.area == pytest.approx(np.pi / 2, rel=1e-10)


def test_hull_around_pole_covers_pole_and_vertices_only(octant_hull):
    coords = np.array([[0, 90], [60, OCTANT_LATITUDE], [0, -90], [120, OCTANT_LATITUDE]])
    assert octant_hull.mask_covered(coords).tolist() == [True, False, False, True]


@pytest.mark.parametrize("window", ANTIMERIDIAN_WINDOWS.values(), ids=ANTIMERIDIAN_WINDOWS)
def test_antimeridian_is_not_a_boundary(window):
    greenwich_window = shapely.box(-2, 50, 2, 52)
    coords = make_uniform_points(greenwich_window, 80)
    shifted_coords = np.column_stack([coords[:, 0] % 360 - 180, coords[:, 1]])
    options = {"max_distance": 9e4, "simulations": 0, "space": EARTH}
    expected = ripley_k(coords, greenwich_window, **options)
    np.testing.assert_allclose(ripley_k(shifted_coords, window, **options).K, expected.K, rtol=1e-6)


@pytest.mark.parametrize("correction", ["isotropic", "translation", "border"])
def test_small_window_on_equator_matches_plane(correction):
    metres_per_degree = 6_371_000 * np.pi / 180
    window = make_irregular_window()
    coords = make_uniform_points(window, 150)
    options = {"correction": correction, "simulations": 0, "max_distance": 0.9, "steps": 5}
    lonlat_window = shapely.transform(window, lambda vertices: vertices / metres_per_degree)
    actual = ripley_k(coords / metres_per_degree, lonlat_window, space=EARTH, **options)
    np.testing.assert_allclose(actual.K, ripley_k(coords, window, **options).K, rtol=1e-6)


def test_distance_above_limit_is_rejected():
    with pytest.raises(InputError, match="on the globe the limit is 8,895,594"):
        ripley_k(make_global_points(30), max_distance=1e7, space=EARTH)


def test_translation_of_global_window_is_rejected():
    with pytest.raises(InputError, match="too much of the globe"):
        ripley_k(make_global_points(30), correction="translation", space=EARTH)
