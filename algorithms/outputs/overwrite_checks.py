"""Refuses an output that would destroy an input, other data or unsaved edits, or that cannot be written."""

from __future__ import annotations

import os
from collections.abc import Collection
from itertools import combinations
from pathlib import Path

from osgeo import ogr
from qgis.core import QgsDataSourceUri, QgsMapLayer

from ...core.errors import InputError
from ...core.formatting import format_list
from ..framework.arguments import Arguments
from ..framework.gdal_errors import raise_gdal_errors
from ..inputs.data_sources import SourceFile, list_input_files, list_layer_files, list_project_layers, list_used_layers
from .containers import inspect_container
from .destinations import Destination, list_dataset_files
from .formats import XLSX
from .locks import lock_directories
from .staging import create_staging_directory


def check_no_overwrite(arguments: Arguments, destinations: Collection[Destination]) -> None:
    """Raise `InputError` if one of the `destinations` of `arguments` would lose data or cannot be written."""
    input_files = list_input_files(arguments) if any(destination.path for destination in destinations) else []
    for destination in destinations:
        label = arguments.format_label(destination.parameter)
        if destination.path:
            if any(_overlaps_file(destination, file) for file in input_files):
                hint = _format_add_layer_hint(destination) if destination.is_container and not destination.layer else ""
                message = f"{label} would overwrite an input, {destination.uri}. Choose another name. {hint}"
                raise InputError(message.rstrip())
            _check_write_access(destination.path, label)
        elif table := destination.table:
            table.check_connection(label)
            if any(table.may_be_read_by(layer.source()) for layer in list_used_layers(arguments)):
                raise InputError(f"{label} would overwrite an input, {table}. Choose another name.")
    _check_distinct(arguments, destinations)
    with lock_directories(destination.path.parent for destination in destinations if destination.path):
        check_existing_data(arguments, destinations)


def check_existing_data(arguments: Arguments, destinations: Collection[Destination]) -> None:
    """Raise `InputError` if what is now at the `destinations` of `arguments` must not or cannot be replaced.

    It may change during a run, so the commit repeats this check. The caller holds the directories' locks.
    """
    for destination in destinations:
        label = arguments.format_label(destination.parameter)
        loaded_layers = find_loaded_layers(arguments, destination)
        if edited_names := [layer.name() for layer in loaded_layers if layer.isEditable()]:
            raise InputError(
                f"{label} would replace the layer {format_list(edited_names)}, which is in edit mode. "
                "Save or discard the edits and turn editing off, or choose another name."
            )
        if destination.path is None:
            continue
        _check_no_shapefile_behind(destination.path, label)
        _check_no_other_layers(destination, destination.path, label)
        # A container that is open is updated in place.
        if not destination.is_container and is_file_open(destination.path):
            remedy = "Close the program that has it open"
            if loaded_layers:
                remedy = f"Remove the layer {format_list([layer.name() for layer in loaded_layers])} from the project"
            raise InputError(
                f"{label} cannot replace {destination.path.name}, because the file is in use. {remedy}, "
                "or choose another name."
            )


def find_loaded_layers(arguments: Arguments, destination: Destination) -> list[QgsMapLayer]:
    """Return the layers in the project of `arguments` whose data `destination` replaces."""
    layers = list_project_layers(arguments.context)
    if destination.table:
        return [layer for layer in layers if destination.table.may_be_read_by(layer.source())]
    if destination.path is None or not any(map(Path.exists, list_dataset_files(destination.path))):
        return []
    return [layer for layer in layers if any(_overlaps_file(destination, file) for file in list_layer_files(layer))]


def is_file_open(path: Path) -> bool:
    """Return whether a file of the dataset at `path` cannot be renamed, as on Windows while a program has it open."""
    try:
        for part in filter(Path.exists, list_dataset_files(path)):
            part.replace(part)
    except PermissionError:
        return True
    return False


def _overlaps_file(destination: Destination, other: SourceFile) -> bool:
    """Return whether writing `destination` changes `other`, by any path or link."""
    if destination.layer and other.layer and destination.layer.casefold() != other.layer.casefold():
        return False
    paths = list_dataset_files(destination.path or Path())
    other_paths = list_dataset_files(other.path.resolve())
    if not set(paths).isdisjoint(other_paths):
        return True
    return any(
        path.samefile(other_path)
        for path in filter(Path.exists, paths)
        for other_path in filter(Path.exists, other_paths)
    )


def _check_distinct(arguments: Arguments, destinations: Collection[Destination]) -> None:
    for first, second in combinations(destinations, 2):
        is_same_table = first.table and second.table and first.table.may_be_read_by(second.table.source)
        is_same_file = first.path and second.path and _overlaps_file(first, SourceFile(second.path, second.layer))
        if is_same_table or is_same_file:
            raise InputError(
                f"{arguments.format_label(first.parameter)} and {arguments.format_label(second.parameter)} are both "
                f"{first.table or first.path}. Give each its own name."
            )


def _check_write_access(path: Path, label: str) -> None:
    if not path.parent.is_dir():
        raise InputError(f"The directory {path.parent} for {label} does not exist. Create it, or choose another.")
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise InputError(f"{label} cannot be written to {path}, which is read-only or not a file. Choose another name.")
    try:
        create_staging_directory(path.parent).rmdir()  # os.access ignores the ACLs of Windows
    except OSError as error:
        raise InputError(
            f"{label} cannot be written to the directory {path.parent}: {error.strerror}. Choose another directory."
        ) from None


def _check_no_shapefile_behind(path: Path, label: str) -> None:
    """Refuse a .dbf file that is the attribute table of a Shapefile."""
    if path.suffix.lower() != ".dbf":
        return
    for shapefile_path in (path.with_suffix(".shp"), path.with_suffix(".SHP")):
        if shapefile_path.exists():
            raise InputError(
                f"{label} is {path.name}, which is part of the Shapefile {shapefile_path.name}. Choose another name, "
                f"or give {shapefile_path.name} to replace the whole Shapefile."
            )


def _check_no_other_layers(destination: Destination, path: Path, label: str) -> None:
    """Refuse to replace a file that holds more than an earlier result, or that cannot be inspected."""
    if not (destination.is_container or destination.format is XLSX) or not path.exists() or not path.stat().st_size:
        return
    try:
        names = inspect_container(path).table_names if destination.is_container else _list_sheets(path)
    except OSError as error:
        raise InputError(
            f"{label} cannot be written to {path.name}, because its contents could not be checked: {error}. "
            "Close the program that uses the file, delete it if it is damaged, or choose another name."
        ) from None
    own_names = {destination.layer_name.casefold()}
    if not destination.is_container:
        own_names.add(path.stem.casefold())
    other_names = [name for name in names if name.casefold() not in own_names]
    if other_names and not destination.layer:
        remedy = _format_add_layer_hint(destination) if destination.is_container else "Choose another file."
        raise InputError(
            f"{label} would replace {path.name} and delete its other layers, {format_list(other_names)}. {remedy}"
        )


def _list_sheets(path: Path) -> list[str]:
    with raise_gdal_errors():
        workbook = ogr.Open(str(path))
        if workbook is None:
            raise OSError("it is not a readable workbook")
        return [workbook.GetLayer(index).GetName() for index in range(workbook.GetLayerCount())]


def _format_add_layer_hint(destination: Destination) -> str:
    uri = QgsDataSourceUri()
    uri.setDatabase(str(destination.path))  # escapes backslashes and apostrophes
    return f'To add a layer to it instead, use: ogr:{uri.connectionInfo(False)} table="results" (geom)'
