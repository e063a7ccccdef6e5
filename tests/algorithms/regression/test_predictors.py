"""Categories, dates, weights and rasters as predictors, through `ols` on data without noise."""

import numpy as np
import pytest
import shapely
from qgis.core import QgsCoordinateReferenceSystem, QgsProcessingException

from geovariate.algorithms.inputs.crs import transform_coords
from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool
from geovariate.tests.helpers.rasters import make_raster, read_bands
from geovariate.tests.helpers.reports import ReportParser

ROW_COUNT = 40
WEST = 500_000
NORTH = 5_000_000
GEOTRANSFORM = (WEST, 30, 0, NORTH, 0, -30)
RNG = np.random.default_rng(0)
IMAGES = RNG.uniform(0, 10, (2, 50, 60))
CELL_ROWS, CELL_COLUMNS = np.divmod(RNG.choice(50 * 60, ROW_COUNT, replace=False), 60)
POINTS = shapely.points(WEST + 30 * CELL_COLUMNS + 15.0, NORTH - 30 * CELL_ROWS - 15.0)
A, B = IMAGES[:, CELL_ROWS, CELL_COLUMNS]
ZONES = np.array(["south", "north", "north", "east"] * 10)
ZONE_EFFECTS = np.array([5.0, 0, 0, -2] * 10)


def run_ols(columns, feedback=None, geometries=POINTS, **parameters):
    outputs = {"OUTPUT": TEMPORARY, "COEFFICIENTS": TEMPORARY}
    return run_tool("ols", feedback, INPUT=make_layer(columns, geometries), DEPENDENT="y", **outputs | parameters)


def get_estimates(results):
    table = read_columns(results["COEFFICIENTS"])
    return dict(zip(table["term"], table["estimate"], strict=True))


@pytest.fixture
def rasters(tmp_path):
    return [make_raster(tmp_path / f"{name}.tif", IMAGES[[index]], GEOTRANSFORM) for index, name in enumerate("ab")]


def test_text_is_a_category_with_the_commonest_level_as_reference(tmp_path):
    columns = {"y": 1 + A + ZONE_EFFECTS, "a": A, "zone": ZONES.tolist()}
    results = run_ols(columns, EXPLANATORY=["a", "zone"], REPORT=tmp_path / "report.html")
    assert get_estimates(results) == pytest.approx({"Intercept": 1, "a": 1, "zone_east": -2, "zone_south": 5})
    assert 'The reference level is "north"' in ReportParser(results["REPORT"]).text


def test_codes_are_a_category_when_named():
    results = run_ols(
        {"y": ZONE_EFFECTS + A, "a": A, "zone": [3, 1, 1, 2] * 10}, EXPLANATORY="a", CATEGORICAL_FIELDS="zone"
    )
    assert get_estimates(results) == pytest.approx({"Intercept": 0, "a": 1, "zone_2": -2, "zone_3": 5}, abs=1e-9)


def test_numbers_with_one_typo_are_not_a_category():
    with pytest.raises(QgsProcessingException, match=r'"1O" in feature 1, which is not a number.*CATEGORICAL_FIELDS'):
        run_ols({"y": A, "b": ["1O", *map(str, B[1:])]}, EXPLANATORY="b")


def test_identifier_is_refused_as_a_category():
    with pytest.raises(QgsProcessingException, match='"name" has 40 categories'):
        run_ols({"y": A, "name": [f"site {index}" for index in range(ROW_COUNT)]}, EXPLANATORY="name")


def test_date_is_years_since_its_first_new_year():
    days = np.arange(ROW_COUNT) * 20 + 40
    dates = (np.datetime64("2020-01-01") + days).astype(str).tolist()
    results = run_ols({"y": 2 + 3 * days / 365.25, "sold": dates}, EXPLANATORY="sold")
    assert get_estimates(results) == pytest.approx({"Intercept": 2, "sold": 3})


