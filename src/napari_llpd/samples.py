"""A generated airborne hyperspectral scene with known classes."""

from numbers import Integral

import numpy as np
from scipy import ndimage

from .images.cube import Cube
from .io.library import Library

#: The name of class ``i`` is ``CLASS_NAMES[i - 1]``.
CLASS_NAMES = ("crop", "woodland", "stubble", "soil", "water", "road", "roof", "target")
_CROP, _WOODLAND, _STUBBLE, _SOIL, _WATER, _ROAD, _ROOF, _TARGET = range(1, len(CLASS_NAMES) + 1)

_SMALLEST_SIDE = 48
_FEWEST_BANDS = 4
_N_FIELDS = 22
_N_ROOFS = 12
_N_TARGETS = 5
# Where water vapour leaves an airborne sensor almost no light, in nanometres.
_VAPOUR_BANDS = ((1360, 1420), (1830, 1920))

# Reflectance in per cent at a few wavelengths, sketched after each material's known features:
# the green peak, red edge and leaf water of plants, cellulose at 2100 nm, clay at 2200 nm,
# iron oxide in tiles, and the hydrocarbon bands of a blue tarpaulin at 1730 and 2310 nm.
# fmt: off
_KNOTS = (400, 480, 550, 685, 755, 880, 980, 1080, 1200, 1290, 1450, 1650, 1730, 1830, 1940,
          2100, 2200, 2310, 2500)
_REFLECTANCE = (
    (4, 5, 12, 5, 48, 52, 48, 53, 44, 46, 14, 30, 28, 25, 5, 12, 16, 11, 5),
    (2, 2, 6, 2, 29, 33, 30, 33, 26, 27, 6, 15, 13, 12, 2, 5, 7, 4, 2),
    (7, 13, 20, 27, 34, 40, 43, 47, 46, 49, 38, 46, 41, 43, 31, 26, 31, 24, 19),
    (5, 7, 11, 16, 20, 23, 25, 27, 30, 31, 29, 34, 35, 35, 28, 33, 28, 30, 26),
    (5, 6, 8, 5, 2, 1.5, 1, 1, 0.8, 0.7, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5, 0.5),
    (9, 10, 11, 12, 12, 13, 13, 14, 14, 15, 15, 16, 15, 16, 16, 17, 17, 15, 15),
    (7, 8, 12, 32, 40, 35, 39, 47, 53, 56, 56, 60, 61, 61, 54, 59, 56, 56, 49),
    (18, 36, 15, 7, 22, 46, 48, 48, 34, 44, 35, 37, 17, 27, 29, 29, 22, 7, 10),
)
# fmt: on
_FINE = np.arange(400.0, 2501)


def hyperspectral_scene(
    seed: int = 0, shape: tuple[int, int] = (160, 200), n_bands: int = 100
) -> tuple[Cube, np.ndarray]:
    """Generate farmland with a river, roads, roofs and a few small targets.

    Materials vary from field to field and within each, the light changes across the scene,
    border pixels are mixtures, and the bands that water vapour absorbs are mostly noise.

    Parameters
    ----------
    seed : int
        Chooses the layout and the noise.
    shape : tuple of int
        Rows and columns, at least 48 each.
    n_bands : int
        Number of bands, evenly spaced from 400 to 2500 nm; at least 4.

    Returns
    -------
    cube : Cube
        Reflectance as float32 of shape ``(n_bands, *shape)``. Its `bad_bands` are the noisy ones.
    classes : ndarray
        Each pixel's main material as int32, from 1 in the order of `CLASS_NAMES`. The last
        class is the rare target.
    """
    if np.shape(shape) != (2,) or not all(_is_count(side, _SMALLEST_SIDE) for side in shape):
        raise ValueError(f"shape must be two integers of at least {_SMALLEST_SIDE}, got {shape!r}")
    if not _is_count(n_bands, _FEWEST_BANDS):
        raise ValueError(f"n_bands must be an integer of at least {_FEWEST_BANDS}, got {n_bands!r}")
    rng = np.random.default_rng(seed)
    classes, fields = _lay_out(rng, shape)
    wavelengths = np.linspace(400, 2500, n_bands)
    data = _reflectance(rng, classes, fields, wavelengths)

    absorbed = np.any([(wavelengths >= a) & (wavelengths <= b) for a, b in _VAPOUR_BANDS], axis=0)
    for band, noise in zip(data, np.where(absorbed, 0.12, 0.006), strict=True):
        band += noise * rng.standard_normal(shape, dtype=np.float32)
    cube = Cube(
        data,
        channel_axis=0,
        wavelengths=wavelengths,
        wavelength_units="nm",
        bad_bands=tuple(np.flatnonzero(absorbed).tolist()),
        name="Farmland",
    )
    return cube, classes


def hyperspectral_library() -> Library:
    """The reflectance of the scene's pure materials, at every nanometre."""
    spectra = [np.interp(_FINE, _KNOTS, values) for values in np.divide(_REFLECTANCE, 100)]
    return Library(CLASS_NAMES, _FINE, ndimage.gaussian_filter1d(spectra, 12))


def _is_count(value: object, least: int) -> bool:
    return isinstance(value, Integral) and int(value) >= least


def _lay_out(rng: np.random.Generator, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the class and the field number of each pixel."""
    size = np.sqrt(np.prod(shape))
    y, x = np.indices(shape) - np.reshape(shape, (2, 1, 1)) / 2
    # Fields, roads and houses share one slanted grid, as they do on the ground.
    along, across = _rotate(y, x, rng.uniform(0, np.pi))
    fields = _divide_land(rng, along, across)
    crops = rng.permutation(np.resize([_CROP, _WOODLAND, _STUBBLE, _SOIL], _N_FIELDS))
    classes = crops[fields].astype(np.int32)

    downstream, sideways = _rotate(y, x, rng.uniform(0, np.pi))
    bends = 0.06 * np.sin(downstream / size * rng.uniform(7, 11) + rng.uniform(0, 2 * np.pi))
    from_river = np.abs(sideways - min(shape) * (bends + rng.uniform(-0.25, 0.25)))
    river_width = 1 + 0.022 * size
    classes[from_river < river_width * (1.7 + 0.4 * _smooth_noise(rng, shape, 4))] = _WOODLAND
    classes[from_river < river_width] = _WATER

    junction = rng.uniform(-0.25, 0.25, 2) * min(shape)
    from_road = np.minimum(np.abs(along - junction[0]), np.abs(across - junction[1]))
    road_width = 1 + 0.006 * size
    classes[from_road < road_width] = _ROAD

    roof_size = 1 + 0.012 * size
    roadside = np.abs(from_road - road_width - 1.5 * roof_size) < 1
    plots = np.flatnonzero(roadside & (from_river > 2 * river_width))
    for plot in rng.choice(plots, _N_ROOFS):
        length, width = roof_size * rng.uniform(0.8, 1.4, 2)
        roof = (abs(along - along.flat[plot]) < length) & (abs(across - across.flat[plot]) < width)
        classes[roof & (classes <= _SOIL)] = _ROOF

    open_land = ndimage.minimum_filter(classes <= _SOIL, 7, mode="constant")
    for row, column in rng.choice(np.argwhere(open_land), _N_TARGETS, replace=False):
        classes[row : row + rng.integers(2, 4), column : column + rng.integers(2, 4)] = _TARGET
    return classes, fields


def _rotate(y: np.ndarray, x: np.ndarray, angle: float) -> tuple[np.ndarray, np.ndarray]:
    return y * np.cos(angle) + x * np.sin(angle), x * np.cos(angle) - y * np.sin(angle)


def _divide_land(rng: np.random.Generator, along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Number the fields from 0, by repeatedly cutting the largest across its longer side."""
    fields = np.zeros(along.shape, np.intp)
    for new in range(1, _N_FIELDS):
        largest = fields == np.bincount(fields.ravel()).argmax()
        position = along if along[largest].std() > across[largest].std() else across
        fields[largest & (position > np.quantile(position[largest], rng.uniform(0.3, 0.7)))] = new
    return fields


def _smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], scale: float) -> np.ndarray:
    noise = ndimage.gaussian_filter(rng.standard_normal(shape), scale, mode="wrap")
    return (noise - noise.mean()) / noise.std()


def _reflectance(
    rng: np.random.Generator, classes: np.ndarray, fields: np.ndarray, wavelengths: np.ndarray
) -> np.ndarray:
    """Mix the materials' spectra linearly, giving a noiseless (bands, rows, columns) cube."""
    shape = classes.shape
    amounts = (classes == np.arange(1, len(CLASS_NAMES) + 1)[:, None, None]).astype(np.float32)
    # Soil shows through thin cover, and weeds grow on bare ground.
    for main, other in ((_CROP, _SOIL), (_STUBBLE, _SOIL), (_SOIL, _CROP), (_WOODLAND, _CROP)):
        share = rng.uniform(0.02, 0.16, _N_FIELDS)[fields] + 0.04 * _smooth_noise(rng, shape, 4)
        share = share.clip(0, 1) * (classes == main)
        amounts[main - 1] -= share
        amounts[other - 1] += share
    # Tree crowns shade each other, so woodland is the roughest.
    amounts *= 1 + np.where(classes == _WOODLAND, 0.12, 0.025) * _smooth_noise(rng, shape, 0.9)
    amounts *= np.where(classes <= _SOIL, rng.uniform(0.94, 1.06, _N_FIELDS)[fields], 1)
    # The sensor's blur mixes the pixels along each border.
    amounts = ndimage.gaussian_filter(amounts, (0, 0.55, 0.55))
    y, x = np.mgrid[: shape[0], : shape[1]]
    ramp, _ = _rotate(y, x, rng.uniform(0, 2 * np.pi))
    amounts *= np.interp(ramp, (ramp.min(), ramp.max()), (0.88, 1.12))

    library = hyperspectral_library()
    spectra = [np.interp(wavelengths, _FINE, spectrum) for spectrum in library.spectra]
    return np.tensordot(np.array(spectra, np.float32), amounts, axes=(0, 0))
