"""Predict a rain surface from stations and rasters by PCA-GWR through qgis_process, and render it."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsApplication,
    QgsLayoutExporter,
    QgsLayoutItemLabel,
    QgsLayoutItemLegend,
    QgsLayoutItemMap,
    QgsLayoutSize,
    QgsPrintLayout,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QRectF

from ..ui.help import RESOURCE_DIRECTORY

# The page layout, in millimetres.
PAGE_SIZE = QgsLayoutSize(280, 100)
TITLE_RECTANGLE = QRectF(5, 4, 250, 8)
MAP_RECTANGLES = (QRectF(5, 12, 98, 80), QRectF(105, 12, 98, 80))
LEGEND_RECTANGLE = QRectF(208, 12, 68, 85)
IMAGE_DPI = 130


def run_pca_gwr(output_directory: Path) -> dict[str, Any]:
    """Run the tool with its outputs in `output_directory`, and return its results by name."""
    samples = RESOURCE_DIRECTORY / "samples"
    inputs = {
        "INPUT": str(samples / "highlands.gpkg"),
        "DEPENDENT": "rain",
        "EXPLANATORY_RASTERS": [str(samples / "highlands.tif")],
        "PREDICT_AT": str(samples / "highlands_test.gpkg"),
        "OUTPUT": str(output_directory / "stations.gpkg"),
        "PREDICTIONS": str(output_directory / "test.gpkg"),
        "PREDICTION_RASTER": str(output_directory / "rain.tif"),
        "REPORT": str(output_directory / "report.html"),
    }
    command = ["qgis_process", "run", "geovariate:pcagwr", "-"]
    process = subprocess.run(command, input=json.dumps({"inputs": inputs}), capture_output=True, text=True, check=False)
    if process.returncode:
        sys.exit(process.stderr)
    return json.loads(process.stdout)["results"]


def render_map(layer_path: str, raster_path: str, image_path: Path) -> None:
    """Render two outputs side by side, in their saved styles.

    Args:
        layer_path: The tool's OUTPUT GeoPackage.
        raster_path: The tool's PREDICTION_RASTER GeoTIFF.
        image_path: The PNG file to write.
    """
    vector_layer = QgsVectorLayer(layer_path, "Coefficient")
    raster_layer = QgsRasterLayer(raster_path, "Predicted rain (mm)")
    layers = [raster_layer, vector_layer]
    project = QgsProject.instance()
    project.addMapLayers(layers)
    layout = QgsPrintLayout(project)
    layout.initializeDefaults()
    layout.pageCollection().page(0).setPageSize(PAGE_SIZE)

    for layer, rectangle in zip(layers, MAP_RECTANGLES, strict=True):
        map_item = QgsLayoutItemMap(layout)
        map_item.attemptSetSceneRect(rectangle)
        map_item.setCrs(layer.crs())
        map_item.setLayers([layer])
        map_item.zoomToExtent(raster_layer.extent())
        layout.addLayoutItem(map_item)

    _, _, style_names, _, _ = vector_layer.listStylesInDatabase()
    title = QgsLayoutItemLabel(layout)
    title.setText(f"Rain by PCA-GWR: the predicted surface, and at the stations: {style_names[0]}")
    title.attemptSetSceneRect(TITLE_RECTANGLE)
    layout.addLayoutItem(title)
    legend = QgsLayoutItemLegend(layout)
    legend.attemptSetSceneRect(LEGEND_RECTANGLE)
    layout.addLayoutItem(legend)

    if not QgsLayoutExporter(layout).renderPageToImage(0, dpi=IMAGE_DPI).save(str(image_path)):
        sys.exit(f"Could not write {image_path}")
    project.clear()


def main(output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    image_path = output_directory / "map.png"
    results = run_pca_gwr(output_directory)
    application = QgsApplication([], False)
    application.initQgis()
    render_map(results["OUTPUT"], results["PREDICTION_RASTER"], image_path)
    print("PCA-GWR: {N_COMPONENTS} components, {BANDWIDTH_USED:g} neighbours".format(**results))
    print("At 60 other stations: RMSE {TEST_RMSE:.0f} mm, {TEST_COVERAGE:.0f} % within the limits".format(**results))
    print(f"Layer:   {results['OUTPUT']}\nSurface: {results['PREDICTION_RASTER']}")
    print(f"Report:  {results['REPORT']}\nMap:     {image_path}", flush=True)
    application.exitQgis()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
