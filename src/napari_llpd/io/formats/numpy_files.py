"""NumPy's .npy and .npz files. Pickled objects are never loaded."""

from functools import partial
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from ..errors import reporting_damage
from ..stored import Stored
from .variables import REAL_KINDS, Variable, choose_image


def read_npy(path: Path, variable: str | None) -> Stored:
    """Map the one array of a .npy file into memory."""
    with reporting_damage(path):
        array = npy.open_memmap(path, mode="r")
    variables = {path.stem: Variable.holding(array)} if array.dtype.kind in REAL_KINDS else {}
    return choose_image(path, variables, variable)


def read_npz(path: Path, variable: str | None) -> Stored:
    """Read one image of a .npz file, leaving the other arrays packed."""
    variables = {}
    with reporting_damage(path), ZipFile(path) as archive:
        for member in archive.namelist():
            if not member.endswith(".npy"):
                continue
            with archive.open(member) as file:
                is_old = npy.read_magic(file) == (1, 0)
                read_header = npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0
                shape, _, dtype = read_header(file)
            if dtype.kind in REAL_KINDS:
                name = member.removesuffix(".npy")
                variables[name] = Variable(shape, partial(_unpack, path, member))
    return choose_image(path, variables, variable)


def _unpack(path: Path, member: str) -> np.ndarray:
    with np.load(path, allow_pickle=False) as archive:
        return archive[member]
