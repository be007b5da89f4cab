"""Time Classify in a real viewer: `python -m tests.benchmarks.viewer.classify`.

Times are medians, in milliseconds, from letting go of the mouse after a stroke: "labels" until the
map's layer holds the new labels, and "drawn" until the canvas has drawn them, which without a
graphics card is mostly the drawing. "API" is `teach` and `predict` alone. Strokes first have the
label that the map already has there, and then the other, which leaves more pixels in doubt.

`--picture FILE` makes the manual's picture instead.
"""

import argparse
import tempfile
import time
from pathlib import Path
from unittest import mock

import napari
import numpy as np
from PIL import Image
from skimage import data

from napari_llpd.plugin.widgets.classify import recent
from tests.benchmarks.common.measuring import seconds
from tests.plugin.classify.painting import (
    canvas_of,
    drag,
    mouse,
    opened,
    paint,
    pick,
    rename,
    restart,
    settle,
)
from tests.plugin.driving import pause, wait_until

N_STROKES = 7
# The ends of strokes on scikit-image's stained colon.
STROKES = {
    "gland": [((30, 20), (170, 170)), ((40, 330), (230, 420)), ((330, 60), (420, 140))],
    "stroma": [((290, 170), (470, 225)), ((260, 440), (120, 490)), ((285, 270), (330, 440))],
}


def teach(widget, zoom=1):
    for label, (name, lines) in enumerate(STROKES.items(), 1):
        rename(widget, label, name)
        for ends in lines:
            paint(widget, label, *np.multiply(ends, zoom))


def time_strokes(viewer, image):
    viewer.add_image(image, name="colon")
    widget = opened(viewer)
    teach(widget, zoom=2)
    wait_until(lambda: widget.warm_ups.is_done)
    moments, rows, rng = {}, [], np.random.default_rng(0)
    layer = viewer.layers["colon classes"]
    layer.events.data.connect(lambda: moments.update(labels=time.perf_counter()))

    def drawn():
        if "labels" in moments:
            moments.setdefault("drawn", time.perf_counter())

    canvas_of(viewer).frameSwapped.connect(drawn)
    for index in range(2 * N_STROKES):
        before, start = widget.teaching.classifier.copy(), rng.integers(100, 900, 2)
        label = int(layer.data[tuple(start + 30)])
        pick(widget, label if index < N_STROKES else 3 - label)
        settle(widget)
        drag(viewer, start, start + 60, release=False)
        pause(0.15)
        moments.clear()
        released = time.perf_counter()
        mouse(viewer, "release", start + 60)
        wait_until(lambda: "drawn" in moments)
        settle(widget)
        prepared = widget.teaching.prepared(widget.current.input, None)
        strokes = viewer.layers["colon strokes"].data
        api = seconds(lambda: before.teach(prepared, strokes).predict(prepared))  # noqa: B023
        rows.append([api, moments["labels"] - released, moments["drawn"] - released])
    canvas_of(viewer).frameSwapped.disconnect(drawn)
    return {"agree": np.median(rows[:N_STROKES], 0), "correct": np.median(rows[N_STROKES:], 0)}


def picture(viewer, path):
    viewer.open_sample("napari-llpd", "micrograph")
    widget = opened(viewer)
    teach(widget)
    widget.extras["least sure"].value = True
    settle(widget)
    pause(0.4)
    shot = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False))
    shot.convert("RGB").save(path, quality=90, optimize=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(recent, "folder", return_value=Path(folder)),
    ):
        if options.picture:
            picture(viewer, options.picture)
            restart(viewer)
        else:
            colour = data.immunohistochemistry().repeat(2, axis=0).repeat(2, axis=1)
            print("| 1024² image | Strokes | API | labels | drawn |\n|---|---|---|---|---|")
            for name, image in {"grey": colour[..., 2].copy(), "colour": colour}.items():
                for kind, times in time_strokes(viewer, image).items():
                    cells = [name, kind, *(f"{1000 * each:.0f}" for each in times)]
                    print("|", " | ".join(cells), "|", flush=True)
                restart(viewer)
    viewer.close()


if __name__ == "__main__":
    main()
