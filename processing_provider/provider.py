"""The Processing provider."""

from __future__ import annotations

from typing import Any

import qgis.core
from qgis.core import QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..algorithms import areal, components, geostats, learning, local, points, regression
from ..algorithms.outputs.formats import FORMATS
from ..ui.help import RESOURCE_DIRECTORY

TOOLS = (
    *components.TOOLS,
    *regression.TOOLS,
    *local.TOOLS,
    *areal.TOOLS,
    *points.TOOLS,
    *geostats.TOOLS,
    *learning.TOOLS,
)


class GeoVariateProvider(QgsProcessingProvider):
    """Provides the algorithm classes in TOOLS and the models in resources/models."""

    def id(self) -> str:
        return "geovariate"

    def name(self) -> str:
        return "GeoVariate"

    def svgIconPath(self) -> str:
        return str(RESOURCE_DIRECTORY / "icons" / "geovariate.svg")

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif"]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[Any]:
        """QGIS 4 calls this instead of the method above. Its first releases take tuples, and later ones a class."""
        if hasattr(qgis.core, "QgsProcessingFormatExtensionPair"):
            return [qgis.core.QgsProcessingFormatExtensionPair("GTiff", "tif")]
        return [("GTiff", "tif")]

    def supportedOutputVectorLayerExtensions(self) -> list[str]:
        return [suffix.removeprefix(".") for suffix in FORMATS]

    def supportedOutputTableExtensions(self) -> list[str]:
        return self.supportedOutputVectorLayerExtensions()

    def loadAlgorithms(self) -> None:
        for tool_class in TOOLS:
            self.addAlgorithm(tool_class())
        for model_path in sorted((RESOURCE_DIRECTORY / "models").glob("*.model3")):
            model = QgsProcessingModelAlgorithm()
            model.fromFile(str(model_path))
            self.addAlgorithm(model)
