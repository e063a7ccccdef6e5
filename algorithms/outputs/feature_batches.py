"""Converts an output's rows to batches of QGIS features, with NULL for missing values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import shapely
from qgis.core import Qgis, QgsCoordinateReferenceSystem, QgsFeature, QgsFeatureRequest, QgsFields, QgsGeometry

from ...core.progress import Progress
from ..inputs.attribute_values import serialise_value
from ..inputs.feature_iteration import BATCH_SIZE, iterate_feature_batches
from ..inputs.feature_table import FeatureTable
from ..inputs.geometries import GeometryArray

type Columns = Mapping[str, Any]  # arrays or lists of floats, integers, booleans or text; NaN, masked or None is NULL


@dataclass(frozen=True)
class OutputFeatures:
    """Result columns, either appended to the features of an input or as new rows."""

    columns: Mapping[str, np.ma.MaskedArray]
    input_table: FeatureTable | None  # None for new rows
    geometries: GeometryArray | None  # None to copy the input's, or for a plain table
    geometry_type: Qgis.WkbType
    crs: QgsCoordinateReferenceSystem

    @classmethod
    def from_input(cls, table: FeatureTable, columns: Columns) -> OutputFeatures:
        """Return every feature of the layer behind `table`, with `columns` that have a value per row of `table`."""
        has_coordinate_fields = table.all_points is not None
        return cls(
            columns=_mask_missing_values(columns),
            input_table=table,
            geometries=table.all_points,
            geometry_type=Qgis.WkbType.Point if has_coordinate_fields else table.source.wkbType(),
            crs=table.frame.crs if has_coordinate_fields else table.source.sourceCrs(),
        )

    @classmethod
    def from_columns(
        cls,
        columns: Columns,
        geometries: GeometryArray | None,
        geometry_type: Qgis.WkbType,
        crs: QgsCoordinateReferenceSystem | None,
    ) -> OutputFeatures:
        """Return new rows of `columns`, with optional `geometries` of `geometry_type` in `crs`."""
        return cls(
            columns=_mask_missing_values(columns),
            input_table=None,
            geometries=geometries,
            geometry_type=geometry_type,
            crs=crs or QgsCoordinateReferenceSystem(),
        )

    def __len__(self) -> int:
        if self.input_table is None:
            return len(next(iter(self.columns.values())))
        return len(self.input_table.all_ids)

    @property
    def is_spatial(self) -> bool:
        return bool(self.geometry_type != Qgis.WkbType.NoGeometry)

    @property
    def has_excluded_rows(self) -> bool:
        """Whether some features of the input have no results."""
        return self.input_table is not None and len(self.input_table) < len(self)

    def map_texts(self, function: Callable[[str], str]) -> OutputFeatures:
        """Return a copy with `function` applied to each text in the result columns."""
        columns = dict(self.columns)
        for name, column in self.columns.items():
            if column.dtype.kind in "OU":
                values = [function(value) if isinstance(value, str) else value for value in column.data.tolist()]
                columns[name] = np.ma.array(values, dtype=object, mask=column.mask, shrink=False)
        return replace(self, columns=columns)

    def iterate_batches(self, fields: QgsFields, progress: Progress) -> Iterator[list[QgsFeature]]:
        """Yield features with the `fields` of their `OutputSchema`, reporting to `progress`."""
        if self.input_table is None:
            return self._iterate_new_features(progress)
        return self._iterate_input_features(self.input_table, fields, progress)

    def _iterate_input_features(
        self, table: FeatureTable, fields: QgsFields, progress: Progress
    ) -> Iterator[list[QgsFeature]]:
        """Extend the input's features in place, as converting their values to Python costs more than writing them."""
        input_fields = table.source.fields()
        field_count = fields.count()
        set_attribute = QgsFeature.setAttribute
        serialised_indices = [
            index
            for index, field in enumerate(input_fields)
            if (field.type(), field.typeName()) != (fields[index].type(), fields[index].typeName())
        ]
        # Rows are matched by feature id, since a second pass over a layer may have another order.
        id_order = np.argsort(table.ids, kind="stable")
        sorted_ids = table.ids[id_order]
        all_id_order = np.argsort(table.all_ids)
        for batch in iterate_feature_batches(table.source, QgsFeatureRequest(), progress):
            ids = np.array(list(map(QgsFeature.id, batch)))
            positions = np.searchsorted(sorted_ids, ids).clip(max=len(id_order) - 1)
            rows = id_order[positions]
            has_result = sorted_ids[positions] == ids
            for feature in batch:
                feature.resizeAttributes(field_count)
            for index, column in enumerate(self.columns.values(), start=input_fields.count()):
                has_value = has_result & ~column.mask[rows]
                values = column.data[rows[has_value]].tolist()
                for feature, value in zip(compress(batch, has_value.tolist()), values, strict=True):
                    set_attribute(feature, index, value)
            if self.geometries is not None:
                geometry_rows = all_id_order[table.all_ids.searchsorted(ids, sorter=all_id_order)]
                _set_geometries(batch, self.geometries[geometry_rows])
            for index in serialised_indices:
                for feature in batch:
                    set_attribute(feature, index, serialise_value(feature[index]) or None)
            yield batch

    def _iterate_new_features(self, progress: Progress) -> Iterator[list[QgsFeature]]:
        for start in range(0, len(self), BATCH_SIZE):
            progress(start / len(self))
            row_slice = slice(start, start + BATCH_SIZE)
            batch = []
            for row in zip(*(column[row_slice].tolist() for column in self.columns.values()), strict=True):
                feature = QgsFeature()
                feature.setAttributes(list(row))
                batch.append(feature)
            if self.geometries is not None:
                _set_geometries(batch, self.geometries[row_slice])
            yield batch


def _set_geometries(batch: list[QgsFeature], geometries: GeometryArray) -> None:
    for feature, wkb in zip(batch, shapely.to_wkb(geometries), strict=True):
        geometry = QgsGeometry()
        geometry.fromWkb(wkb or b"")
        feature.setGeometry(geometry)


def _mask_missing_values(columns: Columns) -> dict[str, np.ma.MaskedArray]:
    """Convert `columns` to arrays with a full mask, which covers NaN and infinity. Booleans become integers."""
    masked_columns = {}
    for name, values in columns.items():
        column: Any = np.ma.asarray(values)
        if column.dtype.kind == "b":
            column = column.astype(int)
        mask = np.ma.getmaskarray(column)
        if column.dtype.kind == "f":
            mask = mask | ~np.isfinite(column.data)
        masked_columns[name] = np.ma.array(column.data, mask=mask, shrink=False)
    return masked_columns
