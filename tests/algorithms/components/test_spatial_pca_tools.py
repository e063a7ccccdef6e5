"""The tools `spatialpca` and `rasterspatialpca`."""

import numpy as np
import pytest
import shapely
from scipy.interpolate import RBFInterpolator

from geovariate.tests.helpers.climate_data import (
    DATE_FORMATS,
    UTM_ORIGIN,
    YEAR_FIELDS,
    get_climate_path,
    get_error_message,
    make_monthly_labels,
    make_shuffled_indices,
    make_station_data,
)
from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool
from geovariate.tests.helpers.rasters import make_netcdf, make_raster, read_bands
from geovariate.tests.helpers.reference_data import assert_close, read_reference_csv, read_reference_json

FOUR_EOFS = {"COMPONENTS": 4, "SMOOTHNESS": 0, "SPARSENESS": 0}
VECTOR_OUTPUTS = {"OUTPUT": TEMPORARY, "SERIES": TEMPORARY}


@pytest.fixture(scope="module")
def reference_run(tmp_path_factory):
    """Return a SpatPCA case, its coordinates, and the columns and the raster of the run at its penalties."""
    table = read_reference_csv("spatial_pca/d2_data.csv")
    case = read_reference_json("spatial_pca/d2_fixed.json")["fits"][-1]
    coords = np.column_stack([table["x"], table["y"]])
    columns = {name: values for name, values in table.items() if name.startswith("t")}
    results = run_tool(
        "spatialpca",
        INPUT=make_layer(columns, shapely.points(coords * 1e4 + UTM_ORIGIN)),
        FIELDS=list(columns),
        COMPONENTS=case["K"],
        SMOOTHNESS=case["tau1"],
        SPARSENESS=case["tau2"],
        CELL_SIZE=500,
        OUTPUT=TEMPORARY,
        RASTER=tmp_path_factory.mktemp("reference_run") / "patterns.tif",
    )
    return case, coords, read_columns(results["OUTPUT"]), results["RASTER"]


def make_incomplete_station_data():
    """One value of site 4 is missing, and most of site 9."""
    points, values = make_station_data()
    values[2, 4] = np.nan
    values[:7, 9] = np.nan
    return points, values


def run_wide_table(points, values, feedback=None):
    columns = {str(year): row for year, row in enumerate(values, start=5)}
    return run_tool("spatialpca", feedback, INPUT=make_layer(columns, points), FIELDS=list(columns), **VECTOR_OUTPUTS)


def make_global_netcdf(directory):
    """Return six months on 3 by 12 cells, with longitudes from 0 to 360."""
    values = 280 + np.random.default_rng(0).normal(size=(6, 3, 12))
    return make_netcdf(directory / "a.nc", {"t": values}, np.arange(15, 360, 30), [-30, 0, 30], 31 * np.arange(6))


@pytest.mark.parametrize("file_name", ["sst_ndjfm_anom.tif", "sst_ndjfm_anom.nc", "hgt_djf.tif", "hgt_djf.nc"])
@pytest.mark.parametrize(("weights", "reference_key"), [("none", "plain"), ("auto", "coslat")])
def test_unpenalised_raster_matches_eofs_package(tmp_path, file_name, weights, reference_key):
    variable = file_name[:3]
    expected_eofs = read_reference_csv(f"spatial_pca/climate/{variable}_eofs.csv")
    expected_series = read_reference_csv(f"spatial_pca/climate/{variable}_pcs.csv")
    expected_ratios = read_reference_json("spatial_pca/climate/eofs.json")[variable][reference_key]["variance_fraction"]
    outputs = {"RASTER": tmp_path / "out.tif", "SERIES": TEMPORARY}
    path = get_climate_path(file_name)
    results = run_tool("rasterspatialpca", INPUT=path, LATITUDE_WEIGHTS=weights, **FOUR_EOFS, **outputs)
    bands = read_bands(results["RASTER"])[0]
    series = read_columns(results["SERIES"])
    np.testing.assert_equal(series["time"], expected_series["year"])
    cell_indices = expected_eofs["uid"].astype(int) - 1
    assert np.isfinite(bands["pattern1"]).sum() == len(cell_indices)
    for k in range(1, 5):
        actual = bands[f"pattern{k}"].ravel()[cell_indices]
        expected = expected_eofs[f"{reference_key}_eof{k}"]
        sign = np.sign(actual @ expected)
        np.testing.assert_allclose(sign * actual, expected, rtol=0, atol=1e-8)
        assert_close(sign * series[f"pattern{k}"], expected_series[f"{reference_key}_pc{k}"], 1e-8)
    assert results["VARIANCE_KEPT"] == pytest.approx(100 * sum(expected_ratios[:4]), rel=1e-8)


def test_point_patterns_match_spatpca(reference_run):
    case, _, columns, _ = reference_run
    actual = np.column_stack([columns["pattern1"], columns["pattern2"]])
    np.testing.assert_allclose(actual, case["tight"]["phi"], atol=1e-4)


def test_raster_matches_scipy_thin_plate_spline(reference_run):
    _, coords, columns, raster_path = reference_run
    bands, (west, cell_size, _, north, _, _) = read_bands(raster_path)
    row, column = np.nonzero(np.isfinite(bands["pattern2"]))
    centres = np.column_stack([west + (column + 0.5) * cell_size, north - (row + 0.5) * cell_size])
    expected = RBFInterpolator(coords, columns["pattern2"])((centres - UTM_ORIGIN) / 1e4)
    assert_close(bands["pattern2"][row, column], expected, 1e-7)


