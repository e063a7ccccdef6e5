"""Lists and counts as they appear in messages."""

from __future__ import annotations

from collections.abc import Iterable
from typing import SupportsIndex


def format_list(items: Iterable[object], *, max_items: int = 8, quote: bool = True) -> str:
    """Return `"a", "b" and "c"`, or `"a", "b" and 40 more` if there are more than `max_items` items."""
    words = [f'"{item}"' if quote else str(item) for item in items]
    if len(words) > max_items:
        words = [*words[:max_items], f"{len(words) - max_items:,} more"]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def format_count(count: SupportsIndex, noun: str) -> str:
    """Return `count` with the singular or plural of `noun`: `1 feature`, `1,200 features`."""
    suffix = "" if count == 1 else "s"
    return f"{count:,} {noun}{suffix}"
