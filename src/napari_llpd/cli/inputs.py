"""Which files a batch takes, and what their results are called."""

import glob
import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ..io import can_read
from ..io.formats.envi import find_data, find_header, is_envi
from ..io.formats.maps import WORLD_FILES
from ..io.formats.ome_zarr import is_zarr

# What a shell's * takes along with the images.
_SIDECARS = (".aux.xml", ".ovr", ".msk", *WORLD_FILES, ".prj", ".sta", ".enp")


class Item(NamedTuple):
    """A file, its `title` in the tables, and the `stem` of its results. No two share either."""

    path: Path
    title: str
    stem: str

    def stamp(self) -> list[int]:
        """Numbers that change when the file does."""
        parts = [part for part in self.path.rglob("*") if part.is_file()] or [self.path]
        if self.path.suffix.lower() == ".hdr":
            with suppress(OSError, ValueError):
                parts.append(find_data(self.path))
        states = [part.stat() for part in parts]
        return [sum(state.st_size for state in states), max(s.st_mtime_ns for s in states)]


def find_files(names: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Each image once. A folder stands for the images in it, and a pattern for its matches."""
    found: list[Path] = []
    for name in names:
        given = Path(name).expanduser()
        # Windows' shells leave patterns to the program.
        matches = [] if given.exists() else sorted(glob.glob(str(given), recursive=True))  # noqa: PTH207
        for path in map(Path, matches or [str(given)]):
            inside = sorted(path.iterdir()) if path.is_dir() and not is_zarr(path) else None
            visible = (each for each in inside or () if not each.name.startswith("."))
            found += [path] if inside is None else filter(can_read, visible)
    # Links are not followed, since their names are the ones that the user knows.
    paths = dict.fromkeys(Path(os.path.abspath(path)) for path in found)  # noqa: PTH100
    return [
        path
        for path in paths
        if not (path.name.lower().endswith(_SIDECARS) or _is_other_half(path, paths))
    ]


def _is_other_half(path: Path, paths: dict[Path, None]) -> bool:
    """Whether this is the data file of a header that is listed too."""
    with suppress(OSError, ValueError):
        if any(header in paths for header in _headers(path)) and is_envi(path):
            header = find_header(path)
            return header is not None and header != path and find_data(header) == path
    return False


def _headers(path: Path) -> list[Path]:
    """The names that a header could have, which spares a search of the folder for each file."""
    stems = {path.name, path.stem, path.stem.lower(), path.stem.upper()}
    return [path.parent / (stem + suffix) for stem in stems for suffix in (".hdr", ".HDR")]


def named(paths: list[Path]) -> list[Item]:
    """Name each file by its stem, adding its folders and then its ending only to tell it apart."""
    folders = [path.parent.parts for path in paths]
    n_shared = len(list(takewhile(lambda parts: len({*parts}) == 1, zip(*folders, strict=False))))
    places = [Path(*path.parts[n_shared:]).as_posix() for path in paths]
    titles = _first_unique([[path.name for path in paths], places])
    stems = [path.stem.removesuffix(".ome") for path in paths]
    prefixes = ["".join(f"{_plain(part)}_" for part in each[n_shared:]) for each in folders]
    placed = [prefix + stem for prefix, stem in zip(prefixes, stems, strict=True)]
    ended = [p + path.name.replace(".", "_") for p, path in zip(prefixes, paths, strict=True)]
    numbered = [f"{name}_{number}" for number, name in enumerate(ended, 1)]
    return list(map(Item, paths, titles, _first_unique([stems, placed, ended, numbered])))


def _plain(folder: str) -> str:
    """A folder's name, or a drive's letter."""
    return folder.strip(":\\/")


def _first_unique(choices: list[list[str]]) -> list[str]:
    """Move each entry that another shares, in any case, on to its next choice."""
    ranks = [0] * len(choices[0])
    while True:
        names = [choices[rank][index] for index, rank in enumerate(ranks)]
        counts = Counter(name.casefold() for name in names)
        moved = [
            min(rank + (counts[name.casefold()] > 1), len(choices) - 1)
            for rank, name in zip(ranks, names, strict=True)
        ]
        if moved == ranks:
            return names
        ranks = moved
