"""Using the widgets as a person would, for the tests, benchmarks and screenshots."""

import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtWidgets import QApplication

from napari_llpd.plugin.layers.ownership import record_of


def wait_until(condition, seconds=120):
    """Run Qt's event loop until the condition holds."""
    deadline, loop, timer = time.monotonic() + seconds, QEventLoop(), QTimer()
    timer.timeout.connect(lambda: (condition() or time.monotonic() > deadline) and loop.quit())
    timer.start(2)
    loop.exec()
    timer.stop()
    assert condition(), f"still waiting after {seconds} s"


def pause(seconds):
    end = time.monotonic() + seconds
    wait_until(lambda: time.monotonic() > end)


def remove_layers(viewer, first=0):
    """Remove layers. napari frees their textures in whichever OpenGL context is the current one."""
    for widget in QApplication.allWidgets():
        if widget.inherits("QOpenGLWidget"):
            widget.makeCurrent()
    del viewer.layers[first:]
    pause(0.05)


def is_idle(widget):
    records = filter(None, map(record_of, widget.viewer.layers))
    tables = [record.table for record in records if record.table]
    return all(each.jobs.is_idle for each in [widget, *tables])


def settle(widget):
    """Wait for the widget's work, and return what it says."""
    wait_until(lambda: is_idle(widget))
    return widget.status.value


def run(widget):
    widget.run_button.native.click()
    return settle(widget)


def exported(widget, folder):
    """The table that Export table writes."""
    widget.export(folder / "table.csv")
    assert settle(widget).startswith("Saved")
    return pd.read_csv(folder / "table.csv")


def dock(viewer, name="Segment"):
    widget = viewer.window.add_plugin_dock_widget("napari-llpd", name)[1]
    wait_until(widget.native.isVisible)
    return widget


def close(widget):
    """Do what closing its dock does, wait for its threads and delete it, unless that is done."""
    if not vars(widget).get("is_deleted"):
        widget.native_parent_changed.emit(None)
        wait_until(lambda: is_idle(widget) and widget.warm_ups.jobs.is_idle)
        widget.native.deleteLater()
        widget.is_deleted = True


def choose(control, text):
    """Pick the entry of a combo box that starts with this text."""
    texts = [control.native.itemText(i) for i in range(control.native.count())]
    control.native.setCurrentIndex(next(i for i, t in enumerate(texts) if t.startswith(text)))


def click(viewer, position, drag=0):
    """Send the viewer's mouse callbacks a press and a release at a position in the world."""
    for callback in viewer.mouse_drag_callbacks:
        if callback.__module__.startswith("napari_llpd"):
            event = SimpleNamespace(type="mouse_press", position=position, pos=(0, 0), button=1)
            steps = callback(viewer, event)
            next(steps)
            event.type, event.pos = "mouse_release", (drag, 0)
            next(steps, None)


def quadrants(shape=(40, 50), seed=0):
    """Four flat areas with a little noise, and their labels."""
    rows, columns = np.indices(shape)
    truth = 1 + 2 * (rows >= shape[0] // 2) + (columns >= shape[1] // 2)
    noise = np.random.default_rng(seed).normal(0, 0.01, shape)
    return (truth / 4 + noise).astype(np.float32), truth.astype(np.int32)


def series():
    """Four frames of `quadrants`, each turned or mirrored."""
    frames = [quadrants(seed=seed)[0] for seed in range(4)]
    return np.stack([frames[0], frames[1][::-1], frames[2][:, ::-1], frames[3][::-1, ::-1]])


def cube(n_bands=12, shape=(40, 50), seed=0):
    """`quadrants` with a spectrum for each area, bands first."""
    rng = np.random.default_rng(seed)
    spectra = rng.random((n_bands, 5))
    noise = rng.normal(0, 0.01, (n_bands, *shape))
    return (spectra[:, quadrants(shape)[1]] + noise).astype(np.float32)