def test_missing_values_are_imputed_and_incomplete_sites_dropped():
    feedback = RecordingFeedback()
    results = run_wide_table(*make_incomplete_station_data(), feedback)
    assert np.flatnonzero(np.isnan(read_columns(results["OUTPUT"])["pattern1"])).tolist() == [9]
    assert "Imputed 1 missing value" in feedback.text
    assert "Left out 1 of the 30 sites, which lack over half of the times (feature id 10)" in feedback.text


@pytest.mark.parametrize("site_field", ["station", None])
def test_long_table_matches_wide_table(site_field):
    points, values = make_incomplete_station_data()
    expected = run_wide_table(points, values)
    times, sites = make_shuffled_indices(values)
    layer = make_layer({"year": times + 5, "station": sites, "rain": values[times, sites]}, points[sites])
    actual = run_tool(
        "spatialpca", INPUT=layer, FIELDS=["rain"], TIME_FIELD="year", SITE_FIELD=site_field, **VECTOR_OUTPUTS
    )
    assert_close(read_columns(actual["OUTPUT"])["pattern1"], read_columns(expected["OUTPUT"])["pattern1"][sites], 1e-7)
    for name, expected_column in read_columns(expected["SERIES"]).items():
        assert_close(read_columns(actual["SERIES"])[name], expected_column, 1e-7)


@pytest.mark.parametrize("date_format", DATE_FORMATS)
def test_dates_are_sorted_chronologically(date_format):
    points, values = make_station_data(n=14)
    labels = make_monthly_labels(date_format)
    times, sites = make_shuffled_indices(values)
    layer = make_layer({"when": [labels[index] for index in times], "rain": values[times, sites]}, points[sites])
    feedback = RecordingFeedback()
    results = run_tool(
        "spatialpca", feedback, INPUT=layer, FIELDS=["rain"], TIME_FIELD="when", **VECTOR_OUTPUTS, **FOUR_EOFS
    )
    assert read_columns(results["SERIES"])["time"].tolist() == labels
    assert "put in the order" not in feedback.text


def test_day_first_dates_are_sorted_across_years():
    points, values = make_station_data()
    dates = [f"15/{month:02}/{year}" for year in (2001, 2002) for month in range(1, 6)]
    layer = make_layer({"day": np.repeat(dates, 30), "v": values.ravel()}, np.tile(points, 10))
    results = run_tool("spatialpca", INPUT=layer, FIELDS=["v"], TIME_FIELD="day", **VECTOR_OUTPUTS, **FOUR_EOFS)
    assert list(read_columns(results["SERIES"])["time"]) == dates


@pytest.mark.parametrize(
    ("key_fields", "message"),
    [({}, "TIME_FIELD"), ({"TIME_FIELD": "year", "SITE_FIELD": "name"}, 'The site "0" has two locations')],
)
def test_invalid_long_table_is_rejected(key_fields, message):
    points, values = make_station_data()
    layer = make_layer({"year": np.arange(30) % 6, "name": np.arange(30) // 6, "rain": values[0]}, points)
    assert message in get_error_message("spatialpca", INPUT=layer, FIELDS=["rain"], OUTPUT=TEMPORARY, **key_fields)


@pytest.mark.parametrize(("mask_name", "invert"), [("MASK", False), ("MASK_RASTER", False), ("MASK", True)])
def test_mask_with_negative_longitudes_applies_to_grid_from_0_to_360(tmp_path, mask_name, invert):
    land = np.array([[[1, 0, 0, 0]]], dtype=np.uint8)
    masks = {
        "MASK": make_layer({"id": [1]}, [shapely.box(-180, -60, -90, 60)], "EPSG:4326"),
        "MASK_RASTER": make_raster(tmp_path / "land.tif", land, (-180, 90, 0, 90, 0, -180), 4326),
    }
    parameters = {mask_name: masks[mask_name], "INVERT_MASK": invert, "RASTER": tmp_path / "out.tif"}
    results = run_tool("rasterspatialpca", INPUT=make_global_netcdf(tmp_path), **FOUR_EOFS, **parameters)
    has_value = np.isfinite(read_bands(results["RASTER"])[0]["pattern1"])
    assert np.all(has_value == np.isin(np.arange(12), [6, 7, 8], invert=invert))


def test_monthly_netcdf_times_are_labelled_by_month(tmp_path):
    results = run_tool("rasterspatialpca", INPUT=make_global_netcdf(tmp_path), SERIES=TEMPORARY, **FOUR_EOFS)
    assert read_columns(results["SERIES"])["time"].tolist() == [f"2000-0{month}" for month in range(1, 7)]


def test_sentinel_value_is_equivalent_to_null():
    points, values = make_station_data()
    feedback = RecordingFeedback()

    def compute_first_pattern(missing_value):
        values[[3, 5, 6, 6, 8], [7, 2, 1, 4, 9]] = missing_value
        layer = make_layer(dict(zip(YEAR_FIELDS, values, strict=False)), points)
        results = run_tool("spatialpca", feedback, INPUT=layer, FIELDS=YEAR_FIELDS[:10], OUTPUT=TEMPORARY, **FOUR_EOFS)
        return read_columns(results["OUTPUT"])["pattern1"]

    assert_close(compute_first_pattern(-999.9), compute_first_pattern(np.nan), 1e-12)
    assert "-999.9 in 4 fields (5 features)" in feedback.text
