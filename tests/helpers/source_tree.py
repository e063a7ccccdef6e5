"""The syntax trees and imports of the shipped modules."""

import ast
from dataclasses import dataclass
from importlib.util import resolve_name

from geovariate.scripts.package import list_shipped_files
from geovariate.tests.helpers.reference_data import ROOT

SYNTAX_TREES = {
    path.relative_to(ROOT): ast.parse(path.read_text("utf-8")) for path in list_shipped_files() if path.suffix == ".py"
}


@dataclass(frozen=True)
class Import:
    name: str  # absolute, including the imported member
    is_relative: bool
    is_in_function: bool


def get_module_name(path):
    return ".".join(["geovariate", *path.with_suffix("").parts]).removesuffix(".__init__")


def list_imports(path):
    """Return every import of the module at `path`, including type-only and function-level ones."""
    package = ".".join(["geovariate", *path.parts[:-1]])
    nodes = list(ast.walk(SYNTAX_TREES[path]))
    function_nodes = {child for node in nodes if isinstance(node, ast.FunctionDef) for child in ast.walk(node)}
    imports = []
    for node in nodes:
        if isinstance(node, ast.Import):
            imports += [Import(alias.name, False, node in function_nodes) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            imports += [
                Import(f"{module}.{alias.name}", node.level > 0, node in function_nodes) for alias in node.names
            ]
    return imports
