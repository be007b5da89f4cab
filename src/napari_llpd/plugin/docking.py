"""A widget's place in napari's window."""

from typing import Any

from qtpy.QtWidgets import QDockWidget, QMainWindow, QOpenGLWidget, QWidget

_MARK = "is_llpd"


def join_other_docks(widget: QWidget) -> None:
    """Become a tab beside the plugin's other widgets. Stacked, none has room on a laptop."""
    dock, window = _ancestor(widget, QDockWidget), _ancestor(widget, QMainWindow)
    if dock is None or window is None or dock.property(_MARK):
        return
    for other in window.findChildren(QDockWidget):
        is_near = window.dockWidgetArea(other) == window.dockWidgetArea(dock)
        if other.property(_MARK) and is_near and other.isVisible() and not other.isFloating():
            window.tabifyDockWidget(other, dock)
            dock.show()
            dock.raise_()
            break
    dock.setProperty(_MARK, True)


def is_behind_a_tab(widget: QWidget) -> bool:
    return widget.isVisible() and widget.visibleRegion().isEmpty()


def make_canvas_current(widget: QWidget) -> None:
    """napari frees a removed layer's textures in the current OpenGL context, be it the wrong one.

    It then crashes when it next draws.
    """
    if (window := _ancestor(widget, QMainWindow)) is not None:
        for canvas in window.findChildren(QOpenGLWidget):
            canvas.makeCurrent()


def _ancestor(widget: QWidget | None, kind: type) -> Any:
    while widget is not None and not isinstance(widget, kind):
        widget = widget.parentWidget()
    return widget
