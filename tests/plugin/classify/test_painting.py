"""Strokes, classes and the layers that follow them."""

import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import Qt

import napari_llpd as nl
from napari_llpd.plugin.layers.classes import class_colours, class_names, name_features
from tests.plugin.classify.painting import (
    drag,
    halves,
    in_a_window,
    mouse,
    opened,
    paint,
    pick,
    press_key,
    rename,
    settle,
    teach_halves,
)
from tests.plugin.driving import choose, exported, pause, quadrants, wait_until

TRUTH = halves()[1]


def names(viewer):
    return [layer.name for layer in viewer.layers]


def agrees(labels, truth=TRUTH):
    return np.mean(np.squeeze(labels) == truth) > 0.97


@in_a_window
def test_the_map_follows_strokes_undo_and_the_eraser(viewer):
    viewer.add_image(halves()[0], name="a")
    widget = opened(viewer)
    assert "Click a class" in widget.status.value
    assert "another class" in paint(widget, 1, (10, 10), (38, 14))
    assert paint(widget, 2, (10, 50), (38, 54)) == "2 classes, taught on 1 image."
    assert names(viewer) == ["a", "a classes", "a strokes"]
    strokes = viewer.layers["a strokes"]
    assert (viewer.layers.selection.active, strokes.mode) == (strokes, "paint")
    assert agrees(viewer.layers["a classes"].data)
    expected = nl.Classifier().fit(halves()[0], strokes.data).predict(halves()[0])
    assert np.array_equal(viewer.layers["a classes"].data, expected)

    widget.classes.add_button.native.click()
    drag(viewer, (44, 20), (44, 28))
    settle(widget)
    assert viewer.layers["a classes"].data[44, 24] == 3
    strokes.undo()
    settle(widget)
    assert np.array_equal(viewer.layers["a classes"].data, expected)
    strokes.redo()
    assert settle(widget).startswith("3 classes")
    widget.classes.erase_button.native.click()
    strokes.brush_size = 7
    drag(viewer, (44, 20), (44, 28))
    settle(widget)
    assert np.array_equal(viewer.layers["a classes"].data, expected)
    strokes.data = np.zeros_like(strokes.data)
    assert "Click a class" in settle(widget)
    assert names(viewer) == ["a", "a strokes"]


@in_a_window
def test_the_first_map_does_not_take_the_brush_during_a_stroke(viewer):
    viewer.add_image(halves()[0], name="a")
    widget = opened(viewer)
    paint(widget, 1, (10, 10), (38, 14))
    pick(widget, 2)
    drag(viewer, (10, 50), (38, 54))
    drag(viewer, (10, 40), (20, 40), release=False)
    settle(widget)
    mouse(viewer, "move", (38, 40))
    pause(0.03)
    mouse(viewer, "release", (38, 40))
    settle(widget)
    assert (viewer.layers["a strokes"].data[12:36, 39:42] == 2).any(axis=1).all()
    assert agrees(viewer.layers["a classes"].data)


@in_a_window
def test_keys(viewer, taught):
    press_key(viewer, Qt.Key.Key_Minus)
    assert taught.classes.selected == 1
    press_key(viewer, Qt.Key.Key_H)
    paint(taught, 1, (5, 20), (9, 20))
    assert not viewer.layers["a classes"].visible
    press_key(viewer, Qt.Key.Key_U)
    settle(taught)
    assert "a least sure" in viewer.layers


