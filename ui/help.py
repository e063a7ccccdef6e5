"""Each tool's help text, `resources/help/<tool>.md`, for the dialog, the report and the reference.

A help text states a limit by naming its constant, as in `{{core.areal.graph.MAX_LINK_COUNT}}`. A placeholder may hold
arithmetic on constants and numbers, as in `{{core.spatial.grid.MAX_VALUE_COUNT / 33}}`. `[[name]]` includes
`resources/help/shared/name.md`.
"""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from functools import cache
from html import escape
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).resolve().parent.parent
RESOURCE_DIRECTORY = PACKAGE_DIRECTORY / "resources"
PLACEHOLDER_PATTERN = re.compile(r"\{\{(.+?)\}\}")
INCLUDE_PATTERN = re.compile(r"\[\[(\w+)\]\]")
_OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
}


def read_help_template(tool: str) -> str:
    """Return the Markdown help of `tool` with its placeholders, which is the text that translators get."""
    text = (RESOURCE_DIRECTORY / "help" / f"{tool}.md").read_text(encoding="utf-8")
    return INCLUDE_PATTERN.sub(lambda match: read_help_template(f"shared/{match[1]}").strip(), text)


def read_help_text(tool: str) -> str:
    """Return the Markdown help of `tool`."""
    return fill_placeholders(read_help_template(tool))


def read_help_section(tool: str, heading: str) -> str:
    """Return the Markdown under the second-level `heading` in the help of `tool`."""
    return fill_placeholders(read_help_template(tool).partition(f"## {heading}\n")[2].partition("\n## ")[0])


def fill_placeholders(template: str) -> str:
    """Replace each placeholder in `template` with its value."""

    def format_placeholder(match: re.Match[str]) -> str:
        return _format_limit(_evaluate_expression(ast.parse(match[1].strip(), mode="eval").body, module=""))

    return PLACEHOLDER_PATTERN.sub(format_placeholder, template)


def render_markdown(markdown: str) -> str:
    """Convert `markdown` to HTML. It may have paragraphs, `## headings`, `- lists`, tables, `code` and **bold**."""
    elements = []
    for paragraph in re.split(r"\n\n+", escape(markdown.strip(), quote=False)):
        text = re.sub(r"`(.+?)`", r"<code>\1</code>", paragraph)
        text = re.sub(r"\*\*(.+?)\*\*", r"<b>\1</b>", text)
        if text.startswith("## "):
            elements.append(f"<h4>{text.removeprefix('## ')}</h4>")
        elif text.startswith("- "):
            items = "".join(f"<li>{item}</li>" for item in text.removeprefix("- ").split("\n- "))
            elements.append(f"<ul>{items}</ul>")
        elif text.startswith("| "):
            elements.append(_render_table(text))
        else:
            elements.append(f"<p>{text}</p>")
    return "".join(elements).replace("\n", " ")


def _render_table(markdown: str) -> str:
    header, _, *body = (line.strip("| ").split(" | ") for line in markdown.splitlines())
    rows = ["".join(f"<th>{cell}</th>" for cell in header)]
    rows += ["".join(f"<td>{cell}</td>" for cell in cells) for cells in body]
    return f'<table border="1" cellspacing="0" cellpadding="3"><tr>{"</tr><tr>".join(rows)}</tr></table>'


def _evaluate_expression(node: ast.expr, module: str) -> float:
    """Evaluate arithmetic on numbers and constants. An undotted name is a constant of `module`."""
    match node:
        case ast.Constant(value=int() | float() as value):
            return value
        case ast.BinOp(left, operation, right):
            return _OPERATORS[type(operation)](_evaluate_expression(left, module), _evaluate_expression(right, module))
        case ast.Attribute(value=owner, attr=name):
            return _read_constant(ast.unparse(owner), name)
        case ast.Name(id=name):
            return _read_constant(module, name)
    raise ValueError(f"A help placeholder cannot evaluate {ast.unparse(node)}.")


@cache
def _read_constant(module: str, name: str) -> float:
    """Read a constant from the source of `module`, since help must not import numpy or any other library."""
    source = PACKAGE_DIRECTORY.joinpath(*module.split(".")).with_suffix(".py").read_text(encoding="utf-8")
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == name:
            return _evaluate_expression(statement.value, module)
    raise ValueError(f"A help placeholder names {module}.{name}, which that module does not define.")


def _format_limit(value: float) -> str:
    """Format `value` in full, or in millions or billions. Rounding is downwards, so that the limit still holds."""
    for unit, word in ((10**9, "billion"), (10**6, "million")):
        if value >= unit:
            return f"{value * 10 // unit / 10:,g} {word}"
    return f"{int(value):,}" if value >= 100 else f"{value:g}"
