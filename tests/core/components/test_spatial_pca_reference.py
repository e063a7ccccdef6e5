"""Regularized spatial PCA against SpatPCA 1.3.8 and the simulation of Wang and Huang (2017)."""

from functools import cache

import numpy as np
import pytest

from geovariate.core.components.sites import Sites
from geovariate.core.components.spatial_pca import spatial_pca
from geovariate.core.components.spatial_pca_solver import SpatialPcaSolver
from geovariate.core.components.thin_plate import interpolate_spline
from geovariate.core.progress import ignore_progress
from geovariate.core.space import PLANE
from geovariate.tests.helpers.reference_data import assert_close, read_reference_csv, read_reference_json
from geovariate.tests.helpers.spatial_patterns import build_roughness_matrix, compute_subspace_distance, pad_to_plane

DATA_SETS = ["d1", "d2"]  # sites on a line, and in the plane


def read_centred_field(name):
    table = read_reference_csv(f"spatial_pca/{name}_data.csv")
    coords = pad_to_plane(np.column_stack([table[axis] for axis in "xy" if axis in table]))
    Y = np.array([column for key, column in table.items() if key.startswith("t")])
    return coords, Y - Y.mean(axis=0)


@cache
def fit_fixed_penalties(name):
    """Return each reference case with the fit at its penalties."""
    coords, Y = read_centred_field(name)
    return [
        (case, spatial_pca(coords, Y, components=case["K"], smoothness=case["tau1"], sparseness=case["tau2"]))
        for case in read_reference_json(f"spatial_pca/{name}_fixed.json")["fits"]
    ]


def make_solver(name, reference):
    coords, Y = read_centred_field(name)
    sites = Sites.from_field(coords, Y, None, PLANE)
    return SpatialPcaSolver(Y @ sites.incidence, sites, np.array(reference["fold"]), design=np.empty((len(Y), 0)))


@pytest.mark.parametrize(("name", "key"), [("d1", "textbook_on_sites_used_in_fit"), ("d2", "textbook")])
def test_roughness_matrix_matches_reference(name, key):
    reference = read_reference_json("spatial_pca/omega.json")[name]
    coords = pad_to_plane(reference["sites"])
    scale = np.ptp(coords, axis=0).max() ** 2 if name == "d2" else 1
    assert_close(build_roughness_matrix(coords), np.array(reference[key]) * scale, 1e-9)


@pytest.mark.parametrize("name", DATA_SETS)
def test_objective_is_at_most_spatpcas(name):
    coords, Y = read_centred_field(name)
    R = build_roughness_matrix(coords)
    for case, result in fit_fixed_penalties(name):
        P = result.patterns
        penalty = case["tau1"] * np.trace(P.T @ R @ P) + case["tau2"] * np.abs(P).sum()
        objective = np.sum((Y - Y @ P @ P.T) ** 2) + penalty
        assert objective <= case["tight"]["objective_textbook_omega"] * (1 + 1e-7)


@pytest.mark.parametrize("name", DATA_SETS)
def test_patterns_are_orthonormal_sorted_and_signed(name):
    for case, result in fit_fixed_penalties(name):
        P = result.patterns
        assert_close(P.T @ P, np.eye(case["K"]), 1e-10)
        assert np.all(np.diff(result.variances) <= 0)
        assert np.all(P.max(axis=0) >= -P.min(axis=0))


@pytest.mark.parametrize(("name", "sparse_tolerance"), [("d1", 1e-2), ("d2", 1e-4)])
def test_patterns_match_spatpca(name, sparse_tolerance):
    for case, result in fit_fixed_penalties(name):
        if case["tau2"]:
            assert compute_subspace_distance(result.patterns, case["tight"]["phi"]) < sparse_tolerance
            assert abs(np.sum(result.patterns == 0) - case["tight"]["entries_below_1e_6"]) <= 1
        else:
            assert compute_subspace_distance(result.patterns, case["closed_form"]["phi"]) < 1e-6


@pytest.mark.parametrize("name", DATA_SETS)
def test_smoothness_cross_validation_matches_closed_form(name):
    reference = read_reference_json(f"spatial_pca/{name}_cv.json")
    solver = make_solver(name, reference)
    penalties = np.array(reference["with_tau2_tight"]["tau1_grid"])
    explained = solver.cross_validate_smoothness(2, penalties, ignore_progress)[0].sum(axis=1)
    errors = (solver.held_out_sum_of_squares - explained) / 5
    np.testing.assert_allclose(errors, reference["closed_form_cv_tau1"], rtol=1e-7)


@pytest.mark.parametrize("name", DATA_SETS)
def test_sparseness_cross_validation_matches_spatpca(name):
    reference = read_reference_json(f"spatial_pca/{name}_cv.json")
    solver = make_solver(name, reference)
    case = reference["with_tau2_tight"]
    explained = solver.cross_validate_sparseness(2, case["tau1"], np.array(case["tau2_grid"]), ignore_progress)
    np.testing.assert_allclose((solver.held_out_sum_of_squares - explained) / 5, case["cv_tau2"], rtol=5e-3)


@pytest.mark.parametrize("name", DATA_SETS)
def test_spline_at_new_sites_matches_spatpca(name):
    reference = read_reference_json(f"spatial_pca/{name}_cv.json")
    coords, Y = read_centred_field(name)
    basis = Sites.from_field(coords, Y, None, PLANE).basis
    targets = basis.normalise_coords(pad_to_plane(reference["new_sites"]["sites"]))
    actual = interpolate_spline(basis, basis.normalise_coords(coords), np.array(reference["defaults"]["phi"]), targets)
    np.testing.assert_allclose(actual, reference["new_sites"]["phi"], rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", DATA_SETS)
def test_defaults_are_as_accurate_as_tuned_spatpca(name):
    table = read_reference_csv(f"spatial_pca/{name}_truth.csv")
    true_patterns = np.linalg.qr(np.column_stack([table["phi1"], table["phi2"]]))[0]
    tuned_error = read_reference_json(f"spatial_pca/{name}_cv.json")["with_tau2_tight"]["subspace_error_to_truth"]
    result = spatial_pca(*read_centred_field(name))
    assert result.n_components == 2
    assert compute_subspace_distance(result.patterns, true_patterns) < 1.05 * tuned_error


def test_losses_match_published_simulation():
    rng = np.random.default_rng(1)
    x = np.linspace(-5, 5, 50)
    true_patterns = np.array([np.exp(-(x**2)), x * np.exp(-(x**2))])
    true_patterns /= np.linalg.norm(true_patterns, axis=1, keepdims=True)
    losses = []
    for _ in range(30):
        signal = rng.normal(size=(100, 2)) * [3, 2] @ true_patterns
        Y = signal + rng.normal(size=signal.shape)
        result = spatial_pca(pad_to_plane(x[:, None]), Y, components=2, centre=False)
        losses.append([np.sum((signal - Y @ P @ P.T) ** 2) / 100 for P in (result.patterns, result.eofs)])
    regularized_loss, eof_loss = np.mean(losses, axis=0)
    assert regularized_loss <= 2.41
    assert eof_loss == pytest.approx(3.48, abs=3 * 0.302 / np.sqrt(30))
