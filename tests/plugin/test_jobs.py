"""Cancelling, closing and failing leave no stray layer, traceback or thread."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import numba
import numpy as np
import pytest

import napari_llpd as nl
from napari_llpd.images.raster import as_raster
from napari_llpd.plugin.jobs import Job
from napari_llpd.plugin.warm_up import USUAL_IMAGES, dry_run
from napari_llpd.plugin.widgets.segment import widget as segment_module
from napari_llpd.plugin.widgets.segment.widget import SegmentWidget
from napari_llpd.runtime import checkpoint
from tests.plugin.driving import dock, quadrants, remove_layers, run, settle, wait_until


@pytest.fixture
def endless(monkeypatch):
    """Make Segment work until it is cancelled. Gives the event that says it has begun."""
    begun = threading.Event()

    def never_ending(*_, **__):
        checkpoint("Finding superpixels (tile 3 of 40)", 2 / 40)
        while True:
            begun.set()
            checkpoint()
            threading.Event().wait(0.002)

    monkeypatch.setattr(segment_module, "segment", never_ending)
    return begun


def test_cancel_in_each_stage_then_run_gives_only_the_second_runs_layers(viewer, monkeypatch):
    image = quadrants()[0]
    viewer.add_image(image)
    widget, stages = dock(viewer), []
    with nl.watch(stages.append):
        nl.segment(image, 4)
    stages = list(dict.fromkeys(filter(None, stages)))
    assert len(stages) >= 4
    watch, reached, released = Job._watch, threading.Event(), threading.Event()

    def pausing(job, name):
        if name == stage and not reached.is_set():
            reached.set()
            released.wait(30)
        watch(job, name)

    monkeypatch.setattr(Job, "_watch", pausing)
    added = []
    viewer.layers.events.inserted.connect(record := lambda event: added.append(event.value.data))
    for stage in stages:  # noqa: B007
        reached.clear()
        released.clear()
        widget.counter.set(4)
        widget.run()
        wait_until(reached.is_set)
        widget.cancel_button.native.click()
        assert widget.status.value == "Cancelled."
        widget.counter.set(2)
        widget.run()
        released.set()
        settle(widget)
        remove_layers(viewer, 1)
        widget.forget()
    viewer.layers.events.inserted.disconnect(record)
    assert [labels.max() for labels in added] == [2] * len(stages)


@pytest.mark.parametrize("action", ["cancel", "close the dock", "delete the input"])
def test_a_run_stops_and_leaves_nothing(viewer, endless, action):
    source = viewer.add_image(quadrants()[0])
    callbacks = list(viewer.mouse_drag_callbacks)
    widget = dock(viewer)
    widget.run()
    wait_until(lambda: "tile 3 of 40" in widget.status.value)
    assert widget.progress.value() == 5
    if action == "cancel":
        widget.cancel_button.native.click()
    elif action == "close the dock":
        viewer.window.remove_dock_widget(widget.native)
        assert viewer.mouse_drag_callbacks == callbacks
    else:
        viewer.layers.remove(source)
    settle(widget)
    assert len(viewer.layers) == (action != "delete the input")
    assert not widget.cancel_button.enabled


def test_a_runtime_error_is_reported_and_the_controls_recover(model, monkeypatch):
    def failing(*_, **__):
        raise RuntimeError("no convergence")

    model.add_image(quadrants()[0])
    widget = SegmentWidget(model)
    with monkeypatch.context() as patch:
        patch.setattr(segment_module, "segment", failing)
        assert run(widget) == "RuntimeError: no convergence"
    assert not widget.cancel_button.enabled
    assert "segments in" in run(widget)


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_the_widget_says_that_it_is_compiling(model, monkeypatch):
    seen = threading.Event()

    def compiling(*arguments, **keywords):
        numba.njit(lambda: 1)()
        seen.wait(30)
        return nl.segment(*arguments, **keywords)

    monkeypatch.setattr(segment_module, "segment", compiling)
    model.add_image(quadrants()[0])
    widget = SegmentWidget(model)
    widget.run()
    wait_until(lambda: "Compiling" in widget.status.value, 30)
    seen.set()
    assert "Compiling" not in settle(widget)


def test_no_array_of_a_result_is_computed_on_the_windows_thread(model, monkeypatch):
    from napari_llpd.tiling.whole import WholeImage

    threads = set()
    original = WholeImage.map_blocks

    def recording(*arguments, **keywords):
        threads.add(threading.current_thread())
        return original(*arguments, **keywords)

    monkeypatch.setattr(WholeImage, "map_blocks", recording)
    model.add_image(np.tile(quadrants()[0], 2))
    widget = SegmentWidget(model)
    for box in widget.extras.values():
        box.value = True
    run(widget)
    widget.counter.set(3)
    settle(widget)
    assert threads
    assert threading.main_thread() not in threads


SESSION = """
import napari, numpy as np
from qtpy.QtCore import QTimer
from napari_llpd.__main__ import main
from napari_llpd.plugin.widgets.segment import widget as segment
from tests.plugin.driving import quadrants, run, wait_until

