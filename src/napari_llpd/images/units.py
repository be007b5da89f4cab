"""Units of length, time and wavelength."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

#: Each symbol's name in OME-Zarr and pint, then the other spellings that files use.
SPELLINGS = {
    "Å": ("angstrom", "å", "ångström"),
    "pm": ("picometer",),
    "nm": ("nanometer",),
    "µm": ("micrometer", "micron", "um", "μm", "\\u00b5m"),
    "mm": ("millimeter",),
    "cm": ("centimeter",),
    "m": ("meter",),
    "km": ("kilometer",),
    "in": ("inch", "inches"),
    "ft": ("foot", "feet"),
    "sft": ("survey_foot", "us survey foot", "foot_us"),
    "°": ("degree", "deg"),
    "µs": ("microsecond", "us", "μs"),
    "ms": ("millisecond", "msec"),
    "s": ("second", "sec"),
    "min": ("minute",),
    "h": ("hour", "hr"),
    "d": ("day",),
    "cm⁻¹": ("1/centimeter", "wavenumber", "cm-1", "cm^-1", "cm**-1", "1/cm"),
    "MHz": ("megahertz", "mhz"),
    "GHz": ("gigahertz", "ghz"),
}
_SYMBOLS = {name: short for short, names in SPELLINGS.items() for name in (short, *names)}
_NO_UNIT = ("", "pixel", "px", "dimensionless", "unknown", "none")

_NANOMETRES = {"Å": 0.1, "nm": 1.0, "µm": 1e3, "mm": 1e6, "cm": 1e7, "m": 1e9}
# The wavelength, in nanometres, of light with one unit of wavenumber or frequency.
_NANOMETRES_OF_ONE = {"cm⁻¹": 1e7, "MHz": 2.99792458e11, "GHz": 2.99792458e8}
# Optical wavelengths are below this in micrometres, and above it in nanometres.
_MOST_MICROMETRES = 100


def symbol(unit: Any) -> str | None:
    """The short name, such as "µm", of a pint unit or of a file's spelling. None for pixels."""
    text = str(unit).strip()
    spelling = text.lower().replace("metre", "meter")
    singular = spelling.removesuffix("s") if len(spelling) > 3 else spelling
    return None if singular in _NO_UNIT else _SYMBOLS.get(spelling, _SYMBOLS.get(singular, text))


def long_name(unit: Any) -> str | None:
    """The name, such as "micrometer", that OME-Zarr and napari know a unit by, if they do."""
    return SPELLINGS.get(symbol(unit) or "", (None,))[0]


def conversion(unit: Any, to: Any) -> float:
    """The factor from one unit to another, or 1 if they do not measure the same thing."""
    if symbol(unit) == symbol(to) or None in (symbol(unit), symbol(to)):
        return 1.0
    names = [long_name(each) or str(each) for each in (unit, to)]
    # Any other text in a file, pint would try to work out as arithmetic.
    if not all(name.isidentifier() for name in names):
        return 1.0
    import pint

    try:
        return float(pint.get_application_registry().Quantity(1.0, names[0]).m_as(names[1]))
    except (pint.PintError, ValueError):
        return 1.0


def nanometres(values: ArrayLike, unit: str | None) -> NDArray[np.float64] | None:
    """Wavelengths, wavenumbers or frequencies as nanometres. None for a unit such as "Index"."""
    numbers = np.asarray(values, float)
    short = symbol(unit) or ("µm" if numbers.max() < _MOST_MICROMETRES else "nm")
    if short in _NANOMETRES_OF_ONE:
        with np.errstate(divide="ignore"):
            return _NANOMETRES_OF_ONE[short] / numbers
    return numbers * _NANOMETRES[short] if short in _NANOMETRES else None
