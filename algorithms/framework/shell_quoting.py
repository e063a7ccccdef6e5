"""Quoting of a command line for cmd on Windows."""

from __future__ import annotations

import re
from collections.abc import Iterable

CMD_METACHARACTERS = "&|<>^()"


def join_for_cmd(arguments: Iterable[str]) -> str:
    """Return a command line that passes `arguments` unchanged through cmd, and through a batch file's `%*`.

    Two parsers read the line. cmd needs its metacharacters inside quotes, and a per cent sign escaped outside them.
    The program needs spaces inside quotes. Both toggle their state at a quote, but only cmd does at an escaped one.
    """
    is_quoted_for_cmd = False
    quoted_arguments = []
    for argument in arguments:
        if re.fullmatch(r"[\w:.-]+", argument):
            quoted_arguments.append(argument)
            continue
        text = '"'
        is_quoted_for_cmd = not is_quoted_for_cmd
        is_quoted_for_program = True
        for character in argument:
            needs_toggle = (
                (character in CMD_METACHARACTERS and not is_quoted_for_cmd)
                or (character == "%" and is_quoted_for_cmd)
                or (character.isspace() and not is_quoted_for_program)
            )
            if needs_toggle:
                text = _append_quote(text, '"')
                is_quoted_for_cmd = not is_quoted_for_cmd
                is_quoted_for_program = not is_quoted_for_program
            if character == '"':
                text = _append_quote(text, '\\"')
                is_quoted_for_cmd = not is_quoted_for_cmd
            else:
                text += "^%" if character == "%" else character
        if is_quoted_for_program:
            text = _append_quote(text, '"')
            is_quoted_for_cmd = not is_quoted_for_cmd
        quoted_arguments.append(text)
    return " ".join(quoted_arguments)


def _append_quote(text: str, quote: str) -> str:
    """Append `quote`, doubling the backslashes before it, which would otherwise escape it."""
    backslash_count = len(text) - len(text.rstrip("\\"))
    return text + "\\" * backslash_count + quote
