"""`RasterReader`: nodata, scaling, orientation, NetCDF and sampling."""

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import QgsCoordinateReferenceSystem, QgsProcessingException, QgsRasterLayer, QgsRasterRange

from geovariate.algorithms.framework.reporter import Reporter
from geovariate.algorithms.inputs.crs import DistanceFrame, transform_coords
from geovariate.algorithms.inputs.raster_reader import RasterReader
from geovariate.algorithms.inputs.screening.missing_codes import MissingValueOptions
from geovariate.core.errors import InputError
from geovariate.tests.helpers.processing_runs import RecordingFeedback, run_qgis_process, run_tool
from geovariate.tests.helpers.rasters import make_netcdf, make_raster
from geovariate.tests.helpers.reference_data import get_reference_path

RAMP = np.arange(12).reshape(1, 3, 4)
LON = np.arange(15, 360, 30)
LAT = np.array([-30, 0, 30])
KELVIN = 280 + np.arange(3 * 3 * 12).reshape(3, 3, 12) / 100


def open_reader(source):
    layer = source if isinstance(source, QgsRasterLayer) else QgsRasterLayer(str(source), "image")
    return RasterReader(layer, "The raster", MissingValueOptions(automatic=False), Reporter(RecordingFeedback()))


def make_frame(epsg, xy):
    return DistanceFrame.from_crs(QgsCoordinateReferenceSystem(f"EPSG:{epsg}"), xy)


def test_each_band_has_its_own_no_data_scale_and_offset(tmp_path):
    band_paths = [make_raster(tmp_path / f"{nodata}.tif", RAMP.astype(np.int16), nodata=nodata) for nodata in (3, 7)]
    stack = gdal.BuildVRT(str(tmp_path / "stack.vrt"), band_paths, separate=True)
    stack.GetRasterBand(2).SetScale(0.001)
    stack.GetRasterBand(2).SetOffset(1e6)
    stack = None
    raster = open_reader(tmp_path / "stack.vrt")
    expected = [np.where(RAMP == 3, np.nan, RAMP)[0], np.where(RAMP == 7, np.nan, RAMP * 0.001 + 1e6)[0]]
    np.testing.assert_equal(raster.read_bands(), expected)
    np.testing.assert_equal(raster.read_bands([2], top=1, rows=1)[0], expected[1][1:2])
    assert not raster.fits_single_precision
    with pytest.raises(InputError, match="no band 3"):
        raster.read_bands([3])


@pytest.mark.parametrize("nodata", [-9999, -3.4028235e38, 1e20, -999.9, float("nan")])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floating_no_data_and_infinities(tmp_path, nodata, dtype):
    raster = open_reader(
        make_raster(tmp_path / "a.tif", np.array([[[1.5, nodata, np.inf]]], dtype=np.float32), nodata=nodata)
    )
    np.testing.assert_equal(raster.read_bands(dtype=dtype), [[[1.5, np.nan, np.nan]]])


def test_mask_bands_and_no_data_set_in_qgis(tmp_path):
    path = make_raster(tmp_path / "a.tif", RAMP.astype(np.uint8))
    dataset = gdal.Open(path, gdal.GA_Update)
    dataset.CreateMaskBand(gdal.GMF_PER_DATASET)
    dataset.GetRasterBand(1).GetMaskBand().WriteArray(255 * (RAMP[0] != 0))
    dataset = None
    layer = QgsRasterLayer(path)
    layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(5, 6)])
    assert np.flatnonzero(np.isnan(open_reader(layer).read_bands())).tolist() == [0, 5, 6]


def test_south_up_is_read_north_first(tmp_path):
    raster = open_reader(
        make_raster(tmp_path / "a.tif", RAMP[:, ::-1].astype(float), (500_000, 30, 0, 4_999_910, 0, 30))
    )
    assert raster.grid.bounds == (500_000, 4_999_910, 500_120, 5_000_000)
    np.testing.assert_equal(raster.read_bands(), RAMP)
    np.testing.assert_equal(np.concatenate(list(raster.iterate_strips([1], 2)), axis=1), RAMP)


def test_netcdf_is_unpacked_and_in_degrees_from_0_to_360(tmp_path):
    values = np.where(KELVIN[1, 0, 0] == KELVIN, np.nan, KELVIN)
    raster = open_reader(make_netcdf(tmp_path / "a.nc", {"t": values}, LON, LAT, [0, 31, 60]))
    assert raster.crs.authid() == "EPSG:4326"
    np.testing.assert_allclose(raster.read_bands(), values[:, ::-1], rtol=1e-13)
    coords = np.array([[-100.0, 30], [260, 30], [15, -30], [15, 60]])
    expected = [values[1, 2, 8], values[1, 2, 8], np.nan, np.nan]
    np.testing.assert_allclose(raster.sample_bands(coords, make_frame(4326, coords), [2])[0], expected, rtol=1e-13)


def test_netcdf_cut_from_a_larger_grid_is_georeferenced_by_its_axes():
    assert open_reader(get_reference_path("spatial_pca/climate/sst_ndjfm_anom.nc")).grid.bounds == (115, -25, 265, 65)


def test_netcdf_of_several_variables_says_how_to_name_one(tmp_path):
    path = make_netcdf(tmp_path / "a.nc", {"t": KELVIN, "dew": KELVIN - 5}, LON, LAT, [0, 31, 60])
    np.testing.assert_allclose(open_reader(f'NETCDF:"{path}":dew').read_bands(), KELVIN[:, ::-1] - 5, rtol=1e-13)
    for tool in ("rasterspatialpca", "rasterpca"):
        with pytest.raises(QgsProcessingException, match=r'NETCDF:"[^ ]*a\.nc":dew'):
            run_tool(tool, INPUT=path, RASTER=tmp_path / "out.tif")
    process = run_qgis_process("rasterspatialpca", INPUT=path)
    assert process.returncode == 1
    assert "holds several variables" in process.stderr


def test_sample_from_another_crs_and_across_strips(tmp_path):
    image = np.arange(600 * 3, dtype=float).reshape(1, 600, 3)
    raster = open_reader(make_raster(tmp_path / "a.tif", image))
    xy = np.array(
        [[500_015.0, 4_999_985], [500_075, 5_000_000 - 30 * 599.5], [500_045, 4_991_015], [499_990, 4_999_985]]
    )
    lonlat = transform_coords(xy, raster.crs, QgsCoordinateReferenceSystem("EPSG:4326"))
    for coords, epsg in ((xy, 32631), (lonlat, 4326)):
        np.testing.assert_equal(raster.sample_bands(coords, make_frame(epsg, coords), [1])[0], [0, 1799, 898, np.nan])


def test_rotated_and_uneven_grids_are_refused(tmp_path):
    with pytest.raises(InputError, match="rotated"):
        open_reader(make_raster(tmp_path / "a.tif", RAMP.astype(float), (0, 30, 5, 0, 5, -30)))
    with pytest.raises(InputError, match="unevenly spaced"):
        open_reader(make_netcdf(tmp_path / "a.nc", {"t": KELVIN}, LON, [-30, 0, 70], [0, 31, 60]))
