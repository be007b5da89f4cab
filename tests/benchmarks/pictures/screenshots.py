"""Photograph the widgets at work.

Run as `python -m tests.benchmarks.pictures.screenshots FOLDER [NAME ...]`.
It needs a screen of at least 1366×768. The pictures in docs/images are made with it.
"""

import argparse
import re
from pathlib import Path

import napari
import numpy as np
from PIL import Image

from napari_llpd import samples
from tests.plugin.driving import (
    choose,
    close,
    dock,
    pause,
    remove_layers,
    run,
    settle,
    wait_until,
)


def sample(viewer, key, name):
    viewer.open_sample("napari-llpd", key)
    widget = dock(viewer, name)
    wait_until(lambda: widget.warm_ups.is_done)
    pause(0.1)
    viewer.reset_view()
    return widget


def run_twice(widget):
    """So that the time on show is not that of loading."""
    run(widget)
    run(widget)
    return widget


def strokes(viewer):
    widget = run_twice(sample(viewer, "photograph", "Segment"))
    widget.strokes.expand()
    widget.classes.collapse()
    widget.strokes.new()
    lines = {
        1: [((30, 40), (350, 30)), ((40, 520), (370, 560))],
        2: [((190, 110), (340, 190)), ((170, 440), (300, 440))],
        3: [((60, 230), (50, 330)), ((215, 240), (215, 330))],
        4: [((140, 240), (140, 330))],
        5: [((255, 360), (305, 350))],
    }
    for label, ends in lines.items():
        for start, stop in ends:
            for point in np.linspace(start, stop, 80):
                viewer.layers[-1].paint(point, label, refresh=False)
    viewer.layers[-1].refresh()
    return widget


def micrograph(viewer):
    widget = sample(viewer, "micrograph", "Segment")
    widget.preset.choice.value = "materials"
    widget.counter.set(2)
    return run_twice(widget)


def materials(viewer):
    return run_twice(sample(viewer, "hyperspectral_scene", "Segment"))


def library(viewer):
    undock(viewer, materials(viewer))
    widget = dock(viewer, "Identify and unmix")
    widget.library.opened.put(samples.hyperspectral_library(), "field.csv")
    settle(widget)
    widget.take_names()
    widget.table.select([2])
    return widget


def hierarchy(viewer):
    return run_twice(sample(viewer, "photograph", "Hierarchy"))


def targets(viewer):
    widget = sample(viewer, "hyperspectral_scene", "Find targets")
    widget.click_button.native.click()
    viewer.layers[-1].add(np.argwhere(viewer.layers["true classes"].data == 8)[0])
    return run_twice(widget)


def points(viewer):
    rng = np.random.default_rng(0)
    angles, radii = rng.uniform(0, np.pi, 1500), np.repeat([100, 200, 300], 500)
    arcs = radii[:, np.newaxis] * np.column_stack([-np.sin(angles), np.cos(angles)])
    noise = rng.uniform((-330, -330), (30, 330), (250, 2))
    viewer.add_points(np.vstack([rng.normal(arcs, 4), noise]), size=7, border_width=0, name="arcs")
    return run_twice(dock(viewer, "Cluster points"))


def nuclei(viewer):
    tutorial = Path("docs/tutorial-nuclei.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", tutorial, re.DOTALL)[1], {"viewer": viewer})
    widget = dock(viewer)
    choose(widget.picker.frames, "all")
    widget.counter.set(2)
    run(widget)
    undock(viewer, widget)
    widget = dock(viewer, "Measure")
    settle(widget)
    run(widget)
    choose(widget.rows, "counts")
    widget.view.selectRow(7)
    return widget


SCENES = [micrograph, strokes, materials, library, nuclei, hierarchy, targets, points]


def undock(viewer, widget):
    viewer.window.remove_dock_widget(widget.native)
    close(widget)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--theme", default="dark")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    viewer = napari.Viewer()
    viewer.theme = options.theme
    viewer.window.resize(1366, 768)
    for scene in SCENES:
        if not options.names or scene.__name__ in options.names:
            widget = scene(viewer)
            print(scene.__name__, settle(widget))
            viewer.reset_view()
            pause(0.4)
            picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False))
            picture.convert("RGB").save(options.folder / f"{scene.__name__}.png", optimize=True)
            undock(viewer, widget)
            remove_layers(viewer)
    viewer.close()


if __name__ == "__main__":
    main()
