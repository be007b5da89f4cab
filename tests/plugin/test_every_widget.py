"""What holds for Segment's layers holds for those of the other widgets that make some."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import dask.array as da
import numpy as np
import pytest

from napari_llpd.plugin.jobs import Job
from napari_llpd.plugin.widgets.identify.widget import IdentifyWidget
from napari_llpd.plugin.widgets.measure import MeasureWidget
from napari_llpd.plugin.widgets.targets import TargetsWidget
from tests.plugin.driving import cube, quadrants, settle

TRUTH = quadrants()[1].astype(np.uint8)


class Action(NamedTuple):
    """`button(widget, labels)` makes the widget ready. `name` ends that of a layer it makes."""

    kind: type
    button: Callable
    name: str


def separate(widget, _):
    widget.classes.pick(2)
    return widget.run_button


def reflectance(widget, labels):
    widget.reflectance.white.value = labels
    return widget.reflectance.button


def targets(widget, labels):
    widget.example.value = labels
    return widget.run_button


ACTIONS = {
    "objects": Action(MeasureWidget, separate, "class 2 objects"),
    "shares": Action(IdentifyWidget, lambda widget, _: widget.unmixing.button, "share of label 2"),
    "reflectance": Action(IdentifyWidget, reflectance, "reflectance"),
    "targets": Action(TargetsWidget, targets, "target score"),
}


@pytest.fixture(params=ACTIONS)
def action(request):
    return ACTIONS[request.param]


def add_inputs(viewer, axis=0, **place):
    """A cube, and labels that leave its first rows out."""
    data = np.moveaxis(cube(), 0, axis)
    image = viewer.add_image(data, name="a", metadata={"channel_axis": axis}, **place)
    labels = np.expand_dims(TRUTH * (np.arange(40) > 4)[:, np.newaxis], axis)
    return image, viewer.add_labels(labels, **place)


def perform(action, widget, labels):
    settle(widget)
    action.button(widget, labels).native.click()
    message = settle(widget)
    made = [layer for layer in widget.viewer.layers if action.name in layer.name]
    assert made, message
    return made[-1]


def test_results_have_their_source_pixels_world_position(model, action):
    affine = np.array([[1, 0, 0, 0], [0, 0.9, 0.2, 7], [0, -0.1, 1.1, -3], [0, 0, 0, 1]])
    place = {"scale": (2, 3, 0.5), "translate": (5, -10, 20), "rotate": 30, "affine": affine}
    image, labels = add_inputs(model, units=("nm", "um", "um"), **place)
    layer = perform(action, action.kind(model), labels)
    assert (layer.data.shape[-2:], layer.units[-2:]) == (TRUTH.shape, image.units[-2:])
    for pixel in [(0, 0), (39, 0), (17, 49)]:
        own = layer.data_to_world((0,) * (layer.ndim - 2) + pixel)
        np.testing.assert_allclose(own[-2:], image.data_to_world((0, *pixel))[-2:])


def test_results_show_at_every_band_and_are_the_same_at_any_scale(model, action):
    labels = add_inputs(model)[1]
    expected = perform(action, action.kind(model), labels).data
    for scale in (1e-6, 100):
        model.layers.clear()
        image, labels = add_inputs(model, axis=2, scale=(scale, scale, 1))
        layer = perform(action, action.kind(model), labels)
        for band, pixel in [(0, (10, 40)), (11, (10, 40)), (5, (30, 8))]:
            model.dims.set_current_step(2, band)
            found = layer.get_value(image.data_to_world((*pixel, band)), world=True)
            wanted = np.broadcast_to(expected, (12, 40, 50))[band][pixel]
            assert found == pytest.approx(wanted, abs=1e-4)


def test_a_coarse_level_gives_results_that_cover_the_image(model, action):
    levels = [cube().repeat(2, axis=1).repeat(2, axis=2), cube()]
    image = model.add_image(levels, name="a", metadata={"channel_axis": 0})
    labels = model.add_labels(TRUTH, scale=(2, 2), translate=(0.5, 0.5))
    widget = action.kind(model)
    widget.picker.level.value = 1
    layer = perform(action, widget, labels)
    corner = layer.data_to_world(np.subtract(layer.data.shape, 0.5))[-2:]
    np.testing.assert_allclose(corner, image.data_to_world((0, 79.5, 99.5))[-2:])


def test_a_second_run_updates_in_place_but_spares_an_edit(model, action):
    image, labels = add_inputs(model)
    widget = action.kind(model)
    layer, n_layers = perform(action, widget, labels), len(model.layers)
    widget.picker.image.value = image
    assert (perform(action, widget, labels), len(model.layers)) == (layer, n_layers)
    layer.data[..., 0, 0] = 77
    widget.picker.image.value = image
    assert perform(action, widget, labels) is not layer
    assert np.all(layer.data[..., 0, 0] == 77)


@pytest.mark.parametrize("how", ["cancel", "close the dock", "delete image", "delete labels"])
def test_an_interrupted_run_leaves_no_layer(model, action, how, monkeypatch):
    image, labels = add_inputs(model)
    widget = action.kind(model)
    settle(widget)
    button, released, run = action.button(widget, labels), threading.Event(), Job.run
    monkeypatch.setattr(Job, "run", lambda job: released.wait(30) and run(job))
    button.native.click()
    assert widget.is_busy
    if how == "cancel":
        widget.cancel()
    elif how == "close the dock":
        widget.native_parent_changed.emit(None)
    else:
        model.layers.remove(image if how == "delete image" else labels)
    released.set()
    settle(widget)
    assert set(model.layers) <= {image, labels}
    if how == "cancel":
        perform(action, widget, labels)


@pytest.mark.parametrize("action", ["shares", "reflectance", "targets"], indirect=True)
def test_a_lazy_level_that_is_far_too_large_is_left_unread(model, action):
    reads = []
    huge = da.zeros((12, 80_000, 100_000), chunks=(12, 4000, 4000), dtype=np.float32)
    huge = huge.map_blocks(lambda block: reads.append(1) or block, meta=cube()[:0, :0, :0])
    model.add_image([huge, cube()], contrast_limits=(0, 1), metadata={"channel_axis": 0})
    labels = model.add_labels(TRUTH, scale=(2000, 2000))
    widget = action.kind(model)
    with widget.picker.level.changed.blocked():
        widget.picker.level.value = 0
    action.button(widget, labels).native.click()
    assert "GiB" in widget.status.value or "GiB" in settle(widget)
    settle(widget)
    assert (len(model.layers), reads) == (2, [])
