"""Reads a vector layer or table into a screened `FeatureTable`. Every tool reads its layers through here."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import shapely
from numpy.typing import NDArray
from qgis.core import Qgis, QgsCoordinateReferenceSystem, QgsFeatureRequest, QgsProcessingFeatureSource
from qgis.PyQt.QtCore import QMetaType

from ...core.arrays import BoolArray, FloatArray, IntArray
from ...core.errors import InputError
from ...core.formatting import format_count, format_list
from ...core.progress import Progress, scale_progress
from ...core.space import PLANE
from ..framework.arguments import Arguments
from ..framework.reporter import Reporter
from .column_reader import Columns, read_columns
from .coordinate_fields import resolve_coordinate_fields
from .crs import DistanceFrame
from .feature_iteration import iterate_feature_batches
from .feature_table import FeatureTable
from .geometries import GeometryArray, check_geometry_types, parse_wkb
from .number_parsing import parse_numbers
from .screening.field_values import (
    check_no_total_row,
    check_text_encoding,
    mask_missing_codes,
    warn_gross_values,
)
from .screening.locations import check_not_panel, exclude_failed_geocodes, mark_remote_features
from .screening.missing_codes import MissingValueOptions

POINTS = ("point",)
LINES = ("line",)
POLYGONS = ("polygon",)
POINTS_OR_POLYGONS = POINTS + POLYGONS
ANY_GEOMETRY = ("geometry",)  # also lines, multipoints and collections

MAX_MINOR_EXCLUSION = 0.1  # fraction of the rows; beyond it the rest may not represent the layer
_INTEGER_TYPES = (QMetaType.Type.Int, QMetaType.Type.LongLong)


def read_features(
    arguments: Arguments,
    reporter: Reporter,
    name: str,
    fields: Sequence[str] = (),
    *,
    geometry_types: Sequence[str] = POINTS_OR_POLYGONS,
    nullable_fields: Sequence[str] = (),
    label_fields: Sequence[str] = (),
    target_frame: DistanceFrame | None = None,
    reference_values: Mapping[str, FloatArray] | None = None,
    keep_null_geometries: bool = False,
    remote: Literal["exclude", "keep", "ignore"] = "exclude",
    allow_panel: bool = False,
    pool_fields: bool = False,
    screen_values: bool = True,
    missing_tokens: Collection[str] = (),
) -> FeatureTable:
    """Read and screen a layer. A row without a geometry or a value in one of `fields` is left out and counted.

    Args:
        arguments: The run's arguments.
        reporter: Gets progress and warnings.
        name: The layer's parameter.
        fields: Numeric fields. They may be stored as text.
        geometry_types: The accepted types, such as `POINTS`. Empty reads no geometry.
        nullable_fields: Numeric fields that may hold NaN.
        label_fields: Fields to read as text: IDs, groups, categories or times.
        target_frame: For a second layer, the frame of the first. Its locations are transformed and not screened.
        reference_values: For a second layer, the same fields in the first, against which values are screened.
        keep_null_geometries: Keep rows without a geometry, as None, and do not screen the locations.
        remote: Whether remote features are left out. A tool that keeps them must not let `is_remote` rows set a
            distance, an extent or a cell size. "ignore" suits a tool that has been given a study area.
        allow_panel: The tool's method is valid where most geometries are repeated; see `FeatureTable.repeats`.
        pool_fields: The fields are one variable at many times, so their values are screened together.
        missing_tokens: Further texts, in lower case, that are missing in numeric fields.
        screen_values: Look for codes, totals and gross values. False suits values that are not observations.

    Raises:
        InputError: If the layer, a field or a value cannot be used.
    """
    source = arguments.get_source(name)
    label = arguments.format_label(name)
    progress = reporter.start_stage(f"Reading {label}", 0.1)
    numeric_fields = list(dict.fromkeys([*fields, *nullable_fields]))
    key_fields = _find_key_fields(source)
    is_table = source.wkbType() == Qgis.WkbType.NoGeometry

    request = QgsFeatureRequest()
    crs = source.sourceCrs()
    coordinate_fields = None
    if not geometry_types or is_table:
        request.setFlags(Qgis.FeatureRequestFlag.NoGeometry)
    if geometry_types and is_table:
        if "point" not in geometry_types and geometry_types != ANY_GEOMETRY:
            raise InputError(f"{label} is a table without geometry. Choose a layer of {geometry_types[0]}s.")
        coordinate_fields = resolve_coordinate_fields(arguments, name, numeric_fields, is_primary=not target_frame)
        crs = coordinate_fields.crs
    if geometry_types and target_frame:
        if target_frame.crs.isValid() != crs.isValid():
            reporter.warn(f"Only one of the input and {label} has a CRS, so both are taken to have the same one.")
        elif crs.isValid() and not is_table:
            request.setDestinationCrs(target_frame.crs, arguments.context.transformContext())

    xy_fields = [coordinate_fields.x, coordinate_fields.y] if coordinate_fields else []
    columns = read_columns(
        source,
        request,
        label,
        numeric_fields=list(dict.fromkeys([*numeric_fields, *xy_fields, *key_fields])),
        label_fields=label_fields,
        inspect_all_text=arguments.has_selectable_encoding(name),
        progress=scale_progress(progress, 0.0, 0.8),
    )
    ids = columns.ids
    if not len(ids):
        raise InputError(f"{label} has no features. Check its filter and selection, or choose another layer.")
    check_text_encoding(columns.mojibake_examples, label_fields, reporter, label)
    options = MissingValueOptions.from_arguments(arguments)
    options = replace(options, tokens=options.tokens.union(missing_tokens))
    all_values = _parse_values(arguments, columns, [*numeric_fields, *xy_fields], options)

    exclusions: dict[str, BoolArray] = {}
    all_points = None
    geometries = np.full(len(ids), None)
    if coordinate_fields:
        mask_missing_codes({field: all_values[field] for field in xy_fields}, {}, options, reporter, label)
        geometries = coordinate_fields.build_points(all_values, target_frame.crs if target_frame else crs)
        all_points = geometries
        exclusions["coordinates"] = shapely.is_missing(geometries) & (not keep_null_geometries)
    elif geometry_types:
        geometries = _parse_geometries(columns, geometry_types, reporter, label, scale_progress(progress, 0.8, 1.0))
        is_null = shapely.is_missing(geometries)
        is_untransformable = _find_untransformable(source, request, ids, is_null, label)
        exclusions["a location in the input's CRS"] = is_untransformable
        exclusions["a geometry"] = is_null & ~is_untransformable & (not keep_null_geometries)

    values = {field: all_values[field] for field in numeric_fields}
    if screen_values:
        mask_missing_codes(values, reference_values or {}, options, reporter, label, pool_fields=pool_fields)
    exclusions = {f'a value in "{field}"': np.isnan(values[field]) for field in fields} | exclusions
    table = FeatureTable(
        source=source,
        all_ids=ids,
        row_indices=np.arange(len(ids)),
        values=values,
        labels={field: _clean_labels(columns.texts[field]) for field in label_fields},
        geometries=geometries,
        frame=target_frame or DistanceFrame(crs, PLANE, ""),
        is_remote=np.zeros(len(ids), dtype=bool),
        fid_is_key=any(_is_valid_key(columns.numbers[field]) for field in key_fields),
        all_points=all_points,
    ).filter_rows(_find_usable_rows(exclusions, ids, reporter, label))
    # Before the locations, since a total sums the coordinates too. In a prediction layer it affects no other row.
    if screen_values and reference_values is None:
        check_no_total_row(values, ids, table.ids, label, is_table=is_table)

    if geometry_types and not target_frame:
        if keep_null_geometries:
            table = _set_frame(table, crs)
        else:
            table = screen_locations(arguments, reporter, name, table, remote=remote, allow_panel=allow_panel)
        report_frame(table.frame, reporter)
    if screen_values:
        warn_gross_values(table.values, reference_values or {}, table.ids, reporter, label, pool_fields=pool_fields)
    return table


def screen_locations(
    arguments: Arguments,
    reporter: Reporter,
    name: str,
    table: FeatureTable,
    *,
    remote: Literal["exclude", "keep", "ignore"],
    allow_panel: bool,
) -> FeatureTable:
    """Return `table`, whose rows all have geometries, screened and with its frame. Otherwise as in `read_features`."""
    label = arguments.format_label(name)
    table = _set_frame(exclude_failed_geocodes(table, reporter, label), table.frame.crs)
    if remote != "ignore":
        table = mark_remote_features(table, reporter, label, exclude=remote == "exclude")
    if not allow_panel:
        check_not_panel(table, label, has_time_parameter=arguments.is_defined("TIME_FIELD"))
    return table


def _find_key_fields(source: QgsProcessingFeatureSource) -> list[str]:
    """Return the first field's name, if a GeoPackage would take it for its key."""
    first_fields = list(source.fields())[:1]
    return [f.name() for f in first_fields if f.name().casefold() == "fid" and f.type() in _INTEGER_TYPES]


