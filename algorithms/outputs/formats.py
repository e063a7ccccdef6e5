"""The formats that preserve every row and value of a layer, with their limits and options. All others are refused."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from sys import maxsize

from qgis.PyQt.QtCore import QMetaType

MAX_FIELD_COUNT = 1_990  # SQLite and GDAL's XLSX driver accept 2,000 columns


@dataclass(frozen=True)
class OutputFormat:
    """The limits of a vector format, and the GDAL options that make it lossless."""

    name: str
    max_field_count: int = MAX_FIELD_COUNT
    max_row_count: int = maxsize
    max_field_name_bytes: int = 250
    max_text_bytes: int | None = None
    max_layer_name_length: int | None = None
    invalid_layer_name_pattern: str = ""  # matches the parts of a layer name that the format rejects
    primary_key: str = ""  # a field of this name becomes the primary key
    reserved_names: tuple[str, ...] = ()  # the format's own columns
    unsupported_types: tuple[QMetaType.Type, ...] = ()  # fields of these types are stored as text
    supports_nested_values: bool = False  # lists and maps
    supports_mixed_multiparts: bool = True  # a multipolygon in a layer of polygons
    supports_custom_crs: bool = True  # a CRS without an authority code
    is_fixed_point: bool = False  # numbers are stored as digits, with a fixed count of decimals
    is_container: bool = False  # an SQLite file, whose layers can be replaced one by one
    dataset_options: tuple[str, ...] = ()
    table_dataset_options: tuple[str, ...] = ()  # for a file without geometry
    layer_options: tuple[str, ...] = ()

    def sanitise_layer_name(self, name: str) -> str:
        """Return `name`, truncated and with underscores for the characters that the format rejects."""
        name = name[: self.max_layer_name_length]
        if not self.invalid_layer_name_pattern:
            return name
        return re.sub(self.invalid_layer_name_pattern, "_", name)


MEMORY = OutputFormat("temporary layer", max_field_count=maxsize)
DATABASE_TABLE = OutputFormat(
    "database table",
    max_field_count=1_590,
    max_field_name_bytes=63,
    reserved_names=("geom",),
    supports_mixed_multiparts=False,
    supports_custom_crs=False,
)
GEOPACKAGE = OutputFormat(
    "GeoPackage",
    # GDAL rejects leading punctuation. The prefixes and layer_styles belong to the file's own tables.
    invalid_layer_name_pattern=r"""^[`~!@#$%^&*()+\-={}|\[\]\\:";'<>?,./]|^(?=gpkg|(?i:sqlite_|layer_styles$))""",
    primary_key="fid",
    reserved_names=("geom",),
    supports_nested_values=True,
    is_container=True,
)
SPATIALITE = OutputFormat(
    "SpatiaLite database",
    # GDAL does not escape quotes and backslashes in all of its statements.
    invalid_layer_name_pattern=r"""['"\\]|^(?=(?i:sqlite_|layer_styles$))""",
    reserved_names=("geometry", "ogc_fid", "rowid"),
    supports_mixed_multiparts=False,
    is_container=True,
    dataset_options=("SPATIALITE=YES", "INIT_WITH_EPSG=NO"),
    table_dataset_options=("METADATA=NO",),
    layer_options=("LAUNDER=NO",),
)
SHAPEFILE = OutputFormat(
    "Shapefile",
    max_field_count=255,
    max_field_name_bytes=10,
    max_text_bytes=254,
    unsupported_types=(QMetaType.Type.QByteArray,),
    is_fixed_point=True,
)
CSV = OutputFormat("CSV file")
XLSX = OutputFormat(
    "spreadsheet",
    max_row_count=1_048_575,
    max_text_bytes=32_767,
    max_layer_name_length=31,
    # Excel's rules for sheet names, and the characters that GDAL does not escape in the workbook's XML.
    invalid_layer_name_pattern=r"""[\[\]:*?/\\&<>"]|^'|'$""",
)
_PARQUET = OutputFormat(
    "GeoParquet file", reserved_names=("geometry", "geometry_bbox"), unsupported_types=(QMetaType.Type.QByteArray,)
)

FORMATS = {
    ".gpkg": GEOPACKAGE,
    ".shp": SHAPEFILE,
    ".dbf": SHAPEFILE,
    ".csv": CSV,
    ".xlsx": XLSX,
    ".geojson": OutputFormat("GeoJSON file", supports_custom_crs=False),
    ".sqlite": SPATIALITE,
    ".fgb": OutputFormat(
        "FlatGeobuf file",
        unsupported_types=(QMetaType.Type.QTime,),
        supports_mixed_multiparts=False,
        layer_options=("SPATIAL_INDEX=NO",),  # the index reorders the rows, and rejects NULL geometries
    ),
    ".parquet": _PARQUET,
    ".arrow": replace(_PARQUET, name="GeoArrow file", layer_options=("GEOMETRY_ENCODING=WKB",)),
}

_REFUSAL_REASONS = {
    (".ods",): "stores very small numbers as 0",
    (".gml", ".gdb", ".tab", ".mif"): "changes field names, and rounds or truncates some values",
    (".kml", ".kmz", ".geojsonl", ".geojsons"): "rounds and reprojects the geometries",
    (".dxf", ".dgn", ".gpx", ".000"): "cannot store the result fields",
}


def describe_unsupported_format(suffix: str) -> str:
    """Return the reason why a file with `suffix`, which is not in `FORMATS`, is refused."""
    for suffixes, reason in _REFUSAL_REASONS.items():
        if suffix in suffixes:
            return f"a {suffix} file {reason}"
    return f"a {suffix} file cannot be read back and verified"
