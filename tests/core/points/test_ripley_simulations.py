"""The Monte Carlo test: its type I error rate under each null hypothesis, and its power on known patterns."""

import numpy as np
import pytest
import shapely
from scipy.stats import binom

from geovariate.core.errors import InputError
from geovariate.core.points.intensity import IntensitySurface
from geovariate.core.points.ripley import ripley_k
from geovariate.tests.helpers.point_patterns import UNIT_SQUARE, make_lattice

TREND_SURFACE = IntensitySurface(lambda coords: np.exp(3 * coords[:, 0]), max_value=np.exp(3))


def make_trend_points(point_count, rng):
    """Return points in the unit square with the intensity `TREND_SURFACE`, by inverse transform sampling."""
    return np.column_stack([np.log1p(rng.random(point_count) * np.expm1(3)) / 3, rng.random(point_count)])


def make_clustered_points(rng, cluster_count=8, cluster_size=12, cluster_sd=0.015):
    parents = np.repeat(rng.uniform(0.1, 0.9, (cluster_count, 2)), cluster_size, axis=0)
    return (parents + rng.normal(0, cluster_sd, parents.shape)).clip(0, 1)


def make_square_arguments(rng):
    return {"coords": rng.random((30, 2)), "window": UNIT_SQUARE}


def make_hull_arguments(rng):
    return {"coords": rng.random((20, 2))}


def make_labelling_arguments(rng):
    return {"coords": make_clustered_points(rng, 5, 6), "window": UNIT_SQUARE, "types": rng.permutation(30) < 12}


def make_surface_arguments(rng):
    return {"coords": make_trend_points(30, rng), "window": UNIT_SQUARE, "intensity": TREND_SURFACE}


def make_field_arguments(rng):
    coords = make_trend_points(30, rng)
    return {"coords": coords, "window": UNIT_SQUARE, "intensity": TREND_SURFACE.evaluate(coords)}


def assert_same_curves(actual, expected):
    np.testing.assert_allclose(
        [actual.K, actual.g, actual.envelope.pointwise_upper],
        [expected.K, expected.g, expected.envelope.pointwise_upper],
        rtol=1e-9,
        atol=1e-8,
    )


@pytest.fixture(scope="module")
def clustered_result():
    """The result for 60 clustered points followed by 60 uniform ones."""
    rng = np.random.default_rng(0)
    return ripley_k(np.vstack([make_clustered_points(rng, 3, 20), rng.random((60, 2))]), UNIT_SQUARE)


@pytest.fixture(scope="module")
def shared_clusters():
    """Clustered points, and random types."""
    rng = np.random.default_rng(2)
    return make_clustered_points(rng), rng.permutation(96) < 40


@pytest.fixture(scope="module")
def case_control_fit():
    """The coordinates of 30 clustered cases, and their K compared with 100 uniform controls."""
    rng = np.random.default_rng(3)
    coords = np.vstack([make_clustered_points(rng, 2, 15), rng.random((100, 2))])
    types = ["case"] * 30 + ["control"] * 100
    return coords[:30], ripley_k(coords, UNIT_SQUARE, types=types, between=("case", "case"), simulations=39)


@pytest.mark.parametrize(
    ("make_arguments", "trial_count"),
    [
        (make_square_arguments, 300),
        (make_hull_arguments, 120),
        (make_labelling_arguments, 120),
        (make_surface_arguments, 120),
        (make_field_arguments, 120),
    ],
)
def test_rejection_rate_under_null_hypothesis_is_nominal(make_arguments, trial_count):
    rng = np.random.default_rng(5)
    p_values = np.empty(trial_count)
    for seed in range(trial_count):
        envelope = ripley_k(**make_arguments(rng), simulations=19, steps=10, seed=seed).envelope
        assert (envelope.above | envelope.below).any() == (envelope.p_value <= 0.05)
        p_values[seed] = envelope.p_value
    for level in (0.05, 0.5):
        min_count, max_count = binom.interval(0.995, trial_count, level)
        assert min_count <= np.sum(p_values <= level) <= max_count


def test_clusters_are_detected(clustered_result):
    assert clustered_result.envelope.p_value == 0.005
    assert clustered_result.envelope.above[5:15].all()


def test_default_local_distance_matches_cluster_size(clustered_result):
    assert 0.03 < clustered_result.local_distance < 0.12


def test_local_l_separates_clustered_from_uniform_points(clustered_result):
    deviation = clustered_result.local().deviation
    assert deviation[:60].min() > 0.03 > np.median(deviation[60:])


def test_mean_of_local_k_equals_k(clustered_result):
    expected = clustered_result.K[clustered_result.max_deviation_index]
    assert clustered_result.local().K.mean() == pytest.approx(expected)


@pytest.mark.parametrize("window", [UNIT_SQUARE, None], ids=["square", "hull"])
def test_strong_clusters_do_not_raise_expected_curve(window):
    clusters = make_clustered_points(np.random.default_rng(0), 10, 30, 1e-4)
    coords = np.vstack([clusters, shapely.get_coordinates(UNIT_SQUARE)[:4]])
    result = ripley_k(coords, window, simulations=19, steps=10)
    np.testing.assert_allclose(result.envelope.expected, result.r, rtol=0.05)
    assert not any("deviate from L = r" in remark for remark in result.remarks)


