import dask.array as da
import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication

import napari_llpd as nl
from napari_llpd.plugin.widgets.measure import MeasureWidget, sheet
from napari_llpd.plugin.widgets.segment.widget import SegmentWidget
from tests.plugin.driving import choose, click, close, dock, quadrants, run, series, settle

Y, X = np.mgrid[:60, :100]


def discs(count):
    """A row of discs that touch."""
    return (np.hypot(Y - 30, X - 15 - 21 * np.arange(count)[:, None, None]) < 12).any(axis=0)


@pytest.fixture
def opened(panels):
    def open_on(viewer):
        settle(widget := MeasureWidget(viewer))
        return widget

    return open_on


def shown(widget, heading):
    """A column as the user reads it."""
    assert not settle(widget).endswith("Error")
    table = widget.view.model()
    column = table.headings.index(heading)
    return [table.index(row, column).data() for row in range(table.rowCount())]


def add_film(viewer, counts=(2, 0, 4)):
    masks = np.stack([discs(count) for count in counts])
    place = {"scale": (30, 0.5, 0.5), "units": ("s", "um", "um"), "axis_labels": ("t", "y", "x")}
    viewer.add_image(masks + np.random.default_rng(0).normal(0, 0.05, masks.shape), **place)
    return viewer.add_labels(masks.astype(np.uint8) + 1, name="classes", **place)


def test_the_table_is_in_real_units_and_follows_edits(model, opened):
    image, labels = quadrants()
    place = {"scale": (2, 2), "units": "um"}
    own = model.add_image(image, **place)
    model.add_image(np.zeros((7, 9)), name="another", **place)
    layer = model.add_labels(labels, **place)
    widget = opened(model)
    assert shown(widget, "area (µm²)") == ["2000"] * 4
    np.testing.assert_allclose(widget.tables.labels["mean 0"], [0.25, 0.5, 0.75, 1], atol=0.01)
    layer.fill((0, 49), 1)
    assert shown(widget, "size") == ["1000", "500", "500"]
    layer.undo()
    assert shown(widget, "label") == ["1", "2", "3", "4"]
    layer.data = labels * 1000
    assert shown(widget, "label")[-1] == "4000"
    own.data = image * 0 + 7
    assert shown(widget, "mean 0") == ["7"] * 4
    own.scale = layer.scale = (1, 1)
    assert shown(widget, "area (µm²)") == ["500"] * 4
    model.layers.remove(own)
    assert shown(widget, "area (µm²)") == ["500"] * 4
    assert "mean 0" not in widget.tables.labels
    model.layers.clear()
    assert (widget.view.model().rowCount(), run(widget)) == (0, widget.summary.value)


def test_a_row_selects_its_label_and_the_reverse(model, opened):
    layer = model.add_labels(quadrants()[1] * 10, translate=(100, 0))
    widget = opened(model)
    widget.view.horizontalHeader().sectionClicked.emit(0)
    widget.view.horizontalHeader().sectionClicked.emit(0)
    assert shown(widget, "label") == ["40", "30", "20", "10"]
    model.scene.camera.center, model.scene.camera.zoom = (0, 0), 100
    widget.view.selectRow(1)
    assert (layer.selected_label, model.scene.camera.center[1:]) == (30, (130, 12))
    layer.selected_label = 10
    assert widget.view.selected["label"] == 10
    click(model, (105, 40))
    assert widget.view.selected["label"] == layer.selected_label == widget.classes.value == 20
    layer.paint((0, 0), 50)
    assert shown(widget, "label")[0] == "50"
    assert widget.view.selected["label"] == 20


def test_a_background_class_is_clear_and_keeps_its_pixels(model, opened):
    labels = quadrants()[1]
    layer = model.add_labels(labels.copy())
    widget, before = opened(model), layer.colormap.map(np.arange(1, 5))
    widget.view.selectRow(1)
    widget.selection.background.value = True
    assert layer.colormap.map(np.arange(1, 5))[:, 3].tolist() == [1, 0, 1, 1]
    widget.view.selectRow(0)
    assert not widget.selection.background.value
    widget.view.selectRow(1)
    widget.selection.background.value = False
    np.testing.assert_allclose(layer.colormap.map(np.arange(1, 5)), before)
    np.testing.assert_array_equal(layer.data, labels)


def test_a_background_among_many_labels_is_the_only_one_hidden(model, opened):
    layer = model.add_labels(np.arange(1, 301).reshape(15, 20))
    widget = opened(model)
    widget.selection.background.value = True
    assert np.flatnonzero(layer.colormap.map(np.arange(301))[:, 3] == 0).tolist() == [0, 1]


def test_export_has_the_layer_as_it_is_with_the_users_columns(model, opened, tmp_path):
    layer = model.add_labels(quadrants()[1])
    widget = opened(model)
    layer.features = {"index": [1, 2], "name": ["=1+1", "<b>x</b>"], "grade": [3, 5]}
    assert shown(widget, "name") == ["=1+1", "<b>x</b>", "", ""]
    layer.data[layer.data == 4] = 3
    widget.export(str(tmp_path / "table.csv"))
    assert settle(widget).startswith("Saved 3 rows")
    table = pd.read_csv(tmp_path / "table.csv")
    assert table[["name", "size", "grade"]].iloc[0].tolist() == ["'=1+1", 500, 3]
    assert table["size"][2] == 1000
    widget.export(str(tmp_path / "no folder" / "table.csv"))
    assert "no folder" in settle(widget)
    assert not widget.status.value.startswith("Saved")


