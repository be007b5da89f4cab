import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog, QLabel, QWidget

import napari_llpd as nl
from napari_llpd.plugin.layers.classes import class_colours
from napari_llpd.plugin.widgets.segment.widget import SegmentWidget
from tests.plugin.driving import choose, click, cube, dock, quadrants, run, settle, wait_until


@pytest.fixture
def widget(model):
    model.add_image(quadrants()[0], name="a")
    widget = SegmentWidget(model)
    widget.counter.set(4)
    run(widget)
    return widget


def test_one_click_on_the_sample_gives_what_the_function_gives(viewer):
    (source,) = viewer.open_sample("napari-llpd", "photograph")
    widget = dock(viewer)
    QTest.mouseClick(widget.run_button.native, Qt.MouseButton.LeftButton)
    settle(widget)
    layer, expected = viewer.layers[-1], nl.segment(source.data)
    np.testing.assert_array_equal(layer.data, expected.labels)
    assert layer.metadata["settings"] == dict(expected.settings)
    assert layer.metadata["result"].n_segments == expected.n_segments
    assert (widget.counter.wanted, widget.counter.number.value) == (None, expected.n_segments)


@pytest.mark.parametrize("preset", ["LLPDI", "L2I", "materials"])
def test_the_form_shows_the_presets_values_and_hides_those_that_do_not_apply(viewer, preset):
    viewer.add_image(quadrants()[0], name="a")
    widget = dock(viewer)
    widget.counter.set(4)
    choose(widget.form.controls["preset"], "LLPDE-sb")
    widget.preset.choice.value = preset
    run(widget)
    expected = nl.segment(viewer.layers["a"].data, 4, preset=preset).settings
    assert dict(widget.result.settings) == dict(expected)
    controls = widget.form.controls
    assert controls["alpha"].visible == controls["bandwidth"].visible == (preset != "materials")
    assert controls["region_size"].visible
    assert not controls["band_range"].visible


def test_dragging_the_count_recuts_in_place_and_keeps_labels(model, widget):
    layer, before = model.layers[-1], widget.result
    for count in (7, 6, 5, 2, 3):
        widget.counter.slider.value = count
    assert settle(widget) == "3 segments."
    assert model.layers[-1] is layer
    assert widget.result.model is before.model
    np.testing.assert_array_equal(layer.data, before.recut(3).labels)
    assert len(layer.features) == 4


@pytest.mark.parametrize("how", ["brush", "console", "assignment"])
@pytest.mark.parametrize("then", ["run", "recut"])
def test_edits_are_never_overwritten(model, widget, how, then):
    layer = model.layers[-1]
    if how == "brush":
        layer.paint((5, 5), 9)
    elif how == "console":
        layer.data[5, 5] = 9
    else:
        layer.data = np.full_like(layer.data, 9)
    edited = layer.data.copy()
    for count in (2, 3):
        widget.run() if then == "run" else widget.counter.set(count)
        settle(widget)
    np.testing.assert_array_equal(layer.data, edited)
    assert len(model.layers) == 3
    assert model.layers[-1].data.max() == (4 if then == "run" else 3)


def test_a_result_that_serves_as_input_is_not_replaced(model, widget):
    layer = widget.superpixels.value = model.layers[-1]
    widget.counter.set(2)
    run(widget)
    assert (layer.data.max(), model.layers[-1].data.max()) == (4, 2)


def test_strokes_act_as_they_are_painted_and_undone(viewer):
    viewer.add_image(quadrants()[0])
    widget = dock(viewer)
    widget.counter.set(4)
    run(widget)
    layer = viewer.layers[-1]
    widget.strokes.new_button.native.click()
    strokes = viewer.layers[-1]
    strokes.paint((5, 5), strokes.selected_label)
    widget.strokes.next_button.native.click()
    with strokes.block_history():
        strokes.paint((35, 45), strokes.selected_label, refresh=True)
        settle(widget)
        assert (layer.data[2, 20], layer.data[25, 30], layer.data.max()) == (1, 2, 2)
    assert viewer.layers.selection.active is strokes
    strokes.undo()
    settle(widget)
    assert layer.data.max() == 4
    assert strokes.data[5, 5] == 1


def test_removing_the_strokes_keeps_the_correction(model, widget):
    layer = model.layers[-1]
    widget.strokes.new()
    model.layers[-1].paint((5, 5), 7)
    model.layers[-1].paint((35, 45), 44)
    settle(widget)
    model.layers.pop()
    widget.copy()
    assert settle(widget).startswith("The result follows strokes")
    assert np.unique(layer.data).tolist() == [7, 44]


