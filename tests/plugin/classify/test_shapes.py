"""Time series, volumes, cubes, pyramids and lazy images."""

import dask.array as da
import numpy as np
import pytest

from napari_llpd.plugin.widgets.classify import painted
from tests.plugin.classify.painting import (
    halves,
    in_a_window,
    opened,
    paint,
    pick,
    restart,
    settle,
    teach_halves,
)
from tests.plugin.driving import choose, exported, wait_until

TRUTH = halves()[1]


def movie(n_frames=4):
    return np.stack([halves(seed)[0] for seed in range(n_frames)])


def share_right(labels):
    return np.mean(np.squeeze(labels) == TRUTH)


@in_a_window
def test_strokes_on_all_frames_teach_and_come_back(viewer, tmp_path, monkeypatch):
    monkeypatch.setattr(painted, "_QUICKLY_SEARCHED", 0)
    frames = movie()
    frames[2] = np.nan
    viewer.add_image(frames, name="a", axis_labels=("t", "y", "x"))
    widget = opened(viewer)
    viewer.dims.set_point(0, 0)
    paint(widget, 1, (10, 10), (38, 14))
    viewer.dims.set_point(0, 3)
    assert "up to date in 1 of 4 frames" in paint(widget, 2, (10, 50), (38, 54))
    assert widget.teaching.classifier.taught_on == ("a, frame 0", "a, frame 3")
    viewer.dims.set_point(0, 2)
    assert "no valid pixel" in settle(widget)
    viewer.dims.set_point(0, 3)
    assert "no valid pixel" not in settle(widget)
    viewer.dims.set_point(0, 1)
    settle(widget)
    layer, strokes = viewer.layers["a classes"], viewer.layers["a strokes"]
    assert layer.data.any(axis=(1, 2)).tolist() == [False, True, False, True]
    widget.frames_button.native.click()
    assert "Frame 2: no valid pixel" in settle(widget)
    assert share_right(layer.data[[0, 1, 3]]) > 0.97
    assert exported(widget, tmp_path)["frame"].tolist() == [0, 0, 1, 1, 3, 3]
    widget.lessons.list.setCurrentRow(1)
    widget.lessons.show_button.native.click()
    assert viewer.dims.point[0] == 3
    widget.files.save(tmp_path / "a.llpd")
    settle(widget)
    before = strokes.data.copy()
    viewer.dims.set_point(0, 1)
    strokes.undo()
    settle(widget)
    assert widget.teaching.classifier.taught_on == ("a, frame 0",)

    restart(viewer)
    viewer.add_image(frames, name="renamed", axis_labels=("t", "y", "x"))
    widget = opened(viewer)
    widget.files.open(tmp_path / "a.llpd")
    settle(widget)
    assert np.array_equal(viewer.layers["renamed strokes"].data, before)


@pytest.mark.parametrize("action", ["cancel", "remove"])
def test_all_frames_can_be_stopped(viewer, action):
    viewer.add_image(movie(300), name="a", axis_labels=("t", "y", "x"))
    widget = opened(viewer)
    teach_halves(widget)
    widget.frames_button.native.click()
    wait_until(lambda: widget.is_running)
    widget.cancel_button.native.click() if action == "cancel" else viewer.layers.remove("a")
    settle(widget)
    assert viewer.layers["a classes"].data.any(axis=(1, 2)).sum() == 1
    assert widget.teaching.can_predict


