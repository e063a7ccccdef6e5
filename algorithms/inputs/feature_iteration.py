"""Iteration over a layer's features in batches."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from qgis.core import Qgis, QgsFeature, QgsFeatureRequest, QgsProcessingFeatureSource

from ...core.cancellation import raise_if_cancelled
from ...core.progress import Progress, ignore_progress

BATCH_SIZE = 2_000


def iterate_feature_batches(
    source: QgsProcessingFeatureSource, request: QgsFeatureRequest, progress: Progress = ignore_progress
) -> Iterator[list[QgsFeature]]:
    """Yield the features of `source` that match `request`, `BATCH_SIZE` at a time, and report `progress`."""
    total_count = max(source.featureCount(), 1)
    completed_count = 0
    # QGIS's validity check aborts inside the loop with a C++ exception, which crashes the program later.
    features = source.getFeatures(request, Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks)
    while batch := list(islice(features, BATCH_SIZE)):
        raise_if_cancelled()
        progress(min(completed_count / total_count, 1.0))
        yield batch
        completed_count += BATCH_SIZE
