"""The roughness spectrum, the eigensolvers and ADMM against closed forms."""

from functools import cache

import numpy as np
import pytest

from geovariate.core.components import roughness, thin_plate
from geovariate.core.components.admm import rotate_to_min_l1_norm
from geovariate.core.components.spatial_pca import spatial_pca
from geovariate.core.space import EARTH
from geovariate.tests.helpers.reference_data import assert_close
from geovariate.tests.helpers.spatial_patterns import (
    build_roughness_matrix,
    compute_subspace_distance,
    make_patch_field,
)


def fit_800_sites(sparseness):
    coords, Y, _ = make_patch_field(800)
    return spatial_pca(coords, Y, components=3, smoothness=1.0, sparseness=sparseness, weights=0.5 + coords[:, 1])


fit_on_complete_spectrum = cache(fit_800_sites)


def compute_plane_basis(coords):
    return np.linalg.qr(np.column_stack([np.ones(len(coords)), coords]))[0]


def test_roughness_on_sphere_approximates_squared_laplacian():
    """A harmonic of degree l has the energy (l (l + 1))² times its integral of squares; the radius is 1/2."""
    indices = np.arange(800) + 0.5
    z = 1 - indices / 400
    fibonacci_lattice = np.column_stack([137.50776 * indices % 360, np.degrees(np.arcsin(z))])
    R = build_roughness_matrix(fibonacci_lattice, EARTH)
    for degree, tolerance in ((0, 0), (1, 0.01), (5, 0.08), (8, 0.04)):
        harmonic = np.polynomial.Legendre.basis(degree)(z)
        expected = (4 * degree * (degree + 1)) ** 2 * np.pi * np.mean(harmonic**2)
        assert harmonic @ R @ harmonic == pytest.approx(expected, rel=tolerance, abs=1e-4)


@pytest.mark.parametrize("smoothness", [0.01, 1.0, 1e4])
def test_lobpcg_matches_dense_eigendecomposition(smoothness):
    coords, Y, _ = make_patch_field()
    Y = Y - Y.mean(axis=0)
    expected = np.linalg.eigh(Y.T @ Y - smoothness * build_roughness_matrix(coords))[1][:, -5:]
    actual = spatial_pca(coords, Y, components=5, smoothness=smoothness, sparseness=0).patterns
    assert compute_subspace_distance(actual, expected) < 1e-6


@pytest.mark.parametrize("smoothness", [1e-3, 30, 1e4])
def test_davidson_refinement_matches_dense_eigendecomposition(monkeypatch, smoothness):
    coords, Y, _ = make_patch_field(600)
    sites = spatial_pca(coords, Y, components=1, smoothness=1, sparseness=0).sites
    spectrum = sites.get_spectrum()
    modes = sites.incidence @ spectrum.modes.T
    modal_values = (Y - Y.mean(axis=0)) @ modes
    eigenvectors = modes @ np.linalg.eigh(modal_values.T @ modal_values - np.diag(smoothness * spectrum.roughness))[1]
    monkeypatch.setattr(roughness, "MAX_MODE_COUNT", 200)
    for k in (2, 4):
        actual = spatial_pca(coords, Y, components=k, smoothness=smoothness, sparseness=0).patterns
        assert compute_subspace_distance(actual, eigenvectors[:, -k:]) < 1e-6


@pytest.mark.parametrize(("sparseness", "tolerance"), [(0, 1e-6), (15, 1e-2)])
def test_refined_reduced_spectrum_matches_complete_spectrum(monkeypatch, sparseness, tolerance):
    expected = fit_on_complete_spectrum(sparseness).patterns
    monkeypatch.setattr(roughness, "MAX_MODE_COUNT", 250)
    assert compute_subspace_distance(fit_800_sites(sparseness).patterns, expected) < tolerance


@pytest.mark.parametrize("sparseness", [0, 15])
def test_unrefined_reduced_spectrum_approximates_complete_spectrum(monkeypatch, sparseness):
    coords, _, true_patterns = make_patch_field(800)
    expected = fit_on_complete_spectrum(sparseness).patterns
    monkeypatch.setattr(roughness, "MAX_MODE_COUNT", 250)
    monkeypatch.setattr(thin_plate, "INTERPOLATION_KNOT_COUNT", 250)
    for module in ("spatial_pca_solver", "spatial_pca", "thin_plate"):
        monkeypatch.setattr(f"geovariate.core.components.{module}.MAX_EXACT_SITE_COUNT", 300)
    result = fit_800_sites(sparseness)
    sampling_error = compute_subspace_distance(expected, true_patterns)
    assert compute_subspace_distance(result.patterns, expected) < sampling_error / 3
    assert "smoothest surfaces" in result.notes[0]
    assert_close(result.patterns_at(coords), result.patterns, 1e-9)


def test_extreme_smoothness_with_dominant_pattern_spans_planes():
    coords, Y, _ = make_patch_field(600)
    Y = Y + 300 * np.outer(np.random.default_rng(2).normal(size=len(Y)), np.sin(3 * coords[:, 0]))
    patterns = spatial_pca(coords, Y, components=12, smoothness=1e12, sparseness=0).patterns
    assert_close(np.linalg.norm(compute_plane_basis(coords).T @ patterns, axis=1), np.ones(3), 1e-6)


def test_admm_converges_with_strong_penalties_on_weak_patterns():
    coords, Y, true_patterns = make_patch_field(400, 20, 0.55)
    result = spatial_pca(coords, Y, components=3, smoothness=3, sparseness=30)
    assert result.converged
    eof_error = compute_subspace_distance(result.eofs, true_patterns)
    assert compute_subspace_distance(result.patterns, true_patterns) < 0.5 * eof_error


@pytest.mark.parametrize("mode_count", [300, 100])
@pytest.mark.parametrize("smoothness", [1e4, 1e9])
def test_weak_lasso_preserves_subspace_under_strong_smoothing(monkeypatch, mode_count, smoothness):
    coords, Y, true_patterns = make_patch_field(300)
    Y = Y + 300 * np.outer(np.random.default_rng(2).normal(size=len(Y)), true_patterns[:, 0])
    Y -= Y.mean(axis=0)
    if smoothness == 1e9:  # the dense eigenproblem is too ill-conditioned, and its limit is the planes
        expected = compute_plane_basis(coords)
    else:
        expected = np.linalg.eigh(Y.T @ Y - smoothness * build_roughness_matrix(coords))[1][:, -3:]
    monkeypatch.setattr(roughness, "MAX_MODE_COUNT", mode_count)
    result = spatial_pca(coords, Y, components=3, smoothness=smoothness, sparseness=1)
    assert result.converged
    assert compute_subspace_distance(result.patterns, expected) < 5e-3


def test_l1_rotation_separates_mixed_patches():
    patches = np.kron(np.eye(2), [0.6, 0.8, 0.0])
    rotated = rotate_to_min_l1_norm(np.array([[0.8, 0.6], [-0.6, 0.8]]) @ patches, np.ones(6))
    assert_close(np.sort(np.abs(rotated @ patches.T)), [[0, 1], [0, 1]], 1e-12)
