"""The report of a hot spot analysis."""

from __future__ import annotations

from ....core.areal.hot_spots import HotSpotResult
from ...maps import MapGeometry, MapPanel, build_map_chart
from ...report import Block, Summary
from ...styles import Diverging
from .clusters import ClusterMap

HOT_SPOT_CLASSES = (("hot", "Hot spot", "#b2182b"), ("cold", "Cold spot", "#2166ac"))
GI_STYLE = Diverging("gi_z", "Gi* (z-score)")


def build_hot_spot_report(
    result: HotSpotResult, clusters: ClusterMap, label: str, neighbour_description: str, geometry: MapGeometry
) -> list[Block]:
    """Return the report's blocks.

    Args:
        result: The tests.
        clusters: Their classes.
        label: The name of the tested values.
        neighbour_description: Completes the sentence "Neighbours are ...".
        geometry: The features, for maps.
    """
    n = len(result.z)
    hot_count = clusters.class_counts["hot"]
    cold_count = clusters.class_counts["cold"]
    headline = f"{label} has no clear hot or cold spot, at {clusters.level_description}."
    if clusters.significant_count:
        headline = (
            f"{label} is high around {hot_count:,} of the {n:,} features, and low around {cold_count:,}, at "
            f"{clusters.level_description}."
        )
    details = [
        "High and low are relative to the mean of the whole map, for a feature and its neighbours together.",
        f"Neighbours are {neighbour_description}.",
    ]
    caption = (
        "Gi* is a z-score, but the p-values are not those of the normal distribution. On skewed values, one extreme "
        "neighbour gives a large z that permutations often match."
    )
    return [
        Summary(headline, details, [("Features", n), ("Hot", hot_count), ("Cold", cold_count)]),
        clusters.build_chart(geometry),
        build_map_chart(
            "The statistic", geometry, [MapPanel(GI_STYLE, result.z)], caption if result.permutations else ""
        ),
        clusters.build_table(),
    ]