@in_a_window
def test_names_and_colours_reach_the_layers_the_table_and_the_saved_map(viewer, tmp_path):
    viewer.add_image(halves()[0], name="<b>a</b>", scale=(0.5, 0.5), units="µm")
    widget = opened(viewer)
    rename(widget, 1, "=1+1")
    paint(widget, 1, (5, 5), (19, 7))
    paint(widget, 2, (5, 25), (19, 27))
    rename(widget, 2, "<b>x</b>")
    widget.classes.table.recoloured.emit(2, (1.0, 0.0, 1.0, 1.0))
    paint(widget, 2, (5, 20), (19, 20))
    assert len(viewer.layers) == 3
    for layer in viewer.layers[1:]:
        assert class_names(layer.features) == {1: "=1+1", 2: "<b>x</b>"}
        assert class_colours(layer, [2])[2] == (1, 0, 1, 1)
    table = exported(widget, tmp_path)
    assert table["name"].tolist() == ["'=1+1", "<b>x</b>"]
    assert table["area (µm²)"].sum() == 48 * 64 / 4
    assert widget.classes.table.item(0, 2).text() == f"{table['share'][0]:.1%}"
    viewer.layers[1].save(str(tmp_path / "map.ome.tif"), plugin="napari-llpd")
    saved = nl.read_cube(tmp_path / "map.ome.tif")
    assert (saved.spacing, saved.class_names[2]) == ((0.5, 0.5), "<b>x</b>")
    assert saved.class_colours[2] == (255, 0, 255)


@pytest.mark.parametrize("edit", ["paint", "column"])
def test_an_edited_map_is_measured_and_never_overwritten(viewer, taught, tmp_path, edit):
    old = viewer.layers["a classes"]
    if edit == "paint":
        old.paint((24, 24), 7)
    else:
        old.features = old.features.assign(note="mine")
    settle(taught)
    table, before = exported(taught, tmp_path), old.data.copy()
    assert (7 in table["label"].values) if edit == "paint" else ("note" in table)
    assert "a classes is kept" in paint(taught, 2, (44, 20), (44, 28))
    assert np.array_equal(old.data, before)
    assert taught.find("classes").data[44, 24] == 2
    assert class_names(taught.find("classes").features) == {1: "class 1", 2: "class 2"}
    assert viewer.layers.selection.active.name == "a strokes"


@in_a_window
def test_extra_layers_follow_and_go(viewer, taught):
    for box in taught.extras.values():
        box.value = True
    settle(taught)
    taught.classes.add_button.native.click()
    drag(viewer, (44, 20), (44, 28))
    settle(taught)
    image, classifier = halves()[0], taught.teaching.classifier
    assert np.allclose(viewer.layers["a probabilities"].data, classifier.predict_proba(image))
    assert np.allclose(viewer.layers["a least sure"].data, classifier.uncertainty(image))
    pick(taught, 3)
    assert viewer.dims.point[0] == 2
    for box in taught.extras.values():
        box.value = False
    settle(taught)
    assert names(viewer) == ["a", "a classes", "a strokes"]


def test_unknown_pixels_no_data_and_a_mask_are_left_at_0(viewer):
    image = halves()[0]
    image[:8, 26:40], image[-1] = 3, np.nan
    viewer.add_image(image, name="a")
    mask = viewer.add_labels(np.ones((48, 60), np.uint8), name="mask", translate=(0, 4))
    widget = opened(viewer)
    teach_halves(widget)
    layer = viewer.layers["a classes"]
    assert np.array_equal(layer.data != 0, np.isfinite(image))
    widget.leave_unknown.value = True
    settle(widget)
    assert not layer.data[1:6, 29:37].any()
    assert layer.data[14:-1].all()
    choose(widget.mask, "mask")
    settle(widget)
    assert not layer.data[:, :4].any()
    mask.brush_size = 3
    mask.paint((30, 30), 0)
    settle(widget)
    assert layer.data[30, [30, 34]].tolist() == [1, 0]


def test_without_the_live_map_apply_makes_it(viewer):
    layer = viewer.add_image(halves()[0], name="a")
    widget = opened(viewer)
    widget.is_live.value = False
    widget.run_button.native.click()
    assert "Paint at least two classes" in settle(widget)
    assert "Press Apply" in teach_halves(widget)
    assert "a classes" not in viewer.layers
    layer.data[40:] = layer.data[40:, ::-1].copy()
    widget.run_button.native.click()
    assert settle(widget) == "2 classes, taught on 1 image."
    assert agrees(viewer.layers["a classes"].data, 1 + (layer.data > 0.45))


