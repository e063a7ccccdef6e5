"""Create and read GeoTIFF and NetCDF files."""

import numpy as np
from osgeo import gdal, gdal_array, osr

UTM_TRANSFORM = (500_000, 30, 0, 5_000_000, 0, -30)


def make_raster(path, values, transform=UTM_TRANSFORM, epsg=32631, *, nodata=None, names=(), options=()):
    """Write `values` (bands, rows, columns) as a GeoTIFF of their data type, and return its path."""
    data_type = gdal_array.NumericTypeCodeToGDALTypeCode(values.dtype)
    dataset = gdal.GetDriverByName("GTiff").Create(str(path), *values.shape[::-1], data_type, list(options))
    dataset.SetGeoTransform(transform)
    if epsg:
        crs = osr.SpatialReference()
        crs.ImportFromEPSG(epsg)
        dataset.SetSpatialRef(crs)
    for index, image in enumerate(values):
        band = dataset.GetRasterBand(index + 1)
        band.WriteArray(image)
        band.SetDescription(names[index] if names else "")
        if nodata is not None:
            band.SetNoDataValue(nodata)
    return str(path)


def make_netcdf(path, variables, lon, lat, days, levels=None):
    """Write `variables` (times, *`levels`, lat, lon) as packed int16, without a grid mapping, and return the path."""
    dataset = gdal.GetDriverByName("netCDF").CreateMultiDimensional(str(path))
    group = dataset.GetRootGroup()
    dimensions = []
    axes = {"time": (days, "days since 2000-01-01")} | {name: (values, "1") for name, values in (levels or {}).items()}
    axes |= {"lat": (lat, "degrees_north"), "lon": (lon, "degrees_east")}
    for name, (values, unit) in axes.items():
        dimensions.append(group.CreateDimension(name, None, None, len(values)))
        axis = group.CreateMDArray(name, dimensions[-1:], gdal.ExtendedDataType.Create(gdal.GDT_Float64))
        axis.SetUnit(unit)
        axis.WriteArray(np.asarray(values, dtype=float))
    for name, values in variables.items():
        array = group.CreateMDArray(name, dimensions, gdal.ExtendedDataType.Create(gdal.GDT_Int16))
        array.SetNoDataValueDouble(-32767)
        array.SetScale(0.01)
        array.SetOffset(273.15)
        array.WriteArray(np.nan_to_num(np.round((values - 273.15) * 100), nan=-32767).astype(np.int16))
    return str(path)


def read_bands(path):
    """Return a raster's arrays by band name, and its geotransform."""
    dataset = gdal.Open(str(path))
    bands = [dataset.GetRasterBand(index + 1) for index in range(dataset.RasterCount)]
    return {band.GetDescription(): band.ReadAsArray() for band in bands}, dataset.GetGeoTransform()