def _is_valid_key(values: FloatArray) -> bool:
    return bool((np.diff(np.sort(values), prepend=-1) > 0).all())


def _clean_labels(texts: Sequence[str]) -> NDArray[np.object_]:
    return np.array([text.strip() or None for text in texts], dtype=object)


def _parse_values(
    arguments: Arguments, columns: Columns, fields: Sequence[str], options: MissingValueOptions
) -> dict[str, FloatArray]:
    """Return `fields` as floats, NaN where missing or infinite."""
    decimal_mark = arguments.get_choice("DECIMAL_MARK") if arguments.is_defined("DECIMAL_MARK") else "auto"
    texts = {field: columns.texts[field] for field in fields if field not in columns.numbers}
    values = columns.numbers | parse_numbers(texts, columns.ids, decimal_mark, options.tokens)
    for column in values.values():
        column[np.isinf(column)] = np.nan
    return values


def _parse_geometries(
    columns: Columns, geometry_types: Sequence[str], reporter: Reporter, label: str, progress: Progress
) -> GeometryArray:
    geometries, is_repaired = parse_wkb(columns.wkb, progress)
    if geometry_types != ANY_GEOMETRY:
        check_geometry_types(geometries, geometry_types, columns.ids, label)
    if is_repaired.any():
        reporter.warn(
            f"Repaired {format_count(is_repaired.sum(), 'invalid polygon')} of {label} for the analysis: "
            f"feature id {format_list(columns.ids[is_repaired], max_items=20, quote=False)}."
        )
    return geometries


