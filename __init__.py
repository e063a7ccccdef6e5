"""GeoVariate: multivariate spatial statistics for QGIS."""

from __future__ import annotations

import sys
from typing import Any

MIN_PYTHON_VERSION = (3, 12)


def classFactory(iface: Any) -> Any:
    """Create the plugin. QGIS calls this function on loading.

    Args:
        iface: The desktop's `QgisInterface`, or None in qgis_process.

    Raises:
        ImportError: If QGIS runs a Python older than MIN_PYTHON_VERSION, which cannot parse the other modules.
    """
    if sys.version_info < MIN_PYTHON_VERSION:
        raise ImportError(
            "GeoVariate requires Python {}.{} or later, but this QGIS runs Python {}.{}. "
            "Install a newer release of QGIS.".format(*MIN_PYTHON_VERSION, *sys.version_info[:2])
        )
    # Imported here, so that geovariate.core runs without QGIS.
    from .plugin import GeoVariatePlugin

    return GeoVariatePlugin(iface)