def test_unseen_level_gives_null_and_a_warning():
    feedback = RecordingFeedback()
    targets = make_layer({"a": [1.0, 1.0], "zone": ["south", "west"]})
    columns = {"y": A + ZONE_EFFECTS, "a": A, "zone": ZONES.tolist()}
    results = run_ols(columns, feedback, EXPLANATORY=["a", "zone"], PREDICT_AT=targets, PREDICTIONS=TEMPORARY)
    np.testing.assert_allclose(read_columns(results["PREDICTIONS"])["predicted"], [6, np.nan])
    assert 'a level of "zone" that the training data lacked ("west")' in feedback.text


def test_integer_weights_give_the_estimates_of_repeated_rows():
    weights = np.arange(ROW_COUNT) % 3
    slope, intercept = np.polyfit(A.repeat(weights), B.repeat(weights), 1)
    results = run_ols({"y": B, "a": A, "w": weights}, EXPLANATORY="a", WEIGHT_FIELD="w")
    assert get_estimates(results) == pytest.approx({"Intercept": intercept, "a": slope})


def test_log_transform_refuses_zero():
    with pytest.raises(QgsProcessingException, match="no logarithm"):
        run_ols({"y": np.r_[0, B[1:]], "a": A}, EXPLANATORY="a", TRANSFORM="log")


def test_log_model_predicts_in_the_units_of_the_response():
    targets = make_layer({"a": [2.0]})
    results = run_ols(
        {"y": np.exp(A / 4), "a": A}, EXPLANATORY="a", TRANSFORM="log", PREDICT_AT=targets, PREDICTIONS=TEMPORARY
    )
    assert read_columns(results["PREDICTIONS"])["predicted"] == pytest.approx([np.exp(0.5)])


def test_second_layer_with_the_response_is_a_test_set():
    targets = make_layer({"a": [1.0, 2, 3], "y": [5.0, 0, None]})
    results = run_ols({"y": 2 * A, "a": A}, EXPLANATORY="a", PREDICT_AT=targets, PREDICTIONS=TEMPORARY)
    assert results["TEST_RMSE"] == pytest.approx(12.5**0.5)
    assert results["TEST_MAE"] == pytest.approx(3.5)
    assert results["TEST_COVERAGE"] == 0


def test_rasters_alone_give_a_surface_on_the_first_grid(rasters, tmp_path):
    results = run_ols({"y": 1 + 2 * A - B}, EXPLANATORY_RASTERS=rasters, PREDICTION_RASTER=tmp_path / "out.tif")
    bands, geotransform = read_bands(results["PREDICTION_RASTER"])
    assert get_estimates(results) == pytest.approx({"Intercept": 1, "a": 2, "b": -1})
    assert geotransform == GEOTRANSFORM
    assert list(bands) == ["predicted", "std_error", "extrapolated", "pred_lo", "pred_hi"]
    np.testing.assert_allclose(bands["predicted"], 1 + 2 * IMAGES[0] - IMAGES[1], atol=1e-5)
    is_outside = [(image < column.min()) | (image > column.max()) for image, column in zip(IMAGES, (A, B), strict=True)]
    np.testing.assert_array_equal(bands["extrapolated"], np.any(is_outside, axis=0))


def test_raster_in_another_crs_and_resolution_is_resampled(rasters, tmp_path):
    systems = [QgsCoordinateReferenceSystem(code) for code in ("EPSG:32631", "EPSG:4326")]
    rows, columns = np.indices(IMAGES[0].shape).reshape(2, -1)
    longitudes = transform_coords(np.column_stack([WEST + 30 * columns + 15.0, NORTH - 30 * rows - 15.0]), *systems)[
        :, 0
    ]
    stripes = np.floor((longitudes - 2.9) / 0.004).reshape(IMAGES[0].shape)
    lonlat_raster = make_raster(tmp_path / "stripes.tif", np.arange(50.0)[None, None], (2.9, 0.004, 0, 46, 0, -2), 4326)
    surface = IMAGES[0] + 3 * stripes
    results = run_ols(
        {"y": surface[CELL_ROWS, CELL_COLUMNS]},
        EXPLANATORY_RASTERS=[rasters[0], lonlat_raster],
        PREDICTION_RASTER=tmp_path / "out.tif",
    )
    np.testing.assert_allclose(read_bands(results["PREDICTION_RASTER"])[0]["predicted"], surface, atol=1e-4)