def test_the_features_table_fits_tooltips_and_row_numbers(model, widget):
    layer = model.layers[-1]
    assert layer.features["index"].tolist() == [0, 1, 2, 3, 4]
    assert layer.features["size"].tolist() == [0, 500, 500, 500, 500]
    assert "size: 500" in str(layer.get_status((5, 5), world=True))
    widget.counter.set(1)
    settle(widget)
    assert "size: 2000" in str(layer.get_status((5, 5), world=True))


def test_spectra_are_plotted_against_wavelength_in_the_labels_colours(viewer):
    data, wavelengths = cube(), np.linspace(400, 950, 12)
    viewer.add_image(data, metadata={"wavelengths": wavelengths, "bad_bands": (4,)})
    widget = dock(viewer)
    widget.counter.set(4)
    assert "Bands left out" in run(widget)
    layer = viewer.layers[-1]
    assert len(widget.spectra.plot.curves) == 4
    for label, curve in enumerate(widget.spectra.plot.curves, 1):
        pixels = data[:, layer.data == label]
        np.testing.assert_array_equal(curve.x, wavelengths)
        np.testing.assert_allclose(curve.y[5:], pixels.mean(axis=1)[5:], atol=1e-5)
        np.testing.assert_allclose(curve.spread, pixels.std(axis=1), atol=1e-5)
        np.testing.assert_allclose(curve.colour, layer.get_color(label))
        assert np.isnan(curve.y[4])


def test_names_stay_text_in_labels_and_tables(viewer, tmp_path):
    viewer.add_image(cube(2), channel_axis=0, name=["=1+1", "<b>x</b>"])
    widget = dock(viewer)
    choose(widget.picker.channels, "several")
    run(widget)
    widget.export(tmp_path / "table.csv")
    settle(widget)
    with (tmp_path / "table.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.reader(file))[-2:] == ["mean =1+1", "mean <b>x</b>"]
    widget.mask.value = viewer.add_labels(np.ones((9, 9), int), name="<i>mask</i>")
    widget.classes.table.item(0, 1).setText("<u>x</u>")
    assert "<i>mask</i>" in str([label.text() for label in widget.native.findChildren(QLabel)])
    for label in widget.native.findChildren(QLabel):
        assert "<" not in label.text() or label.textFormat() == Qt.TextFormat.PlainText


def test_extra_layers_follow_their_boxes_and_the_cut(model, widget):
    widget.extras["mean_image"].value = widget.extras["contour_map"].value = True
    widget.inspect.distance.value = "euclidean"
    widget.counter.set(2)
    settle(widget)
    result = widget.result
    np.testing.assert_array_equal(model.layers["a mean colours"].data, result.mean_image)
    np.testing.assert_array_equal(
        model.layers["a contour map"].data, result.contour_map("euclidean")
    )
    widget.extras["mean_image"].value = False
    assert "a mean colours" not in model.layers
    widget.form.write({"smoothing": "before"})
    widget.extras["smoothed"].value = True
    run(widget)
    np.testing.assert_array_equal(model.layers["a smoothed"].data, widget.result.smoothed_image)


def test_distances_follow_clicks_but_not_drags(model, widget):
    widget.inspect.follows_clicks.value = True
    for position, drag in [((5, 5), 0), ((30.2, 39.8), 0), ((5, 45), 20), ((-9, 5), 0)]:
        click(model, position, drag)
        settle(widget)
    expected = widget.result.distance_from((30, 40), "llpd")
    np.testing.assert_array_equal(model.layers["a distance"].data, expected)
    widget.inspect.expand()
    settle(widget)
    np.testing.assert_array_equal(widget.inspect.plot.curves[0].y, widget.result.eigenvalues)


def test_a_real_click_on_the_canvas_picks_the_pixel_under_it(viewer):
    viewer.add_image(quadrants((41, 51))[0], scale=(2, 3))
    widget = dock(viewer)
    run(widget)
    viewer.reset_view()
    children = widget.native.window().findChildren(QWidget)
    canvas = next(child for child in children if child.inherits("QOpenGLWidget"))
    centre = QPoint(canvas.width() // 2, canvas.height() // 2)
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=centre)
    assert widget.classes.table.selected == [viewer.layers[-1].data[20, 25]]
    widget.inspect.follows_clicks.value = True
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=centre)
    settle(widget)
    assert viewer.layers["Image distance"].metadata["pixel"] == (20, 25)


