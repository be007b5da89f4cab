"""A widget's place in napari's window."""

from typing import Any

from qtpy.QtWidgets import QDockWidget, QMainWindow, QOpenGLWidget, QScrollArea, QWidget

_MARK = "is_llpd"


def open_widget(viewer: Any, kind: type, name: str) -> Any:
    """Bring a widget to the front, and make it first if it is not open.

    Its dock is named as the Plugins menu names it, and `add_plugin_dock_widget` does not, so that
    the menu finds it and makes no second one.
    """
    title = f"{name} (LLPD)"
    if (widget := viewer.window.dock_widgets.get(title)) is None:
        viewer.window.add_dock_widget(widget := kind(viewer), name=title)
    dock = _ancestor(widget.native, QDockWidget)
    dock.show()
    dock.raise_()
    return widget


def join_other_docks(widget: QWidget) -> None:
    """Become a tab beside the plugin's other widgets. Stacked, none has room on a laptop."""
    dock, window = _ancestor(widget, QDockWidget), _ancestor(widget, QMainWindow)
    if dock is None or window is None or dock.property(_MARK):
        return
    # The tabs have no room for the plugin's name, which the title bar keeps.
    dock.setWindowTitle(dock.windowTitle().partition(" (")[0])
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


def scroll_to(widget: QWidget) -> None:
    """Show all of a widget, or as much from its top as fits."""
    if (area := _ancestor(widget, QScrollArea)) is not None:
        for corner in (widget.rect().bottomLeft(), widget.rect().topLeft()):
            area.ensureVisible(0, widget.mapTo(area.widget(), corner).y(), 0, 0)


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
