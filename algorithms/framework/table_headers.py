"""Tables whose header GDAL took for data, as it does when a column is named by a number such as a year."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from itertools import islice, pairwise

from qgis.core import QgsVectorLayer

_GENERATED_NAME_PATTERN = re.compile(r"field_?\d+", re.IGNORECASE)  # CSV's field_1, and spreadsheets' Field1
_NUMBER_PATTERN = re.compile(r"[\d.,+-]+")
_PERIOD_PATTERN = re.compile(r"(1[6-9]|2[01])\d\d(\.?\d\d?)?")  # 2001, 200102, 2001.2


def has_generated_names(field_names: Sequence[str]) -> bool:
    """Return whether `field_names` are those that GDAL gives a table without a header."""
    return bool(field_names) and all(map(_GENERATED_NAME_PATTERN.fullmatch, field_names))


def reopen_with_header(layer: QgsVectorLayer, requested_names: Collection[str]) -> QgsVectorLayer | None:
    """Return `layer` with its first row as the header, or None if that row is data.

    The row is a header if it holds one of `requested_names`, a series of years that the next row does not, or no
    number but years, and a name above a number.
    """
    rows = [[str(value).removesuffix(".0") for value in row.attributes()] for row in islice(layer.getFeatures(), 2)]
    if layer.providerType() != "ogr" or len(rows) < 2:
        return None
    is_named = any(name in rows[0] for name in requested_names)
    is_series = _is_period_series(rows[0]) and not _is_period_series(rows[1])
    if not (is_named or is_series or _has_name_above_number(*rows)):
        return None
    header_option = "YES" if layer.dataProvider().storageType() == "CSV" else "FORCE"
    reopened_layer = QgsVectorLayer(f"{layer.source()}|option:HEADERS={header_option}", layer.name(), "ogr")
    return reopened_layer if reopened_layer.isValid() else None


def _has_name_above_number(first_row: Sequence[str], second_row: Sequence[str]) -> bool:
    if not all(map(_PERIOD_PATTERN.fullmatch, filter(_NUMBER_PATTERN.fullmatch, first_row))):
        return False
    return any(
        upper[:1].isalpha() and upper.upper() not in ("NA", "NULL", "NONE") and _NUMBER_PATTERN.fullmatch(lower)
        for upper, lower in zip(first_row, second_row, strict=True)
    )


def _is_period_series(cells: Sequence[str]) -> bool:
    numbers = list(filter(_NUMBER_PATTERN.fullmatch, cells))
    if len(numbers) < 2 or not all(map(_PERIOD_PATTERN.fullmatch, numbers)):
        return False
    steps = [int(later[:4]) - int(earlier[:4]) for earlier, later in pairwise(numbers)]
    return len(set(numbers)) == len(numbers) and (min(steps) >= 0 or max(steps) <= 0)
