"""Edge corrections in the plane, against closed forms and direct geometric constructions."""

from functools import cache

import numpy as np
import pytest
import shapely
from scipy.spatial.distance import cdist
from shapely.affinity import translate

from geovariate.core.points.ripley import ripley_k
from geovariate.tests.helpers.point_patterns import (
    UNIT_SQUARE,
    compute_reference_k,
    make_irregular_window,
    make_uniform_points,
)

MAX_EDGE_WEIGHT = 100
ROTATION = np.array([[0.8, 0.6], [-0.6, 0.8]])
ISOTROPIC_CASES = {
    "irregular": (make_irregular_window(), 7.3),
    "rotated rectangle": (shapely.transform(shapely.box(0, 0, 3, 2), lambda coords: coords @ ROTATION), 0.77),
    "distance beyond the diagonal": (shapely.box(0, 0, 3, 2), 3.7),
}
UNIT_SQUARE_REPRESENTATIONS = {
    "overlapping tiles": [
        shapely.box(0, 0, 0.6, 1),
        shapely.box(0.5, 0, 1, 0.5, ccw=False),
        shapely.box(0.6, 0.5, 1, 1),
    ],
    "repeated vertices": shapely.Polygon([(0, 0), (0, 1), (0, 1), (1, 1), (1, 1 - 1e-16), (1, 0)]),
    "collinear vertices": shapely.segmentize(UNIT_SQUARE, 0.001),
}


def compute_reference_isotropic_weight(window, centre, radius):
    """Split the circle at each boundary segment's line, and test the midpoint of each arc with GEOS."""
    if radius == 0:
        return 0
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(window))]
    starts = np.vstack([ring[:-1] for ring in rings]) - centre
    directions = np.vstack([np.diff(ring, axis=0) for ring in rings])
    normal_angles = np.arctan2(directions[:, 1], directions[:, 0]) + np.pi / 2
    line_distances = starts[:, 0] * np.cos(normal_angles) + starts[:, 1] * np.sin(normal_angles)
    half_angles = np.arccos(np.clip(line_distances / radius, -1, 1))
    crossing_angles = np.concatenate([normal_angles - half_angles, normal_angles + half_angles]) % (2 * np.pi)
    split_angles = np.sort(np.append(crossing_angles, [0, 2 * np.pi]))
    middle_angles = (split_angles[1:] + split_angles[:-1]) / 2
    x = centre[0] + radius * np.cos(middle_angles)
    y = centre[1] + radius * np.sin(middle_angles)
    inside_fraction = np.diff(split_angles) @ shapely.intersects_xy(window, x, y) / (2 * np.pi)
    return 1 / max(inside_fraction, 1 / MAX_EDGE_WEIGHT)


@cache
def fit_isotropic_case(name):
    """Return the result for points that include vertices and points on edges, their distances and reference weights."""
    window, max_distance = ISOTROPIC_CASES[name]
    vertices = shapely.get_coordinates(window)
    vertex_points = vertices[: -1 : 1 + len(vertices) // 12]
    edge_points = 0.7 * vertices[:2] + 0.3 * vertices[1:3]
    coords = np.unique(np.vstack([make_uniform_points(window, 20), vertex_points, edge_points]), axis=0)
    shapely.prepare(window)
    distances = cdist(coords, coords)
    weights = [
        [compute_reference_isotropic_weight(window, centre, radius) for radius in radii]
        for centre, radii in zip(coords, distances, strict=True)
    ]
    result = ripley_k(coords, window, max_distance=max_distance, steps=11, simulations=0, local_distance=max_distance)
    return result, distances, np.array(weights)


@pytest.mark.parametrize("name", ISOTROPIC_CASES)
def test_isotropic_k_matches_arc_construction(name):
    window, _ = ISOTROPIC_CASES[name]
    result, distances, weights = fit_isotropic_case(name)
    np.testing.assert_allclose(result.K, compute_reference_k(weights, distances, result.r, window.area), rtol=1e-8)


@pytest.mark.parametrize("name", ISOTROPIC_CASES)
def test_isotropic_local_k_matches_arc_construction(name):
    window, max_distance = ISOTROPIC_CASES[name]
    result, distances, weights = fit_isotropic_case(name)
    is_pair = distances <= max_distance
    local = result.local()
    np.testing.assert_allclose(local.K, (weights * is_pair).sum(axis=1) * window.area / (len(weights) - 1), rtol=1e-8)
    np.testing.assert_array_equal(local.neighbour_counts, is_pair.sum(axis=1) - 1)


def test_opposite_corners_get_maximum_weight():
    actual = ripley_k([[0, 0], [1, 1]], UNIT_SQUARE, max_distance=2, steps=1, simulations=0).K
    assert actual == pytest.approx([MAX_EDGE_WEIGHT])


@pytest.mark.parametrize("window", UNIT_SQUARE_REPRESENTATIONS.values(), ids=UNIT_SQUARE_REPRESENTATIONS)
@pytest.mark.parametrize("correction", ["isotropic", "translation", "border"])
def test_result_is_independent_of_window_representation(correction, window):
    coords = make_uniform_points(UNIT_SQUARE, 700)
    expected = ripley_k(coords, UNIT_SQUARE, correction=correction, simulations=0)
    actual = ripley_k(coords, window, correction=correction, simulations=0)
    np.testing.assert_allclose([actual.K, actual.g], [expected.K, expected.g], rtol=1e-9)


@pytest.mark.parametrize(
    "window",
    [make_irregular_window(), shapely.Polygon([(0, 0), (90, 60), (90, 61), (0, 2)])],
    ids=["irregular", "thin"],
)
def test_translation_k_matches_polygon_intersections(window):
    n = 22
    coords = make_uniform_points(window, n)
    weights = np.zeros((n, n))
    for i, j in zip(*np.triu_indices(n, 1), strict=True):
        overlap_area = (window & translate(window, *(coords[j] - coords[i]))).area
        weights[i, j] = window.area / max(overlap_area, window.area / MAX_EDGE_WEIGHT)
    result = ripley_k(
        coords, window, max_distance=window.area**0.5 / 2, steps=3, correction="translation", simulations=0
    )
    expected = compute_reference_k(weights + weights.T, cdist(coords, coords), result.r, window.area)
    np.testing.assert_allclose(result.K, expected, rtol=1e-3)


def test_border_pair_correlation_uses_centres_whose_kernel_support_is_inside():
    n = 300
    coords = make_uniform_points(UNIT_SQUARE, n)
    result = ripley_k(coords, UNIT_SQUARE, correction="border", steps=7, simulations=0)
    distances = cdist(coords, coords)
    np.fill_diagonal(distances, np.inf)
    boundary_distances = np.minimum(coords, 1 - coords).min(axis=1)
    half_width = 0.15 / n**0.5
    expected = []
    for r in result.r:
        u = (distances[boundary_distances > r + half_width] - r) / half_width
        kernel_values = 0.75 / half_width * np.maximum(1 - u**2, 0)
        expected.append(kernel_values.sum(axis=1).mean() / (n * 2 * np.pi * r))
    np.testing.assert_allclose(result.g, expected, rtol=1e-8)
