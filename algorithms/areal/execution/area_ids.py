"""The IDs that identify areas in messages, links layers and weights files."""

from __future__ import annotations

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from ....core.arrays import BoolArray, IntArray
from ....core.errors import InputError
from ....core.formatting import format_list
from ....core.progress import Progress, ignore_progress
from ...inputs.feature_iteration import BATCH_SIZE
from ...inputs.feature_table import FeatureTable

FINGERPRINT_PATTERN = re.compile(r"feature_id_[0-9a-f]{8}")
INTEGER_PATTERN = re.compile(r"0|-?[1-9][0-9]{0,14}")
INTEGRAL_FLOAT_PATTERN = re.compile(r"\d+\.0|\d(\.\d+)?e\+\d\d")  # R writes 100000 as 1e+05, and pandas as 100000.0


@dataclass(frozen=True, eq=False)
class AreaIds:
    """A unique ID per row."""

    field: str  # empty for feature ids
    values: NDArray[Any]  # integers if all IDs are, and else text
    fingerprint: str = ""  # a checksum of the areas' bounding boxes, in ID order

    @classmethod
    def from_features(cls, features: FeatureTable, field: str) -> AreaIds:
        """Read the IDs of `features` from `field`, or take the feature ids if it is empty.

        Raises:
            InputError: If an ID is NULL or duplicated.
        """
        if not field:
            return cls("", features.ids)
        texts = features.labels[field].tolist()
        if None in texts:
            raise InputError(
                f'The ID field "{field}" is empty in feature {features.ids[texts.index(None)]}. '
                "Fill it in, or choose another ID field."
            )
        if duplicates := find_duplicates(texts):
            raise InputError(
                f'The ID field "{field}" repeats {format_list(duplicates)}. Choose a field with unique values.'
            )
        if all(map(INTEGER_PATTERN.fullmatch, texts)):
            return cls(field, np.array(list(map(int, texts)), dtype=np.int64))
        return cls(field, features.labels[field])

    @cached_property
    def texts(self) -> list[str]:
        return list(map(str, self.values.tolist()))

    @property
    def label(self) -> str:
        """The name of the IDs in messages."""
        return self.field or "feature id"

    @property
    def stored_key(self) -> str:
        """The text that links layers and weights files store as their ID field."""
        return self.field or self.fingerprint

    def select_rows(self, rows: IntArray | BoolArray) -> AreaIds:
        """Return the IDs of `rows`."""
        return replace(self, values=self.values[rows])

    def format_rows(self, rows: IntArray | BoolArray) -> str:
        """Return the IDs of `rows` for a message, such as `ID 10, 20 and 30`."""
        return f"{'ID' if self.field else 'feature id'} {format_list(np.sort(self.values[rows]), quote=False)}"

    def check_fingerprint(self, stored_key: str, source_name: str) -> None:
        """Raise `InputError` if the `stored_key` of `source_name` is the fingerprint of another layer.

        A sorted copy of a layer has the same feature ids for other areas.
        """
        if FINGERPRINT_PATTERN.fullmatch(stored_key) and stored_key != self.fingerprint:
            raise InputError(
                f"{source_name} names areas by feature id, and was made from another layer, or before this one was "
                "sorted, filtered, reprojected or edited. Make it again, best with an ID field (ID_FIELD)."
            )

    def find_rows(self, texts: Sequence[str | None], progress: Progress = ignore_progress) -> IntArray:
        """Return the row of each ID in `texts`, or -1 if it is unknown, reporting to `progress`."""
        rows = np.empty(len(texts), dtype=np.intp)
        for start in range(0, len(texts), BATCH_SIZE):
            progress(start / len(texts))
            batch = slice(start, start + BATCH_SIZE)
            rows[batch] = list(map(self._rows_by_text.get, texts[batch], repeat(-1)))
        for index in np.flatnonzero(rows < 0).tolist():
            text = texts[index]
            if text and INTEGRAL_FLOAT_PATTERN.fullmatch(text):
                rows[index] = self._rows_by_text.get(f"{float(text):.15g}", -1)
        return rows

    def require_rows(
        self, texts: Sequence[str | None], source_name: str, progress: Progress = ignore_progress
    ) -> IntArray:
        """Return `find_rows(texts, progress)`, or raise `InputError`, naming `source_name`, if an ID is unknown."""
        rows = self.find_rows(texts, progress)
        if (rows < 0).any():
            unknown_ids = dict.fromkeys(texts[index] or "" for index in np.flatnonzero(rows < 0).tolist())
            id_source = f'the field "{self.field}"' if self.field else "the feature ids"
            raise InputError(
                f"{source_name} has IDs that are not among {id_source} of the input: "
                f"{format_list(unknown_ids, max_items=5)}. Set the ID field (ID_FIELD) that it was made with, and use "
                "the whole layer, without a selection or filter."
            )
        return rows

    @cached_property
    def _rows_by_text(self) -> dict[str | None, int]:
        return {text: row for row, text in enumerate(self.texts)}


def find_duplicates(texts: Sequence[str]) -> list[str]:
    """Return the items that occur more than once in `texts`."""
    return [text for text, count in Counter(texts).items() if count > 1]


def sort_by_id(features: FeatureTable, field: str) -> tuple[FeatureTable, AreaIds]:
    """Return `features` sorted by the ID `field`, and their IDs, so that outputs do not depend on the layer's order."""
    ids = AreaIds.from_features(features, field)
    order = np.argsort(ids.values, kind="stable")
    sorted_features = features.take_rows(order)
    bounds = shapely.bounds(sorted_features.geometries)
    # Single precision survives text formats, and adding 0 turns -0.0 into 0.0.
    bounds = bounds[np.isfinite(bounds[:, 0])].astype("<f4") + 0
    fingerprint = f"feature_id_{zlib.crc32(bounds.tobytes()):08x}"
    return sorted_features, replace(ids.select_rows(order), fingerprint=fingerprint)
