"""Asking for files and folders."""

from pathlib import Path
from typing import Any

from magicgui.widgets import Container
from napari.layers import Layer
from psygnal import Signal
from qtpy.QtWidgets import QFileDialog

from .basic import button, line_edit, tip


def folder_of(layer: Layer | None) -> Path | None:
    """The folder of the file that a layer was opened from."""
    return Path(layer.source.path).parent if layer is not None and layer.source.path else None


def ask_where_to_save(parent: Any, title: str, folder: Path | None, name: str) -> str | None:
    """A path for a file of the type that `name` has, or None if the user declines."""
    suffix = Path(name).suffix
    dialog = QFileDialog(parent, title, str(folder or ""), f"*{suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
    dialog.selectFile(name)
    return dialog.selectedFiles()[0] if dialog.exec() else None


class PathField(Container):
    """A path to type, or to browse for: a folder, or else a file of these `kinds`."""

    #: A path was typed in full, or browsed for.
    chosen = Signal()

    def __init__(self, label: str, help: str, hint: str, kinds: str | None = None) -> None:
        self.text, self._kinds = line_edit("", help, hint), kinds
        browser = button("…", help, self._browse)
        browser.max_width = 30
        parts = [self.text, browser]
        super().__init__(widgets=parts, layout="horizontal", labels=False, label=label)
        self.tooltip, self.margins = tip(help), (0, 0, 0, 0)
        self.native.layout().setSpacing(4)
        self.text.native.editingFinished.connect(self.chosen.emit)

    @property
    def value(self) -> str:
        # Windows puts quotes around a path that is copied.
        return self.text.value.strip().strip('"')

    @value.setter
    def value(self, path: str) -> None:
        self.text.value = path

    def _browse(self) -> None:
        if self._kinds is None:
            path = QFileDialog.getExistingDirectory(self.native, self.label, self.value)
        else:
            path = QFileDialog.getOpenFileName(self.native, self.label, self.value, self._kinds)[0]
        if path:
            self.value = path
            self.chosen.emit()
