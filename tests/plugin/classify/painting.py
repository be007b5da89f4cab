"""Painting with the mouse as a person would, for the tests and benchmarks of Classify."""

import time

import napari
import numpy as np
import pytest
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_llpd.plugin.widgets.classify import ClassifyWidget
from tests.plugin import driving

#: Marks a test whose viewer has a window. The others are quicker without.
in_a_window = pytest.mark.usefixtures("shared_window")

_LEFT, _NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
_OPEN = []


def is_settled(widget):
    """Whether there is nothing under way, nor about to start."""
    return widget.jobs.is_idle and not widget._update_timer.isActive()


def settle(widget):
    """Wait until the widget has nothing left to do, and return what it says."""
    # It is checked between turns of the event loop, since any turn may start more.
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        driving.pause(0.001)
        if is_settled(widget) and driving.is_idle(widget):
            return widget.status.value
    pytest.fail("the widget is still busy")


def canvas_of(viewer):
    return viewer.window._qt_viewer.canvas.native


def mouse(viewer, kind, position):
    """Send the canvas one event at a position in the world's last two axes."""
    canvas, camera = canvas_of(viewer), viewer.scene.camera
    y, x = (np.asarray(position) - camera.center[-2:]) * camera.zoom
    point = QPointF(x + canvas.width() / 2, y + canvas.height() / 2)
    kind, button, held = {
        "press": (QEvent.Type.MouseButtonPress, _LEFT, _LEFT),
        "move": (QEvent.Type.MouseMove, _NONE, _LEFT),
        "release": (QEvent.Type.MouseButtonRelease, _LEFT, _NONE),
    }[kind]
    event = QMouseEvent(kind, point, point, button, held, Qt.KeyboardModifier.NoModifier)
    QApplication.sendEvent(canvas, event)


def drag(viewer, start, stop, release=True):
    if not isinstance(viewer, napari.Viewer):
        return _drag_without_a_mouse(viewer, start, stop)
    mouse(viewer, "press", start)
    # vispy drops moves that follow each other too quickly.
    driving.pause(0.02)
    mouse(viewer, "move", stop)
    driving.pause(0.02)
    if release:
        mouse(viewer, "release", stop)
    return None


def _drag_without_a_mouse(viewer, start, stop):
    layer = viewer.layers.selection.active
    label = {"paint": layer.selected_label, "erase": 0}[layer.mode]
    with layer.block_history():
        for point in np.linspace(start, stop, 30):
            position = np.array(viewer.dims.point)
            position[list(viewer.dims.displayed)] = point
            layer.paint(layer.world_to_data(position), label, refresh=False)


def press_key(viewer, key):
    QTest.keyClick(canvas_of(viewer), key)


def pick(widget, label):
    """Click a class in the table."""
    table = widget.classes.table
    cell = table.visualItemRect(table.item(widget.teaching.labels.index(label), 1))
    QTest.mouseClick(table.viewport(), _LEFT, pos=cell.center())


def paint(widget, label, start, stop):
    """Click a class, draw a stroke, and return what the widget then says."""
    pick(widget, label)
    drag(widget.viewer, start, stop)
    return settle(widget)


def rename(widget, label, name):
    widget.classes.table.item(widget.teaching.labels.index(label), 1).setText(name)


def halves(seed=0, shape=(48, 64)):
    """An image that is dark on the left and bright on the right, and its labels."""
    truth = np.ones(shape, np.uint8)
    truth[..., shape[-1] // 2 :] = 2
    noise = np.random.default_rng(seed).normal(0, 0.02, shape)
    return (0.3 * truth + noise).astype(np.float32), truth


def teach_halves(widget):
    paint(widget, 1, (10, 10), (38, 14))
    return paint(widget, 2, (10, 50), (38, 54))


def opened(viewer):
    """The widget in its dock, with the whole image in view."""
    if isinstance(viewer, napari.Viewer):
        widget = driving.dock(viewer, "Classify")
    else:
        widget = ClassifyWidget(viewer)
        widget.show()
    _OPEN.append(widget)
    settle(widget)
    viewer.reset_view()
    return widget


def shut(widget):
    """Close the dock, as its cross does."""
    if isinstance(widget.viewer, napari.Viewer):
        widget.viewer.window.remove_dock_widget(widget.native)
    else:
        widget.native_parent_changed.emit(None)
    _OPEN[:] = [each for each in _OPEN if each is not widget]
    driving.close(widget)


def restart(viewer):
    """Leave the viewer as a new one, with nothing in memory of what was taught."""
    while _OPEN:
        shut(_OPEN[-1])
    driving.remove_layers(viewer)
    if teaching := vars(viewer.layers).pop("llpd_teaching", None):
        teaching.autosave.close()
