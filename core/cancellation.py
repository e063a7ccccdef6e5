"""Cooperative cancellation. Long loops call `raise_if_cancelled`, on any thread."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .errors import Cancelled


class _ThreadState(threading.local):
    is_cancelled: Callable[[], bool] | None = None


_state = _ThreadState()


@contextmanager
def cancellation_scope(is_cancelled: Callable[[], bool]) -> Iterator[None]:
    """Make `raise_if_cancelled` poll `is_cancelled` on this thread. `parallel_map` extends it to its workers."""
    previous = _state.is_cancelled
    _state.is_cancelled = is_cancelled
    try:
        yield
    finally:
        _state.is_cancelled = previous


def raise_if_cancelled() -> None:
    """Raise `Cancelled` if the enclosing `cancellation_scope` has been cancelled."""
    if _state.is_cancelled is not None and _state.is_cancelled():
        raise Cancelled