def _find_untransformable(
    source: QgsProcessingFeatureSource, request: QgsFeatureRequest, ids: IntArray, is_null: BoolArray, label: str
) -> BoolArray:
    """Return which null geometries QGIS dropped in transforming them. It tells a Processing source's user nothing."""
    if not (request.destinationCrs().isValid() and is_null.any()):
        return np.zeros(len(ids), dtype=bool)
    batches = iterate_feature_batches(
        source, QgsFeatureRequest().setFilterFids(ids[is_null].tolist()).setNoAttributes()
    )
    dropped_ids = [feature.id() for batch in batches for feature in batch if not feature.geometry().isEmpty()]
    if dropped_ids and is_null.all():
        raise InputError(
            f"The coordinates of {label} cannot be transformed to the input's CRS. If its own CRS is wrong, "
            'correct it with the QGIS tool "Assign projection".'
        )
    return np.isin(ids, dropped_ids)


def _find_usable_rows(exclusions: Mapping[str, BoolArray], ids: IntArray, reporter: Reporter, label: str) -> BoolArray:
    """Return the rows in none of `exclusions`, whose keys say what their rows lack."""
    is_excluded = np.any([np.zeros(len(ids), dtype=bool), *exclusions.values()], axis=0)
    causes = format_list(
        (f"{rows.sum():,} without {lacking}" for lacking, rows in exclusions.items() if rows.any()), quote=False
    )
    if is_excluded.all():
        raise InputError(f"No feature of {label} is usable: {causes}. Fill in the values, or choose other fields.")
    if is_excluded.any():
        description = f"{is_excluded.sum():,} of the {len(ids):,} features of {label}: {causes}"
        reporter.warn_excluded(
            description, ids[is_excluded], is_serious=float(is_excluded.mean()) > MAX_MINOR_EXCLUSION
        )
    return ~is_excluded


def _set_frame(table: FeatureTable, crs: QgsCoordinateReferenceSystem) -> FeatureTable:
    return replace(table, frame=DistanceFrame.from_geometries(crs, table.geometries))


def report_frame(frame: DistanceFrame, reporter: Reporter) -> None:
    """Tell `reporter` if `frame` measures distances otherwise than a user would assume."""
    if not frame.crs.isValid():
        reporter.warn(
            "The layer has no CRS, so its coordinates are taken as planar. If they are longitude and latitude, "
            "assign that CRS to the layer or, for a table, set CRS."
        )
    elif frame.distortion is not None:
        reporter.log_info(
            f"The layer's projection distorts distances here by up to {frame.distortion:.1%}, so true ones are used."
        )
