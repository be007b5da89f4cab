"""Opening a spectral library, which all of a viewer's widgets share, and choosing its entries."""

from functools import partial
from pathlib import Path
from typing import Any

from magicgui.widgets import Container
from psygnal import Signal
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QLineEdit, QListWidget, QListWidgetItem

from ...io.library import Library, read_library
from .basic import Choice, Rows, Text, button, tip

_FILES = "Spectral libraries (*.sli *.hdr *.csv *.tsv *.txt);;All files (*)"
_TICKED, _UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class OpenLibrary:
    """The library that is open in a viewer."""

    changed = Signal()

    def __init__(self) -> None:
        self.library: Library | None = None
        self.name = ""

    @classmethod
    def of(cls, viewer: Any) -> "OpenLibrary":
        # The viewer itself takes no new attribute.
        return vars(viewer.layers).setdefault("llpd_library", cls())

    def put(self, library: Library, name: str) -> None:
        self.library, self.name = library, name
        self.changed.emit()


class LibraryFile(Container):
    """The open library's name, and a button to open another. `panel` runs the job."""

    def __init__(self, panel: Any) -> None:
        self._panel, self.opened, self._name = panel, OpenLibrary.of(panel.viewer), Text()
        self._name.native.setWordWrap(False)
        help = "An ENVI spectral library, or a CSV with wavelengths and a column for each material."
        self.button = button("Open…", help, self._ask)
        parts = [self._name, self.button]
        super().__init__(widgets=parts, layout="horizontal", labels=False, label="Library")
        self.tooltip, self.margins = tip(help), (0, 0, 0, 0)
        self.native.layout().setStretch(0, 1)
        self.opened.changed.connect(self._show)
        self._show()

    @property
    def value(self) -> Library | None:
        return self.opened.library

    def open(self, path: str | Path) -> None:
        def done(library: Library) -> None:
            self._panel.say(f"{Path(path).name} has {len(library):,} spectra.")
            self.opened.put(library, Path(path).name)

        self._panel.jobs.submit("library", partial(read_library, path), done)

    def _ask(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self.native, "Open a spectral library", "", _FILES)
        if path:
            self.open(path)

    def _show(self) -> None:
        if self._panel.is_open:
            self._name.value = self.opened.name or "(none)"


class EntryChoice(Choice):
    """One entry of the open library, or none."""

    def __init__(self, panel: Any, label: str, help: str, none: str) -> None:
        super().__init__(label, help)
        self._panel, self._opened, self._none = panel, OpenLibrary.of(panel.viewer), none
        self._opened.changed.connect(self._fill)
        self._fill()

    @property
    def chosen(self) -> Library | None:
        library, row = self._opened.library, self.native.currentIndex() - 1
        return None if library is None or row < 0 else library[row]

    def _fill(self) -> None:
        if self._panel.is_open:
            self.offer([(f"({self._none})", None)], None)
            # Straight to Qt: magicgui joins entries of one name, and is slow with thousands.
            for row, name in enumerate(self._opened.library.names if self._opened.library else ()):
                self.native.addItem(name, row)


class EntryList(Rows):
    """The entries of the open library to tick, under a box that searches them."""

    def __init__(self, panel: Any) -> None:
        self._panel, self._opened = panel, OpenLibrary.of(panel.viewer)
        self.search, self.list = QLineEdit(), QListWidget()
        super().__init__(self.search, self.list)
        self.search.setPlaceholderText("search the library")
        self.search.textChanged.connect(self._filter)
        self.list.setFixedHeight(110)
        # napari's theme draws an empty box in the colour of the list.
        self.list.setStyleSheet("QListWidget::indicator { border: 1px solid gray }")
        self._opened.changed.connect(self._fill)
        self._fill()

    @property
    def chosen(self) -> Library | None:
        rows = [row for row, item in enumerate(self._items) if item.checkState() == _TICKED]
        return self._opened.library[rows] if rows and self._opened.library else None

    def _fill(self) -> None:
        if self._panel.is_open:
            self.list.clear()
            names = self._opened.library.names if self._opened.library else ()
            self._items = [QListWidgetItem(name, self.list) for name in names]
            for item in self._items:
                item.setCheckState(_UNTICKED)
            self._filter(self.search.text())

    def _filter(self, text: str) -> None:
        """What is ticked stays in sight."""
        for item in self._items:
            item.setHidden(text.lower() not in item.text().lower() and item.checkState() != _TICKED)
