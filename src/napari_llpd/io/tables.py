"""Writing tables as CSV, so that a spreadsheet takes their text for text."""

import csv
import os
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any

from .atomic import replacing
from .files import checked_path

if TYPE_CHECKING:
    import pandas as pd


def write_csv(table: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    """Write a table whole or not at all."""
    write_rows(table.columns, rows_of(table), path)


def rows_of(table: "pd.DataFrame") -> list[list[Any]]:
    """Plain Python values, with None for those that are missing."""
    cells = table.astype(object).to_numpy(copy=True)
    cells[table.isna().to_numpy()] = None
    return cells.tolist()


def write_rows(
    header: Iterable[Any], rows: Iterable[Iterable[Any]], path: str | os.PathLike[str]
) -> None:
    # The mark says UTF-8, and quoted names stay whole where a spreadsheet splits at semicolons.
    with (
        replacing(checked_path(path)) as temporary,
        temporary.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator=os.linesep)
        writer.writerows(map(_as_text, row) for row in chain([header], rows))


def _as_text(cell: Any) -> Any:
    """A spreadsheet runs a cell that begins like a formula, even in quotes."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell
