"""Reads spatial weights files: GeoDa's GAL, GWT and KWT, and ArcGIS's SWM."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from ..arrays import FloatArray
from ..cancellation import raise_if_cancelled
from ..errors import InputError

# GeoDa's header is `n`, or `type n layer field`.
HEADER_PATTERN = re.compile(r"""(?:[01]\s+)?(?P<area_count>\d+)(?:\s+(?:"[^"]*"|\S+)\s+(?P<id_field>.+)|\s+.+)?""")
UNKNOWN_ID_FIELD = "Unknown"  # libpysal's placeholder

type _TokenisedLines = Iterator[tuple[int, list[str]]]  # the number and the tokens of each non-empty line


@dataclass(frozen=True, eq=False)
class WeightsFile:
    """The directed links of a weights file, by area ID."""

    area_count: int
    id_fields: tuple[str, ...]  # the possible readings of the header's ID field, the longest first; may be empty
    area_ids: Sequence[str]  # the areas with a record of their own, which GWT and KWT lack
    origin_ids: Sequence[str]
    target_ids: Sequence[str]
    weights: FloatArray

    @property
    def id_field(self) -> str:
        """The shortest reading of the header's ID field, or "" if it names none."""
        return self.id_fields[-1] if self.id_fields else ""


def read_weights(path: Path) -> WeightsFile:
    """Read the weights file at `path`, in the format that its suffix names.

    Raises:
        InputError: If the file has another format, or is malformed.
    """
    suffix = path.suffix.lower()
    if suffix == ".swm":
        return _read_swm(path)
    if suffix not in (".gal", ".gwt", ".kwt"):
        raise InputError(f"{path.name} is not a .gal, .gwt, .kwt or .swm file. Use one of those, which store area IDs.")
    try:
        header, *lines = path.read_text(encoding="utf-8-sig").strip().split("\n")
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    match = HEADER_PATTERN.fullmatch(header.strip())
    if not match:
        raise InputError(f'{path.name} should begin with its number of areas, not "{header[:40]}". Check the file.')

    tokenised_lines = ((number, tokens) for number, line in enumerate(lines, start=2) if (tokens := line.split()))
    parse_records = _parse_gal if suffix == ".gal" else _parse_gwt
    file = parse_records(path, tokenised_lines, int(match["area_count"]), _list_id_fields(match["id_field"] or ""))
    if suffix == ".kwt":  # a kernel's diagonal is part of the format, and is no link
        is_link = [origin != target for origin, target in zip(file.origin_ids, file.target_ids, strict=True)]
        return replace(
            file,
            origin_ids=list(compress(file.origin_ids, is_link)),
            target_ids=list(compress(file.target_ids, is_link)),
            weights=file.weights[is_link],
        )
    return file


def _list_id_fields(text: str) -> tuple[str, ...]:
    """Return each suffix of the words in `text`, since an unquoted layer name with spaces may precede the field."""
    words = text.split()
    names = (unquote(" ".join(words[start:]).strip('"')) for start in range(len(words)))
    return tuple(name for name in names if name != UNKNOWN_ID_FIELD)


def _parse_gal(path: Path, lines: _TokenisedLines, area_count: int, id_fields: tuple[str, ...]) -> WeightsFile:
    area_ids: list[str] = []
    origin_ids: list[str] = []
    target_ids: list[str] = []
    for line_number, tokens in lines:
        if len(tokens) != 2 or not tokens[1].isdecimal():
            raise _make_syntax_error(path, line_number, "an ID and its number of neighbours")
        area_id = tokens[0]
        area_ids.append(area_id)
        if neighbour_count := int(tokens[1]):
            line_number, neighbour_ids = next(lines, (line_number + 1, []))
            if len(neighbour_ids) != neighbour_count:
                raise _make_syntax_error(path, line_number, f'the {neighbour_count} neighbours of "{area_id}"')
            origin_ids += [area_id] * neighbour_count
            target_ids += neighbour_ids
    if len(area_ids) != area_count:
        raise InputError(
            f"{path.name} declares {area_count:,} areas but lists {len(area_ids):,}. Check that it is complete."
        )
    return WeightsFile(area_count, id_fields, area_ids, origin_ids, target_ids, np.ones(len(origin_ids)))


def _parse_gwt(path: Path, lines: _TokenisedLines, area_count: int, id_fields: tuple[str, ...]) -> WeightsFile:
    origin_ids = []
    target_ids = []
    weights = []
    for line_number, tokens in lines:
        try:
            origin_id, target_id, weight = tokens
            weights.append(float(weight))
        except ValueError:
            raise _make_syntax_error(path, line_number, "two IDs and a weight") from None
        origin_ids.append(origin_id)
        target_ids.append(target_id)
    return WeightsFile(area_count, id_fields, [], origin_ids, target_ids, np.array(weights))


def _make_syntax_error(path: Path, line_number: int, expected: str) -> InputError:
    return InputError(f"Line {line_number:,} of {path.name} should hold {expected}. Correct the line.")


def _read_swm(path: Path) -> WeightsFile:
    """Read a text header, then little-endian records: ID, count, neighbours, weights and their unstandardised sum."""
    header, _, body = path.read_bytes().partition(b"\n")
    items = header.decode(errors="replace").strip().split(";")
    # Since ArcGIS 10.1 the items are KEY@value. Before, the first was the ID field.
    settings = dict(item.partition("@")[::2] for item in items)
    id_field = settings.get("UNIQUEID", items[0])
    has_fixed_weights = settings.get("FIXEDWEIGHTS", "").upper() == "TRUE"

    area_ids: list[str] = []
    origin_ids: list[str] = []
    target_ids: list[str] = []
    weights: list[float] = []
    try:
        area_count, is_row_standardised = struct.unpack_from("<2i", body)
        offset = struct.calcsize("<2i")
        for _ in range(area_count):
            raise_if_cancelled()
            area_id, count = struct.unpack_from("<2i", body, offset)
            offset += struct.calcsize("<2i")
            area_ids.append(str(area_id))
            if not count:
                continue
            record = struct.Struct(f"<{count}i{1 if has_fixed_weights else count}dd")
            *values, weight_sum = record.unpack_from(body, offset)
            offset += record.size
            row_weights = values[count:] * (count if has_fixed_weights else 1)
            # The unstandardised weights are the symmetric ones.
            scale = weight_sum / sum(row_weights) if is_row_standardised and any(row_weights) else 1.0
            origin_ids += [area_ids[-1]] * count
            target_ids += map(str, values[:count])
            weights += (weight * scale for weight in row_weights)
    except struct.error:
        raise InputError(f"{path.name} is incomplete, or is not an SWM file. Make it again in ArcGIS.") from None
    return WeightsFile(area_count, _list_id_fields(id_field), area_ids, origin_ids, target_ids, np.array(weights))