def forever(*arguments, real=segment.segment, **keywords):
    while True:
        real(*arguments, **keywords)

def use():
    viewer = napari.current_viewer()
    (widget,) = viewer.window.dock_widgets.values()
    print(run(widget), [layer.name for layer in viewer.layers], flush=True)
    segment.segment = forever
    widget.run()
    # napari draws int32 labels with a parallel kernel of its own, while ours are running.
    layer = viewer.add_labels(quadrants((400, 600))[1])
    for _ in range(20):
        layer.refresh()
    window = widget.native.window()
    QTimer.singleShot(0, window.close)

start = napari.run
napari.run = lambda: (QTimer.singleShot(0, use), start())
main([])
print("exited")
"""


def test_the_command_runs_beside_naparis_parallel_kernel_and_exits_during_a_run(tmp_path):
    environment = os.environ | {
        "NUMBA_THREADING_LAYER": "workqueue",
        "NAPARI_CONFIG": str(tmp_path / "settings.yaml"),
    }
    done = subprocess.run(
        [sys.executable, "-c", SESSION],
        env=environment,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    assert "['coffee', 'coffee segments']" in done.stdout
    assert "exited" in done.stdout


@pytest.mark.usefixtures("warm_ups")
def test_an_open_widget_warms_up_in_the_background_and_gives_way_to_a_run(viewer, monkeypatch):
    calls, released = [], threading.Event()

    def waiting(function, like, **_):
        calls.append((like.data.dtype, threading.current_thread()))
        while not released.wait(0.002):
            checkpoint()

    monkeypatch.setattr("napari_llpd.plugin.widgets.panel.image.dry_run", waiting)
    viewer.add_image(quadrants()[0])
    widget = dock(viewer)
    wait_until(lambda: calls)
    assert (widget.status.value, widget.cancel_button.enabled) == ("", False)
    assert "segments in" in run(widget)
    released.set()
    wait_until(lambda: widget.warm_ups.is_done)
    assert [call[0] for call in calls] == [np.float32, np.float32, np.uint16, np.uint8]
    assert calls[0][1] is not threading.main_thread()


@pytest.mark.parametrize("shape", [(1, 9, 9), (3, 9, 9), (40, 9, 9), (2, 9, 9, 9)])
def test_a_dry_run_takes_each_kind_of_image(shape):
    stages = []
    with nl.watch(stages.append):
        dry_run(
            nl.segment, as_raster(np.zeros(shape, np.uint16), channel_axis=0, rgb=shape[0] == 3)
        )
    assert "Labelling pixels" in stages


@pytest.mark.parametrize("like", USUAL_IMAGES)
def test_a_dry_run_takes_a_time_series(like):
    stages = []
    with nl.watch(stages.append):
        dry_run(nl.segment, like, is_series=True)
    assert any(stage and stage.startswith("Frame 13 of 13") for stage in stages)
