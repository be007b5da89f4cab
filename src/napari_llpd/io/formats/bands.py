"""Wavelengths that a file gives only in its bands' names."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

# As in "376.44 Nanometers", "Band 1 (0.45 um)" or "Resize (Band 4:scene.img) (450.0 nm)".
_WAVELENGTH_IN_NAME = re.compile(
    r"(?<![\w.])(\d+(?:\.\d*)?(?:e[+-]?\d+)?) ?"
    r"(nm|[uµμ]m|microns?|(?:nano|micro)met(?:er|re)s?|wavenumbers?|cm-1)\b",
    re.IGNORECASE,
)


def wavelengths_in(names: Sequence[str]) -> dict[str, Any]:
    """A Cube's `wavelengths` and `wavelength_units`, if every name has one."""
    # A name with two lengths, such as a centre and a width, does not say which is which.
    found = [hits[0] for hits in map(_WAVELENGTH_IN_NAME.findall, names) if len(hits) == 1]
    if len(found) != len(names) or len({unit.lower() for _, unit in found}) != 1:
        return {}
    wavelengths = np.array([float(number) for number, _ in found])
    return {"wavelengths": wavelengths, "wavelength_units": found[0][1]}
