"""Times, further dimensions and screening of space-time data."""

import numpy as np
import pytest
import shapely
from osgeo import gdal

from geovariate.tests.helpers.climate_data import get_error_message, make_monthly_labels, make_station_data
from geovariate.tests.helpers.layers import make_layer, read_columns
from geovariate.tests.helpers.processing_runs import TEMPORARY, RecordingFeedback, run_tool
from geovariate.tests.helpers.rasters import make_netcdf, make_raster, read_bands
from geovariate.tests.helpers.reference_data import assert_close

ONE_EOF = {"COMPONENTS": 1, "SMOOTHNESS": 0, "SPARSENESS": 0, "SERIES": TEMPORARY}
GRID_AXES = (np.arange(5), np.arange(4), 31 * np.arange(6))


def compute_series(path, feedback=None, **parameters):
    return read_columns(run_tool("rasterspatialpca", feedback, INPUT=path, **ONE_EOF, **parameters)["SERIES"])


@pytest.fixture
def level_values():
    return 280 + np.random.default_rng(0).normal(size=(6, 2, 4, 5))


def test_several_levels_are_rejected_with_their_values(tmp_path, level_values):
    path = make_netcdf(tmp_path / "a.nc", {"t": level_values}, *GRID_AXES, {"plev": [85000, 50000]})
    assert "plev=85000. Its values are 85000 and 50000" in get_error_message("rasterspatialpca", INPUT=path, **ONE_EOF)


def test_dimensions_select_a_level(tmp_path, level_values):
    path = make_netcdf(tmp_path / "a.nc", {"t": level_values}, *GRID_AXES, {"plev": [85000, 50000]})
    expected = compute_series(make_netcdf(tmp_path / "b.nc", {"t": level_values[:, 1]}, *GRID_AXES))
    np.testing.assert_equal(compute_series(path, DIMENSIONS="plev = 5e4"), expected)


def test_empty_bands_of_a_further_dimension_are_passed_over(tmp_path, level_values):
    level_values[:4, 1] = np.nan
    level_values[4:, 0] = np.nan
    path = make_netcdf(tmp_path / "a.nc", {"t": level_values}, *GRID_AXES, {"expver": [1, 5]})
    expected = compute_series(make_netcdf(tmp_path / "b.nc", {"t": np.nanmax(level_values, axis=1)}, *GRID_AXES))
    np.testing.assert_equal(compute_series(path), expected)


def test_grib_bands_are_labelled_by_date(tmp_path, level_values):
    source = make_raster(tmp_path / "a.tif", level_values[:, 0], (0, 1, 0, 4, 0, -1), 4326)
    options = [f"BAND_{month}_IDS=REF_TIME=2020-0{month}-01T00:00:00Z" for month in range(1, 7)]
    gdal.Translate(str(tmp_path / "a.grb2"), source, format="GRIB", creationOptions=options)
    assert compute_series(tmp_path / "a.grb2")["time"].tolist() == [f"2020-0{month}" for month in range(1, 7)]


def test_code_in_many_bands_equals_nodata_and_is_named_once(tmp_path):
    values = np.random.default_rng(0).normal(size=(200, 4, 5))
    values[np.arange(200), np.arange(200) % 4, np.arange(200) % 5] = -99
    feedback = RecordingFeedback()
    actual = compute_series(make_raster(tmp_path / "a.tif", values), feedback)
    np.testing.assert_equal(actual, compute_series(make_raster(tmp_path / "b.tif", values, nodata=-99)))
    assert feedback.text.count("-99 in") == 1
    assert "-99 in its bands (200 cells)" in feedback.text


@pytest.mark.parametrize("distinct_time_count", [1, 14])
def test_rare_times_are_dropped_before_complete_sites(distinct_time_count):
    points, values = make_station_data(n=13)
    times = np.repeat([f"2020-01-01 {hour:02}:00" for hour in range(13)], 30).tolist()
    times += [f"2020-01-01 {site % distinct_time_count:02}:20" for site in range(14)]
    layer = make_layer({"t": times, "v": np.append(values, values[0, :14])}, [*np.tile(points, 13), *points[:14]])
    results = run_tool("spatialpca", INPUT=layer, FIELDS=["v"], TIME_FIELD="t", OUTPUT=TEMPORARY, **ONE_EOF)
    expected = np.linalg.svd(values - values.mean(axis=0))[2][0]
    assert_close(np.abs(read_columns(results["OUTPUT"])["pattern1"][:30]), np.abs(expected), 1e-9)


