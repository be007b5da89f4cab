"""Small files for the readers' tests, written without the libraries that read them."""

import h5py
import numpy as np

#: Bands, rows and columns all differ in number, so no mix-up of axes can pass.
CUBE = np.arange(4 * 3 * 5, dtype=np.int16).reshape(4, 3, 5)

_DATA_TYPES = {"u1": 1, "i2": 2, "i4": 3, "f4": 4, "f8": 5, "u2": 12, "u4": 13, "i8": 14, "u8": 15}
DTYPES = tuple(_DATA_TYPES)


def write_envi(folder, cube=CUBE, interleave="bsq", offset=0, extra="", data_name="scene.img"):
    """Write a (bands, rows, columns) cube and return its header's path."""
    bands, rows, columns = cube.shape
    order = {"bsq": "byx", "bil": "ybx", "bip": "yxb"}[interleave.lower()]
    (folder / data_name).write_bytes(b"x" * offset + np.einsum(f"byx->{order}", cube).tobytes())
    header = folder / "scene.hdr"
    header.write_text(
        f"ENVI\nsamples = {columns}\nlines = {rows}\nbands = {bands}\nheader offset = {offset}\n"
        f"data type = {_DATA_TYPES[cube.dtype.str[1:]]}\ninterleave = {interleave}\n"
        f"byte order = {int(cube.dtype.str[0] == '>')}\n{extra}\n",
        encoding="utf-8",
    )
    return header


def write_v73(path, variables):
    """Write arrays, text and dicts (as structs) in the layout of MATLAB's -v7.3."""

    def store(group, values):
        for name, value in values.items():
            if isinstance(value, dict):
                store(group.create_group(name), value)
            elif isinstance(value, str):
                group[name] = np.array([[ord(letter)] * 2 for letter in value], np.uint16)
                group[name].attrs["MATLAB_class"] = np.bytes_("char")
            else:
                group.create_dataset(name, data=np.atleast_2d(value).T, compression="gzip")

    with h5py.File(path, "w", userblock_size=512) as file:
        store(file, variables)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
