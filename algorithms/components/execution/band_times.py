"""Which bands of a raster are its times: NetCDF and GRIB dimensions, or band descriptions."""

from __future__ import annotations

import re
from math import isclose

import numpy as np

from ....core.components.cf_calendars import format_cf_times
from ....core.components.time_axis import TimeAxis
from ....core.errors import InputError
from ....core.formatting import format_list
from ...framework.arguments import Arguments
from ...inputs.raster_reader import RasterReader
from .band_stack import read_band_numbers

NETCDF_DIMENSION_PREFIX = "NETCDF_DIM_"
GRIB_TIME_KEY = "GRIB_VALID_TIME"
GRIB_DIMENSIONS = {"GRIB_ELEMENT": "element", "GRIB_SHORT_NAME": "level", GRIB_TIME_KEY: "time"}
GRIB_TIME_UNITS = "seconds since 1970-01-01"
GENERIC_BAND_NAME_PATTERN = re.compile(r"(band|b|layer|lyr)[-_. ]*[0-9]+")  # other programs' default names
COORDINATE_TOLERANCE = 1e-6  # a level may be stored in single precision

type BandCoordinates = dict[int, dict[str, str]]  # by band number and dimension


def select_time_bands(arguments: Arguments, raster: RasterReader, prefix: str) -> tuple[list[int], TimeAxis | None]:
    """Return one band number per time, and the times; None if the bands have no labels.

    Args:
        arguments: The tool's arguments.
        raster: The raster.
        prefix: Precedes the names BANDS and, where that is set, DIMENSIONS.

    Raises:
        InputError: If DIMENSIONS selects nothing, or a time has several bands with values.
    """
    all_coordinates = [_read_coordinates(metadata) for metadata in raster.band_metadata]
    band_numbers = read_band_numbers(arguments, f"{prefix}BANDS", raster.band_count)
    parameter = f"{prefix}DIMENSIONS" if arguments.is_set(f"{prefix}DIMENSIONS") else "DIMENSIONS"
    coordinates = _filter_bands(arguments, parameter, {number: all_coordinates[number - 1] for number in band_numbers})
    band_numbers = list(coordinates)
    for dimension in coordinates[band_numbers[0]]:
        if time_axis := _read_time_dimension(raster, coordinates, dimension):
            indices = _select_band_per_time(raster, coordinates, time_axis.labels, dimension)
            return [band_numbers[index] for index in indices], time_axis.select_times(indices)
    return band_numbers, _read_band_descriptions(raster, band_numbers)


def _read_coordinates(metadata: dict[str, str]) -> dict[str, str]:
    """Return a band's coordinate on each dimension. GDAL before 3.4 follows a GRIB time by "sec UTC"."""
    coordinates = {name: metadata[key].split()[0] for key, name in GRIB_DIMENSIONS.items() if metadata.get(key)}
    for key, value in metadata.items():
        if key.startswith(NETCDF_DIMENSION_PREFIX):
            coordinates[key.removeprefix(NETCDF_DIMENSION_PREFIX)] = value
    return coordinates


def _filter_bands(arguments: Arguments, parameter: str, coordinates: BandCoordinates) -> BandCoordinates:
    """Keep the bands at the values in `parameter`. A dimension that this raster lacks may be another raster's."""
    for item in filter(str.strip, re.split("[,;]", arguments.get_string(parameter))):
        dimension, _, value = (part.strip() for part in item.partition("="))
        if not (dimension and value):
            raise InputError(f'{arguments.format_label(parameter)} contains "{item}". Write it as in plev=50000.')
        values = {number: band[dimension] for number, band in coordinates.items() if dimension in band}
        if values:
            coordinates = {number: coordinates[number] for number, text in values.items() if _is_equal(text, value)}
        if not coordinates:
            choices = format_list(dict.fromkeys(values.values()), max_items=40, quote=False)
            raise InputError(f"No band has {dimension}={value} ({parameter}). Its values are {choices}.")
    return coordinates


def _is_equal(first: str, second: str) -> bool:
    try:
        return isclose(float(first), float(second), rel_tol=COORDINATE_TOLERANCE)
    except ValueError:
        return first.casefold() == second.casefold()


def _read_time_dimension(raster: RasterReader, coordinates: BandCoordinates, dimension: str) -> TimeAxis | None:
    """Return each band's time, or None if `dimension` is not a time."""
    metadata = raster.metadata
    units = metadata.get(f"{dimension}#units", GRIB_TIME_UNITS if GRIB_TIME_KEY in raster.band_metadata[0] else "")
    try:
        offsets = [float(band[dimension]) for band in coordinates.values()]
    except (KeyError, ValueError):
        return None
    if labels := format_cf_times(offsets, units, metadata.get(f"{dimension}#calendar", "")):
        return TimeAxis.from_iso_labels(labels)
    if dimension.lower() in ("time", "year"):
        return TimeAxis([f"{offset:.12g}" for offset in offsets], np.array(offsets))
    return None


def _select_band_per_time(
    raster: RasterReader, coordinates: BandCoordinates, labels: list[str], time_dimension: str
) -> list[int]:
    """Return an index into `coordinates` for each time. Empty bands, as of ERA5's expver, are passed over."""
    band_numbers = list(coordinates)
    indices_by_time: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        indices_by_time.setdefault(label, []).append(index)
    selected_indices = []
    for label, indices in indices_by_time.items():
        if len(indices) > 1:
            filled = [index for index in indices if not np.isnan(raster.read_bands([band_numbers[index]])).all()]
            if len(filled) > 1:
                bands = [coordinates[band_numbers[index]] for index in filled]
                raise InputError(
                    f'"{raster.name}" has {len(filled)} bands for the time {label}. '
                    f"{_describe_choice(bands, time_dimension)}"
                )
            indices = filled or indices
        selected_indices.append(indices[0])
    return selected_indices


def _describe_choice(bands: list[dict[str, str]], time_dimension: str) -> str:
    """Return the remedy for several `bands` of one time."""
    for dimension in bands[0]:
        values = list(dict.fromkeys(band.get(dimension, "") for band in bands))
        if dimension != time_dimension and len(values) > 1:
            return (
                f"Choose one {dimension} in DIMENSIONS (under Advanced), as in {dimension}={values[0]}. Its values are "
                f"{format_list(values, max_items=40, quote=False)}."
            )
    return "Choose one band for each time (BANDS, under Advanced)."


def _read_band_descriptions(raster: RasterReader, band_numbers: list[int]) -> TimeAxis | None:
    """Return the bands' descriptions, or None unless they are present, distinct and more than band numbers."""
    all_descriptions = raster.descriptions
    descriptions = [all_descriptions[number - 1] for number in band_numbers]
    if not all(descriptions) or len(set(descriptions)) < len(descriptions):
        return None
    if all(GENERIC_BAND_NAME_PATTERN.fullmatch(description.lower()) for description in descriptions):
        return None
    return TimeAxis.from_labels(descriptions)
