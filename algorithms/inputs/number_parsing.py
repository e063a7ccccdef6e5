"""Numbers stored as text, as in every column of a CSV that is given by path."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import FloatArray, IntArray
from ...core.cancellation import raise_if_cancelled
from ...core.errors import InputError
from ...core.model.design import BOOLEAN_NUMERALS

SPREADSHEET_ERRORS = frozenset({"#n/a", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"})
MISSING_TOKENS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "none", "<null>"}
    | {"-", "--", "\u2013", "\u2014", ".", "..", "...", "\u2026", ":"}  # of statistical tables
    | SPREADSHEET_ERRORS
)
UNIT_SYMBOLS = "%$\u00a2\u00a3\u00a5\u20a9\u20ac\u20b9\u20ba\u20bd"

_GROUP_SPACES = "' \u2019\u00a0\u202f\u2009"
_EXPONENT = r"(?:e[+-]?\d+)?"
_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(?:inf(?:inity)?|(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_GROUP_SPACES}]\d{{3}})+)(?:[{point}]\d*)?{_EXPONENT}"
        rf"|[{point}]\d+{_EXPONENT})",
        re.ASCII,
    )
    for mark, point, group in (("point", ".", ","), ("comma", ",", "."))
}
_TRANSLATIONS = {
    "point": str.maketrans("", "", "," + _GROUP_SPACES),
    "comma": str.maketrans(",", ".", "." + _GROUP_SPACES),
}
_UNIT_PATTERN = re.compile(rf"^([+-]?)[{UNIT_SYMBOLS}]\s*|\s*[{UNIT_SYMBOLS}]$")
_ACCOUNTING_PATTERN = re.compile(rf"([{UNIT_SYMBOLS}]?)\s*\((.*)\)")  # a negative amount, in parentheses

type FeatureIds = Sequence[int] | IntArray


class NotANumberError(InputError):
    """Text that is no number, in the numeric `field`."""

    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True)
class _TextColumn:
    name: str
    texts: Sequence[str]  # as stored
    ids: FeatureIds
    numerals: list[str]  # in lower case and without units; empty where missing

    def find_mismatch(self, mark: str) -> int | None:
        """Return the first row that is not a number with the decimal `mark`."""
        matches = _PATTERNS[mark].fullmatch
        return next((row for row, text in enumerate(self.numerals) if text and not matches(text)), None)

    def find_character(self, character: str) -> int | None:
        return next((row for row, text in enumerate(self.numerals) if character in text), None)

    def parse_floats(self, mark: str) -> FloatArray:
        translation = _TRANSLATIONS[mark]
        return np.array([float(text.translate(translation) or "nan") for text in self.numerals])

    def describe_cell(self, row: int) -> str:
        return f'"{self.texts[row]}" in feature {self.ids[row]}'


def parse_numbers(
    texts: Mapping[str, Sequence[str]], ids: FeatureIds, mark: str = "auto", missing_tokens: Collection[str] = ()
) -> dict[str, FloatArray]:
    """Parse text fields as floats, NaN where missing. A per cent or currency sign is dropped.

    A field has one decimal mark. Where its own values leave that open, as 1,234 does, the other fields decide.

    Args:
        texts: Each field's values, by name.
        ids: The features' ids, for messages.
        mark: The decimal mark: "point", "comma" or "auto".
        missing_tokens: Texts, in lower case, that are missing besides `MISSING_TOKENS`.

    Raises:
        InputError: If a value is not a number, or is ambiguous.
    """
    all_tokens = MISSING_TOKENS.union(missing_tokens)
    columns = [_normalise_column(name, field_texts, ids, all_tokens) for name, field_texts in texts.items()]
    allowed_marks = list(_PATTERNS) if mark == "auto" else [mark]
    possible_marks = [_find_possible_marks(column, allowed_marks) for column in columns]
    detected_marks = {marks[0] for marks in possible_marks if len(marks) == 1}
    return {
        column.name: column.parse_floats(marks[0] if len(marks) == 1 else _resolve_mark(column, detected_marks))
        for column, marks in zip(columns, possible_marks, strict=True)
    }


def is_number_text(text: str) -> bool:
    """Return whether `text` is a number with either decimal mark."""
    return _is_number(_strip_unit(text.strip().lower().replace("\u2212", "-")))


def _normalise_column(name: str, texts: Sequence[str], ids: FeatureIds, missing_tokens: Collection[str]) -> _TextColumn:
    raise_if_cancelled()
    numerals = [text.strip().lower().replace("\u2212", "-") for text in texts]
    all_characters = "".join(numerals)
    if any(text in all_characters for text in BOOLEAN_NUMERALS):
        numerals = [BOOLEAN_NUMERALS.get(text, text) for text in numerals]
    if symbols := [symbol for symbol in UNIT_SYMBOLS if symbol in all_characters]:
        numerals = ["" if text in missing_tokens else text for text in numerals]
        _check_one_unit(_TextColumn(name, texts, ids, numerals), symbols)
        numerals = [_strip_unit(text) for text in numerals]
    return _TextColumn(name, texts, ids, ["" if text in missing_tokens else text for text in numerals])


def _strip_unit(text: str) -> str:
    if negative_amount := _ACCOUNTING_PATTERN.fullmatch(text):
        text = "-" + "".join(negative_amount.groups())
    return _UNIT_PATTERN.sub(r"\1", text, count=1)


def _check_one_unit(column: _TextColumn, symbols: Sequence[str]) -> None:
    """Refuse two currencies, or per cents beside plain numbers, which may be fractions."""
    first_row = column.find_character(symbols[0])
    other_row = column.find_character(symbols[1]) if len(symbols) > 1 else None
    if other_row is None and symbols[0] == "%":
        plain_rows = (row for row, text in enumerate(column.numerals) if "%" not in text and text.strip("0.,"))
        other_row = next((row for row in plain_rows if _is_number(column.numerals[row])), None)
    if first_row is not None and other_row is not None:
        raise InputError(
            f'The field "{column.name}" mixes units: {column.describe_cell(first_row)}, but '
            f"{column.describe_cell(other_row)}. Write all its values in one unit."
        )


def _is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _PATTERNS.values())


def _find_possible_marks(column: _TextColumn, marks: list[str]) -> list[str]:
    raise_if_cancelled()
    mismatches = {mark: column.find_mismatch(mark) for mark in marks}
    if possible_marks := [mark for mark, row in mismatches.items() if row is None]:
        return possible_marks
    rows = sorted(row for row in mismatches.values() if row is not None)
    first_row = rows[0]
    last_row = rows[-1]
    if not _is_number(column.numerals[last_row]):
        raise NotANumberError(
            f'The field "{column.name}" holds {column.describe_cell(last_row)}, which is not a number. Correct the '
            "value or, if it stands for missing data, list it in MISSING_VALUES; or choose another field.",
            column.name,
        )
    if first_row == last_row:
        raise InputError(
            f'The field "{column.name}" holds {column.describe_cell(last_row)}, which is no number with a decimal '
            f"{marks[0]}. Correct the value, or change the decimal mark (DECIMAL_MARK)."
        )
    raise InputError(
        f'The field "{column.name}" mixes decimal points and commas: {column.describe_cell(first_row)}, but '
        f"{column.describe_cell(last_row)}. Write them all one way."
    )


def _resolve_mark(column: _TextColumn, detected_marks: set[str]) -> str:
    """Return the mark of a field that parses both ways, given those that the other fields determine."""
    comma_row = column.find_character(",")
    point_row = column.find_character(".")
    if comma_row is None:
        # Three decimals in every value is a fixed format. Beside whole numbers, 1.324 may as well be thousands.
        has_whole_numbers = any(text.strip("0") and "." not in text for text in column.numerals)
        is_ambiguous = "comma" in detected_marks or (has_whole_numbers and not detected_marks)
        if point_row is None or not is_ambiguous:
            return "point"
    elif point_row is None and len(detected_marks) == 1:
        return next(iter(detected_marks))
    row = point_row if comma_row is None else comma_row
    raise InputError(
        f'The field "{column.name}" holds {column.describe_cell(row or 0)}, which is ambiguous: the mark could be for '
        "decimals or for thousands. Set the decimal mark (DECIMAL_MARK, under Advanced) to point or comma."
    )
