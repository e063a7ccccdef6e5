"""The layers that a run reads, and the files behind them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from osgeo import gdal, ogr
from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingUtils,
    QgsProject,
    QgsProviderRegistry,
    QgsVectorLayer,
    QgsVirtualLayerDefinition,
)
from qgis.PyQt.QtCore import QUrl

from ..framework.arguments import Arguments
from ..framework.gdal_errors import raise_gdal_errors


@dataclass(frozen=True)
class SourceFile:
    """A file that is read: one layer of it, or all of it if `layer` is None."""

    path: Path
    layer: str | None = None


def iterate_input_layers(arguments: Arguments) -> Iterator[tuple[str, QgsMapLayer]]:
    """Yield the parameter name and the layer for every layer in `arguments`."""
    for definition in arguments.algorithm.parameterDefinitions():
        name = definition.name()
        if not arguments.is_set(name):
            continue
        match definition.type():
            case "source":
                layers = [arguments.get_vector_layer(name)]
            case "raster":
                layers = [arguments.get_raster_layer(name)]
            case "multilayer":
                layers = arguments.get_layers(name)
            case _:
                layers = []
        yield from ((name, layer) for layer in layers if layer is not None)


def list_used_layers(arguments: Arguments) -> list[QgsMapLayer]:
    """Return the layers in `arguments`, those of an enclosing model, and all that they join or query."""
    layers = [layer for _, layer in iterate_input_layers(arguments)] + _list_model_layers(arguments.context)
    for layer in layers:  # a breadth-first search: the loop also visits the appended layers
        for dependency in _list_dependencies(layer, arguments.context.project()):
            if dependency is not None and dependency not in layers:
                layers.append(dependency)
    return layers


def list_input_files(arguments: Arguments) -> list[SourceFile]:
    """Return the files behind `list_used_layers(arguments)`, and those of file parameters."""
    files = [file for layer in list_used_layers(arguments) for file in list_layer_files(layer)]
    for definition in arguments.algorithm.parameterDefinitions():
        if definition.type() == "file" and arguments.is_set(definition.name()):
            files.append(SourceFile(Path(arguments.get_string(definition.name()))))
    return files


def list_layer_files(layer: QgsMapLayer) -> list[SourceFile]:
    """Return the files that `layer` reads."""
    return _list_source_files(layer.providerType(), layer.source())


def list_project_layers(context: QgsProcessingContext) -> list[QgsMapLayer]:
    """Return the layers of the project of `context`, or of the open project if it has none."""
    project = context.project() or QgsProject.instance()
    return list(project.mapLayers().values())


def _list_model_layers(context: QgsProcessingContext) -> list[QgsMapLayer]:
    """Return the enclosing model's inputs and the results of its earlier steps, which this step may not read."""
    expression_context = context.expressionContext()
    scope = expression_context.scope(expression_context.indexOfScope("algorithm_inputs"))
    names = scope.variableNames() if scope else []
    # The variables of layers are those with an extent. Each holds a layer, its id or its path.
    values = [scope.variable(name) for name in names if f"{name}_minx" in names]
    layers = [
        QgsProcessingUtils.mapLayerFromString(value, context) if isinstance(value, str) else value for value in values
    ]
    return [layer for layer in layers if isinstance(layer, QgsMapLayer)]


def _list_dependencies(layer: QgsMapLayer, project: QgsProject | None) -> list[QgsMapLayer | None]:
    """Return the layers joined to `layer`, and those of `project` that it queries if it is virtual."""
    dependencies = []
    if isinstance(layer, QgsVectorLayer):
        dependencies += [join.joinLayer() for join in layer.vectorJoins()]
    if project and layer.providerType() == "virtual":
        dependencies += [project.mapLayer(dependency.layerId()) for dependency in layer.dataProvider().dependencies()]
    return dependencies


def _list_source_files(provider: str, source: str) -> list[SourceFile]:
    if provider == "virtual":
        definition = QgsVirtualLayerDefinition.fromUrl(QUrl.fromEncoded(source.encode()))
        embedded_layers = [layer for layer in definition.sourceLayers() if not layer.isReferenced()]
        return [file for layer in embedded_layers for file in _list_source_files(layer.provider(), layer.source())]

    components = QgsProviderRegistry.instance().decodeUri(provider, source)
    path = Path(components.get("path") or "")
    if not os.path.isfile(path):  # unlike Path.is_file, it never raises
        return []
    layer_name = components.get("layerName") or None
    referenced_paths = []
    with suppress(OSError), raise_gdal_errors():
        if path.suffix.lower() == ".gpkg" and layer_name is None:
            dataset = ogr.Open(str(path))
            layer = dataset and dataset.GetLayer(components.get("layerId") or 0)
            layer_name = layer.GetName() if layer else None
        elif path.suffix.lower() == ".vrt" and (dataset := gdal.OpenEx(str(path))):
            referenced_paths = dataset.GetFileList()
    return [SourceFile(path, layer_name), *(SourceFile(Path(referenced)) for referenced in referenced_paths)]
