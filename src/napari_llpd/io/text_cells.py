"""A table of text as cells and numbers, whatever its separator and decimal mark."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..runtime import checkpoint

_ONES = str.maketrans("23456789", "1" * 8)
_GROUP_SPACES = "'’ \u00a0\u202f"


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group}{_GROUP_SPACES}]\d{{3}})+|\d+)"
    return re.compile(rf"[-+]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?\s?%?")


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_PAIR = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_BLANK = re.compile(r"|[-–—?]|#?n/?a|-?nan|null|none|#\w+[/0]*[!?]", re.IGNORECASE)
_ARRAY = re.compile(
    r"\s*(?:(?:np\.)?array\()?[\[({]+([^\[\]a-df-z]*(?:nan[^\[\]a-df-z]*)*)[\])}].*", re.S
)


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def is_blank(text: str) -> bool:
    """Whether a cell is empty, or says that its value is missing."""
    return bool(_BLANK.fullmatch(text))


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells of a table, with the line of `source` on which each stands."""

    texts: NDArray[Any]
    lines: NDArray[np.intp]
    separator: str
    source: str

    def where(self, test: Callable[[str], Any]) -> NDArray[np.bool_]:
        """The cells that pass a test, which must not tell the digits from 1 to 9 apart."""
        checkpoint()
        places, forms = self._forms
        return np.array([bool(test(form)) for form in forms])[places]

    @cached_property
    def _forms(self) -> tuple[NDArray[np.intp], list[str]]:
        """A million numbers have only a few forms, such as 0.111, so only these are tested."""
        texts = "\0".join(self.texts.flat).translate(_ONES).split("\0")
        forms: dict[str, int] = {}
        places = [forms.setdefault(text, len(forms)) for text in texts]
        return np.reshape(places, self.texts.shape), list(forms)

    def replaced(self, change: Callable[[str], str]) -> "Cells":
        return replace(self, texts=np.vectorize(change, [object])(self.texts))

    def transposed(self) -> "Cells":
        return replace(self, texts=self.texts.T, lines=self.lines.T)

    def error(self, row: int, column: int, expected: str) -> ValueError:
        return ValueError(
            f"Line {self.lines[row, column]} of {self.source} has "
            f"{self.texts[row, column][:40]!r}, which must be {expected}"
        )

    def numbers(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.float64]:
        """Some cells as numbers, all with one decimal mark. Blank ones are NaN."""
        block = replace(self, texts=self.texts[np.ix_(rows, columns)])
        blank = block.where(is_blank)
        wrong = {mark: ~(blank | block.where(_NUMBER[mark].fullmatch)) for mark in ".,"}

        def error(where: NDArray[np.bool_], expected: str) -> ValueError:
            row, column = np.argwhere(where)[0]
            return self.error(rows[row], columns[column], expected)

        mark = min(wrong, key=lambda mark: wrong[mark].sum())
        if wrong[mark].any():
            name = "point" if mark == "." else "comma"
            raise error(wrong[mark], f"a number, with a {name} for decimals like the others")
        if not any(misread.any() for misread in wrong.values()):
            # Every mark has three digits after it, as in 1,234, so only the separator can tell.
            mark = "," if self.separator == ";" else "."
            doubtful = block.where(lambda text: ("." if mark == "," else ",") in text)
            if doubtful.any():
                raise error(
                    doubtful,
                    "clearer: its mark may be for decimals or for thousands. Save "
                    "the numbers without a thousands separator, or with a fourth decimal",
                )
        plain = str.maketrans({**dict.fromkeys(f".,%{_GROUP_SPACES}"), mark: "."})
        values = np.full(blank.shape, np.nan)
        values[~blank] = [
            float(text.translate(plain)) / (100 if "%" in text else 1)
            for text in block.texts[~blank]
        ]
        return values


def split_cells(text: str, source: str) -> Cells:
    """Split a table into cells, leaving out empty rows and columns."""
    text = "\n".join(text.lstrip("\ufeff").splitlines()).replace("−", "-").replace("\0", "")
    if printed := _ARRAY.fullmatch(text):
        text = " ".join(printed[1].split())
    separator = _separator(text, source)
    if separator == " ":
        text = re.sub(r",?[^\S\n]+", " ", text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        numbered = [(reader.line_num, row) for row in reader]
    except csv.Error as error:
        raise ValueError(f"Line {reader.line_num} of {source} is not a table: {error}") from None
    # An apostrophe is how a spreadsheet is told that a cell is no formula.
    rows = {
        at: [cell.strip().rstrip(",").removeprefix("'") for cell in row] for at, row in numbered
    }
    rows = {line: row for line, row in rows.items() if any(row)}
    if separator == " ":
        rows = _with_fitting_header(rows)
    if not rows:
        raise ValueError(f"{source} is empty. A spectrum is a number for each band")
    width = max(map(len, rows.values()))
    texts = np.array([row + [""] * (width - len(row)) for row in rows.values()], object)
    texts = texts[:, (texts != "").any(axis=0)]
    lines = np.broadcast_to(np.array(list(rows))[:, np.newaxis], texts.shape)
    return Cells(texts, lines, separator, source)


def _with_fitting_header(rows: dict[int, list[str]]) -> dict[int, list[str]]:
    """Spaces part words as well as cells, so only a header with a word for each column is kept."""
    first = next((line for line, row in rows.items() if all(map(_is_value, row))), 0)
    width, above = len(rows.get(first, ())), [row for line, row in rows.items() if line < first]
    # ENVI's plots are saved with a line for each title: "Column 2: grass~~1".
    titles = [" ".join(row[2:]).split("~~")[0] for row in above if row[0] == "Column"]
    if len(titles) != width:
        titles = re.split(r" (?![(\[])", " ".join(above[-1]).lstrip("# ")) if above else []
    header = {first - 1: titles} if titles and len(titles) == width else {}
    return header | {line: row for line, row in rows.items() if line >= first}


def _is_value(text: str) -> bool:
    return is_number(text) or is_blank(text)


def _separator(text: str, source: str) -> str:
    """The separator of the lines that end in a number. Titles and notes may have any."""
    lines = [re.sub(r'"[^"]*"', "0", line).strip(" ") for line in text.split("\n")]
    lines = [line for line in lines if re.search(r"(?<![~\d])\d+[\s,;|%]*$", line[-200:])] or lines

    def mostly(test: Callable[[str], Any]) -> bool:
        return 2 * sum(len(line) for line in lines if test(line)) > sum(map(len, lines))

    for separator in "\t;|":
        if mostly(re.compile(re.escape(separator)).search):
            return separator
    if mostly(
        lambda line: len(words := re.split(r",?\s+", line)) > 1 and all(map(_is_value, words[:9]))
    ):
        return "," if mostly(lambda line: not re.search(r"[^,\s]\s|\d,\d", line)) else " "
    pairs = [line.split(",") for line in lines if _PAIR.fullmatch(line)]
    if mostly(lambda line: "," not in line or _PAIR.fullmatch(line)):
        # One column with decimal commas, unless what stands before them could be wavelengths.
        firsts = [int(pair[0]) for pair in pairs]
        if len(firsts) < 3 or firsts[0] < 200 or (np.diff(firsts) <= 0).any():
            return "\t"
        if "," not in text.strip().split("\n")[0] or len(pairs) == len(text.split()):
            raise ValueError(
                f"In {source}, {','.join(pairs[0])!r} could be a wavelength and its value, or the "
                "numbers could have decimal commas. Put the line 'wavelength,value' above them, "
                "or use decimal points"
            )
    return ","
