"""The fields of an ENVI header, as checked Python values."""

import re
import tempfile
import warnings
from collections.abc import Collection
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

_SIGNATURE = "ENVI"
_MAX_CHARACTERS = 4_000_000
_SYNTAX = "\n ={},"


def is_header(path: Path) -> bool:
    """Tell an ENVI header from the Analyze, ESRI and Radiance files that share its extension."""
    return path.is_file() and _read_text(path, 256).lstrip().upper().startswith(_SIGNATURE)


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
    from spectral.io import envi

    # spectral would miss an indented comment, a list that opens on the next line or a comment
    # after a list. It also takes only a file, in the locale's encoding: hence the ASCII copy.
    lines = [line.strip() for line in text.strip().split("\n")[1:]]
    text = "\n".join(line for line in lines if not line.startswith(";"))
    text = re.sub(r"\}[ \t]*;.*", "}", re.sub(r"=\s*\{", "= {", text))
    unclosed = ValueError(f"{name} has a {{ that is never closed: it is truncated or damaged.")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Parameters with non-lowercase names")
        copy = Path(folder, "copy.hdr")
        copy.write_text(quote(f"{_SIGNATURE}\n{text}\n", safe=_SYNTAX), encoding="ascii")
        try:
            parsed = envi.read_envi_header(copy)
        except envi.EnviHeaderParsingError:
            raise unclosed from None
    fields = {}
    for key, value in parsed.items():
        entries = [unquote(entry) for entry in ([value] if isinstance(value, str) else value)]
        # An open list runs on to the end of the next one, hiding the fields between them.
        # Plain text may have braces of its own on its first line.
        lines = ",".join(entries).split("\n")
        if any("= {" in line for line in (lines[1:] if isinstance(value, str) else lines)):
            raise unclosed
        fields[" ".join(unquote(key).lower().split())] = entries
    return fields