def test_a_class_is_removed_from_open_and_closed_images(viewer, taught):
    taught.classes.add_button.native.click()
    paint(taught, 3, (44, 20), (44, 28))
    viewer.add_image(halves(1)[0], name="b")
    viewer.layers.remove("a")
    settle(taught)
    paint(taught, 3, (4, 20), (4, 28))
    taught.classes.remove_button.native.click()
    assert "Removed class 3" in settle(taught)
    assert taught.teaching.labels == [*taught.teaching.classifier.classes] == [1, 2]
    assert not viewer.layers["b strokes"].data.any()
    assert agrees(viewer.layers["b classes"].data)
    taught.files.resume_button.native.click()
    assert settle(taught).startswith("3 classes, taught on 2 images")


def test_labels_are_taken_where_they_lie_with_their_names(viewer):
    viewer.add_image(halves()[0], name="a")
    labels = np.zeros((10, 50), np.int32)
    labels[:, :4], labels[:, -4:] = 311, 2
    features = name_features({311: "dark", 2: "bright"})
    viewer.add_labels(labels, name="mine", translate=(20, 8), features=features)
    widget = opened(viewer)
    widget.take_button.native.click()
    assert "Took 80 pixels" in settle(widget)
    assert np.array_equal(viewer.layers["a strokes"].data[20:30, 8:58], labels)
    assert agrees(viewer.layers["a classes"].data, np.where(TRUTH == 1, 311, 2))
    assert widget.teaching.names == {311: "dark", 2: "bright"}
    viewer.layers["a strokes"].undo()
    settle(widget)
    assert not widget.teaching.classifier.lessons


def test_points_are_taken_by_their_feature_or_as_the_selected_class(viewer):
    viewer.add_image(halves()[0], name="a")
    features = pd.DataFrame({"class": ["wood", "lake", "lake"]})
    viewer.add_points([(9, 50), (9, 9), (30, 12)], features=features, name="named")
    viewer.add_points([(30, 50), (500, 500)], name="plain")
    widget = opened(viewer)
    widget.take_button.native.click()
    assert "Click the class that plain marks" in settle(widget)
    for name in ("named", "plain"):
        pick(widget, 2)
        choose(widget.other_layer, name)
        widget.take_button.native.click()
        settle(widget)
    assert widget.teaching.names == {1: "lake", 2: "wood"}
    assert np.argwhere(viewer.layers["a strokes"].data == 2).tolist() == [[9, 50], [30, 50]]
    assert agrees(viewer.layers["a classes"].data)


def test_a_segmentation_is_a_starting_point(viewer):
    image = quadrants((48, 64))[0]
    result = nl.segment(image, 4).rename({4: "brightest"})
    nl.add_layers(viewer, result, viewer.add_image(image, name="a"))
    widget = opened(viewer)
    widget.take_button.native.click()
    assert "4 classes" in settle(widget)
    assert 0 < np.mean(viewer.layers["a strokes"].data != 0) < 0.25
    assert agrees(viewer.layers["a classes"].data, viewer.layers["a segments"].data)
    assert widget.teaching.names[4] == "brightest"


def test_too_many_labels_are_refused(viewer, taught):
    viewer.add_labels(np.arange(48 * 64).reshape(48, 64), name="objects")
    taught.take_button.native.click()
    assert "objects has 3,071 labels" in settle(taught)
    assert taught.teaching.labels == [1, 2]


@in_a_window
def test_behind_another_tab_it_leaves_new_images_alone(viewer, taught):
    other, _ = viewer.window.add_plugin_dock_widget("napari-llpd", "Batch", tabify=True)
    other.raise_()
    wait_until(lambda: not taught.is_visible)
    viewer.layers.remove("a")
    viewer.add_image(halves(1)[0], name="b")
    settle(taught)
    assert viewer.layers[-1].name == "b"
    taught.native.parentWidget().raise_()
    wait_until(lambda: "b classes" in viewer.layers)
