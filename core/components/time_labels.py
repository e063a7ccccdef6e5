"""Parsing, normalising and sorting the labels of time steps."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np

from ..arrays import BoolArray
from ..errors import InputError
from ..formatting import format_list

# The groups are a prefix, the time and a suffix. Before a year, the prefix may contain digits, as in t2m_1963.
LABEL_PATTERNS = (
    re.compile(r"([^0-9].*?)(?<![0-9])((?:18|19|20|21)[0-9]{2}(?:.*[0-9])?)([^0-9]*)", re.DOTALL),
    re.compile(r"([^0-9]*?)([0-9](?:.*[0-9])?)([^0-9]*)", re.DOTALL),
)
RANGE_PATTERN = re.compile(r"([0-9]{1,5})\s*\.\.\s*([0-9]{1,5})")
MONTH_RANGE_PATTERN = re.compile(r"([0-9]{4}-(?:0[1-9]|1[0-2]))\s*\.\.\s*([0-9]{4}-(?:0[1-9]|1[0-2]))")
PADDED_NUMBER_WIDTH = 20


def sort_labels(labels: Iterable[str]) -> list[str]:
    """Return `labels` in natural sort order, in which t9 precedes t10."""
    return sorted(labels, key=lambda text: (_pad_numbers(text), text))


def extract_time_keys(labels: Sequence[str]) -> list[str]:
    """Return `labels` without their common prefix and suffix, so that t2m_1963 and y1963 both become 1963."""
    stripped_labels = [label.strip() for label in labels]
    for pattern in LABEL_PATTERNS:
        matches = [match for label in stripped_labels if (match := pattern.fullmatch(label))]
        affixes = {(match[1], match[3]) for match in matches}
        if len(matches) == len(labels) and len(affixes) == 1:
            keys = [_normalise_key(match[2]) for match in matches]
            if len(set(keys)) == len(keys):
                return keys
    return stripped_labels


def parse_label_list(text: str) -> list[str]:
    """Return the comma-separated labels in `text`, with a range such as 1990..1992 or 1990-01..1992-12 expanded."""
    labels: list[str] = []
    for item in filter(None, map(str.strip, text.split(","))):
        if match := RANGE_PATTERN.fullmatch(item):
            labels.extend(str(number) for number in range(int(match[1]), int(match[2]) + 1))
        elif match := MONTH_RANGE_PATTERN.fullmatch(item):
            end = np.datetime64(match[2]) + np.timedelta64(1, "M")
            labels.extend(map(str, np.arange(np.datetime64(match[1]), end)))
        else:
            labels.append(item)
    return labels


def parse_time_groups(text: str, labels: Sequence[str], years: Sequence[str] = ()) -> dict[str, BoolArray]:
    """Return a mask (n,) for each named group of times, and then one for the remaining times, if any.

    Args:
        text: The groups, as in "El Nino: 1983, 1998; La Nina: 1989".
        labels: The labels of all n times.
        years: Their years, each of which then stands for all of its times.

    Raises:
        InputError: If a group is empty or names a time that is not in `labels`.
    """
    keys = extract_time_keys(labels)
    indices_by_label: dict[str, list[int]] = {}
    for index, year in enumerate(years):
        indices_by_label.setdefault(year, []).append(index)
    indices_by_label |= {label: [index] for aliases in (keys, labels) for index, label in enumerate(aliases)}
    groups: dict[str, BoolArray] = {}
    for definition in filter(str.strip, text.split(";")):
        name, separator, member_text = definition.partition(":")
        if not separator:
            name = f"Group {len(groups) + 1}"
            member_text = definition
        name = name.strip()
        members = parse_label_list(member_text)
        unknown_members = [member for member in members if member not in indices_by_label]
        if unknown_members or not members:
            raise InputError(
                f'The group "{name}" names {format_list(unknown_members) or "no time"}, but the times that both '
                f"fields have are {format_list(keys, max_items=4)}. Write groups (GROUPS) as in: "
                "Warm: 1983, 1998; Cold: 1989, 1999"
            )
        mask = groups.setdefault(name, np.zeros(len(labels), dtype=bool))
        mask[[index for member in members for index in indices_by_label[member]]] = True
    if groups:
        is_ungrouped = ~np.any(list(groups.values()), axis=0)
        if is_ungrouped.any():
            groups.setdefault("All other times", is_ungrouped)
    return groups


def _pad_numbers(text: str) -> str:
    """Pad each integer in `text` with zeros, so that text order is numerical order."""
    return re.sub(r"[0-9]+", lambda match: match[0].zfill(PADDED_NUMBER_WIDTH), text)


def _normalise_key(key: str) -> str:
    """Normalise zero padding and separators, so that 07 equals 7, and 1998_7 equals 1998-07."""
    if key.isdecimal():
        return key.lstrip("0") or "0"
    padded_key = re.sub(r"[-_/ ]([0-9])(?![0-9])", r"-0\1", key)
    return re.sub(r"[-_/. ]+", "-", padded_key)