def test_counting_objects_in_each_frame(model, opened, tmp_path):
    classes = add_film(model)
    model.dims.set_current_step(0, 2)
    widget = opened(model)
    assert run(widget).startswith("Found 4 objects")
    objects = widget.measured.value
    assert objects.data.max(axis=(1, 2)).tolist() == [0, 0, 4]
    choose(widget.picker.frames, "all")
    assert run(widget).startswith("Found 6 objects in 3 frames")
    assert (widget.measured.value, len(model.layers), classes.visible) == (objects, 3, False)
    np.testing.assert_array_equal(objects.data > 0, classes.data == 2)
    widget.view.selectRow(1)
    assert (model.dims.current_step[0], objects.selected_label) == (0, 2)
    choose(widget.rows, "counts")
    assert (shown(widget, "count"), shown(widget, "time (s)")) == (list("204"), ["0", "30", "60"])
    objects.fill((0, 30, 15), 0)
    widget.export(str(tmp_path / "counts.csv"))
    assert shown(widget, "count") == list("104")
    assert pd.read_csv(tmp_path / "counts.csv")["count"].tolist() == [1, 0, 4]
    run(widget)
    assert widget.measured.value is not objects
    assert objects.data[0, 30, 15] == 0


def test_the_table_follows_the_slider_and_an_edit_measures_one_frame(model, opened, monkeypatch):
    layer = add_film(model)
    model.dims.set_current_step(0, 0)
    widget = opened(model)
    model.dims.set_current_step(0, 1)
    assert (shown(widget, "frame"), shown(widget, "label")) == (["1"], ["1"])
    choose(widget.picker.frames, "all")
    assert shown(widget, "frame") == list("00122")
    calls = []
    monkeypatch.setattr(sheet, "measure", lambda *a, **k: calls.append(1) or nl.measure(*a, **k))
    layer.fill((1, 0, 0), 7)
    assert (shown(widget, "label"), len(calls)) == (list("12712"), 1)


def test_objects_without_an_image(model, opened):
    model.add_labels(discs(3).astype(np.uint8))
    widget = opened(model)
    assert run(widget).startswith("Found 3 objects")
    widget.form.write({"min_size": 10_000})
    assert run(widget).startswith("Found 0 objects")
    assert (shown(widget, "label"), len(model.layers)) == ([], 2)


def test_labels_of_a_coarse_level_have_the_fine_levels_areas(model, opened):
    image, labels = quadrants()
    fine = image.repeat(2, axis=0).repeat(2, axis=1)
    model.add_image([da.from_array(fine, 32), da.from_array(image, 32)], units="m")
    model.add_labels(da.from_array(labels, 16), scale=(2, 2), translate=(0.5, 0.5), units="m")
    widget = opened(model)
    coarse = shown(widget, "area (m²)"), shown(widget, "centre x (m)")
    assert (shown(widget, "size"), coarse[0]) == (["500"] * 4, ["2000"] * 4)
    choose(widget.picker.level, "level 0")
    assert (shown(widget, "area (m²)"), shown(widget, "centre x (m)")) == coarse


def test_a_cancelled_table_does_not_pass_for_the_layers(model, opened):
    layer = model.add_labels(quadrants()[1])
    widget = opened(model)
    layer.fill((0, 0), 9)
    widget.cancel()
    settle(widget)
    assert not widget.view.isEnabled()
    widget.again.native.click()
    assert shown(widget, "label")[-1] == "9"
    assert widget.view.isEnabled()


def test_a_long_table_formats_only_the_rows_in_sight(viewer, opened, monkeypatch):
    from napari_llpd.plugin.controls import table as view

    calls, original = [], view.cell_text
    monkeypatch.setattr(view, "cell_text", lambda *cell: calls.append(1) or original(*cell))
    layer = viewer.add_labels(np.arange(1, 100_001, dtype=np.int32).reshape(250, 400))
    widget = opened(viewer)
    widget.show()
    layer.selected_label = 77_777
    widget.view.grab()
    assert widget.view.rowAt(0) <= 77_776 <= widget.view.rowAt(widget.view.viewport().height() - 1)
    assert 0 < len(calls) < 2000


def test_a_closed_widget_leaves_the_layer_alone_and_catches_up_when_reopened(viewer):
    layer = viewer.add_labels(quadrants()[1])
    widget = dock(viewer, "Measure")
    settle(widget)
    viewer.window.remove_dock_widget(widget.native)
    layer.fill((0, 0), 9)
    assert widget.jobs.is_idle
    viewer.window.add_dock_widget(widget, name="Measure")
    assert shown(widget, "label") == ["2", "3", "4", "9"]
    viewer.window.remove_dock_widget(widget.native)
    close(widget)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    layer.selected_label, layer.scale = 3, (2, 2)
    layer.fill((0, 0), 8)


def test_a_result_for_all_frames_is_measured_in_all(model, opened):
    model.add_image(series(), axis_labels=tuple("tyx"))
    segment = SegmentWidget(model)
    segment.counter.set(4)
    choose(segment.picker.frames, "all")
    run(segment)
    assert opened(model).summary.value == "16 labels in 4 frames, 4 in each."
