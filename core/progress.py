"""Progress reporting: one callback that takes the completed fraction, and may raise `Cancelled`."""

from collections.abc import Callable

Progress = Callable[[float], None]


def ignore_progress(fraction: float) -> None:
    """Discard `fraction`. This is the default progress callback."""


def scale_progress(progress: Progress, start: float, end: float) -> Progress:
    """Return a callback that maps fractions from 0 to 1 onto the interval from `start` to `end` of `progress`."""
    if progress is ignore_progress:
        return ignore_progress
    return lambda fraction: progress(start + (end - start) * fraction)
