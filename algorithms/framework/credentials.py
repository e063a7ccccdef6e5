"""Redaction of passwords and keys from reports and messages."""

from __future__ import annotations

import os
import re
from urllib.parse import unquote

# Reports and logs are shared, and a layer's source can hold its credentials.
_CREDENTIAL_PATTERN = re.compile(
    r"""(?ix) (?<![\w.:-]) header\.[\w-]+=[^&]*
            | (?<![\w.-]) (?: [\w-]*(?:passw(?:or)?d|pwd|token|secret|signature|credentials?) | pass | auth | sig
                            | http-header:[\w-]+ | [\w-]+key | key(?!=['"]) )  # a database's key='id' is a column
              \s*=\s* (?:'(?:\\.|[^'\\])*'|"[^"]*"|\{(?:\}\}|[^}])*\}|[^\s&;]*?(?=['"]?(?:[\s&;]|$)))
            | (?<=://)[^/\s]+@
            | (?:(?<=^oci:)|(?<=^odbc:))[^@,]*/[^@,]*"""
)


def redact_credentials(text: str) -> str:
    """Return the data source or message `text` without credentials. Local paths and SQL filters are unchanged."""
    if text.startswith("file:") or os.path.exists(text.partition("|")[0]):
        return text
    source, *filter_parts = re.split(r"(\|subset=| sql=)", text, maxsplit=1)
    source = _CREDENTIAL_PATTERN.sub("", source)
    if _CREDENTIAL_PATTERN.search(decoded := unquote(source)):  # one source can contain another, percent-encoded
        source = redact_credentials(decoded)
    return "".join([source, *filter_parts])
