"""Imports run one way, and only the plugin knows of napari."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import napari_llpd

PACKAGE = Path(napari_llpd.__file__).parent
# A folder may import from its own line and from those above it.
LAYERS = [
    "runtime",
    "images",
    "io samples",
    "features",
    "superpixels",
    "tiling",
    "llpd",
    "embedding",
    "measurement metrics",
    "segmentation classification hierarchy detection points",
    "cli",
    "plugin",
    "__main__ __init__",
]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names.split()}
USER_INTERFACE = {"napari", "magicgui", "qtpy", "superqt", "psygnal", "npe2"}
MODULES = {
    ".".join(["napari_llpd", *path.relative_to(PACKAGE).with_suffix("").parts]): path
    for path in sorted(PACKAGE.rglob("*.py"))
}


def imported_names(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            yield from ([*base.split("."), alias.name] for alias in node.names)


def imported_modules(module):
    for name in imported_names(module):
        candidates = (name, [*name, "__init__"], name[:-1], [*name[:-1], "__init__"])
        yield from [each for each in map(".".join, candidates) if each in MODULES][:1]


def test_a_layer_imports_only_from_those_before_it():
    for module in MODULES:
        rank = RANKS[module.split(".")[1]]
        for name in imported_names(module):
            if name[0] == "napari_llpd":
                assert RANKS[name[1]] <= rank, f"{module} imports {'.'.join(name)}"
            elif name[0] in USER_INTERFACE:
                assert rank == RANKS["plugin"], f"{module} imports {name[0]}"
                assert not any(part.startswith("_") for part in name), f"{name} is private"


def test_no_files_import_each_other_even_for_type_checking():
    imports = {module: set(imported_modules(module)) for module in MODULES}
    order = list(TopologicalSorter(imports).static_order())  # raises CycleError
    assert order.index("napari_llpd.runtime.kernels") < order.index("napari_llpd.llpd.kd_tree")


def test_no_folder_has_more_than_sixteen_files():
    for folder in {path.parent for path in MODULES.values()}:
        assert sum(path.is_file() for path in folder.iterdir()) <= 16, folder
