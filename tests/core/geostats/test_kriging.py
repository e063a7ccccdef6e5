"""Kriging in the plane, against the textbook equations and simulated data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from geovariate.core.cancellation import cancellation_scope
from geovariate.core.errors import Cancelled, InputError
from geovariate.core.geostats.kriging import Kriging
from geovariate.core.geostats.models import VariogramModel
from geovariate.core.geostats.survey import Survey
from geovariate.tests.helpers.geostats import (
    MODEL,
    SILL,
    compute_reference_covariances,
    make_lattice,
    make_uniform_data,
    make_uniform_survey,
    solve_reference_kriging,
)


def make_replicated_survey():
    """Return 60 lognormal observations at 50 sites with a linear trend, their covariate, and the generator."""
    coords, values, rng = make_uniform_data(60)
    replicated_rows = [0, 0, 0, 1, 2, 3, 4, 5, 6, 7]
    coords[50:] = coords[replicated_rows]
    X = rng.normal(size=60)
    X[50:] = X[replicated_rows]
    return Survey(coords, np.exp(values), X, trend="linear", log=True), X, rng


def assert_matches_reference(actual, index, data, terms, rows, target, target_terms):
    """Compare entry `index` of a lognormal prediction with the textbook solution from `rows` of `data`."""
    coords = data.coords[rows]
    expected = solve_reference_kriging(
        cdist(coords, coords), cdist(coords, [target]), np.log(data.observed[rows]), terms[rows], target_terms[None]
    )
    assert_allclose(actual.modelled_mean[index], expected.mean[0], atol=1e-9)
    assert_allclose(actual.modelled_variance[index], expected.variance[0], atol=1e-9)
    assert actual.predicted[index] == pytest.approx(expected.lognormal_mean[0], rel=1e-9)


@pytest.mark.parametrize("leave_one_out", [False, True])
@pytest.mark.parametrize("max_points", [0, 12])
def test_lognormal_universal_kriging_of_replicates_matches_reference(max_points, leave_one_out):
    data, X, rng = make_replicated_survey()
    kriging = Kriging(data, MODEL, max_points=max_points)
    if leave_one_out:
        targets = data.coords
        target_x = X
        actual = kriging.leave_one_out().prediction
    else:
        targets = rng.uniform(0, 100, (9, 2))
        target_x = rng.normal(size=9)
        actual = kriging.predict(targets, target_x)
    terms = np.c_[np.ones(60), data.coords, X]
    for index, target in enumerate(targets):
        distances = cdist(data.coords, [target])
        search_radius = np.unique(distances[distances > 0])[max_points - 1]
        rows = np.flatnonzero((distances > 0) & (distances <= search_radius))
        assert_matches_reference(actual, index, data, terms, rows, target, np.array([1, *target, target_x[index]]))


@pytest.mark.parametrize("max_points", [0, 12])
def test_prediction_at_replicated_site_is_its_mean(max_points):
    data, X, _ = make_replicated_survey()
    actual = Kriging(data, MODEL, max_points=max_points).predict(data.coords[:1], X[:1])
    assert actual.modelled_mean[0] == pytest.approx(np.log(data.observed[[0, 50, 51, 52]]).mean())
    assert actual.variance[0] == 0


def test_replicated_sites_emit_warning():
    data, _, _ = make_replicated_survey()
    assert "18 features share 8 locations" in data.notes[0]


@pytest.mark.parametrize("leave_one_out", [False, True])
@pytest.mark.parametrize(("neighbour_count", "spacing"), [(25, 0.01), (30, 0.7), (60, 0.5), (60, 3), (90, 30)])
def test_tiled_local_kriging_matches_reference(neighbour_count, spacing, leave_one_out):
    """The grids range from cells that share all their neighbours to cells that share none."""
    coords, values, rng = make_uniform_data(1_500)
    cells = 50 + (make_lattice(27, 23) - 12) * spacing
    targets = np.vstack([cells, rng.uniform(0, 100, (30, 2))])
    X = rng.normal(size=len(coords))
    data = Survey(coords, np.exp(values), X, log=True)
    kriging = Kriging(data, MODEL, max_points=neighbour_count)
    if leave_one_out:
        targets = coords
        target_x = X
        actual = kriging.leave_one_out().prediction
    else:
        target_x = rng.normal(size=len(targets))
        actual = kriging.predict(targets, target_x)
    terms = np.c_[np.ones(len(coords)), X]
    first_rank = 1 if leave_one_out else 0
    for index in range(0, len(targets), 7):
        rows = np.argsort(cdist(coords, targets[index, None])[:, 0])[first_rank : first_rank + neighbour_count]
        assert_matches_reference(actual, index, data, terms, rows, targets[index], np.array([1, target_x[index]]))


@pytest.mark.parametrize("site_count", [30, 150])
def test_global_and_local_solvers_agree_when_covariates_vary_within_site(site_count):
    coords, values, rng = make_uniform_data(site_count + 10)
    coords[site_count:] = coords[:10]
    data = Survey(coords, np.exp(values), rng.normal(size=len(values)), log=True)
    actual = Kriging(data, MODEL, max_points=0).leave_one_out().prediction
    expected = Kriging(data, MODEL, max_points=site_count - 1).leave_one_out().prediction
    assert_allclose([actual.predicted, actual.variance], [expected.predicted, expected.variance], rtol=1e-9)


def test_lognormal_back_transformation_is_unbiased():
    """Distant copies of six points are independent replicates, and the lognormal mean is exp(sill / 2)."""
    rng = np.random.default_rng(1)
    coords = rng.uniform(0, 40, (6, 2))
    offsets = np.arange(20_000)[:, None] * [1e3, 0]
    factor = np.linalg.cholesky(compute_reference_covariances(coords))
    values = np.exp(rng.normal(size=(len(offsets), 6)) @ factor.T)
    data = Survey((offsets[:, None] + coords).reshape(-1, 2), values.ravel(), log=True)
    actual = Kriging(data, MODEL, max_points=6).predict(offsets + np.array([55, 20]))
    assert actual.predicted.mean() == pytest.approx(np.exp(SILL / 2), rel=0.02)


def evaluate_smooth_surface(coords):
    return np.sin(coords[:, 0] / 20) * np.cos(coords[:, 1] / 25)


@pytest.mark.parametrize("max_points", [0, 30, 100])
def test_gaussian_model_without_nugget_recovers_smooth_surface(max_points):
    coords, _, rng = make_uniform_data(700)
    coords[1] = coords[0]
    coords[3] = coords[2] + 1e-9
    targets = np.vstack([rng.uniform(10, 90, (200, 2)), coords[:50]])
    data = Survey(coords, evaluate_smooth_surface(coords))
    kriging = Kriging(data, VariogramModel("gaussian", 0, 1, 50), max_points=max_points)
    actual = kriging.predict(targets)
    assert_allclose(actual.predicted, evaluate_smooth_surface(targets), atol=1e-4)
    assert 0 <= actual.variance.min() <= actual.variance.max() < 1e-6
    assert np.isfinite(kriging.leave_one_out().z).all()


def test_gaussian_model_without_nugget_emits_warning():
    kriging = Kriging(make_uniform_survey(30), VariogramModel("gaussian", 0, 1, 50))
    assert "without a nugget" in kriging.notes[0]


def test_locally_constant_covariate_keeps_global_coefficient():
    coords, values, _ = make_uniform_data(400, nugget=0.01)
    indicator = (coords[:, 0] > 50).astype(float)
    kriging = Kriging(Survey(coords, values + 100 * indicator, indicator), MODEL, max_points=10)
    assert kriging.leave_one_out().rmse < 1
    at_zero, at_one = kriging.predict([[5, 50], [5, 50]], [0, 1]).predicted
    assert at_one - at_zero == pytest.approx(100, abs=1.5)


def test_only_row_with_unit_leverage_has_no_leave_one_out_error():
    coords, values, _ = make_uniform_data(40)
    actual = Kriging(Survey(coords, values, np.arange(40) == 7), MODEL).leave_one_out()
    assert np.flatnonzero(np.isnan(actual.errors)).tolist() == [7]
    assert np.isfinite(actual.rmse)
    assert "1 feature" in actual.notes[0]


def test_true_model_is_calibrated():
    actual = Kriging(make_uniform_survey(500), MODEL).leave_one_out()
    assert actual.is_calibrated
    assert actual.compute_coverage() == pytest.approx(0.95, abs=0.03)


def test_model_with_quarter_of_true_sill_is_not_calibrated():
    data = make_uniform_survey(500)
    actual = Kriging(data, VariogramModel("exponential", 0.05, 0.25, 15)).leave_one_out()
    assert not actual.is_calibrated
    assert actual.mean_squared_z == pytest.approx(4 * Kriging(data, MODEL).leave_one_out().mean_squared_z)


def test_global_kriging_can_be_cancelled():
    data = make_uniform_survey(30)
    with cancellation_scope(lambda: True), pytest.raises(Cancelled):
        Kriging(data, MODEL)


@pytest.mark.parametrize(("max_points", "message"), [(0, "limit is 10,000.*MAX_POINTS"), (501, "limit is 500")])
def test_system_beyond_size_limit_raises_input_error(max_points, message):
    rng = np.random.default_rng(0)
    data = Survey(rng.uniform(size=(10_001, 2)), rng.normal(size=10_001))
    with pytest.raises(InputError, match=message):
        Kriging(data, MODEL, max_points=max_points)


def test_fewer_neighbours_than_trend_terms_raises_input_error():
    coords, values, _ = make_uniform_data(30)
    with pytest.raises(InputError, match="at least 3 nearest"):
        Kriging(Survey(coords, values, trend="linear"), MODEL, max_points=2)


def test_missing_target_covariates_raise_input_error():
    coords, values, _ = make_uniform_data(30)
    with pytest.raises(InputError, match="trend has 1 field"):
        Kriging(Survey(coords, values, coords[:, 0]), MODEL).predict(coords)


def test_back_transformation_overflow_raises_input_error():
    coords, values, _ = make_uniform_data(30)
    with pytest.raises(InputError, match="on the log scale"):
        Kriging(Survey(coords, values + 9, log=True), VariogramModel("matern", 9e3, 9e4, 9)).leave_one_out()
