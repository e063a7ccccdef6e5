"""Undeclared NoData in rasters, through one tool."""

import numpy as np
import pytest
from osgeo import gdal

from geovariate.tests.helpers.messy_inputs import generate_zero_collar
from geovariate.tests.helpers.processing_runs import RecordingFeedback, run_tool
from geovariate.tests.helpers.rasters import make_raster, read_bands


def run_raster_pca(path, tmp_path, **parameters):
    """Return the first component's image, and the warnings."""
    feedback = RecordingFeedback()
    results = run_tool("rasterpca", feedback, INPUT=path, RASTER=tmp_path / "out.tif", **parameters)
    return read_bands(results["RASTER"])[0]["PC1"], feedback.text


def make_image(dtype=np.float32):
    return np.random.default_rng(0).normal(500, 50, (3, 600, 20)).astype(dtype)


def test_zero_collar_equals_declared_nodata(tmp_path):
    image = generate_zero_collar(np.random.default_rng(0))
    expected, _ = run_raster_pca(make_raster(tmp_path / "declared.tif", image, nodata=0), tmp_path)
    actual, warnings = run_raster_pca(make_raster(tmp_path / "collar.tif", image), tmp_path)
    np.testing.assert_array_equal(actual, expected)
    assert f"{np.sum(image[0] == 0):,} cells that are 0 in every band" in warnings


def test_dry_cells_are_not_a_collar(tmp_path):
    rain = np.maximum(make_image() - 500, 0)
    rain[:, :10] = 0
    actual, warnings = run_raster_pca(make_raster(tmp_path / "rain.tif", rain), tmp_path)
    assert np.isfinite(actual).all()
    assert not warnings


@pytest.mark.parametrize(
    ("code", "dtype"), [(-9999, np.int16), (65535, np.uint16), (-999.9, np.float32), (-3.4028235e38, np.float32)]
)
def test_code_equals_declared_nodata(code, dtype, tmp_path):
    image = make_image(dtype)
    image[1, [3, 400, 599], 7] = code
    expected, _ = run_raster_pca(make_raster(tmp_path / "declared.tif", image, nodata=code), tmp_path)
    actual, warnings = run_raster_pca(make_raster(tmp_path / "coded.tif", image), tmp_path)
    np.testing.assert_array_equal(actual, expected)
    assert np.isnan(actual).sum() == 3
    assert "in band 2 (3 cells)" in warnings


def test_series_of_codes_is_nodata(tmp_path):
    image = np.random.default_rng(0).integers(1, 101, (3, 60, 20), dtype=np.uint8)
    image[1, :3] = [[250], [254], [255]]
    actual, warnings = run_raster_pca(make_raster(tmp_path / "coded.tif", image), tmp_path)
    assert np.flatnonzero(np.isnan(actual)).tolist() == list(range(60))
    assert "254 in band 2 (20 cells)" in warnings


def test_saturated_cells_are_data(tmp_path):
    image = np.clip(make_image() - 300, 1, 255).astype(np.uint8)
    actual, warnings = run_raster_pca(make_raster(tmp_path / "in.tif", image), tmp_path)
    assert np.isfinite(actual).all()
    assert not warnings


def test_missing_values_none_keeps_the_collar(tmp_path):
    path = make_raster(tmp_path / "collar.tif", generate_zero_collar(np.random.default_rng(0)))
    assert np.isfinite(run_raster_pca(path, tmp_path, MISSING_VALUES="none")[0]).all()


def test_netcdf_missing_value_counts_beside_fill_value(tmp_path):
    image = make_image()
    image[:, 5, 5] = -32767
    image[:, 6, 6] = 512.5  # within the data's range, so only the attribute marks it
    dataset = gdal.GetDriverByName("netCDF").CreateMultiDimensional(str(tmp_path / "in.nc"))
    group = dataset.GetRootGroup()
    dimensions = [group.CreateDimension(name, None, None, size) for name, size in zip("tyx", image.shape, strict=True)]
    float32 = gdal.ExtendedDataType.Create(gdal.GDT_Float32)
    variable = group.CreateMDArray("value", dimensions, float32)
    variable.SetNoDataValueDouble(-32767)
    variable.CreateAttribute("missing_value", [], float32).WriteDouble(512.5)
    variable.WriteArray(image)
    del dataset, group, dimensions, variable
    assert np.isnan(run_raster_pca(tmp_path / "in.nc", tmp_path)[0]).sum() == 2
