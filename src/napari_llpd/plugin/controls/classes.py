"""A table of classes, with their colours and names."""

from collections.abc import Collection, Mapping, Sequence

from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import (
    QAbstractItemView,
    QColorDialog,
    QHeaderView,
    QTableWidget,
    QTableWidgetItem,
)

from .basic import tip

_ROW_HEIGHT = 20
_MOST_ROWS_IN_SIGHT = 6
_LABEL, _NAME, _DETAIL = range(3)


class ClassTable(QTableWidget):
    """A row for each label: its colour, its name, and a few words such as its size."""

    renamed = Signal(int, str)
    recoloured = Signal(int, object)

    def __init__(self) -> None:
        super().__init__(0, 3)
        self._labels: list[int] = []
        self._colours: Mapping[int, Sequence[float]] = {}
        self.setToolTip(tip("Double-click a name or a colour to change it."))
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setHorizontalHeaderLabels(["Label", "Name (double-click)", "Size"])
        columns, rows = self.horizontalHeader(), self.verticalHeader()
        assert columns is not None
        assert rows is not None
        columns.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        columns.setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        columns.setHighlightSections(False)
        columns.setFixedHeight(_ROW_HEIGHT + 2)
        rows.setMinimumSectionSize(_ROW_HEIGHT)
        rows.setDefaultSectionSize(_ROW_HEIGHT)
        rows.hide()
        self.itemChanged.connect(self._name_edited)
        self.cellDoubleClicked.connect(self._ask_colour)
        self.show_classes([], {}, {})

    @property
    def selected(self) -> list[int]:
        return sorted({self._labels[index.row()] for index in self.selectedIndexes()})

    def select(self, labels: Collection[int]) -> None:
        self.clearSelection()
        for row, label in enumerate(self._labels):
            for column in range(3) if label in labels else ():
                self._cell(row, column).setSelected(True)
                self.scrollToItem(self.item(row, column))

    def show_classes(
        self,
        labels: Sequence[int],
        names: Mapping[int, str],
        colours: Mapping[int, Sequence[float]],
        details: Mapping[int, str] | None = None,
    ) -> None:
        """Replace the rows. Labels that stay, stay selected. Emits nothing."""
        selected, before = self.selected, self._labels
        self.blockSignals(True)
        self._labels, self._colours = [int(label) for label in labels], colours
        self.setRowCount(len(labels))
        for row, label in enumerate(self._labels):
            texts = str(label), names.get(label, ""), (details or {}).get(label, "")
            for column, text in enumerate(texts):
                self._cell(row, column).setText(text)
            swatch = QPixmap(12, 12)
            swatch.fill(QColor.fromRgbF(*map(float, colours[label][:3])))
            icon = QIcon(swatch)
            icon.addPixmap(swatch, QIcon.Mode.Selected)
            self._cell(row, _LABEL).setIcon(icon)
        if self._labels != before:
            self.select(selected)
        self.blockSignals(False)
        self.setColumnHidden(_DETAIL, not details)
        self.setFixedHeight((min(max(len(labels), 2), _MOST_ROWS_IN_SIGHT) + 1) * _ROW_HEIGHT + 6)

    def _cell(self, row: int, column: int) -> QTableWidgetItem:
        # Cells are reused, so that an update does not interrupt the typing of a name.
        if (item := self.item(row, column)) is None:
            item = QTableWidgetItem()
            if column != _NAME:
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
            if column == _DETAIL:
                item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            self.setItem(row, column, item)
        return item

    def _name_edited(self, item: QTableWidgetItem) -> None:
        self.renamed.emit(self._labels[item.row()], item.text().strip())

    def _ask_colour(self, row: int, column: int) -> None:
        if column == _LABEL:
            label = self._labels[row]
            colour = QColorDialog.getColor(QColor.fromRgbF(*self._colours[label][:3]), self)
            if colour.isValid():
                self.recoloured.emit(label, colour.getRgbF())
