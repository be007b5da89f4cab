"""A table that draws only the rows in sight, so that its length costs nothing."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QHeaderView, QTableView

_ROW_HEIGHT = 20
_LEAST_ROWS = 5
_DIGITS = 4
_FEW_CHANNELS = 4
_Role = Qt.ItemDataRole
_ColourOf = Callable[[int], Sequence[float]]


def cell_text(value: Any, heading: str) -> str:
    """A value with enough digits to read; the exported table has them all."""
    if not isinstance(value, float | np.floating):
        return "" if value is None or value is pd.NA else str(value)
    if np.isnan(value := float(value)):
        return ""
    if heading.endswith("(°)"):
        return f"{value:.6f}"
    return f"{value:.0f}" if 10 ** (_DIGITS - 1) <= abs(value) < 1e15 else f"{value:.{_DIGITS}g}"


def _in_reading_order(table: pd.DataFrame) -> list[str]:
    """What is most looked for goes in the few columns that a dock has room for."""
    headings = list(map(str, table))
    sizes = ["area (", "volume (", "total area (", "total volume ("]
    first, last = ["frame", "label", "name", "count", *sizes], ["centre "]
    (first if "file" in table and table["file"].nunique() > 1 else last).append("file")
    if sum(heading.startswith("mean ") for heading in headings) <= _FEW_CHANNELS:
        first.append("mean ")
    (last if "label" in headings else first).append("time")
    return sorted(
        headings, key=lambda name: name.startswith(tuple(last)) - name.startswith(tuple(first))
    )


class _Model(QAbstractTableModel):
    def __init__(self, parent: Any, colour_of: _ColourOf | None) -> None:
        super().__init__(parent)
        self.columns: dict[str, Any] = {}
        self.headings: list[str] = []
        #: The table's row for each row on show.
        self.order = np.arange(0)
        self._colour_of = colour_of

    def rowCount(self, parent: Any = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.headings)

    def headerData(self, section: int, orientation: Any, role: int = _Role.DisplayRole) -> Any:
        is_heading = orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole
        return self.headings[section] if is_heading and section < len(self.headings) else None

    def data(self, index: QModelIndex, role: int = _Role.DisplayRole) -> Any:
        heading = self.headings[index.column()]
        value = self.columns[heading][self.order[index.row()]]
        if role == _Role.DisplayRole:
            return cell_text(value, heading)
        if role == _Role.TextAlignmentRole and not isinstance(value, str):
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == _Role.DecorationRole and heading == "label" and self._colour_of:
            red, green, blue, alpha = map(float, self._colour_of(int(value)))
            return QColor.fromRgbF(red, green, blue, alpha)
        return None


class TableView(QTableView):
    """Shows a DataFrame. A click on a heading sorts it, and a click on a row emits `chosen`."""

    chosen = Signal(dict)

    def __init__(self, colour_of: _ColourOf | None = None) -> None:
        super().__init__()
        self._model = _Model(self, colour_of)
        self._sorting: tuple[str, bool] | None = None
        self._is_selecting = False
        self.setModel(self._model)
        self._header = cast(Any, self.horizontalHeader())
        self._scroll_bar = cast(Any, self.verticalScrollBar())
        self._selection = cast(Any, self.selectionModel())
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setWordWrap(False)
        self.setMinimumHeight((_LEAST_ROWS + 2) * _ROW_HEIGHT)
        self._header.setHighlightSections(False)
        self._header.sectionClicked.connect(self._sort_by)
        rows: Any = self.verticalHeader()
        rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        rows.setMinimumSectionSize(_ROW_HEIGHT)
        rows.setDefaultSectionSize(_ROW_HEIGHT)
        rows.hide()
        self._selection.selectionChanged.connect(self._row_chosen)

    @property
    def selected(self) -> dict[str, Any]:
        """The selected row by heading, which is empty if there is none."""
        ranges, model = self._selection.selection(), self._model
        if ranges.isEmpty():
            return {}
        row = model.order[ranges[0].top()]
        return {heading: values[row] for heading, values in model.columns.items()}

    @property
    def labels(self) -> list[int]:
        """The distinct labels in the table."""
        return pd.unique(self._model.columns.get("label", np.arange(0))).tolist()

    def show_table(self, table: pd.DataFrame) -> None:
        """Replace the rows, and keep the order and the place that they are scrolled to."""
        model, headings = self._model, _in_reading_order(table)
        is_new, scrolled = headings != model.headings, self._scroll_bar.value()
        model.beginResetModel()
        model.headings = headings
        model.columns = {str(heading): column.to_numpy() for heading, column in table.items()}
        model.order = self._order()
        model.endResetModel()
        if is_new:
            metrics = self.fontMetrics()
            for index, heading in enumerate(headings):
                texts = [cell_text(value, heading) for value in model.columns[heading][-3:]]
                widest = max(map(metrics.horizontalAdvance, [heading, "00000", *texts]))
                self.setColumnWidth(index, min(widest + (28 if heading == "label" else 16), 220))
        self.updateGeometries()
        self._scroll_bar.setValue(scrolled)

    def select(self, wanted: Mapping[str, Any], scroll: bool = True) -> None:
        """Select the row that has these values, in those columns that exist. Emits nothing."""
        model = self._model
        matches = [model.columns[key] == wanted[key] for key in wanted.keys() & model.columns]
        rows: Any = np.flatnonzero(np.all(matches, axis=0)[model.order]) if matches else []
        self._is_selecting = True
        self.setAutoScroll(scroll)
        if len(rows):
            self.selectRow(int(rows[0]))
        else:
            self.clearSelection()
        self.setAutoScroll(True)
        self._is_selecting = False

    def redraw(self) -> None:
        """Ask for the labels' colours again."""
        viewport: Any = self.viewport()
        viewport.update()

    def _order(self) -> Any:
        columns = self._model.columns
        heading, ascends = self._sorting or ("", True)
        self._header.setSortIndicatorShown(heading in columns)
        if heading not in columns:
            return np.arange(len(next(iter(columns.values()), ())))
        order = Qt.SortOrder.AscendingOrder if ascends else Qt.SortOrder.DescendingOrder
        self._header.setSortIndicator(self._model.headings.index(heading), order)
        values = pd.Series(columns[heading])
        values = values.astype(str) if values.dtype == object else values
        return values.sort_values(ascending=ascends, kind="stable").index.to_numpy()

    def _sort_by(self, column: int) -> None:
        model, selected = self._model, self.selected
        heading = model.headings[column]
        self._sorting = heading, self._sorting != (heading, True)
        model.beginResetModel()
        model.order = self._order()
        model.endResetModel()
        self.select({key: selected[key] for key in selected.keys() & {"frame", "label"}}, False)

    def _row_chosen(self, *_: Any) -> None:
        if not self._is_selecting and (row := self.selected):
            self.chosen.emit(row)
