"""Finding the image among the named arrays of a MATLAB or NumPy file."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..images.cube import Cube

REAL_KINDS = "biuf"

_WAVELENGTH_NAMES = ("wavelength", "wavelengths", "wl", "wvl", "lambda")
# Abundance maps and colour previews have few planes, and far fewer than their cube.
_MOST_COMPANION_PLANES = 20
_LEAST_BAND_RATIO = 4


class AmbiguousFileError(ValueError):
    """A file holds several images, and `variable=` must say which to read.

    Attributes
    ----------
    candidates : dict
        Each image's name and its shape as it would be read, largest first.
    """

    def __init__(self, message: str, candidates: Mapping[str, tuple[int, ...]] | None = None):
        super().__init__(message)
        self.candidates = dict(candidates or {})


class Variable(NamedTuple):
    """A real-valued array that need not be read until it is chosen."""

    shape: tuple[int, ...]
    load: Callable[[], np.ndarray]

    @classmethod
    def holding(cls, array: np.ndarray) -> "Variable":
        return cls(array.shape, lambda: array)

    def then(
        self, shape: tuple[int, ...], change: Callable[[np.ndarray], np.ndarray]
    ) -> "Variable":
        """Return this variable as `change` will leave it, which is with `shape`."""
        return Variable(shape, lambda: change(self.load()))


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turn the many errors that parsers raise on a damaged file into one ValueError."""
    try:
        yield
    except MemoryError:
        raise ValueError(f"{path.name} is corrupt, or too large for the memory.") from None
    except Exception as error:
        raise ValueError(
            f"{path.name} is truncated, corrupt or not a {path.suffix} file of numbers: {error}"
        ) from error


def choose_cube(path: Path, variables: Mapping[str, Variable], name: str | None) -> Cube:
    """Read the named image, or else the only one that could be meant, with its bands first."""
    pictures = {v.shape for v in variables.values() if len(v.shape) == 2}
    images = {key: _bands_first(v, pictures) for key, v in variables.items() if _is_image(v.shape)}
    by_size = sorted(images, key=lambda key: np.prod(images[key].shape, dtype=float), reverse=True)
    shapes = {key: images[key].shape for key in by_size}
    if not images:
        held = _listing({key: v.shape for key, v in variables.items()}) or "no such array"
        raise ValueError(
            f"{path.name} holds no image, which is a 2-D or 3-D array of real numbers. "
            f"It has {held}."
        )
    if name is None:
        name = _only_candidate(path, shapes)
    elif name not in images:
        raise ValueError(
            f"variable={name!r} is not an image in {path.name}, which has {_listing(shapes)}."
        )
    with reporting_damage(path):
        data = images[name].load()
        wavelengths = _wavelengths(variables, len(data)) if data.ndim == 3 else None
    title = path.stem if len(images) == 1 else f"{path.stem} {name}"
    return Cube(data, 0 if data.ndim == 3 else None, wavelengths, name=title)


def short_name(name: str) -> str:
    """Return a variable's name in lower case, without the structs that hold it."""
    return name.rpartition(".")[2].lower()


def _is_image(shape: tuple[int, ...]) -> bool:
    return len(shape) in (2, 3) and 0 not in shape and sum(side > 1 for side in shape) > 1


def _bands_first(variable: Variable, pictures: Collection[tuple[int, ...]]) -> Variable:
    shape = variable.shape
    if len(shape) == 2:
        return variable
    # Bands are last by custom. Only a map that fits the other way round shows otherwise.
    if shape[1:] not in pictures or shape[:2] in pictures:
        variable = variable.then((shape[2], *shape[:2]), lambda data: np.moveaxis(data, 2, 0))
    if variable.shape[0] == 1:
        return variable.then(variable.shape[1:], lambda data: data[0])
    return variable


def _only_candidate(path: Path, shapes: dict[str, tuple[int, ...]]) -> str:
    cubes = {key: shape for key, shape in shapes.items() if len(shape) == 3}
    largest, *others = cubes or shapes
    if not others or (cubes and all(_is_companion(cubes[key], cubes[largest]) for key in others)):
        return largest
    raise AmbiguousFileError(
        f"{path.name} holds several images: {_listing(shapes)}. "
        f"Pass variable= to choose one, such as variable={largest!r}.",
        shapes,
    )


def _is_companion(shape: tuple[int, ...], cube: tuple[int, ...]) -> bool:
    return shape[1:] == cube[1:] and shape[0] <= min(
        _MOST_COMPANION_PLANES, cube[0] / _LEAST_BAND_RATIO
    )


def _wavelengths(variables: Mapping[str, Variable], n_bands: int) -> np.ndarray | None:
    vectors = ((n_bands,), (n_bands, 1), (1, n_bands))
    found = [
        variable
        for name, variable in variables.items()
        if short_name(name) in _WAVELENGTH_NAMES and variable.shape in vectors
    ]
    return found[0].load().astype(float).ravel() if len(found) == 1 else None


def _listing(shapes: Mapping[str, tuple[int, ...]]) -> str:
    return ", ".join(f"{name!r} {shape}" for name, shape in shapes.items())
