"""GDAL's failures as exceptions, without changing its global setting, which other plugins share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from osgeo import gdal

from ...core.warning_filters import ignore_warnings


@contextmanager
def raise_gdal_errors() -> Iterator[None]:
    """Raise OSError for any GDAL failure in the context, including one that is only logged, as on closing a file."""
    failure_messages: list[str] = []

    def record_failure(level: int, _: int, message: str) -> None:
        if level >= gdal.CE_Failure:
            failure_messages.append(message)

    gdal.PushErrorHandler(record_failure)
    try:
        with ignore_warnings("Neither .*UseExceptions"):
            yield
    except (RuntimeError, AttributeError) as error:
        # With exceptions enabled GDAL raises RuntimeError. Otherwise it returns None, which causes AttributeError.
        if isinstance(error, AttributeError) and not failure_messages:
            raise
        failure_messages.append(str(error))
    finally:
        gdal.PopErrorHandler()
    if failure_messages:
        raise OSError(failure_messages[0])