def test_forecast_matches_months_written_differently_in_two_tables_of_points(tmp_path):
    points, values = make_station_data(n=14)
    parameters = {}
    for name, date_format in (("PREDICTOR", "%b %Y"), ("RESPONSE", "%Y-%m-%d")):
        labels = make_monthly_labels(date_format)
        header = ",".join([f"{name} E", f"{name} N", *labels])
        table = np.column_stack([shapely.get_coordinates(points), values.T])
        np.savetxt(tmp_path / f"{name}.csv", table, delimiter=",", header=header, comments="")
        parameters |= {name: tmp_path / f"{name}.csv", f"{name}_FIELDS": labels, f"{name}_CRS": "EPSG:32631"}
        parameters |= {f"{name}_X_FIELD": f"{name} E", f"{name}_Y_FIELD": f"{name} N"}
    results = run_tool("pcrforecast", **parameters, METHOD="plain", VALIDATION=TEMPORARY)
    assert results["N_FORECASTS"] == 0
    assert results["RMSE"] < results["RMSE_CLIMATOLOGY"] / 2


@pytest.fixture
def curvilinear_source(tmp_path):
    """A sheared grid across the antimeridian, whose only pattern is proportional to latitude minus 40."""
    row, column = np.indices((12, 15))
    lat = 50 + row + 0.3 * column
    arrays = {
        "lon": ((175 + column - 0.3 * row + 180) % 360 - 180, "units", "degrees_east"),
        "lat": (lat, "units", "degrees_north"),
        "t": (np.arange(6)[:, None, None] * (lat - 40), "coordinates", "lat lon"),
    }
    dataset = gdal.GetDriverByName("netCDF").CreateMultiDimensional(str(tmp_path / "a.nc"))
    group = dataset.GetRootGroup()
    dimensions = [group.CreateDimension(name, None, None, size) for name, size in (("time", 6), ("y", 12), ("x", 15))]
    for name, (values, key, text) in arrays.items():
        array = group.CreateMDArray(name, dimensions[-values.ndim :], gdal.ExtendedDataType.Create(gdal.GDT_Float64))
        array.WriteArray(values)
        array.CreateAttribute(key, [], gdal.ExtendedDataType.CreateString()).Write(text)
    return f'NETCDF:"{tmp_path / "a.nc"}":t'


@pytest.mark.parametrize("weights", ["none", "auto"])
def test_curvilinear_pattern_lies_at_its_longitudes_and_latitudes(tmp_path, curvilinear_source, weights):
    parameters = {"LATITUDE_WEIGHTS": weights, "RASTER": tmp_path / "out.tif"}
    results = run_tool("rasterspatialpca", INPUT=curvilinear_source, **ONE_EOF, **parameters)
    bands, (west, cell_size, _, north, _, _) = read_bands(results["RASTER"])
    rows, columns = np.nonzero(np.isfinite(bands["pattern1"]))
    latitudes = north - (rows + 0.5) * cell_size
    expected = (latitudes - 40) * (np.sqrt(np.cos(np.radians(latitudes))) if weights == "auto" else 1)
    ratios = bands["pattern1"][rows, columns] / expected
    assert np.abs(ratios / np.median(ratios) - 1).max() < 0.1  # one cell is a tenth of the smallest value
    assert (west + cell_size * (columns.mean() + 0.5)) % 360 == pytest.approx(175 + 7 - 0.3 * 5.5, abs=0.5)


def test_curvilinear_grid_is_rejected_where_its_location_would_be_lost(tmp_path, curvilinear_source):
    assert "curvilinear" in get_error_message("rasterpca", INPUT=[curvilinear_source], RASTER=tmp_path / "out.tif")
