"""Field lookup by name, ignoring case and padding, with suggestions in the error message."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches

from qgis.core import Qgis, QgsProcessingFeatureSource

from ...core.errors import InputError
from ...core.formatting import format_list

REPLACEMENT_CHARACTER = "\ufffd"  # what QGIS makes of bytes that are invalid in the layer's encoding
ENCODING_REMEDY = (
    "The file is not in UTF-8. Set its encoding, such as windows-1252, GBK or windows-949, under Layer Properties > "
    "Source or, for a file given by its path, in ENCODING; or save it as UTF-8."
)


def match_field_name(name: str, field_names: Sequence[str]) -> str:
    """Return the one of `field_names` that differs from `name` only in case or padding, or else `name`."""
    matches = [other for other in field_names if other.strip().casefold() == name.strip().casefold()]
    return matches[0] if len(matches) == 1 else name


def get_field_index(source: QgsProcessingFeatureSource, name: str, label: str) -> int:
    """Return the index of the field `name` in `source`, or raise `InputError` about the layer `label`."""
    field_names = source.fields().names()
    if (matched_name := match_field_name(name, field_names)) in field_names:
        return field_names.index(matched_name)
    if "," in name and all(part.strip() in field_names for part in name.split(",")):
        remedy = "Separate several fields with semicolons, not commas."
    elif any(REPLACEMENT_CHARACTER in other for other in field_names):
        remedy = f"Some of its field names were read in the wrong encoding. {ENCODING_REMEDY}"
    elif similar_names := get_close_matches(name, field_names, 1):
        remedy = f'Did you mean "{similar_names[0]}"?'
    else:
        remedy = f"Its fields are {format_list(field_names, max_items=12)}."
        if source.wkbType() == Qgis.WkbType.NoGeometry:
            remedy += " If the file has lines above its column names, delete them."
    raise InputError(f'{label} has no field "{name}". {remedy}')
