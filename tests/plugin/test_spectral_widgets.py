"""Identify and unmix, the plot of spectra, and the examples that Find targets takes."""

from types import SimpleNamespace

import dask.array as da
import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication

import napari_llpd as nl
from napari_llpd.plugin.layers.classes import class_colours, class_names
from napari_llpd.plugin.widgets.identify.widget import IdentifyWidget
from napari_llpd.plugin.widgets.segment.widget import SegmentWidget
from napari_llpd.plugin.widgets.targets import TargetsWidget
from tests.plugin.driving import choose, click, close, cube, quadrants, run, settle, wait_until

DATA, TRUTH = cube() * 1e4, quadrants()[1]
BANDS = np.arange(400.0, 1000, 50)
MEANS = np.array([DATA[:, label == TRUTH].mean(axis=1) for label in (1, 2, 3, 4)])
NAMES = ["<b>x</b>", "=1+1", "sand"]


def add_cube(viewer, data=DATA, name="a", **keywords):
    metadata = {"channel_axis": 0, "wavelengths": BANDS, "wavelength_units": "nm"}
    return viewer.add_image(data, name=name, metadata=metadata, **keywords)


@pytest.fixture
def library_file(tmp_path):
    """The first three quadrants' materials, in micrometres and from 0 to 1."""
    header, rows = ",".join(["wavelength", *NAMES]), np.c_[BANDS / 1e3, MEANS[:3].T / 1e4]
    np.savetxt(tmp_path / "field.csv", rows, delimiter=",", header=header, comments="")
    return tmp_path / "field.csv"


@pytest.fixture
def widget(model, library_file):
    add_cube(model)
    model.add_labels(TRUTH.copy(), name="segments")
    widget = IdentifyWidget(model)
    widget.library.open(library_file)
    assert settle(widget) == "3 of 4 segments matched."
    yield widget
    close(widget)


def press(widget, button):
    button.native.click()
    return settle(widget)


def share_layers(viewer):
    return {one.name.split("share of ")[1]: one for one in viewer.layers if "share" in one.name}


def test_what_is_missing_is_named(model, tmp_path):
    widget = IdentifyWidget(model)
    assert "no segments" in run(widget)
    assert "Open an image" in press(widget, widget.unmixing.button)
    add_cube(model)
    model.add_labels(TRUTH)
    assert "Open a library" in run(widget)
    (tmp_path / "bad.csv").write_text("nm,a\n400,1\n500,x\n600,3")
    widget.library.open(tmp_path / "bad.csv")
    assert "Line 3 of bad.csv" in settle(widget)


def test_one_click_takes_the_names_and_spares_the_user_s(model, widget):
    shown = [widget.table.item(row, 2).text() for row in range(4)]
    assert [text.split("° ")[-1] for text in shown] == [*NAMES, "none"]
    widget.table.item(2, 1).setText("my beach")
    assert "Kept 1 name" in press(widget, widget.names_button)
    assert class_names(model.layers["segments"].features) == {
        1: NAMES[0],
        2: NAMES[1],
        3: "my beach",
    }
    assert [curve.name for curve in widget.spectra.plot.curves] == [
        "1 <b>x</b>",
        "2 =1+1",
        "3 my beach",
        "4",
    ]


def test_matches_and_spectra_follow_the_layer_as_edited(model, widget):
    layer = model.layers["segments"]
    layer.fill((0, 0), 9)
    settle(widget)
    assert widget.matches["match"].to_dict() == {2: NAMES[1], 3: NAMES[2], 4: None, 9: NAMES[0]}
    np.testing.assert_allclose(widget.spectra.plot.curves[-1].y, MEANS[0], rtol=1e-4)
    layer.undo()
    settle(widget)
    assert widget.matches.index.tolist() == [1, 2, 3, 4]


def test_a_clicked_segment_is_drawn_with_its_match_on_the_image_s_scale(model, widget):
    click(model, (0, 30, 5))
    segment, entry = widget.spectra.plot.curves
    assert (segment.name, entry.name[-4:], entry.is_dashed) == ("3", "sand", True)
    np.testing.assert_allclose(entry.y, MEANS[2], rtol=1e-4)


def test_abundance_layers_replace_their_own_and_take_the_segments_colours(model, widget):
    press(widget, widget.unmixing.button)
    expected = nl.unmix(DATA, nl.endmembers(TRUTH, DATA), channel_axis=0)
    layers = share_layers(model)
    assert list(layers) == ["label 1", "label 2", "label 3", "label 4"]
    np.testing.assert_allclose([layer.data for layer in layers.values()], expected, atol=1e-6)
    colour = class_colours(model.layers["segments"], [2])[2]
    np.testing.assert_allclose(layers["label 2"].colormap.colors[-1], colour)
    choose(widget.unmixing.materials, "best matches")
    press(widget, widget.unmixing.button)
    assert list(share_layers(model)) == NAMES


def test_ticked_entries_unmix_a_lazy_cube_without_segments(model, library_file):
    add_cube(model, da.from_array(DATA, (-1, 16, 16)), scale=(1, 30, 30))
    widget = IdentifyWidget(model)
    widget.library.open(library_file)
    settle(widget)
    choose(widget.unmixing.materials, "library")
    assert "tick" in press(widget, widget.unmixing.button)
    for row in (0, 2):
        widget.unmixing.entries.list.item(row).setCheckState(Qt.CheckState.Checked)
    press(widget, widget.unmixing.button)
    sand = share_layers(model)["sand"]
    assert sand.data[TRUTH == 3].mean() > 0.98 > 0.02 > sand.data[TRUTH == 1].mean()
    assert sand.scale.tolist() == [30, 30]


