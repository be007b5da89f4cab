"""The fields of an ENVI header, as checked Python values.

GDAL reads the map from them, but does not split them: it refuses spectral libraries, and passes
over a list that opens on the next line, or a name with an equals sign, without a word.
"""

import re
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

_SIGNATURE = "ENVI"
_MAX_CHARACTERS = 4_000_000


def is_header(path: Path) -> bool:
    """Tell an ENVI header from the Analyze, ESRI and Radiance files that share its extension."""
    return path.is_file() and _read_text(path, 256).lstrip().upper().startswith(_SIGNATURE)


def is_esri_header(path: Path) -> bool:
    return bool(re.search(r"(?im)^\s*nrows\s+\d", _read_text(path, 4096)))


def _read_text(path: Path, limit: int) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(limit)


class Header:
    """An ENVI header whose accessors raise a ValueError that names the file and the field."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not is_header(path):
            raise ValueError(
                f"{path.name} is not an ENVI header, which is ASCII or UTF-8 text whose first "
                f"line is {_SIGNATURE}."
            )
        text = _read_text(path, _MAX_CHARACTERS + 1)
        if len(text) > _MAX_CHARACTERS:
            raise ValueError(f"{path.name} is over {_MAX_CHARACTERS:,} characters: too long.")
        self._fields = _parse(text, path.name)

    def items(self, field: str) -> list[str]:
        """Return the entries of a list; none if the field is absent or empty."""
        entries = [" ".join(entry.split()) for entry in self._fields.get(field, [""])]
        # Several cameras end their lists with a comma.
        return entries if entries[-1] else entries[:-1]

    def text(self, field: str) -> str:
        """Return a field's text; empty if it is absent."""
        return ", ".join(self.items(field))

    def numbers(self, field: str) -> np.ndarray:
        """Return a field's entries as floats."""
        try:
            return np.array([float(entry) for entry in self.items(field)])
        except ValueError:
            raise self.error(field, "numbers separated by commas") from None

    def integer(self, field: str, least: int, default: int | None = None) -> int:
        """Return a whole number, which is required unless there is a default."""
        text = self.text(field)
        if not text and default is not None:
            return default
        if not re.fullmatch(r"\+?[0-9]{1,18}", text) or int(text) < least:
            raise self.error(field, f"a whole number of at least {least}")
        return int(text)

    def choice(self, field: str, choices: Collection[str], default: str = "") -> str:
        """Return one of `choices`, in lower case; required unless there is a default."""
        text = self.text(field).lower() or default
        if text not in choices:
            raise self.error(field, f"one of {', '.join(choices)}")
        return text

    def error(self, field: str, expected: str) -> ValueError:
        """Describe a field that is missing or wrong."""
        text = self.text(field)
        found = repr(text if len(text) < 60 else text[:57] + "...") if text else "missing"
        return ValueError(f"In {self.path.name}, '{field}' is {found}; it must be {expected}.")


def _parse(text: str, name: str) -> dict[str, list[str]]:
    """Return each field's entries; a plain value is a list of one."""
    # Some cameras end the file with a null or an end-of-file mark.
    stripped = (line.strip() for line in text.rstrip("\0\x1a\n").strip().split("\n")[1:])
    text = "\n".join(line for line in stripped if not line.startswith(";"))
    text = re.sub(r"\}[ \t]*;.*", "}", re.sub(r"=\s*\{", "= {", text))
    fields = {}
    lines = iter(text.split("\n"))
    for line in lines:
        key, equals, value = (part.strip() for part in line.partition("="))
        if equals:
            entries = _list_from(line, lines, name) if value.startswith("{") else [value]
            fields[" ".join(key.lower().replace("_", " ").split())] = entries
    return fields


def _list_from(first: str, rest: Iterator[str], name: str) -> list[str]:
    """Read on to the end of a list. A description may hold lists of its own."""
    lines, depth = [], 0
    for line in chain([first], rest):
        lines.append(line)
        depth += line.count("= {") - line.count("}")
        if depth <= 0 and line.endswith("}"):
            return " ".join(lines).partition("{")[2][:-1].split(",")
    raise ValueError(f"{name} has a {{ that is never closed: it is truncated or damaged.")
