"""What a batch has made in its folder, so that it can resume, and replaces nothing else."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..io.atomic import replacing
from ..io.tables import rows_of, write_rows
from .inputs import Item

if TYPE_CHECKING:
    import pandas as pd

#: The combined table for each kind of labels.
TABLES = {"labels": "table.csv", "objects": "objects.csv"}
CLASSES = "classes.llpd"
WAY_OUT = "Choose another folder, or overwrite."


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Ledger:
    """A hidden folder with the batch's `state`, and for each file an entry and its tables' rows.

    An entry is begun before a file's labels are written, and is done once its rows are kept.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._own = folder, folder / ".napari-llpd"
        self.state: dict[str, Any] = self._read("batch") or {"digests": {}}

    def save(self, **changes: Any) -> None:
        self.state |= changes
        self._write("batch", self.state)

    def entry(self, stem: str) -> dict[str, Any] | None:
        return self._read(f"{stem}.entry")

    def stems(self) -> list[str]:
        return sorted(path.name.removesuffix(".entry") for path in self._own.glob("*.entry"))

    def done_stems(self) -> list[str]:
        """Those whose labels are all still there."""
        return [stem for stem in self.stems() if self.is_done(stem)]

    def is_done(self, stem: str) -> bool:
        entry = self.entry(stem) or {}
        return "columns" in entry and all((self.folder / n).exists() for n in entry["outputs"])

    def source_of(self, item: Item) -> str:
        """Where a file lies from the folder, so that the two can be moved together."""
        is_same_drive = item.path.drive == self.folder.drive
        return os.path.relpath(item.path, self.folder) if is_same_drive else str(item.path)

    def sources(self) -> dict[str, str]:
        """The stem that each file already has."""
        return {entry["source"]: stem for stem in self.stems() if (entry := self.entry(stem))}

    def outputs(self) -> set[Path]:
        entries = filter(None, map(self.entry, self.stems()))
        return {self.folder / name for entry in entries for name in entry["outputs"]}

    def begin(self, item: Item, outputs: list[Path]) -> dict[str, Any]:
        entry = {"source": self.source_of(item), "stamp": item.stamp()}
        entry["outputs"] = [path.name for path in outputs]
        self._write(f"{item.stem}.entry", entry | {"is_writing": True})
        return entry

    def finish(
        self, stem: str, entry: dict[str, Any], tables: Mapping[str, "pd.DataFrame"]
    ) -> None:
        self._write(f"{stem}.rows", {kind: rows_of(table) for kind, table in tables.items()})
        columns = {kind: list(table) for kind, table in tables.items()}
        self._write(f"{stem}.entry", entry | {"columns": columns})

    def reopen(self, stem: str) -> None:
        """Take a file's results for undone. It keeps its name."""
        if entry := self.entry(stem):
            self._write(f"{stem}.entry", {key: entry[key] for key in ("source", "outputs")})

    def check_own(self, name: str) -> None:
        """Refuse if a file of this name is there, and is not as the batch left it."""
        path = self.folder / name
        if path.exists() and digest(path) not in self.state["digests"].get(name, ()):
            raise FileExistsError(f"{path} was not made by this batch, or was edited. {WAY_OUT}")

    def put(self, name: str, write: Any) -> None:
        """Replace a shared file. Its checksum is noted first, in case the process is killed."""
        with replacing(self.folder / name) as temporary:
            write(temporary)
            digests = self.state["digests"]
            self.save(digests=digests | {name: [*digests.get(name, [])[-1:], digest(temporary)]})

    def write_tables(self) -> None:
        """Join the rows of every file that is done, holding one file's at a time."""
        stems = self.done_stems()
        for kind, name in TABLES.items():
            header = {"file": None}
            for stem in stems:
                header |= dict.fromkeys(self._columns(stem, kind))
            if len(header) > 1:
                self.put(name, partial(write_rows, header, self._rows(stems, kind, header)))

    def _columns(self, stem: str, kind: str) -> list[str]:
        return (self.entry(stem) or {})["columns"].get(kind, [])

    def _rows(self, stems: list[str], kind: str, header: Iterable[str]) -> Iterator[Any]:
        for stem in stems:
            columns = self._columns(stem, kind)
            for row in self._read(f"{stem}.rows")[kind]:
                yield map(dict(zip(columns, row, strict=True)).get, header)

    def _read(self, name: str) -> Any:
        path = self._own / name
        return json.loads(path.read_bytes()) if path.exists() else None

    def _write(self, name: str, value: Any) -> None:
        self._own.mkdir(parents=True, exist_ok=True)
        with replacing(self._own / name) as temporary:
            temporary.write_text(json.dumps(value), encoding="ascii")
