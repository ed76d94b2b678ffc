"""Imports go down the package's layers, and never in a circle, even in a function or under TYPE_CHECKING."""

import ast
import graphlib
import importlib.util

import pytest

from conftest import ROOT

SOURCE = ROOT / "python" / "src"
# The lowest first. A module may import from its own layer and from those before it.
LAYERS = [
    "_call_site", "_workers", "_errors", "_types", "_convert", "_transport", "_storage", "_graph", "_operations",
    "_array", "_linalg", "_functions", "_plan", "_tables", "_client", "array_api", "_numpy", "__init__",
]  # fmt: skip
MODULES = {".".join(path.relative_to(SOURCE).with_suffix("").parts): path for path in SOURCE.glob("linalgd/**/*.py")}


def imports(module, text):
    """The package's modules that a module's source imports."""
    names = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            inner = [f"{base}.{alias.name}" for alias in node.names]
            names += [name if name in MODULES or f"{name}.__init__" in MODULES else base for name in inner]
    return {name if name in MODULES else f"{name}.__init__" for name in names if name.split(".")[0] == "linalgd"}


def layer(module):
    return LAYERS.index(module.split(".")[1])


@pytest.mark.parametrize("module", MODULES)
def test_no_import_from_a_higher_layer(module):
    own = layer(module)
    assert not [name for name in imports(module, MODULES[module].read_text()) if layer(name) > own]


def test_no_circle_within_a_layer():
    graph = {module: imports(module, path.read_text()) for module, path in MODULES.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(MODULES)


@pytest.mark.parametrize(
    ("text", "imported"),
    [
        ("if TYPE_CHECKING:\n    from .._client import Client", "linalgd._client"),
        ("def f():\n    from .. import _client", "linalgd._client"),
        ("from linalgd._array import handle", "linalgd._array.handle"),
        ("from .. import Client", "linalgd.__init__"),
        ("from .. import array_api", "linalgd.array_api.__init__"),
        ("import linalgd", "linalgd.__init__"),
    ],
)
def test_every_form_of_import_is_seen(text, imported):
    assert imports("linalgd._graph.job", text) == {imported}
