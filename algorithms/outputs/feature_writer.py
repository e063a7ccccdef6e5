"""Writes features through a QGIS sink, and raises the errors that the sink only returns or logs."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

from qgis.core import QgsFeature, QgsFeatureSink, QgsProcessingException

from ...core.progress import Progress
from ..framework.arguments import Arguments
from ..framework.gdal_errors import raise_gdal_errors
from .destinations import Destination
from .feature_batches import OutputFeatures
from .schema import OutputSchema


def write_features(
    arguments: Arguments,
    destination: Destination,
    sink_uri: str,
    features: OutputFeatures,
    schema: OutputSchema,
    progress: Progress,
) -> str:
    """Write a layer, and return its URI, or its id if it is temporary.

    Args:
        arguments: The tool's arguments.
        destination: Determines the format and the layer's name.
        sink_uri: The staged file, the staging table or the temporary layer to create.
        features: The rows.
        schema: Their fields and geometry type.
        progress: Receives the fraction written.

    Raises:
        OSError: If the layer cannot be created or a feature is rejected.
    """
    output_format = destination.format
    create_options = {"fileEncoding": "UTF-8"}
    if destination.path:  # QGIS would truncate the file's name at its first dot
        create_options["layerName"] = destination.layer_name
    may_hold_geometry = features.is_spatial or destination.layer
    dataset_options = output_format.dataset_options if may_hold_geometry else output_format.table_dataset_options
    sink = None

    def write_batch(batch: list[QgsFeature]) -> None:
        with raise_gdal_errors():  # GDAL's error handlers are per thread
            if sink and not sink.addFeatures(batch, QgsFeatureSink.Flag.FastInsert):
                raise OSError(sink.lastError() or f"a feature of {destination.parameter} was rejected")

    with raise_gdal_errors():
        try:
            sink, uri = arguments.algorithm.parameterAsSink(
                {destination.parameter: sink_uri},
                destination.parameter,
                arguments.context,
                schema.fields,
                schema.geometry_type,
                features.crs,
                createOptions=create_options,
                datasourceOptions=dataset_options,
                layerOptions=output_format.layer_options,
            )
            # One batch is written while the next is built.
            with ThreadPoolExecutor(1) as executor:
                pending_write = executor.submit(write_batch, [])
                for batch in features.iterate_batches(schema.fields, progress):
                    pending_write.result()
                    pending_write = executor.submit(write_batch, batch)
                pending_write.result()
            sink.flushBuffer()
        except QgsProcessingException as error:
            raise OSError(str(error)) from None
        finally:
            sink = None  # closes the file
    return str(uri)
