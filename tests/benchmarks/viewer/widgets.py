"""Time the widgets in a real viewer: `python -m tests.benchmarks.viewer.widgets [WORD ...]`.

Only the rows whose name holds one of the words are run. Times are in milliseconds, and are medians
of warm runs. "API" is the plain call; "shown" is from the click until the result is drawn; "stall"
is the longest that the event loop was kept waiting on a rerun; "cancel" is from the click until
the worker has stopped, the worse of two moments. Classify has a command of its own.

`--new-layers` adds the stall when the result's layers are new, and that when napari alone adds
copies of them.

`--first` times the first Run on a new computer instead: with nothing compiled, 20 s after the
widget has opened. Its stall is the longest in those 20 s.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import median
from typing import NamedTuple

import dask.array as da
import napari
import numpy as np
import tifffile
from qtpy.QtCore import QEventLoop, Qt, QTimer
from scipy import ndimage
from skimage import data

import napari_llpd as nl
from napari_llpd.cli.batch import run_batch
from napari_llpd.cli.work import Recipe
from napari_llpd.plugin.controls.library import OpenLibrary
from napari_llpd.samples import hyperspectral_library, hyperspectral_scene
from tests.benchmarks.common.measuring import seconds
from tests.plugin.driving import (
    close,
    dock,
    pause,
    quadrants,
    remove_layers,
    settle,
    wait_until,
)

FOLDERS = []


class Case(NamedTuple):
    """`prepare(viewer)` adds the inputs and returns the call that does the widget's work."""

    widget: str
    prepare: Callable
    set_up: Callable = lambda widget: None
    press: Callable = lambda widget: widget.run_button.native.click()


def photograph(function, repeats, viewer):
    image = np.tile(data.coffee(), (repeats, repeats, 1))
    viewer.add_image(image)
    return partial(function, image)


def grey(viewer):
    image = np.tile(data.coins(), (3, 3)).astype(np.uint16)
    viewer.add_image(image)
    return partial(nl.segment, image)


def time_lapse(viewer):
    frames = np.stack([np.roll(data.coins(), shift, axis=0) for shift in range(16)])
    viewer.add_image(frames, axis_labels=tuple("tyx"))
    return partial(nl.segment, nl.Cube(frames, None, axes="TYX"))


def on_all_frames(widget):
    widget.picker.frames.value = True


def lazy_photograph(repeats, viewer):
    image = np.tile(data.coffee(), (repeats, repeats, 1))
    levels = [da.from_array(image[::step, ::step], 1024) for step in (1, 2, 4, 8, 16)]
    viewer.add_image(levels, multiscale=True, rgb=True)
    return lambda: nl.segment(levels[0]).labels.compute()


def at_full_resolution(widget):
    widget.picker.level.value = 0


def cube(function, shape, viewer):
    scene, classes = hyperspectral_scene(shape=shape)
    viewer.add_image(scene.data, axis_labels=("band", "y", "x"))
    if function is nl.detect_target:
        function = partial(function, example=viewer.add_labels(np.uint8(classes == 8)).data)
    return partial(function, scene.data, channel_axis=0)


def volume(viewer):
    image = np.stack([quadrants((256, 256), seed)[0] for seed in range(64)])
    viewer.add_image(image)
    return partial(nl.segment, image, channel_axis=None)


def points(count, viewer):
    rng = np.random.default_rng(0)
    cloud = rng.normal(size=(count, 2)) + 12 * rng.integers(3, size=(count, 2))
    viewer.add_points(cloud, size=0.2)
    return partial(nl.LLPDClustering().fit, cloud)


def labels(shape, viewer):
    truth = quadrants(shape)[1].astype(np.uint8)
    found = np.roll(truth, 3, axis=0)
    viewer.add_labels(truth)
    viewer.add_labels(found)
    return lambda: (nl.metrics.region_scores(found, [truth]), nl.metrics.boundary_f(found, [truth]))


