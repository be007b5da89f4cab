"""A disc in the forms, and with the gaps, that break comparable tools."""

import numpy as np

from tests.references import disc

DISC, INSIDE = disc()
BORDER = np.pad(np.zeros((112, 112), bool), 8, constant_values=True)
ONE, ROWS = np.zeros((2, 128, 128), bool)
ONE[60, 70] = ROWS[50:54] = True
ODD_SHAPES = [(1, 1), (1, 500), (500, 1), (7, 9), (3, 4000)]
BAD_IMAGES = [
    (np.zeros((0, 5)), r"\(0, 5\)"),
    (np.zeros(9), r"got.*\(9,\)"),
    (DISC * 1j, "real numbers.*complex"),
    (np.full((4, 4), "a"), "real numbers"),
    ("photo.png", "path 'photo.png'.*read_cube"),
]


def changed(image, where, value):
    return np.where(where, value, image)


def forms(image):
    """The disc, or a cube of it with its bands first, as other arrays that show the same."""
    read_only, draws = image.copy(), np.random.default_rng(1).random(DISC.shape)
    read_only.flags.writeable = False
    corner = np.zeros(image.shape, bool)
    corner.reshape(-1, *DISC.shape)[0, 5, 5] = True
    colour = {"colour": np.dstack([image, 0.5 * image, 1 - image])} if image.ndim == 2 else {}
    return colour | {
        "float64": image,
        "uint8": (image * 150 + 50).astype(np.uint8),
        "uint16": (image * 3000 + 1000).astype(np.uint16),
        "int16": (image * 3000 - 1500).astype(np.int16),
        "int64": (image * 3000).astype(np.int64) + 10**14,
        "big-endian": image.astype(">f4"),
        "float16": image.astype(np.float16),
        "bool": image > 0.5,
        "tiny": image * 1e-6,
        "huge": image * 1e200,
        "offset": image + 1000,
        "Fortran": np.asfortranarray(image),
        "read-only": read_only,
        "list": image.tolist(),
        "hot pixel": changed(image, corner, 1000),
        "largest float": changed(image, corner, np.finfo(np.float32).max).astype(np.float32),
        "salt and pepper": changed(
            changed(image, draws < 0.01, image.min()), draws > 0.99, image.max()
        ),
    }


def gaps(image):
    """The same with missing pixels: the array, the keywords to read it, and where they are."""
    rows = np.broadcast_to(ROWS, image.shape)
    is_grey = image.ndim == 2
    clear = {"transparent": (np.dstack([image] * 3 + [~BORDER]), {}, BORDER)} if is_grey else {}
    return clear | {
        "one NaN": (changed(image, ONE, np.nan), {}, ONE),
        "NaN border": (changed(image, BORDER, np.nan), {}, BORDER),
        "infinity": (changed(image, ONE, -np.inf), {}, ONE),
        "masked array": (np.ma.array(changed(image, ROWS, 1e6), mask=rows), {}, ROWS),
        "no-data rows": (changed(image, ROWS, -9999), {"no_data": -9999}, ROWS),
        "float32 no-data": (changed(image, ROWS, -3.4e38).astype("f4"), {"no_data": -3.4e38}, ROWS),
        "mask": (changed(image, BORDER, 1e6), {"mask": ~BORDER}, BORDER),
    }
