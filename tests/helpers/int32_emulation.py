"""Emulate numpy 1.26 on Windows, whose default integer has 32 bits, and raise OverflowError where it would wrap.

`install_import_hook` rewrites `EMULATED_PACKAGES` as they are imported: calls that return the default
integer return int32, and int32 arithmetic and sums are checked in double precision. Indices (`np.intp`) keep 64 bits.
`python -m pytest -p geovariate.tests.helpers.int32_emulation tests/core` runs any tests that way.
"""

import ast
import builtins
import operator
import sys
from importlib.machinery import PathFinder, SourceFileLoader

import numpy as np

INT32_MAX = 2**31 - 1
MAX_INSPECTED_ITEM_COUNT = 8
EMULATED_PACKAGES = ("geovariate.core.", "geovariate.algorithms.", "geovariate.ui.")
OPERATOR_NAMES = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Pow: "pow", ast.LShift: "lshift"}
# These return the default integer if `dtype` is absent and no argument is an int64 array.
CONSTRUCTORS = (
    {"arange", "array", "asarray", "full", "indices", "permutation", "repeat", "tile", "triu_indices", "where"}
    | {"append", "column_stack", "concatenate", "hstack", "insert", "meshgrid", "select", "stack", "vstack"}
    | {"add", "clip", "diff", "maximum", "minimum", "multiply", "outer", "square", "subtract"}
)
REDUCTIONS = {"sum", "cumsum", "prod", "cumprod", "dot"}
TYPED_FUNCTIONS = {"astype", "empty", "fromiter", "ones", "zeros", "zeros_like"}

# The maximum magnitude of int32 products and sums, by "file:line", to find those that larger inputs would overflow.
max_magnitudes = {}


def apply_operator(location, name, left, right):
    result = getattr(operator, name)(left, right)
    if _is_int32(result):
        exact_right = np.asarray(right, dtype=float)
        exact_left = np.asarray(left, dtype=float)
        exact = exact_left * 2**exact_right if name == "lshift" else getattr(operator, name)(exact_left, exact_right)
        _check_range(f"{location} {name}", exact)
    elif isinstance(result, (np.ndarray, np.generic)) and not _contains_int64([left, right]):
        return _narrow_to_int32(f"{location} {name}", result)  # a Python int was promoted to the default integer
    return result


def call_function(location, name, function, /, *args, **kwargs):
    receiver = getattr(function, "__self__", None)
    operands = [receiver, *args] if isinstance(receiver, np.ndarray) else args
    result = function(*args, **kwargs)
    if any(value is int for value in (*args, kwargs.get("dtype"))):
        if name == "empty":
            result.fill(0)  # uninitialised memory is not an overflow
        return _narrow_to_int32(f"{location} {name}", result)
    has_explicit_type = "dtype" in kwargs or "out" in kwargs or any(isinstance(value, type) for value in args)
    if name in TYPED_FUNCTIONS or has_explicit_type or _contains_int64([*operands, *kwargs.values()]):
        return result
    if name == "where" and len(args) == 1:
        return result
    return _narrow_to_int32(f"{location} {name}", result)


def _is_int32(value):
    return isinstance(value, (np.ndarray, np.generic)) and value.dtype == np.int32


def _contains_int64(values):
    for value in values:
        if isinstance(value, (list, tuple)) and _contains_int64(value[:MAX_INSPECTED_ITEM_COUNT]):
            return True
        if getattr(value, "dtype", None) in (np.int64, np.uint32) or (type(value) is int and abs(value) > INT32_MAX):
            return True
    return False


def _narrow_to_int32(location, result):
    if isinstance(result, tuple):
        return tuple(_narrow_to_int32(location, item) for item in result)
    if not isinstance(result, (np.ndarray, np.generic)) or result.dtype != np.int64:
        return result
    _check_range(location, result)
    return result.astype(np.int32)


def _check_range(location, exact):
    magnitude = float(np.max(np.abs(np.asarray(exact)), initial=0))
    max_magnitudes[location] = max(max_magnitudes.get(location, 0), magnitude)
    if magnitude > INT32_MAX:
        raise OverflowError(f"{location}: {magnitude:.0f} does not fit the 32-bit default integer")


class _Int32Transformer(ast.NodeTransformer):
    def __init__(self, path):
        self._path = path

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if type(node.op) not in OPERATOR_NAMES:
            return node
        return self._build_call(node, "apply_operator", OPERATOR_NAMES[type(node.op)], [node.left, node.right])

    def visit_AugAssign(self, node):
        """Check `a *= b` by evaluating `a * b` first."""
        self.generic_visit(node)
        if type(node.op) in OPERATOR_NAMES and isinstance(node.target, ast.Name):
            target = ast.Name(node.target.id, ast.Load())
            node.value = self._build_call(node, "check_operand", OPERATOR_NAMES[type(node.op)], [target, node.value])
        return node

    def visit_Call(self, node):
        self.generic_visit(node)
        name = getattr(node.func, "attr", "")
        if name not in CONSTRUCTORS | REDUCTIONS | TYPED_FUNCTIONS:
            return node
        return self._build_call(node, "call_function", name, [node.func, *node.args], node.keywords)

    def visit_Subscript(self, node):
        self.generic_visit(node)
        if getattr(node.value, "attr", "") not in ("r_", "c_"):
            return node
        method = ast.Attribute(node.value, "__getitem__", ast.Load())
        return self._build_call(node, "call_function", "concatenate", [method, node.slice])

    def _build_call(self, node, hook, name, args, keywords=()):
        function = ast.Attribute(ast.Name("_int32_emulation", ast.Load()), hook, ast.Load())
        constants = [ast.Constant(f"{self._path}:{node.lineno}"), ast.Constant(name)]
        return ast.copy_location(ast.Call(function, [*constants, *args], list(keywords)), node)


def check_operand(location, name, left, right):
    if _is_int32(left):
        apply_operator(location, name, left, np.asarray(right).astype(np.int32))
    return right


def compile_with_int32(source, path):
    builtins._int32_emulation = sys.modules[__name__]
    tree = _Int32Transformer(path).visit(ast.parse(source))
    return compile(ast.fix_missing_locations(tree), path, "exec", dont_inherit=True)


class _Int32Loader(SourceFileLoader):
    def get_code(self, fullname):
        return compile_with_int32(self.get_data(self.path), self.path)


class _Int32Finder(PathFinder):
    @classmethod
    def find_spec(cls, fullname, path=None, target=None):
        spec = super().find_spec(fullname, path, target) if fullname.startswith(EMULATED_PACKAGES) else None
        if spec is not None:
            spec.loader = _Int32Loader(fullname, spec.origin)
        return spec


def install_import_hook():
    sys.meta_path.insert(0, _Int32Finder)


def pytest_configure():
    install_import_hook()