@pytest.mark.parametrize(
    ("image", "axes", "shape"),
    [
        (lambda: movie(6), "zyx", (6, 48, 64)),
        (lambda: movie(8), "cyx", (48, 64)),
        (lambda: movie(6).reshape(3, 2, 48, 64), "tcyx", (3, 1, 48, 64)),
        (lambda: np.moveaxis(movie(8), 0, -1), "yxc", (48, 64, 1)),
        (lambda: da.from_array(movie(3), (1, 48, 64)), "tyx", (3, 48, 64)),
        (lambda: da.from_array(halves()[0], 32), "yx", (48, 64)),
    ],
    ids=["volume", "cube", "series of channels", "bands last", "lazy series", "lazy tiles"],
)
def test_kinds_of_image(viewer, image, axes, shape, monkeypatch):
    if axes == "yx":
        monkeypatch.setattr(painted, "_MOST_LOADED_PIXELS", 0)
    viewer.add_image(image(), name="a", axis_labels=tuple(axes))
    viewer.dims.order = (2, 0, 1) if axes == "yxc" else viewer.dims.order
    widget = opened(viewer)
    teach_halves(widget)
    if "t" in axes:
        widget.apply_to_all_frames()
        settle(widget)
    labels = viewer.layers["a classes"].data
    assert labels.shape == shape
    assert share_right(labels) > 0.97


def test_strokes_teach_at_any_level_of_a_pyramid(viewer):
    fine = np.kron(halves()[0], np.ones((2, 2), np.float32))
    image = viewer.add_image([fine, fine[::2, ::2]], multiscale=True, name="a")
    widget = opened(viewer)
    choose(widget.picker.level, "level 1")
    paint(widget, 1, (20, 20), (76, 28))
    paint(widget, 2, (20, 100), (76, 108))
    assert share_right(viewer.layers["a classes"].data) > 0.97
    choose(widget.picker.level, "level 0")
    assert settle(widget) == "2 classes, taught on 1 image."
    layer = widget.find("classes")
    assert share_right(layer.data[::2, ::2]) > 0.97
    assert np.allclose(layer.extent.world, image.extent.world)


def test_channels_in_several_layers(viewer):
    first, _ = viewer.add_image(movie(2), channel_axis=0)
    widget = opened(viewer)
    teach_halves(widget)
    assert all(layer.visible for layer in viewer.layers)
    assert share_right(viewer.layers[f"{first.name} classes"].data) > 0.97
    assert share_right(widget.teaching.classifier.predict(movie(2))) > 0.97


def test_an_image_too_large_to_paint_on_is_refused_unread(viewer):
    viewer.add_image(da.zeros((2**13, 2**13), dtype=np.uint8), contrast_limits=(0, 1))
    widget = opened(viewer)
    pick(widget, 1)
    assert "too large to paint on" in settle(widget)
    assert len(viewer.layers) == 1


def test_a_cube_is_painted_in_false_colour(viewer):
    viewer.add_image(movie(8), name="a", axis_labels=tuple("cyx"))
    widget = opened(viewer)
    widget.composite_button.native.click()
    settle(widget)
    teach_halves(widget)
    assert [layer.visible for layer in viewer.layers] == [True] * 4
    assert viewer.layers[1].rgb
    assert share_right(viewer.layers["a classes"].data) > 0.97


@pytest.mark.parametrize("size", [1e-6, 100])
def test_every_layer_has_its_source_pixels_world_position(viewer, size):
    plane, truth = halves()
    affine = np.array([[1, 0, 0, 0], [0, 0.9, 0.2, 7], [0, -0.1, 1.1, -3], [0, 0, 0, 1]])
    place = {"scale": (2, 3 * size, size), "translate": (5, -10, 20), "rotate": 30}
    data = np.multiply.outer(np.arange(1, 13), plane)
    image = viewer.add_image(data, name="a", metadata={"channel_axis": 0}, affine=affine, **place)
    widget = opened(viewer)
    pick(widget, 1)
    strokes = viewer.layers["a strokes"]
    strokes.data[..., 10:38, 10], strokes.data[..., 10:38, 50] = 1, 2
    widget.extras["least sure"].value = True
    widget.run_button.native.click()
    settle(widget)
    assert np.mean(viewer.layers["a classes"].data == truth) > 0.98
    for layer in (strokes, viewer.layers["a classes"], viewer.layers["a least sure"]):
        for pixel in [(0, 0), (47, 0), (17, 63)]:
            own = layer.data_to_world((0,) * (layer.ndim - 2) + pixel)
            np.testing.assert_allclose(own[-2:], image.data_to_world((0, *pixel))[-2:], rtol=1e-9)
