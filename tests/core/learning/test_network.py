"""The network against planted truths, and its cross-validation against leakage."""

import numpy as np
import pytest
from sklearn import metrics

from geovariate.core.errors import InputError
from geovariate.core.learning import network_predictor, perceptron, pipeline
from geovariate.core.learning.choice import Rules
from geovariate.core.learning.network import neural_network
from geovariate.core.learning.perceptron import Architecture
from geovariate.tests.helpers.learning_data import transform_to_rainfall


def make_quadratic_data(n=200, p=12, seed=0):
    """Return coords, X and y. The true model has an R² of 0.916, and the best linear one 0.485."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    coords = rng.uniform(0, 1000, (n, 2))
    y = 1.2 * X[:, 0] + 0.8 * X[:, 1] ** 2 + 0.5 * rng.normal(size=n)
    return coords, X, y


@pytest.fixture(scope="module")
def wide_data_result():
    coords, X, y = make_quadratic_data(p=150)
    return neural_network(X, y, coords=coords, rules=Rules(count=3))


@pytest.fixture(scope="module")
def two_input_result():
    coords, X, y = make_quadratic_data(p=2)
    return neural_network(X, y, coords=coords, compare=False)


def test_mutual_information_selects_quadratic_term(wide_data_result):
    assert {"x1", "x2"} <= set(wide_data_result.inputs)
    assert wide_data_result.held_out.scores.r2 > 0.8


def test_baselines_miss_quadratic_term(wide_data_result):
    correlation_baseline, linear_baseline = wide_data_result.baselines
    assert correlation_baseline.scores.r2 < wide_data_result.held_out.scores.r2
    assert linear_baseline.spec.is_linear
    assert 0.3 < linear_baseline.scores.r2 < 0.55


def test_default_architecture_has_three_tanh_layers(wide_data_result):
    assert [len(biases) for biases in wide_data_result.pipeline.biases] == [10, 10, 10, 1]
    assert wide_data_result.pipeline.activation == "tanh"


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_accuracy_is_robust_to_irrelevant_inputs(activation):
    coords, X, y = make_quadratic_data(p=20)
    result = neural_network(X, y, coords=coords, architecture=Architecture(activation=activation), compare=False)
    assert len(result.inputs) == 20
    assert result.held_out.scores.r2 > 0.8


def test_noise_free_interaction_is_not_underfitted():
    coords, X, _ = make_quadratic_data(400, 3)
    result = neural_network(X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2], coords=coords, compare=False)
    assert result.held_out.scores.r2 > 0.9


@pytest.fixture(scope="module", params=[(4, 0), (4, 1), (None, 0), (None, 1)], ids=str)
def white_noise_result(request):
    count, seed = request.param
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(210, 152))
    y = transform_to_rainfall(rng.normal(size=210))
    return neural_network(X, y, coords=rng.random((210, 2)), rules=Rules(count=count), compare=count is not None)


def test_white_noise_has_no_skill(white_noise_result):
    for model in (white_noise_result.held_out, *white_noise_result.baselines):
        assert -1 < model.scores.r2 < 0.02


def test_non_negative_response_has_non_negative_predictions(white_noise_result):
    for model in (white_noise_result.held_out, *white_noise_result.baselines):
        assert model.predicted.min() >= 0
    X_new = 10 * np.random.default_rng(2).normal(size=(500, len(white_noise_result.inputs)))
    assert white_noise_result.predict(X_new).predicted.min() >= 0


@pytest.mark.parametrize("fold_argument", ["coords", "times", "groups"])
def test_held_out_rows_do_not_leak_into_their_predictions(fold_argument):
    coords, X, y = make_quadratic_data(120)
    fold_values = coords if fold_argument == "coords" else np.arange(120) // 8
    options = {fold_argument: fold_values, "rules": Rules(count=2), "folds": 3}
    original = neural_network(X, y, **options)
    is_held_out = original.fold_indices == 0
    is_even = np.arange(120) % 2 == 0
    is_unchanged = is_held_out & ~is_even
    # If they leaked, these changes would alter the selection, both standardisers and the weights.
    X[is_held_out & is_even, 0] += 50
    perturbed = neural_network(X, np.where(is_held_out, 100 * X[:, 7], y), **options)
    for expected, actual in zip(
        (original.held_out, *original.baselines), (perturbed.held_out, *perturbed.baselines), strict=True
    ):
        assert actual.inputs_by_fold[0] == expected.inputs_by_fold[0]
        np.testing.assert_array_equal(actual.predicted[is_unchanged], expected.predicted[is_unchanged])
    assert "x8" in perturbed.inputs


def test_results_are_invariant_to_row_order_units_and_rotation():
    _, X, y = make_quadratic_data(144, 5)
    X = X.round()
    y = np.maximum(y.round(), 0)
    grid = np.indices((12, 12)).reshape(2, -1).T * 30.0
    order = np.random.default_rng(1).permutation(144)
    rotated_grid = grid[order] @ [[0.8, 0.6], [-0.6, 0.8]] + 5e6
    rescaled_X = X[order] * [1e6, 1e-4, 3, 1, 7] + 32
    expected = neural_network(X, y, coords=grid, rules=Rules(count=3))
    actual = neural_network(rescaled_X, y[order] / 25.4, coords=rotated_grid, rules=Rules(count=3))
    np.testing.assert_array_equal(actual.fold_indices, expected.fold_indices[order])
    np.testing.assert_allclose(actual.held_out.predicted * 25.4, expected.held_out.predicted[order], atol=1e-9)


def test_blockwise_prediction_is_accurate_on_new_data(two_input_result, monkeypatch):
    monkeypatch.setattr(network_predictor, "PREDICTION_BLOCK_SIZE", 300)
    _, X_new, y_new = make_quadratic_data(1000, 2, seed=1)
    assert metrics.r2_score(y_new, two_input_result.predict(X_new).predicted) > 0.85


def test_prediction_variance_matches_error_on_new_data(two_input_result):
    _, X_new, y_new = make_quadratic_data(1000, 2, seed=1)
    prediction = two_input_result.predict(X_new)
    assert prediction.variance.mean() == pytest.approx(np.mean((y_new - prediction.predicted) ** 2), rel=0.4)


def test_inputs_outside_training_range_are_flagged(two_input_result):
    _, X, _ = make_quadratic_data(p=2)
    _, X_new, _ = make_quadratic_data(1000, 2, seed=1)
    expected = ((X_new < X.min(axis=0)) | (X_new > X.max(axis=0))).any(axis=1)
    np.testing.assert_array_equal(two_input_result.predict(X_new).is_extrapolated, expected)


def test_blockwise_prediction_is_deterministic(two_input_result, monkeypatch):
    monkeypatch.setattr(network_predictor, "PREDICTION_BLOCK_SIZE", 300)
    _, X_new, _ = make_quadratic_data(1000, 2, seed=1)
    np.testing.assert_array_equal(two_input_result.predict(X_new).predicted, two_input_result.predict(X_new).predicted)


def test_subsampled_ranking_and_training_reach_true_r2(monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_RANKING_ROW_COUNT", 300)
    monkeypatch.setattr(perceptron, "MAX_ROUND_ROW_COUNT", 300)
    coords, X, y = make_quadratic_data(3000)
    result = neural_network(X, y, coords=coords, rules=Rules(count=2), compare=False)
    assert result.held_out.scores.r2 == pytest.approx(0.916, abs=0.03)


@pytest.fixture(scope="module")
def three_group_result():
    """The response and one forced input are constant outside the first 20 rows, which are one group."""
    _, X, y = make_quadratic_data(60, 3)
    X[20:, 2] = 0.1
    y[20:] = 0.1
    return neural_network(X, y, groups=np.arange(60) // 20, rules=Rules(count=2, forced=["x3"]))


def test_constant_training_response_is_predicted_exactly(three_group_result):
    np.testing.assert_allclose(three_group_result.held_out.predicted[:20], 0.1)


def test_fewer_groups_than_folds_emits_warning(three_group_result):
    assert "FOLDS=5 was reduced to 3" in three_group_result.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one"),
        ({"coords": np.ones((40, 2))}, "40 of the 40 rows are in one fold.*same location"),
        ({"groups": np.arange(40) > 2}, "37 of the 40 rows are in one fold.*same group"),
        ({"times": np.arange(39)}, "39 time values for 40 rows"),
        ({"times": np.arange(40), "folds": 1}, "at least 2"),
        ({"times": np.arange(40), "architecture": Architecture(layers=(500, 500))}, "the limit is 25,000"),
        ({"times": np.arange(40), "architecture": Architecture(layers=(0,))}, "at least one unit"),
        ({"times": np.arange(40), "architecture": Architecture(penalty=-1)}, "PENALTY=-1"),
    ],
)
def test_invalid_options_raise_input_error(options, message):
    _, X, y = make_quadratic_data(40)
    with pytest.raises(InputError, match=message):
        neural_network(X, y, **options)


def test_outlier_in_input_is_winsorised():
    rng = np.random.default_rng(0)
    coords = rng.uniform(size=(200, 2))
    X = rng.normal(size=(200, 2))
    y = X.sum(axis=1) + 0.3 * rng.normal(size=200)  # the true R² is 0.96, and 0.48 with one input
    X[5, 0] = -9999
    result = neural_network(X, y, coords=coords, folds=3, compare=False)
    assert result.held_out.scores.r2 > 0.8


def test_mistyped_response_does_not_steer_the_fit():
    rng = np.random.default_rng(0)
    coords = rng.uniform(size=(200, 2))
    X = rng.normal(size=(200, 2))
    y = X.sum(axis=1) + 0.3 * rng.normal(size=200)
    y[5] = 5_000
    predicted = neural_network(X, y, coords=coords, folds=3, compare=False).predict(X).predicted
    assert np.sqrt(np.mean((predicted - X.sum(axis=1)) ** 2)) < 0.3
