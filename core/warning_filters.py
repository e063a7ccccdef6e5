"""Warning filters for concurrent runs.

`warnings.catch_warnings` saves and restores a process-wide list, so two threads that exit it in the order of entry
leave the first one's filters installed. Here all contexts share one saved list, which the last to exit restores.
"""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_lock = threading.Lock()
_saved_filters = ExitStack()
_active_context_count = 0


@contextmanager
def preserve_warning_filters() -> Iterator[None]:
    """Restore the warning filters when the last overlapping context exits, on any thread."""
    global _active_context_count
    with _lock:
        if _active_context_count == 0:
            _saved_filters.enter_context(warnings.catch_warnings())
        _active_context_count += 1
    try:
        yield
    finally:
        with _lock:
            _active_context_count -= 1
            if _active_context_count == 0:
                _saved_filters.close()


@contextmanager
def ignore_warnings(message: str = "", category: type[Warning] = Warning) -> Iterator[None]:
    """Ignore the warnings of `category` whose text starts with the regular expression `message`."""
    with preserve_warning_filters():
        warnings.filterwarnings("ignore", message, category)
        yield