def test_raster_is_averaged_over_overlapping_polygons(rasters):
    west = WEST + 30 * CELL_COLUMNS
    north = NORTH - 30 * CELL_ROWS
    means = [
        IMAGES[0, row : row + 9, column : column + 7].mean()
        for row, column in zip(CELL_ROWS, CELL_COLUMNS, strict=True)
    ]
    polygons = shapely.box(west, north - 9 * 30, west + 7 * 30, north)
    results = run_ols({"y": np.array(means)}, geometries=polygons, EXPLANATORY_RASTERS=rasters[:1])
    assert get_estimates(results) == pytest.approx({"Intercept": 0, "a": 1}, abs=1e-9)


def test_categorical_raster_stands_for_its_field(tmp_path):
    codes = np.floor(IMAGES[:1] / 4)
    codes[0, 0, 0] = 3
    raster = make_raster(tmp_path / "cover.tif", codes, GEOTRANSFORM)
    cover = np.floor(A / 4)
    parameters = {
        "CATEGORICAL_FIELDS": "cover",
        "EXPLANATORY_RASTERS": [raster],
        "PREDICTION_RASTER": tmp_path / "out.tif",
    }
    results = run_ols({"y": cover**2, "cover": cover}, **parameters)
    expected = np.where(codes[0] == 3, np.nan, codes[0] ** 2)
    np.testing.assert_allclose(read_bands(results["PREDICTION_RASTER"])[0]["predicted"], expected, atol=1e-6)


def test_extent_and_mask_limit_the_surface(rasters, tmp_path):
    mask = make_layer({"id": [1]}, [shapely.box(WEST, NORTH - 300, WEST + 1800, NORTH)])
    results = run_ols(
        {"y": A},
        EXPLANATORY_RASTERS=rasters[:1],
        EXTENT=f"{WEST + 60},{WEST + 600},{NORTH - 900},{NORTH - 30} [EPSG:32631]",
        MASK=mask,
        PREDICTION_RASTER=tmp_path / "out.tif",
    )
    expected = IMAGES[0, 1:30, 2:20].copy()
    expected[9:] = np.nan
    np.testing.assert_allclose(read_bands(results["PREDICTION_RASTER"])[0]["predicted"], expected, atol=1e-5)


def test_cell_size_gives_another_grid(rasters, tmp_path):
    results = run_ols({"y": A}, EXPLANATORY_RASTERS=rasters[:1], CELL_SIZE=10, PREDICTION_RASTER=tmp_path / "out.tif")
    expected = IMAGES[0].repeat(3, axis=0).repeat(3, axis=1)
    np.testing.assert_allclose(read_bands(results["PREDICTION_RASTER"])[0]["predicted"], expected, atol=1e-5)


def test_rasters_in_the_wrong_order_are_refused(rasters):
    with pytest.raises(QgsProcessingException, match="in the fields' order"):
        run_ols({"y": A + B, "a": A, "b": B}, EXPLANATORY=["a", "b"], EXPLANATORY_RASTERS=rasters[::-1])


def test_surface_without_rasters_is_refused(tmp_path):
    with pytest.raises(QgsProcessingException, match='needs the values of "a" in every cell'):
        run_ols({"y": B, "a": A}, EXPLANATORY="a", PREDICTION_RASTER=tmp_path / "out.tif")


def test_saved_model_gives_an_identical_surface_from_rasters_in_any_order(rasters, tmp_path):
    outputs = {"PREDICTION_RASTER": tmp_path / "fit.tif", "MODEL_FILE": tmp_path / "model.gvmodel"}
    fitted = run_ols({"y": np.exp(np.sin(A) + B / 9)}, EXPLANATORY_RASTERS=rasters, TRANSFORM="log", **outputs)
    applied = run_tool(
        "applymodel",
        MODEL_FILE=fitted["MODEL_FILE"],
        EXPLANATORY_RASTERS=rasters[::-1],
        PREDICTION_RASTER=tmp_path / "applied.tif",
    )
    np.testing.assert_equal(read_bands(applied["PREDICTION_RASTER"]), read_bands(fitted["PREDICTION_RASTER"]))
