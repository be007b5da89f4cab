"""Spectra in a table of text, as a spreadsheet saves it or a user pastes it."""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .text_cells import Cells, is_blank, is_number, split_cells

_UNIT = r"nm|[uµμ]m|microns?|(?:nano|micro)met(?:er|re)s?|cm\^?-1|cm⁻¹|1/cm"
_ANY_UNIT = re.compile(rf"(?<![a-z])(?:{_UNIT})(?![a-z])", re.IGNORECASE)
_WAVELENGTH_TITLE = re.compile(
    rf"wave|wellenl|longueur|lambda|λ|\b(?:wv?l|cent(?:er|re)$)|{_ANY_UNIT.pattern}", re.IGNORECASE
)
_NAME_TITLE = re.compile(r"\b(?:name|material|sample|spectrum|class|label|id)s?\b", re.IGNORECASE)
_NO_SPECTRUM = re.compile(r"fwhm|band ?width|^(?:total|sum)$", re.IGNORECASE)
# As in "450 nm", and in "mean 450 nm", which heads a column of an exported table.
_WAVELENGTH_CELL = re.compile(rf"(?:mean )?([\d.,]+) ?({_UNIT})", re.IGNORECASE)
_BAND_MEAN = re.compile(r"mean .+")
# A wavelength with something wrong, which is reported and not taken for a title or a total.
_MISTYPED = re.compile(r"(?:\S+ |\W)?\d{3}\S*|[-+]?inf(?:inity)?|∞", re.IGNORECASE)
# A line with no telling title is taken for wavelengths if it has this many in order.
_MANY_BANDS = 8


class Table(NamedTuple):
    """`spectra` has a row for each of `names`. A spectrum without a name has an empty one."""

    names: list[str]
    spectra: NDArray[np.float64]
    wavelengths: NDArray[np.float64] | None
    unit: str | None


def parse_spectra(text: str, source: str) -> Table:
    """Read spectra that run down the columns or along the rows. Errors name `source`."""
    cells = split_cells(text, source)
    if not cells.where(is_number).any():
        raise ValueError(f"{source} holds no numbers. A spectrum is a number for each band")
    return _read_columns(cells.transposed() if _runs_along_rows(cells) else cells)


def _is_band(text: str) -> bool:
    return is_number(text) or bool(_WAVELENGTH_CELL.fullmatch(text))


def _runs_along_rows(cells: Cells) -> bool:
    is_band = cells.where(_is_band)
    counts = is_band.sum(axis=1)
    body = np.flatnonzero(2 * counts > counts.max())
    if len(body) == 1:
        return bool(counts.max() > 1)
    first, second = body[:2]
    if any(map(_BAND_MEAN.fullmatch, cells.texts[0])):
        return True
    for row in range(first + 1):
        for column, text in enumerate(cells.texts[row]):
            is_title = _WAVELENGTH_TITLE.search(text) and not re.search(r"\d ?[nuµμ]m", text)
            if is_title and is_band[second, column] and not is_band[first, :column].any():
                return False
            if is_title and is_band[first, column] and row < first:
                return False
    if any(
        _WAVELENGTH_CELL.fullmatch(text)
        for text in cells.texts[max(first - 1, 0) : first + 1].ravel()
    ):
        return True
    # Names stand before the numbers; so does the title of a row of wavelengths.
    start = is_band[first].argmax()
    if start and _NAME_TITLE.search(cells.texts[first, start - 1]):
        return True
    has_names = not all(map(is_blank, cells.texts[second, : is_band[second].argmax()]))
    if has_names or first > 0:
        return has_names
    # Bare numbers: a spectrum is longer than the list of spectra.
    return bool(counts[first] > len(body))


