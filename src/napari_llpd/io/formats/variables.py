"""Finding the image among the named arrays of a MATLAB or NumPy file."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import listing, refuse_choice, reporting_damage
from ..stored import Stored

REAL_KINDS = "biuf"

# The likeliest first. A vector called "bands" may only number them.
_WAVELENGTH_NAMES = (
    r"wavelengths?|wl|wvl|lambda",
    r"(wavelengths?|wavelen|waves?|wls?|wvl|lambda|band_?cent(er|re)s?)_?(?P<unit>nm|um)?",
    r"(?P<unit>wavenumber)s?",
    r"bands?",
)
# Abundance maps and colour previews have few planes, and far fewer than their cube.
_MOST_COMPANION_PLANES = 20
_LEAST_BAND_RATIO = 4
# A stack's pictures are so many times as wide as it is deep. A short scan is too, but seldom has
# more bands than this, or as few lines as a picture has colours.
_LEAST_STACK_RATIO, _MOST_USUAL_BANDS, _COLOURS = 4, 500, (2, 3, 4)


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


def choose_image(path: Path, variables: Mapping[str, Variable], name: str | None) -> Stored:
    """Read the named image, or else the only one that could be meant."""
    stored = {key: v.shape for key, v in variables.items()}
    axes = {key: _axes(shape, variables) for key, shape in stored.items() if _is_image(shape)}
    if not axes:
        raise ValueError(
            f"{path.name} holds no image, which is a 2-D or 3-D array of real numbers. "
            f"It has {listing(stored) or 'no such array'}."
        )
    by_size = sorted(axes, key=lambda key: np.prod(stored[key], dtype=float), reverse=True)
    shapes = {key: _bands_first(stored[key], axes[key]) for key in by_size}
    name = _only_candidate(shapes) if name is None else name
    if name is None or name not in shapes:
        refuse_choice(path, shapes, name)
    with reporting_damage(path):
        data = variables[name].load()
        fields = _wavelengths(variables, shapes[name][0]) if len(shapes[name]) == 3 else {}
    title = path.stem if len(shapes) == 1 else f"{path.stem} {name}"
    return Stored(path, [data], axes[name], fields | {"name": title})


def short_name(name: str) -> str:
    """Return a variable's name in lower case, without the structs that hold it."""
    return name.rpartition(".")[2].lower()


def _is_image(shape: tuple[int, ...]) -> bool:
    return len(shape) in (2, 3) and 0 not in shape and sum(side > 1 for side in shape) > 1


def _axes(shape: tuple[int, ...], variables: Mapping[str, Variable]) -> str:
    """Bands are last by custom. Their wavelengths or a map can show otherwise.

    What is shaped like a stack of pictures, as (10, 512, 512) is, is not guessed at.
    """
    if len(shape) == 2:
        return "YX"
    fits = [axis for axis in (2, 0, 1) if _wavelength_vector(variables, shape[axis])]
    pictures = {variable.shape for variable in variables.values()}
    if len(fits) == 1:
        return ("CYX", "YCX", "YXC")[fits[0]]
    if shape[:2] in pictures:
        return "YXC"
    if shape[1:] in pictures:
        return "CYX"
    first, middle, last = shape
    is_thin = first * _LEAST_STACK_RATIO <= min(middle, last)
    is_stack = first < middle == last or (
        is_thin and (last > _MOST_USUAL_BANDS or first in _COLOURS)
    )
    return "QYX" if is_stack and not fits else "YXC"


def _bands_first(shape: tuple[int, ...], axes: str) -> tuple[int, ...]:
    bands, *picture = (
        dict(zip(axes.replace("Q", "C"), shape, strict=True)).get(letter, 1) for letter in "CYX"
    )
    return (bands, *picture) if bands > 1 else tuple(picture)


def _only_candidate(shapes: dict[str, tuple[int, ...]]) -> str | None:
    cubes = {key: shape for key, shape in shapes.items() if len(shape) == 3}
    largest, *others = cubes or shapes
    if not others or (cubes and all(_is_companion(cubes[key], cubes[largest]) for key in others)):
        return largest
    return None


def _is_companion(shape: tuple[int, ...], cube: tuple[int, ...]) -> bool:
    return shape[1:] == cube[1:] and shape[0] <= min(
        _MOST_COMPANION_PLANES, cube[0] / _LEAST_BAND_RATIO
    )


def _wavelength_vector(variables: Mapping[str, Variable], n_bands: int) -> tuple[Any, ...]:
    """The one vector of this length that is named as wavelengths are, and its name's match."""
    vectors = ((n_bands,), (n_bands, 1), (1, n_bands)) if n_bands > 1 else ()
    for pattern in _WAVELENGTH_NAMES:
        found = [
            (variable, match)
            for name, variable in variables.items()
            if variable.shape in vectors and (match := re.fullmatch(pattern, short_name(name)))
        ]
        if len(found) == 1:
            return found[0]
    return ()


def _wavelengths(variables: Mapping[str, Variable], n_bands: int) -> dict[str, Any]:
    if not (found := _wavelength_vector(variables, n_bands)):
        return {}
    variable, match = found
    values = variable.load().astype(float).ravel()
    if match[0] in ("band", "bands") and np.all(values % 1 == 0) and values.min() < 100:
        return {}
    return {"wavelengths": values, "wavelength_units": match.groupdict().get("unit")}
