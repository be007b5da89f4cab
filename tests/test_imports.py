"""Imports run one way, and only the plugin knows of napari."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import napari_llpd

PACKAGE = Path(napari_llpd.__file__).parent
LAYERS = [
    "execution",
    "settings",
    "disjoint_sets",
    "images",
    "superpixels",
    "paths",
    "embedding",
    "dominant_sets",
    "pipelines",
    "readers",
    "samples",
    "metrics",
    "plugin",
    "__main__",
]
USER_INTERFACE = {"napari", "magicgui", "qtpy", "superqt", "psygnal", "npe2"}
MODULES = [path.relative_to(PACKAGE) for path in sorted(PACKAGE.rglob("*.py"))]


def imported_names(module):
    package = ".".join(["napari_llpd", *module.parts[:-1]])
    for node in ast.walk(ast.parse((PACKAGE / module).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*base.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_before_it(layer):
    modules = [module for module in MODULES if module.parts[0].removesuffix(".py") == layer]
    assert modules
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for module in modules:
        for name in imported_names(module):
            if name[0] == "napari_llpd":
                assert name[1] in allowed, f"{module} imports {'.'.join(name)}"
            elif name[0] in USER_INTERFACE:
                assert "plugin" in allowed, f"{module} imports {name[0]}"
                assert not any(part.startswith("_") for part in name), f"{name} is private"


def test_every_module_belongs_to_a_layer():
    assert {module.parts[0].removesuffix(".py") for module in MODULES} == {*LAYERS, "__init__"}