@pytest.mark.parametrize("n_channels", [3, 12])
def test_the_spectra_open_by_themselves_only_for_many_bands(model, n_channels):
    model.add_image(np.moveaxis(cube(n_channels), 0, 2), metadata={"channel_axis": 2})
    widget = SegmentWidget(model)
    run(widget)
    assert widget.spectra_fold.isExpanded() == (n_channels == 12)


@pytest.mark.parametrize(
    ("find", "preset"), [("connected regions", "regions"), ("recurring materials", "materials")]
)
def test_what_to_find_and_compare_are_asked_in_plain_sight(viewer, find, preset):
    source = viewer.add_image(quadrants((64, 64))[0])
    widget = dock(viewer)
    choose(widget.preset.choice, find)
    assert widget.compare.choice.visible
    choose(widget.compare.choice, "values and texture")
    widget.extras["feature_colours"].value = True
    run(widget)
    expected = nl.segment(source.data, preset=preset, features="texture")
    np.testing.assert_array_equal(viewer.layers["Image segments"].data, expected.labels)
    colours = viewer.layers["Image feature colours"].data
    np.testing.assert_array_equal(colours, expected.feature_colours)


def test_run_never_downloads_dinov2(model, widget, monkeypatch):
    monkeypatch.setattr("napari_llpd.features.pretrained.weights.downloaded_file", lambda: None)
    choose(widget.preset.choice, "connected regions")
    choose(widget.compare.choice, "values and DINOv2")
    assert "Press Download" in run(widget)


def test_a_new_colour_reaches_the_layer_and_changes_no_other(model, widget):
    layer = model.layers[-1]
    before = class_colours(layer, range(1, 5))
    layer.show_selected_label = True
    widget.classes.table.recoloured.emit(2, (1.0, 0.0, 0.0, 1.0))
    assert class_colours(layer, range(1, 5)) == before | {2: (1, 0, 0, 1)}


def test_false_colour_takes_infrared_red_and_green_and_hides_no_result(model):
    data = cube()
    model.add_image(data, metadata={"wavelengths": np.linspace(0.4, 0.95, 12)})
    widget = SegmentWidget(model)
    run(widget)
    widget.composite_button.native.click()
    settle(widget)
    picture = model.layers[1]
    assert picture.rgb
    assert picture.metadata["bands"] == (9, 5, 3)
    assert np.corrcoef(picture.data[..., 0].ravel(), data[9].ravel())[0, 1] > 0.99


def test_errors_and_notes_are_plain_sentences(model):
    widget = SegmentWidget(model)
    assert run(widget).startswith("Open an image first")
    model.add_image(np.full((20, 20), np.nan))
    assert "valid" in run(widget)
    model.add_image(np.ones((20, 20)))
    widget.form.controls["compactness"].value = "lots"
    assert run(widget) == "Compactness must be a number from 0.01 to 10000; got 'lots'."
    widget.reset()
    widget.counter.set(5)
    assert "only 1 can be told apart" in run(widget)


def test_a_run_does_not_stop_an_export(widget, tmp_path):
    for name in "ab":
        widget.export(tmp_path / f"{name}.csv")
    assert "segments in" in run(widget)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "b.csv"]
    widget.export(tmp_path / "no folder" / "a.csv")
    assert "no folder" in run(widget)


def test_a_table_is_offered_beside_its_image_and_gets_its_ending(model, tmp_path, monkeypatch):
    def answer(dialog):
        assert Path(dialog.selectedFiles()[0]) == tmp_path / "a.b segments.csv"
        dialog.selectFile("areas")
        return True

    monkeypatch.setattr(QFileDialog, "exec", answer)
    tifffile.imwrite(tmp_path / "a.b.tif", quadrants()[0])
    model.open(tmp_path / "a.b.tif", plugin="napari-llpd")
    run(widget := SegmentWidget(model))
    widget.export_button.native.click()
    settle(widget)
    assert (tmp_path / "areas.csv").exists()


def test_a_new_widget_takes_the_image_of_the_selected_result(model, widget):
    model.add_image(cube(), name="b")
    model.layers.selection.active = model.layers["a segments"]
    assert SegmentWidget(model).picker.image.value.name == "a"


def test_a_fold_that_is_opened_comes_into_sight(viewer):
    viewer.add_image(cube(30), metadata={"channel_axis": 0})
    run(widget := dock(viewer))
    region_size = widget.form.controls["region_size"].native
    widget.settings_fold.toggleButton().click()
    wait_until(lambda: not region_size.visibleRegion().isEmpty(), 5)
