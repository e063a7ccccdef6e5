"""The neighbour parameters that all areal tools share. `read_areal_data` reads them."""

from __future__ import annotations

from qgis.core import QgsProcessingParameterFile

from ..framework import parameters as params


def define_input_layer() -> params.Parameter:
    """Return the parameter INPUT."""
    return params.define_source("INPUT", "Input layer", "Polygons, or points, which get their nearest neighbours.")


def define_neighbour_parameters(*, is_builder: bool = False, show_id_field: bool = False) -> list[params.Parameter]:
    """Return the parameters that define the neighbour graph.

    Args:
        is_builder: Whether the tool's purpose is to build the graph. LINKS and WEIGHTS_FILE are then outputs, so the
            inputs get the prefix INPUT_.
        show_id_field: Whether ID_FIELD is a main parameter in any case.
    """
    prefix = "INPUT_" if is_builder else ""
    is_advanced = not is_builder
    return [
        params.define_field(
            "ID_FIELD",
            "ID field",
            "A unique code for each feature. It names areas in messages, links and weights files. Empty: the field "
            "that the links or the file were made with, or else the feature ids.",
            optional=True,
            advanced=is_advanced and not show_id_field,
        ),
        params.define_choice(
            "METHOD",
            "Neighbours",
            ("queen", "rook", "nearest", "distance"),
            "queen: polygons with any point in common. rook: with a stretch of border in common. nearest and "
            "distance go by points or centroids. Points have no borders, so queen and rook mean nearest for them.",
        ),
        params.define_number(
            "TOLERANCE",
            "Gap tolerance",
            f"For queen and rook: gaps up to this width are closed, {params.DISTANCE_UNITS}. Empty: only rounding "
            "noise is.",
            minimum=0,
            advanced=is_advanced,
        ),
        params.define_number(
            "NEAREST",
            "Number of nearest neighbours",
            "For nearest: two features are linked if either is among this many nearest of the other. Empty: 8, or "
            "fewer on a very small layer.",
            integer=True,
            minimum=1,
            advanced=is_advanced,
        ),
        params.define_number(
            "DISTANCE",
            "Distance band",
            f"For distance: features up to this far apart are linked, {params.DISTANCE_UNITS}. Empty: the minimum "
            "that gives every feature a neighbour, remote ones aside.",
            minimum=0,
            advanced=is_advanced,
        ),
        params.define_choice(
            "ISLANDS",
            "Areas without neighbours",
            ("keep", "link", "connect", "drop"),
            "keep: they stay unlinked. link: each is linked to its nearest area. connect: so is every separate "
            "group, until the map is one. drop: they are left out, with NULL results.",
            advanced=is_advanced,
        ),
        params.define_number(
            "ORDER",
            "Order",
            "2 also links the neighbours of neighbours, and so on.",
            1,
            integer=True,
            minimum=1,
            maximum=100,
            advanced=True,
        ),
        params.define_source(
            f"{prefix}LINKS",
            "Take neighbours from links",
            'The links of "Build neighbours", edited as you like, in place of the method. A line joins the areas in '
            "its from_id and to_id, or if those are empty, the areas at its two ends. An empty weight counts as the "
            "median of the others.",
            params.LINES + params.TABLES,
            optional=True,
            advanced=is_builder,
        ),
        params.configure_parameter(
            QgsProcessingParameterFile(
                f"{prefix}WEIGHTS_FILE",
                "Take neighbours from a weights file",
                optional=True,
                fileFilter="Weights files (*.gal *.gwt *.kwt *.swm *.GAL *.GWT *.KWT *.SWM)",
            ),
            "A GAL, GWT, KWT or SWM file, in place of the method. It is matched to the features by ID.",
            advanced=True,
        ),
    ]