def nuclei(repeats, viewer, are_separate=False):
    image = np.tile(data.coins(), (repeats, repeats))
    mask = ndimage.binary_fill_holes(image > 110)
    viewer.add_image(image)
    if are_separate:
        objects = viewer.add_labels(nl.separate_objects(mask, image).astype(np.uint16)).data
        return partial(nl.measure, objects, image)
    viewer.add_labels(mask.astype(np.uint8))
    return partial(nl.separate_objects, mask, image)


def after_an_edit(widget):
    widget.measured.value.events.paint(value=[])


def materials(side, viewer, unmixes=False):
    scene, classes = hyperspectral_scene(shape=(side, side))
    viewer.add_image(scene.data, metadata={"wavelengths": scene.wavelengths, "channel_axis": 0})
    viewer.add_labels(classes.astype(np.uint8))
    scene, library = replace(scene, bad_bands=()), hyperspectral_library()
    OpenLibrary.of(viewer).put(library, "field")
    if unmixes:
        return lambda: nl.unmix(scene, nl.endmembers(classes, scene))
    return partial(nl.identify, classes, library, scene)


def unmix(widget):
    widget.unmixing.button.native.click()


def folder(count, viewer):
    holder = tempfile.TemporaryDirectory()
    for index in range(count):
        tifffile.imwrite(f"{holder.name}/{index}.tif", np.roll(data.coffee(), index, axis=0))
    FOLDERS.append(holder)
    return lambda: run_batch([holder.name], f"{holder.name}/results", Recipe(), overwrite=True)


def on_the_folder(widget):
    widget.method.value, widget.images.value = "segment", FOLDERS[-1].name
    widget.out.value = f"{FOLDERS[-1].name}/results"


def overwrite(widget):
    widget.overwrites.value = True
    widget.run_button.native.click()


def with_example(widget):
    widget.example.value = widget.example.choices[1]


CASES = {
    "Segment, 0.24 MP": Case("Segment", partial(photograph, nl.segment, 1)),
    "Segment, 1 MP grey": Case("Segment", grey),
    "Segment, 6 MP": Case("Segment", partial(photograph, nl.segment, 5)),
    "Segment, 24 MP": Case("Segment", partial(photograph, nl.segment, 10)),
    "Segment, 54 MP on Dask": Case("Segment", partial(lazy_photograph, 15), at_full_resolution),
    "Segment, 100×400×400 cube": Case("Segment", partial(cube, nl.segment, (400, 400))),
    "Segment, 64×256×256 volume": Case("Segment", volume),
    "Segment, 16 frames of 303×384": Case("Segment", time_lapse, on_all_frames),
    **{
        f"Measure, {size}": Case(
            "Measure", partial(nuclei, n, are_separate=True), press=after_an_edit
        )
        for size, n in (("0.12 MP", 1), ("5.7 MP", 7))
    },
    "Separate, 0.12 MP": Case("Measure", partial(nuclei, 1)),
    "Separate, 5.7 MP": Case("Measure", partial(nuclei, 7)),
    "Batch, 2 files": Case("Batch", partial(folder, 2), on_the_folder, overwrite),
    "Batch, 20 files": Case("Batch", partial(folder, 20), on_the_folder, overwrite),
    **{
        f"{name}, 100×{side}×{side}": Case(
            "Identify and unmix", partial(materials, side, unmixes=name == "Unmix"), **press
        )
        for name, press in (("Identify", {}), ("Unmix", {"press": unmix}))
        for side in (128, 400)
    },
    "Superpixels, 0.24 MP": Case("Superpixels", partial(photograph, nl.slic, 1)),
    "Superpixels, 6 MP": Case("Superpixels", partial(photograph, nl.slic, 5)),
    "Hierarchy, 0.24 MP": Case("Hierarchy", partial(photograph, nl.segment_hierarchy, 1)),
    "Hierarchy, 6 MP": Case("Hierarchy", partial(photograph, nl.segment_hierarchy, 5)),
    **{
        f"Find targets, 100×{side}×{side}": Case(
            "Find targets", partial(cube, nl.detect_target, (side, side)), with_example
        )
        for side in (128, 400)
    },
    "Cluster points, 1,000": Case("Cluster points", partial(points, 1000)),
    "Cluster points, 50,000": Case("Cluster points", partial(points, 50_000)),
    "Compare, 0.24 MP": Case("Compare", partial(labels, (400, 600))),
    "Compare, 6 MP": Case("Compare", partial(labels, (2000, 3000))),
}