@pytest.mark.parametrize(("max_distance", "expects_warning"), [(1e-6, True), (0.1, False)])
def test_distance_without_pairs_emits_warning(max_distance, expects_warning):
    coords = np.random.default_rng(0).random((50, 2))
    notes = ripley_k(coords, UNIT_SQUARE, max_distance=max_distance, simulations=0).notes
    assert any("No pair" in note for note in notes) == expects_warning


def test_lattice_is_detected_as_regular():
    envelope = ripley_k((make_lattice(9) + 0.5) / 9, UNIT_SQUARE, simulations=39).envelope
    assert envelope.below[10:22].all()
    assert envelope.p_value == 0.025


def test_clusters_are_detected_on_islands_smaller_than_max_distance():
    rng = np.random.default_rng(0)
    origins = np.array([[0, 0], [500, 0], [0, 800], [900, 900]])
    coords = np.vstack([make_clustered_points(rng, 3, 10) + origin for origin in origins])
    result = ripley_k(coords, shapely.box(*origins.T, *(origins + 1).T), max_distance=4, simulations=39)
    assert result.envelope.above[0]
    assert any("deviate from L = r" in remark for remark in result.remarks)


def test_trend_without_intensity_is_significant():
    coords = make_trend_points(400, np.random.default_rng(1))
    assert ripley_k(coords, UNIT_SQUARE, simulations=39).envelope.p_value == 0.025


def test_trend_with_true_intensity_is_not_significant():
    result = ripley_k(make_trend_points(400, np.random.default_rng(1)), UNIT_SQUARE, intensity=TREND_SURFACE)
    assert result.envelope.p_value > 0.1
    np.testing.assert_allclose(result.L, result.r, atol=0.015)


@pytest.mark.parametrize("correction", ["isotropic", "border"])
def test_constant_intensity_gives_homogeneous_result(correction):
    coords = make_trend_points(80, np.random.default_rng(1))
    homogeneous = ripley_k(coords, UNIT_SQUARE, simulations=5, correction=correction)
    constant = ripley_k(coords, UNIT_SQUARE, simulations=5, correction=correction, intensity=np.full(80, 7.0))
    assert_same_curves(constant, homogeneous)


@pytest.mark.parametrize("correction", ["isotropic", "border"])
def test_relative_intensity_is_scale_invariant(correction):
    coords = make_trend_points(80, np.random.default_rng(1))
    intensity = TREND_SURFACE.evaluate(coords)
    unscaled = ripley_k(coords, UNIT_SQUARE, simulations=5, correction=correction, intensity=intensity)
    scaled = ripley_k(coords, UNIT_SQUARE, simulations=5, correction=correction, intensity=1e6 * intensity)
    assert_same_curves(scaled, unscaled)


def test_types_in_shared_clusters_reject_independence(shared_clusters):
    coords, types = shared_clusters
    assert ripley_k(coords, UNIT_SQUARE, types=types, null="independent", simulations=39).envelope.above.any()


def test_types_in_shared_clusters_do_not_reject_random_labelling(shared_clusters):
    coords, types = shared_clusters
    assert ripley_k(coords, UNIT_SQUARE, types=types, simulations=39).envelope.p_value > 0.1


def test_types_in_separate_clusters_reject_random_labelling(shared_clusters):
    coords, _ = shared_clusters
    assert ripley_k(coords, UNIT_SQUARE, types=np.arange(96) < 48, simulations=39).envelope.below.any()


def test_same_type_k_equals_k_of_that_type_alone(case_control_fit):
    case_coords, result = case_control_fit
    np.testing.assert_allclose(result.K, ripley_k(case_coords, UNIT_SQUARE, simulations=0).K)


def test_clustered_cases_reject_random_labelling(case_control_fit):
    _, result = case_control_fit
    assert result.envelope.above.any()


def test_same_type_local_k_is_nan_for_other_types(case_control_fit):
    _, result = case_control_fit
    assert np.isfinite(result.local().K).tolist() == [True] * 30 + [False] * 100


def test_envelope_depends_on_seed_but_not_on_thread_count(monkeypatch):
    coords = np.random.default_rng(0).random((2_100, 2))

    def compute_upper_envelope(thread_count, seed):
        monkeypatch.setenv("GEOVARIATE_THREADS", str(thread_count))
        return ripley_k(coords, max_distance=0.05, simulations=4, seed=seed).envelope.pointwise_upper.tolist()

    assert compute_upper_envelope(1, seed=1) == compute_upper_envelope(4, seed=1) != compute_upper_envelope(4, seed=2)


def test_pair_count_above_limit_is_rejected():
    with pytest.raises(InputError, match=r"pairs, and the limit .*MAX_DISTANCE.*SIMULATIONS"):
        ripley_k(np.random.default_rng(0).random((100_000, 2)), UNIT_SQUARE, max_distance=0.5, simulations=999)


def test_proposal_count_above_limit_is_rejected():
    peaked_surface = IntensitySurface(lambda coords: np.ones(len(coords)), max_value=1e9)
    with pytest.raises(InputError, match=r"random draws, and the limit .*SIMULATIONS"):
        ripley_k(np.random.default_rng(0).random((50, 2)), UNIT_SQUARE, intensity=peaked_surface)