def test_reflectance_from_line_scan_references(model):
    gain = np.linspace(1, 2, 50) * np.ones((12, 3, 1))
    image = add_cube(model, 100 + DATA * gain[:, :1], scale=(1, 2, 2))
    widget = IdentifyWidget(model)
    assert "white reference" in press(widget, widget.reflectance.button)
    add_cube(model, 100 + 1e4 * gain, "WHITEREF_a")
    add_cube(model, 100 + 0 * gain, "dark")
    assert widget.picker.image.value == image
    press(widget, widget.reflectance.button)
    layer = widget.picker.image.value
    assert (layer.name, layer.scale.tolist()) == ("a reflectance", [1, 2, 2])
    np.testing.assert_allclose(layer.data, DATA / 1e4, atol=1e-6)
    np.testing.assert_array_equal(widget.picker.source().image().value.wavelengths, BANDS)


def test_reflectance_from_a_panel_in_the_image(model):
    add_cube(model)
    widget = IdentifyWidget(model)
    widget.reflectance.white.value = model.add_labels((TRUTH == 2).astype(np.uint8))
    widget.reflectance.panel.value = 50
    press(widget, widget.reflectance.button)
    found = model.layers["a reflectance"].data[:, TRUTH == 2]
    np.testing.assert_allclose(found.mean(axis=1), 0.5, rtol=1e-4)


def test_segment_s_plot_shows_the_cursor_s_pixel_and_a_library_entry(viewer, library_file):
    add_cube(viewer, scale=(1, 2, 2))
    segment, library = SegmentWidget(viewer), IdentifyWidget(viewer)
    viewer.window.add_dock_widget(segment)
    viewer.window.add_dock_widget(library, area="left")
    segment.counter.set(4)
    run(segment)
    segment.classes.collapse()
    library.library.open(library_file)
    settle(library)
    assert library.segments.value.name == "a segments"
    choose(segment.spectra.entry, "sand")
    np.testing.assert_allclose(segment.spectra.plot.curves[-1].y, MEANS[2], rtol=1e-4)

    plot = segment.spectra.plot
    wait_until(lambda: not plot.visibleRegion().isEmpty())
    before = plot.grab().toImage()
    for callback in viewer.mouse_move_callbacks:
        callback(viewer, SimpleNamespace(position=(0, 14, 62)))
    wait_until(lambda: plot.passing is not None)
    np.testing.assert_allclose(plot.passing.y, DATA[:, 7, 31])
    assert plot.grab().toImage() != before
    segment.spectra.point_at((0, -9, 0))
    assert plot.passing is None


def found_quadrant(model):
    scores = model.layers["a target score"].data
    return TRUTH.flat[scores.reshape(-1, *TRUTH.shape).max(axis=0).argmax()]


def test_find_targets_takes_an_entry_of_the_open_library(model, widget):
    targets = TargetsWidget(model)
    choose(targets.entry, "sand")
    run(targets)
    assert np.mean(model.layers["a targets"].data == (TRUTH == 3)) > 0.98


@pytest.mark.parametrize("form", ["decimal commas", "header", "wavelengths"])
def test_find_targets_reads_a_pasted_spectrum(model, form):
    add_cube(model)
    lines = [f"{value / 1e4:.4f}" for value in MEANS[1]]
    if form == "decimal commas":
        lines = [line.replace(".", ",") for line in lines]
    elif form == "header":
        lines = ["Reflectance", *lines]
    else:
        lines = [f"{band / 1e3}\t{line}" for band, line in zip(BANDS, lines, strict=True)]
    widget = TargetsWidget(model)
    QApplication.clipboard().setText("\r\n".join(lines))
    widget.spectrum.native.paste()
    run(widget)
    assert found_quadrant(model) == 2


def test_examples_apply_where_they_lie_and_to_their_image_and_frame(model):
    series = np.stack([DATA, DATA])
    first = model.add_image(series, name="a", metadata={"axes": "TCYX", "channel_axis": 1})
    model.dims.set_point(0, 0)
    widget = TargetsWidget(model)
    widget.example.value = model.add_labels(np.ones((3, 3), np.uint8), translate=(30, 40))
    run(widget)
    assert found_quadrant(model) == 4

    widget.click_button.native.click()
    clicks = model.layers[-1]
    clicks.add((0, 0, 5, 40))
    run(widget)
    assert found_quadrant(model) == 2
    model.dims.set_point(0, 1)
    assert "no point on frame 1" in run(widget)

    widget.picker.image.value = add_cube(model, name="b")
    assert clicks not in widget.example.choices
    widget.picker.image.value = first
    assert widget.example.value == clicks


def test_a_library_that_does_not_fit_and_removed_layers_leave_no_old_matches(model, widget):
    fitting = widget.library.value
    widget.library.opened.put(nl.Library(("far",), np.array([8e3, 9e3]), [[1, 2]]), "thermal")
    assert "share no band" in settle(widget)
    assert widget.matches is None
    widget.library.opened.put(fitting, "field")
    settle(widget)
    for name in ("a", "segments"):
        widget.unmixing.button.native.click()
        model.layers.remove(name)
        settle(widget)
        assert widget.matches is None
        assert not share_layers(model)
