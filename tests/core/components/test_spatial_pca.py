"""Regularized spatial PCA on planted patterns, special geometries and invalid input."""

import numpy as np
import pytest

from geovariate.core.components.spatial_pca import spatial_pca
from geovariate.core.errors import InputError
from geovariate.core.space import EARTH
from geovariate.tests.helpers.reference_data import assert_close
from geovariate.tests.helpers.spatial_patterns import NO_PENALTIES, compute_subspace_distance, make_patch_field

EXTREME_SHAPES = [(4, 5), (5, 40), (150, 5), (150, 400)]


@pytest.fixture(scope="module")
def default_result():
    coords, Y, _ = make_patch_field()
    return spatial_pca(coords, Y)


def make_global_field():
    """Return a 15-degree grid with both poles, a field with one patch on meridian 0, and that patch."""
    longitudes, latitudes = np.meshgrid(np.arange(0, 360, 15.0), np.arange(-90, 91, 15.0))
    coords = np.column_stack([longitudes.ravel(), latitudes.ravel()])
    patch = np.exp(6 * EARTH.embed(coords)[:, 0] / EARTH.radius)
    patch /= np.linalg.norm(patch)
    rng = np.random.default_rng(2)
    return coords, rng.normal(size=(20, 1)) * 8 * patch + rng.normal(size=(20, len(coords))), patch


def fit_global_field(coords, Y):
    return spatial_pca(coords, Y, components=1, weights=np.cos(np.radians(coords[:, 1])), space=EARTH)


@pytest.fixture(scope="module")
def global_result():
    coords, Y, _ = make_global_field()
    return fit_global_field(coords, Y)


def test_defaults_recover_planted_patterns(default_result):
    *_, true_patterns = make_patch_field()
    eof_error = compute_subspace_distance(default_result.eofs, true_patterns)
    assert default_result.n_components == 3
    assert compute_subspace_distance(default_result.patterns, true_patterns) < 0.5 * eof_error


def test_selected_penalties_are_inside_searched_ranges(default_result):
    smoothness_grid = default_result.smoothness_curve.penalties
    sparseness_grid = default_result.sparseness_curve.penalties
    assert smoothness_grid[1] < default_result.smoothness < smoothness_grid[-1]
    assert sparseness_grid[1] < default_result.sparseness < sparseness_grid[-1]


@pytest.mark.parametrize("unit", [1e-20, 1e15])
def test_result_is_invariant_to_units_row_order_and_orientation(default_result, unit):
    coords, Y, _ = make_patch_field()
    order = np.random.default_rng(1).permutation(len(coords))
    transformed_coords = coords[order] @ np.array([[0.8, 0.6], [-0.6, 0.8]]) * 1e5 + 4e6
    result = spatial_pca(transformed_coords, (Y[:, order] + 50) * unit)
    assert_close(result.patterns, default_result.patterns[order], 1e-7)
    assert result.sparseness / unit**2 == pytest.approx(default_result.sparseness, rel=1e-7)


def test_white_noise_emits_warning():
    coords, Y, _ = make_patch_field(strength=0)
    assert "supports no pattern" in spatial_pca(coords, Y).notes[0]


def test_global_grid_recovers_patch_across_meridian_zero(global_result):
    *_, patch = make_global_field()
    assert global_result.patterns[:, 0] @ patch > 0.97


def test_each_pole_is_one_site(global_result):
    assert "48 sites share 2 locations" in global_result.notes[0]


def test_global_patterns_are_invariant_to_longitude_shift(global_result):
    coords, Y, _ = make_global_field()
    coords[:, 0] = (coords[:, 0] + 77) % 360 - 180
    assert_close(fit_global_field(coords, Y).patterns, global_result.patterns, 1e-7)


def test_global_surface_is_continuous_at_meridian_zero(global_result):
    west_values, east_values = global_result.patterns_at([[359.9999, 7], [0.0001, 7]])
    assert_close(west_values, east_values, 1e-4)


def test_coincident_sites_keep_their_weight():
    coords, Y, _ = make_patch_field(40)
    indices = np.r_[:40, 3, 3, 7]
    Y = Y[:, indices]
    result = spatial_pca(coords[indices], Y, components=2, **NO_PENALTIES)
    expected = np.linalg.svd(Y - Y.mean(axis=0))[2][:2].T
    assert compute_subspace_distance(result.patterns, expected) < 1e-10
    assert "5 sites share 2 locations" in result.notes[0]


def test_nearly_coincident_sites_do_not_cause_overshoot():
    coords, Y, _ = make_patch_field(60)
    coords[1] = coords[0] + 5e-6
    result = spatial_pca(coords, Y, components=1, **NO_PENALTIES)
    targets, *_ = make_patch_field(500)
    assert np.abs(result.patterns_at(targets)).max() < 2 * np.abs(result.patterns).max()


def test_imputation_of_scattered_missing_values_preserves_accuracy():
    coords, Y, true_patterns = make_patch_field(strength=3)
    is_missing = np.random.default_rng(4).uniform(size=Y.shape) < 0.15
    complete_result = spatial_pca(coords, Y)
    result = spatial_pca(coords, np.where(is_missing, np.nan, Y))
    complete_error = compute_subspace_distance(complete_result.patterns, true_patterns)
    assert result.n_components == 3
    assert compute_subspace_distance(result.patterns, true_patterns) < 1.25 * complete_error
    np.testing.assert_allclose(result.variances, complete_result.variances, rtol=0.08)
    assert f"Imputed {is_missing.sum():,} missing values" in result.notes[0]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"Y": np.ones((9, 20))}, "Every site is constant"),
        ({"Y": np.eye(4, 20)}, "Cross-validation needs at least 5 times"),
        ({"coords": np.ones((20, 2))}, "at least 4 distinct site locations"),
        ({"components": 9}, "COMPONENTS is 9, but .* allow 6 patterns"),
        ({"smoothness": -1}, "SMOOTHNESS must be finite and non-negative, not -1"),
        ({"Y": np.broadcast_to(1.0, (9, 400_000))}, "400,000 sites.*300,000"),
    ],
)
def test_invalid_input_is_rejected(overrides, message):
    coords, Y, _ = make_patch_field(20, 9)
    with pytest.raises(InputError, match=message):
        spatial_pca(**{"coords": coords, "Y": Y} | overrides)


@pytest.mark.parametrize(("p", "n"), EXTREME_SHAPES)
def test_patterns_are_orthonormal_for_extreme_shapes(p, n):
    coords, Y, _ = make_patch_field(p, n)
    result = spatial_pca(coords, Y)
    assert_close(result.patterns.T @ result.patterns, np.eye(result.n_components), 1e-9)


@pytest.mark.parametrize(("p", "n"), EXTREME_SHAPES)
def test_noiseless_rank_one_field_is_recovered_exactly(p, n):
    coords, Y, true_patterns = make_patch_field(p, n)
    result = spatial_pca(coords, np.outer(Y[:, 0], true_patterns[:, 0]))
    assert compute_subspace_distance(result.patterns, true_patterns[:, :1]) < 1e-6