def _read_columns(cells: Cells) -> Table:
    """Read a table with a row for each band."""
    with_unit = cells.texts[cells.where(_WAVELENGTH_CELL.fullmatch)]
    units = [_WAVELENGTH_CELL.sub(r"\2", text) for text in with_unit]
    is_mean = np.array([bool(_BAND_MEAN.fullmatch(text)) for text in cells.texts[:, 0]])
    if units:
        cells = cells.replaced(
            lambda text: m[1] if (m := _WAVELENGTH_CELL.fullmatch(text)) else text
        )
    numeric = cells.where(is_number)
    rows = np.flatnonzero(is_mean) if is_mean.any() else _body(cells, numeric)
    columns = np.flatnonzero(numeric[rows].any(axis=0))
    heads = cells.texts[: rows[0], columns]
    values = cells.numbers(rows, columns).T
    titles = [" ".join(filter(None, head)) for head in heads.T]

    def is_titled(at: int) -> bool:
        return any(map(_WAVELENGTH_TITLE.search, heads[:, at]))

    kept = [at for at, title in enumerate(titles) if not _NO_SPECTRUM.search(title)]
    while len(kept) > 1 and _counts_bands(values[kept[0]]) and not is_titled(kept[0]):
        del kept[0]
    axis = None
    if len(kept) > 1:
        axis = next(filter(is_titled, kept), kept[0])
        if not (units or is_titled(axis) or _are_wavelengths(values[axis], heads[:, axis], cells)):
            axis = None
    if axis is None:
        return Table(_names(heads, kept, None), values[kept], None, None)
    kept.remove(axis)
    if not (is_usable := values[axis] > 0).all():
        raise cells.error(rows[is_usable.argmin()], columns[axis], "a wavelength above 0")
    units += _ANY_UNIT.findall(titles[axis]) + re.findall("wavenumber", titles[axis].lower())
    unit = next(iter(units), None)
    return Table(_names(heads, kept, axis), values[kept], values[axis], unit)


def _body(cells: Cells, numeric: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The rows that are bands, without the titles above them and the totals below."""
    totals = numeric.sum(axis=0)
    lead = int(np.argmax(2 * totals > totals.max()))
    texts = cells.texts[:, lead]
    is_row = numeric[:, lead].copy()
    first = int(is_row.argmax())
    # A spectrum may begin with a gap, where a title has none.
    while first and is_blank(texts[first - 1]) and _could_be_band(cells, numeric, first - 1):
        first -= 1
    if first > 1 and numeric[first - 1].any() and _MISTYPED.fullmatch(texts[first - 1]):
        first -= 1
    for row in range(first, len(texts)):
        is_gap = is_blank(texts[row]) and (texts[row] or numeric[row].any())
        is_mistyped = numeric[row].any() and _MISTYPED.fullmatch(texts[row])
        is_row[row] |= bool(is_gap or is_mistyped or re.match(r"[-+.]?\d", texts[row]))
        if numeric[row].any() and is_row[row + 1 :].any():
            is_row[row] = True
    return np.flatnonzero(is_row)


def _could_be_band(cells: Cells, numeric: NDArray[np.bool_], row: int) -> bool:
    """Whether a row whose leading cell is blank is data, and neither names nor units."""
    if not numeric[row].any():
        return all(text.lower() == "nan" for text in cells.texts[row])
    return row > 0


def _counts_bands(values: NDArray[np.float64]) -> bool:
    return values[0] in (0, 1) and len(values) > 1 and bool((np.diff(values) == 1).all())


def _are_wavelengths(values: NDArray[np.float64], head: NDArray[Any], cells: Cells) -> bool:
    """Judge a line that no title calls wavelengths. It may step back where detectors overlap."""
    values = values[np.isfinite(values)]
    steps = np.diff(values)
    in_order = max(np.sum(steps > 0), np.sum(steps < 0)) >= 0.9 * len(steps)
    if len(values) < 2 or not (in_order and (values > 0).all()):
        return False
    title = next(filter(None, head[::-1]), "")
    is_regular = len(values) >= _MANY_BANDS and values.min() >= 200
    if not title or _NAME_TITLE.fullmatch(title) or is_regular:
        return True
    raise ValueError(
        f"In {cells.source}, {title!r} could be a spectrum or the wavelengths. Call it "
        "'wavelength' if that is what it holds, or else add the wavelengths under that title"
    )


def _names(heads: NDArray[Any], kept: list[int], axis: int | None) -> list[str]:
    """The line of the header that best tells the spectra apart."""

    def merit(head: NDArray[Any]) -> tuple[bool, bool, int, bool]:
        names = {name for name in head[kept] if name}
        title = "" if axis is None else head[axis]
        has_words = not all(map(is_number, names))
        is_units = bool(_ANY_UNIT.fullmatch(title.strip("()[]")))
        return title.lower() == "name", has_words, len(names), bool(title) and not is_units

    return list(max(heads[::-1], key=merit)[kept]) if len(heads) else [""] * len(kept)
