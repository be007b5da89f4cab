"""Nothing that was taught is lost: not to another image, a closed dock or a restart."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from npe2 import PluginManager

import napari_llpd as nl
from napari_llpd.features.pretrained import weights
from napari_llpd.plugin.reader import add_file
from napari_llpd.plugin.widgets.classify import recent
from tests.plugin.classify.painting import (
    drag,
    halves,
    in_a_window,
    is_settled,
    opened,
    paint,
    pick,
    rename,
    restart,
    settle,
    shut,
    teach_halves,
)
from tests.plugin.driving import choose, run, wait_until


def switch(widget, name):
    choose(widget.picker.image, name)
    return settle(widget)


def visible(viewer):
    return {layer.name for layer in viewer.layers if layer.visible}


@pytest.fixture
def fields(tmp_path):
    PluginManager.instance().discover()
    (tmp_path / "fields").mkdir()
    paths = [tmp_path / "fields" / f"{name}.ome.tif" for name in "abc"]
    sizes = {"PhysicalSizeX": 1.0, "PhysicalSizeY": 1.0, "axes": "YX"}
    for seed, path in enumerate(paths):
        tifffile.imwrite(path, halves(seed)[0], metadata=sizes)
    return paths


def teach_two_fields(viewer, fields):
    """Class 1 on the first, and class 2 on the second."""
    first, second = (viewer.open(path, plugin="napari-llpd")[0] for path in fields[:2])
    widget = opened(viewer)
    rename(widget, 2, "gland")
    paint(widget, 2, (10, 50), (38, 54))
    switch(widget, first.name)
    assert paint(widget, 1, (10, 10), (38, 14)) == "2 classes, taught on 2 images."
    return widget, first.name, second.name


def test_strokes_stay_with_their_image_and_all_teach(viewer, fields):
    widget, a, b = teach_two_fields(viewer, fields)
    assert visible(viewer) == {a, f"{a} strokes", f"{a} classes"}
    switch(widget, b)
    assert visible(viewer) == {b, f"{b} strokes", f"{b} classes"}
    assert viewer.layers.selection.active.name == f"{b} strokes"
    for name, label in ((a, 1), (b, 2)):
        assert np.unique(viewer.layers[f"{name} strokes"].data).tolist() == [0, label]
        assert np.mean(viewer.layers[f"{name} classes"].data == halves()[1]) > 0.97


@in_a_window
def test_renaming_moving_and_removing_layers_lose_nothing(viewer, taught):
    image, strokes = viewer.layers["a"], viewer.layers["a strokes"]
    painted = strokes.data.copy()
    image.name, strokes.name = "field", "mine"
    image.scale, image.translate = (2, 2), (100, 0)
    settle(taught)
    assert np.array_equal(taught.teaching.classifier.strokes_on(image.data), painted)
    for layer in (strokes, viewer.layers["a classes"]):
        assert np.array_equal(layer.extent.world, image.extent.world)
    viewer.layers.remove(strokes)
    assert "mine still teaches" in settle(taught)
    pick(taught, 1)
    assert np.array_equal(viewer.layers["mine"].data, painted)
    viewer.layers.remove(image)
    assert "field was removed. What it taught is kept." in settle(taught)
    viewer.add_image(halves()[0], name="again")
    settle(taught)
    assert np.array_equal(viewer.layers["again strokes"].data, painted)


def test_a_stroke_is_learnt_though_its_image_goes_at_once(viewer, taught):
    taught.classes.add_button.native.click()
    drag(viewer, (44, 20), (44, 28))
    viewer.layers.remove("a")
    settle(taught)
    assert taught.teaching.classifier.classes == (1, 2, 3)


def test_new_pixels_are_a_new_image(viewer, taught):
    viewer.layers["a"].data = halves(1)[0][:, ::-1]
    assert "a has new pixels. What it taught is kept." in settle(taught)
    assert np.mean(viewer.layers["a classes"].data == 3 - halves()[1]) > 0.97
    assert viewer.layers["a strokes (earlier)"].data.any()
    assert not viewer.layers["a strokes"].data.any()


def test_identical_images_teach_together(viewer, taught):
    viewer.add_image(halves()[0], name="twin")
    switch(taught, "twin")
    taught.classes.add_button.native.click()
    paint(taught, 3, (44, 20), (44, 28))
    switch(taught, "a")
    assert paint(taught, 1, (5, 20), (9, 20)).startswith("3 classes")


def test_an_image_of_another_kind_holds_nothing_up(viewer, taught):
    viewer.add_image(np.dstack([halves(1)[0]] * 3), name="colour", rgb=True)
    assert "taught on 1 channel" in switch(taught, "colour")
    paint(taught, 1, (10, 10), (38, 14))
    switch(taught, "a")
    assert "The strokes on colour are not learnt" in paint(taught, 2, (44, 20), (44, 28))
    assert viewer.layers["a classes"].data[44, 24] == 2


def test_other_features_are_taught_with_all_strokes_or_refused(viewer, fields):
    widget, a, b = teach_two_fields(viewer, fields)
    choose(widget.compare.choice, "values")
    assert settle(widget) == "2 classes, taught on 2 images."
    assert widget.teaching.classifier.settings.features == "values"
    viewer.layers.remove(b)
    settle(widget)
    choose(widget.compare.choice, "auto")
    assert f"need the pixels of {b}" in settle(widget)
    assert widget.compare.choice.value == widget.teaching.classifier.settings.features == "values"
    widget.lessons.list.setCurrentRow(0)
    assert widget.lessons.list.currentItem().text() == f"{b} (not open)"
    widget.lessons.show_button.native.click()
    settle(widget)
    choose(widget.compare.choice, "auto")
    assert settle(widget) == "2 classes, taught on 2 images."
    assert widget.teaching.classifier.settings.features == "auto"
    widget.lessons.list.setCurrentRow(0)
    widget.lessons.forget_button.native.click()
    settle(widget)
    assert widget.teaching.classifier.taught_on == (a,)


@in_a_window
def test_the_dock_may_be_closed_at_any_time(viewer, taught):
    rename(taught, 1, "dark")
    taught.classes.add_button.native.click()
    drag(viewer, (44, 20), (44, 28))
    wait_until(lambda: taught.is_busy or is_settled(taught))
    shut(taught)
    viewer.layers["a strokes"].paint((4, 40), 4)
    widget = opened(viewer)
    assert settle(widget).startswith("4 classes")
    assert widget.classes.table.item(0, 1).text() == "dark"
    assert [layer.name for layer in viewer.layers] == ["a", "a classes", "a strokes"]


@in_a_window
def test_quit_without_saving_and_go_on(viewer, fields):
    widget, a, b = teach_two_fields(viewer, fields)
    before = {layer.name: layer.data.copy() for layer in viewer.layers}
    wait_until(recent.recent_work)
    restart(viewer)
    widget = opened(viewer)
    assert "2 images: class 1, gland" in widget.files.recent.current_choice
    widget.files.resume_button.native.click()
    assert settle(widget) == "2 classes, taught on 2 images."
    assert not widget.files.recent.value
    assert visible(viewer) == {a, f"{a} strokes", f"{a} classes"}
    for name in (f"{a} strokes", f"{b} strokes", f"{a} classes"):
        assert np.array_equal(viewer.layers[name].data, before[name])
    paint(widget, 1, (5, 20), (9, 20))
    taught = widget.teaching.classifier.strokes_on(halves()[0])
    assert np.count_nonzero(taught) > np.count_nonzero(before[f"{a} strokes"])


def test_go_on_with_a_numpy_file_of_the_command_line(viewer, tmp_path):
    np.save(tmp_path / "a.npy", halves()[0])
    add_file(viewer, tmp_path / "a.npy")
    teach_halves(opened(viewer))
    painted = viewer.layers["a strokes"].data.copy()
    restart(viewer)
    widget = opened(viewer)
    widget.files.resume_button.native.click()
    settle(widget)
    assert np.array_equal(viewer.layers["a strokes"].data, painted)


def test_a_saved_classifier_applies_as_it_opens(viewer, taught, tmp_path):
    taught.files.save(path := tmp_path / "halves.llpd")
    assert "Saved" in settle(taught)
    restart(viewer)
    viewer.add_image(image := halves(1)[0][::-1, ::-1], name="b")
    widget = opened(viewer)
    widget.files.open(path)
    settle(widget)
    assert [layer.name for layer in viewer.layers] == ["b", "b classes"]
    assert np.array_equal(viewer.layers[-1].data, nl.Classifier.load(path).predict(image))


def test_a_save_that_waits_for_a_stroke_is_not_lost_to_apply(viewer, taught, tmp_path):
    viewer.layers["a strokes"].paint((44, 20), 3)
    taught.files.save(tmp_path / "a.llpd")
    taught.run_button.native.click()
    settle(taught)
    assert nl.Classifier.load(tmp_path / "a.llpd").classes == (1, 2, 3)


def test_new_and_bad_files_lose_nothing(viewer, taught, tmp_path):
    painted = viewer.layers["a strokes"].data.copy()
    (tmp_path / "bad.llpd").write_text("not a classifier")
    taught.files.open(tmp_path / "bad.llpd")
    assert "bad.llpd is damaged" in settle(taught)
    taught.files.save(tmp_path / "bad.llpd" / "inside.llpd")
    assert "Saved" not in settle(taught)
    assert taught.teaching.can_predict
    taught.files.new_button.native.click()
    assert "under Recent" in settle(taught)
    assert not taught.teaching.classifier.lessons
    taught.files.resume_button.native.click()
    settle(taught)
    assert np.array_equal(viewer.layers["a strokes"].data, painted)


def test_the_user_is_told_if_work_cannot_be_kept(viewer, recent_folder):
    recent_folder.write_text("a file is in the way")
    viewer.add_image(halves()[0], name="a")
    widget = opened(viewer)
    teach_halves(widget)
    wait_until(lambda: widget.teaching.autosave.error)
    assert "not being kept" in paint(widget, 1, (5, 20), (9, 20))


@in_a_window
def test_on_to_the_folder(viewer, fields):
    widget, *_ = teach_two_fields(viewer, fields)
    widget.folder_button.native.click()
    settle(widget)
    batch = viewer.window.dock_widgets["Batch (LLPD)"]
    assert run(batch).startswith("3 labelled")
    table = pd.read_csv(batch.status.value.rpartition("The table is ")[2])
    areas = table[table["name"] == "gland"]["area (µm²)"]
    assert areas.tolist() == pytest.approx([48 * 32] * 3, rel=0.05)


def test_dinov2_is_never_downloaded_unasked(viewer, taught, monkeypatch):
    monkeypatch.setattr(weights, "downloaded_file", lambda: None)
    monkeypatch.setattr(weights, "load_network", lambda *_: pytest.fail("it would download"))
    choose(taught.compare.choice, "values and DINOv2")
    assert "Press Download" in settle(taught)
    choose(taught.compare.choice, "auto")
    assert settle(taught) == "2 classes, taught on 1 image."


def test_a_classifier_with_dinov2_opens_with_weights_from_a_folder(
    viewer, taught, dinov2, tmp_path, monkeypatch
):
    choose(taught.compare.choice, "values and DINOv2")
    taught.files.save(tmp_path / "a.llpd")
    settle(taught)
    before, folder = viewer.layers["a classes"].data.copy(), weights.downloaded_file().parent
    restart(viewer)
    monkeypatch.setattr(weights, "downloaded_file", lambda: None)
    viewer.add_image(halves()[0], name="a")
    widget = opened(viewer)
    widget.files.open(tmp_path / "a.llpd")
    assert "Press Download" in settle(widget)
    widget.compare.folder.value = str(folder)
    widget.compare.folder.chosen.emit()
    settle(widget)
    assert widget.teaching.classifier.settings.features == "dinov2"
    assert np.array_equal(viewer.layers["a classes"].data, before)
