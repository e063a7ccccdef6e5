"""Parses the values of destination parameters into files, layers of files, database tables and temporary layers."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsDataSourceUri,
    QgsProcessing,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsVectorFileWriter,
)

from ...core.errors import InputError
from ..framework.arguments import Arguments
from .database_tables import PROVIDERS, DatabaseTable
from .formats import DATABASE_TABLE, FORMATS, MEMORY, SHAPEFILE, SPATIALITE, OutputFormat, describe_unsupported_format

_SHAPEFILE_SUFFIXES = (".shp", ".shx", ".dbf", ".prj", ".cpg", ".qpj", ".qix", ".sbn", ".sbx")
_SIDECAR_ENDINGS = ("-wal", "-shm", "-journal", ".aux.xml", ".ovr")
_PROVIDER_PATTERN = re.compile(r"([A-Za-z]{2,}):(?://)?(.*)", re.DOTALL)  # a single letter is a Windows drive


@dataclass(frozen=True)
class Destination:
    """A file, a layer in a GeoPackage or SpatiaLite file, a table on a server, or else a temporary layer."""

    parameter: str
    path: Path | None = None  # with symbolic links resolved
    layer: str | None = None  # set if only this layer of the file is to be written
    table: DatabaseTable | None = None
    memory_uri: str = ""
    is_spatial: bool = True
    project: QgsProject | None = None  # set if the result is to be loaded
    title: str = ""  # the user's name for the loaded layer

    @property
    def format(self) -> OutputFormat | Any:
        """The vector format; None for rasters and other files."""
        if self.path:
            return FORMATS.get(self.path.suffix.lower())
        return DATABASE_TABLE if self.table else MEMORY

    @property
    def is_container(self) -> bool:
        """Whether the file is a GeoPackage or a SpatiaLite database."""
        return self.format is not None and self.format.is_container

    @property
    def layer_name(self) -> str:
        """The name of the layer inside a vector file."""
        if self.layer or self.path is None:
            return self.layer or ""
        return str(self.format.sanitise_layer_name(self.path.stem))

    @property
    def uri(self) -> str:
        """The value that the tool returns for the output."""
        if self.table:
            return self.table.uri
        if self.path is None:
            return self.memory_uri
        # Without the name of a plain table, QGIS would open one of SQLite's own.
        if self.layer or (self.format is SPATIALITE and not self.is_spatial):
            return self.format_layer_uri(self.path)
        return str(self.path)

    def format_layer_uri(self, path: Path) -> str:
        """Return the data source of this layer in the file at `path`, which is the staged or the final one."""
        return f"{path}|layername={self.layer_name}" if self.is_container else str(path)

    def without_geometry(self) -> Destination:
        """Return the destination of a plain table. Of a Shapefile, that is the .dbf file."""
        if self.path and self.format is SHAPEFILE:
            return replace(self, path=self.path.with_suffix(".dbf"), is_spatial=False)
        if self.table:
            return replace(self, table=replace(self.table, is_spatial=False), is_spatial=False)
        return replace(self, is_spatial=False)


def list_dataset_files(path: Path) -> list[Path]:
    """Return the paths that GDAL would read as parts of the dataset at `path`, whether or not they exist."""
    if path.suffix.lower() in (".shp", ".dbf"):
        return [path.with_suffix(case(suffix)) for suffix in _SHAPEFILE_SUFFIXES for case in (str.lower, str.upper)]
    paths = [path, *(Path(f"{path}{ending}") for ending in _SIDECAR_ENDINGS)]
    if path.suffix.lower() == ".csv":
        paths.append(path.with_suffix(".csvt"))
    return paths


def resolve_destinations(arguments: Arguments) -> dict[str, Destination]:
    """Return the outputs that `arguments` request, by parameter name.

    Raises:
        InputError: If a value names a format, a provider or a layer that cannot be written.
    """
    return {
        definition.name(): _resolve_destination(arguments, definition)
        for definition in arguments.algorithm.destinationParameterDefinitions()
        if arguments.get_destination(definition.name())
    }


def _resolve_destination(arguments: Arguments, definition: Any) -> Destination:
    name = definition.name()
    label = arguments.format_label(name)
    value = arguments.values[name]
    destination = Destination(name)
    if isinstance(value, QgsProcessingOutputLayerDefinition):
        if value.useRemapping():
            raise InputError(f"{label} cannot be appended to an existing layer. Choose a new layer.")
        destination = Destination(name, project=value.destinationProject, title=value.destinationName)

    text = arguments.get_destination(name)
    if text == QgsProcessing.TEMPORARY_OUTPUT:
        text = definition.generateTemporaryDestination(arguments.context)
    if definition.type() == "sink":
        return _resolve_sink(destination, text, label)

    path = Path(text).expanduser()
    if not path.suffix:
        path = Path(f"{path}.{definition.defaultFileExtension()}")
    if definition.type() == "rasterDestination" and path.suffix.lower() not in (".tif", ".tiff"):
        raise InputError(f"{label} is written as a GeoTIFF. Give it a name that ends in .tif.")
    return replace(destination, path=path.resolve())


def _resolve_sink(destination: Destination, text: str, label: str) -> Destination:
    """Parse the value `text` of a vector output."""
    match = _PROVIDER_PATTERN.fullmatch(text)
    if match is None:
        file_name, _, layer = text.partition("|layername=")
        return _resolve_vector_file(destination, file_name, layer, label)

    provider, source = match.groups()
    if provider == "memory":
        return replace(destination, memory_uri=text)
    if provider in PROVIDERS:
        return replace(destination, table=DatabaseTable.from_uri(PROVIDERS[provider], source))
    uri = QgsDataSourceUri(source)
    if provider not in ("ogr", "spatialite") or uri.host() or uri.service() or source.startswith("PG:"):
        raise InputError(
            f"{label} is not a file or database that can be written. For PostGIS, give: "
            """postgres://dbname='gis' host=localhost table="public"."results" (geom)"""
        )
    return _resolve_vector_file(destination, uri.database() or source, uri.table(), label)


def _resolve_vector_file(destination: Destination, file_name: str, layer: str, label: str) -> Destination:
    """Validate the format of `file_name`, and the name of the `layer` to add to it, if any."""
    path = Path(file_name).expanduser()
    suffix = path.suffix.lower()
    has_driver = suffix in (".gpkg", ".zip") or bool(QgsVectorFileWriter.driverForExtension(suffix or "?"))
    if not has_driver and suffix not in FORMATS:  # the dot is part of the name, as in "run v1.2"
        return _resolve_vector_file(destination, f"{path}.gpkg", layer, label)
    if not has_driver or suffix not in FORMATS:
        reason = describe_unsupported_format(suffix) if has_driver else "this QGIS lacks its driver"
        alternatives = ", ".join(other for other in FORMATS if other not in (".gpkg", suffix))
        raise InputError(
            f"{label} cannot be saved in that format, as {reason}. Choose GeoPackage (.gpkg), or one of {alternatives}."
        )

    output_format = FORMATS[suffix]
    if layer and not output_format.is_container:
        raise InputError(f"{label} can add a layer only to a .gpkg or .sqlite file, not to {path.name}.")
    if layer and (valid_name := output_format.sanitise_layer_name(layer)) != layer:
        raise InputError(
            f'{label} names the layer "{layer}", which a {output_format.name} does not allow. Use "{valid_name}".'
        )
    if output_format is SHAPEFILE:  # GDAL always writes the suffix in lower case
        path = path.with_suffix(suffix)
    return replace(destination, path=path.resolve(), layer=layer or None)