def longest_stall(action):
    """The longest gap between the ticks of a 1 ms timer, until the action's effects are drawn."""
    ticks, timer = [time.perf_counter()], QTimer()
    timer.setTimerType(Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start(1)
    action()
    pause(0.05)
    timer.stop()
    return np.diff(ticks).max()


def until_shown(widget, press):
    """Any job that follows the first, such as one that fills a table, is not waited for."""
    press(widget)
    # Polling would take Python's lock from the worker.
    job, loop = widget.jobs.current, QEventLoop()
    widget.jobs.changed.connect(loop.quit)
    while widget.jobs.current is job:
        loop.exec()
    pause(0)


def until_idle(widget, press):
    press(widget)
    settle(widget)


def cancel_latency(widget, press, delay):
    press(widget)
    pause(delay)
    return seconds(lambda: (widget.cancel(), settle(widget)))


def measure(viewer, case, repeats, times_new_layers):
    call = case.prepare(viewer)
    widget, n_inputs = dock(viewer, case.widget), len(viewer.layers)
    case.set_up(widget)
    settle(widget)
    until_idle(widget, case.press)
    wait_until(lambda: widget.warm_ups.is_done)
    call()
    api = median(seconds(call) for _ in range(repeats))
    copies = [layer.as_layer_data_tuple() for layer in viewer.layers[n_inputs:]]
    contours = [getattr(layer, "contour", 0) for layer in viewer.layers[n_inputs:]]

    def add_copies():
        for (array, keywords, kind), contour in zip(copies, contours, strict=True):
            layer = napari.layers.Layer.create(array, keywords, kind)
            if contour:
                layer.contour = contour
            viewer.add_layer(layer)

    stalls = []
    for action in (add_copies, partial(until_idle, widget, case.press)) * times_new_layers:
        remove_layers(viewer, n_inputs)
        settle(widget)
        stalls.append(longest_stall(action))
    shown, again = [], []
    for _ in range(repeats):
        shown.append(seconds(lambda: until_shown(widget, case.press)))
        settle(widget)
        again.append(longest_stall(lambda: until_idle(widget, case.press)))
    cancel = max(cancel_latency(widget, case.press, share * api) for share in (0.2, 0.7))
    viewer.window.remove_dock_widget(widget.native)
    close(widget)
    remove_layers(viewer)
    return api, median(shown), median(again), cancel, *stalls[::-1]


def first_run(viewer, case):
    case.prepare(viewer)
    widget = dock(viewer, case.widget)
    case.set_up(widget)
    pause(0.2)
    stall = longest_stall(lambda: pause(20))
    return seconds(lambda: until_shown(widget, case.press)), stall


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--first", action="store_true")
    parser.add_argument("--new-layers", action="store_true")
    options = parser.parse_args()
    names = [name for name in CASES if any(word in name for word in options.words or [""])]
    if options.first and "NUMBA_CACHE_DIR" not in os.environ:
        for name in names:
            with tempfile.TemporaryDirectory() as empty:
                command = [sys.executable, "-m", __spec__.name, "--first", name]
                subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": empty}, check=True)
        return
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    if options.first:
        shown, stall = first_run(viewer, CASES[names[0]])
        print(f"{names[0]}: shown after {1000 * shown:.0f}, stall {1000 * stall:.0f}", flush=True)
    else:
        columns = ["API", "Shown", "Stall", "Cancel", *["New", "napari"] * options.new_layers]
        print("| Widget, input |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
        for name in names:
            figures = measure(viewer, CASES[name], options.repeats, options.new_layers)
            print(f"| {name} |", " | ".join(f"{1000 * s:.0f}" for s in figures), "|", flush=True)
    viewer.close()


if __name__ == "__main__":
    main()
