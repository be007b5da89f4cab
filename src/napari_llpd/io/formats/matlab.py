"""MATLAB files: v4 to v7 through SciPy, and v7.3, and any other HDF5, through h5py."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import reporting_damage
from ..stored import Stored
from .variables import REAL_KINDS, Variable, choose_image, short_name

# The names under which unmixing data sets give the rows and columns of a cube stored flat.
_ROW_NAMES = ("nrow", "nrows", "n_rows", "rows", "lines", "nl", "height", "h")
_COLUMN_NAMES = ("ncol", "ncols", "n_cols", "cols", "columns", "samples", "nc", "width", "w")


def read_matlab(path: Path, variable: str | None) -> Stored:
    """Read one image of a .mat file, with rows and columns as MATLAB shows them."""
    import h5py
    from scipy.io import matlab

    with reporting_damage(path):
        if h5py.is_hdf5(path):
            variables = _hdf5_variables(path)
        else:
            with path.open("rb") as file:
                variables = dict(_arrays(matlab.loadmat(file, spmatrix=False)))
        sizes = _picture_sizes(variables)
    variables = {name: _unflatten(found, sizes) for name, found in variables.items()}
    return choose_image(path, variables, variable)


def _arrays(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Variable]]:
    """Yield the real arrays, those in single structs included."""
    for name, value in values.items():
        if name.startswith("__") or not isinstance(value, np.ndarray):
            continue
        if value.dtype.kind in REAL_KINDS:
            yield prefix + name, Variable.holding(value)
        elif value.dtype.names and value.size == 1 and type(value) is np.ndarray:
            fields = dict(zip(value.dtype.names, value.item(), strict=True))
            yield from _arrays(fields, f"{prefix}{name}.")


def _hdf5_variables(path: Path) -> dict[str, Variable]:
    import h5py

    variables = {}

    def collect(name: str, node: Any) -> None:
        # "#refs#" holds the contents of cells. Text, objects, empty arrays and the parts of
        # sparse matrices are stored as plain numbers too.
        if (
            isinstance(node, h5py.Dataset)
            and not name.startswith("#")
            and node.shape is not None
            and node.dtype.kind in REAL_KINDS
            and node.attrs.get("MATLAB_class") not in (b"char", "char")
            and not {"MATLAB_empty", "MATLAB_object_decode"} & set(node.attrs)
            and "MATLAB_sparse" not in node.parent.attrs
        ):
            found = Variable(node.shape, partial(load, name))
            # MATLAB, which writes a block of its own first, is column-major.
            if node.file.userblock_size or "MATLAB_class" in node.attrs:
                found = found.then(node.shape[::-1], np.transpose)
            variables[name.replace("/", ".")] = found

    def load(name: str) -> np.ndarray:
        with h5py.File(path, "r") as file:
            return file[name][...]

    with h5py.File(path, "r") as file:
        file.visititems(collect)
    return variables


def _picture_sizes(variables: Mapping[str, Variable]) -> set[tuple[int, int]]:
    """Return every (rows, columns) that the file's scalars state."""

    def counts(names: tuple[str, ...]) -> list[int]:
        scalars = [
            float(variable.load().item())
            for name, variable in variables.items()
            if short_name(name) in names and variable.shape == (1, 1)
        ]
        return [int(value) for value in scalars if value > 1 and value.is_integer()]

    return {(rows, columns) for rows in counts(_ROW_NAMES) for columns in counts(_COLUMN_NAMES)}


def _unflatten(variable: Variable, sizes: set[tuple[int, int]]) -> Variable:
    """Fold bands by pixels, or pixels by bands, into rows by columns by bands."""
    if len(variable.shape) != 2:
        return variable
    fits = [
        (size, axis)
        for size in sizes
        for axis in (0, 1)
        if variable.shape[axis] == size[0] * size[1]
    ]
    if len(fits) != 1:
        return variable
    size, pixel_axis = fits[0]
    shape = (*size, variable.shape[1 - pixel_axis])
    return variable.then(
        shape, lambda data: np.moveaxis(data, pixel_axis, 0).reshape(shape, order="F")
    )
