"""Nothing that the user made is lost or ignored."""

import numpy as np
import pandas as pd
import pytest
from qtpy.QtWidgets import QApplication

import napari_llpd as nl
from napari_llpd.plugin.layers.outputs import labels_output
from napari_llpd.plugin.layers.results import place
from napari_llpd.plugin.layers.source import Source
from napari_llpd.plugin.widgets.hierarchy import HierarchyWidget
from napari_llpd.plugin.widgets.segment.widget import SegmentWidget
from napari_llpd.plugin.widgets.superpixels import SuperpixelsWidget
from tests.plugin.driving import choose, click, dock, exported, quadrants, run, series, settle


def segmented(model, image, **keywords):
    model.add_image(image, name="a", **keywords)
    widget = SegmentWidget(model)
    widget.counter.set(4)
    run(widget)
    return widget, model.layers[-1]


def sizes(labels):
    values, counts = np.unique(labels[labels != 0], return_counts=True)
    return dict(zip(values.tolist(), counts.tolist(), strict=True))


def listed_sizes(layer):
    table = layer.features
    return dict(table[table["size"] > 0][["index", "size"]].to_numpy().tolist())


def test_features_spectra_and_export_follow_filling_painting_and_undoing(model, tmp_path):
    image = quadrants()[0]
    widget, layer = segmented(model, np.stack([image, image]), metadata={"channel_axis": 0})
    layer.fill((5, 45), int(layer.data[5, 5]))
    layer.paint((30, 10), 9)
    for n_labels in (4, 3, 4):
        settle(widget)
        table = exported(widget, tmp_path)
        assert len(table) == len(widget.spectra.plot.curves) == n_labels
        assert listed_sizes(layer) == sizes(layer.data)
        assert dict(zip(table["label"], table["size"], strict=True)) == sizes(layer.data)
        means = [image[layer.data == label].mean() for label in table["label"]]
        np.testing.assert_allclose(table["mean 0"], means, rtol=1e-5)
        layer.undo()


def test_features_follow_a_layer_that_the_widget_has_let_go(model):
    widget, layer = segmented(model, quadrants()[0])
    layer.paint((5, 5), 9)
    run(widget)
    layer.fill((5, 5), 8)
    settle(widget)
    assert listed_sizes(layer) == sizes(layer.data)


@pytest.mark.parametrize("then", ["run", "recut"])
def test_an_added_column_spares_the_layer_and_outlasts_painting(model, tmp_path, then):
    widget, layer = segmented(model, quadrants()[0])
    layer.features["grade"] = ["", "a", "b", "c", "d"]
    layer.fill(tuple(np.argwhere(layer.data == 2)[0]), 1)
    settle(widget)
    assert exported(widget, tmp_path)["grade"].tolist() == ["a", "c", "d"]
    layer.undo()
    settle(widget)
    widget.run() if then == "run" else widget.counter.set(2)
    assert "a segments is kept" in settle(widget)
    assert layer.features["grade"].tolist()[1:] == ["a", "b", "c", "d"]
    assert (len(model.layers), layer.data.max()) == (3, 4)


def test_one_pixel_changed_in_a_large_layer_spares_it(model):
    volume = np.broadcast_to(np.uint8(1), (270, 512, 512))
    source = Source([model.add_image(volume, contrast_limits=(0, 1))])

    def shown():
        return place(model, "a widget", source, labels_output(source, "segments", [volume], 1), {})

    layer = shown()
    assert shown() is layer
    layer.data[5, 301, 77] = 9
    assert shown() is not layer
    assert layer.data[5, 301, 77] == 9


@pytest.mark.parametrize("kind", [SegmentWidget, HierarchyWidget, SuperpixelsWidget])
def test_a_run_replaces_only_its_own_frames(model, kind):
    model.add_image(series(), axis_labels=tuple("tyx"))
    widget = kind(model)
    for frame in (0, 3):
        model.dims.set_current_step(0, frame)
        run(widget)
    (layer,) = model.layers[1:]
    assert layer.data.all(axis=(1, 2)).tolist() == [True, False, False, True]
    choose(widget.picker.frames, "all")
    run(widget)
    layer.data[0, 0, 0] = 99
    before = layer.data.copy()
    choose(widget.picker.frames, "the one")
    widget.form.write({"region_size": 12})
    run(widget)
    assert len(model.layers) == 2
    assert before.all()
    np.testing.assert_array_equal(layer.data[:3], before[:3])


def test_a_widget_touches_only_its_own_layers(model):
    widget, _ = segmented(model, quadrants()[0])
    other = SuperpixelsWidget(model)
    other.form.write({"region_size": 13})
    run(other)
    layer = model.layers[-1]
    before = layer.data.copy()
    for is_ticked, n_layers in ((True, 4), (False, 3)):
        widget.extras["superpixels"].value = is_ticked
        settle(widget)
        assert len(model.layers) == n_layers
    assert layer in model.layers
    np.testing.assert_array_equal(layer.data, before)


@pytest.mark.parametrize("how", ["assigned", "in place", "another shape"])
def test_a_recut_takes_the_new_image_and_no_stale_script_is_given(model, how):
    widget, _ = segmented(model, quadrants()[0])
    source, other = model.layers[0], np.sort(quadrants(seed=1)[0], axis=0)[::-1] ** 2
    if how == "in place":
        source.data[...] = other
    else:
        source.data = other = other if how == "assigned" else other[:30]
    widget.copy()
    assert "Run again" in settle(widget)
    widget.counter.set(3)
    settle(widget)
    np.testing.assert_array_equal(model.layers[-1].data, nl.segment(other, 3).labels)
    widget.copy()
    settle(widget)
    exec(QApplication.clipboard().text(), names := {"viewer": model})
    np.testing.assert_array_equal(model.layers[-1].data, names["result"].labels)


@pytest.mark.parametrize("kind", [SegmentWidget, HierarchyWidget])
@pytest.mark.parametrize("edited", ["image", "mask"])
def test_the_slider_heeds_an_input_that_was_edited_in_place(model, kind, edited):
    image = model.add_image(quadrants()[0])
    widget = kind(model)
    widget.mask.value = mask = model.add_labels(np.ones((40, 50), np.uint8))
    run(widget)
    (image if edited == "image" else mask).data[:7] = np.nan if edited == "image" else 0
    if kind is SegmentWidget:
        widget.counter.set(3)
    else:
        widget.level.slider.value = 0
    settle(widget)
    assert model.layers[-1].data.any(axis=1).tolist() == [False] * 7 + [True] * 33


def test_another_level_spares_a_painted_hierarchy_and_says_so(model):
    model.add_image(quadrants()[0], name="a")
    widget = HierarchyWidget(model)
    run(widget)
    model.layers[-1].paint((5, 5), 99)
    widget.level.slider.value = 0
    assert "a hierarchy is kept" in settle(widget)
    assert model.layers["a hierarchy"].data[5, 5] == 99


def test_a_recut_says_that_it_sets_strokes_aside(model):
    widget, layer = segmented(model, quadrants()[0])
    widget.strokes.new()
    strokes = model.layers[-1]
    strokes.paint((5, 5), 7)
    strokes.paint((35, 45), 8)
    assert settle(widget) == "2 segments."
    widget.counter.set(3)
    assert "strokes are set aside" in settle(widget)
    assert layer.metadata["settings"]["n_segments"] == len(sizes(layer.data)) == 3
    widget.strokes.layer.value = strokes
    settle(widget)
    assert sorted(sizes(layer.data)) == [7, 8]


@pytest.mark.parametrize("kind", [SegmentWidget, HierarchyWidget])
@pytest.mark.parametrize("cause", ["nan", "mask"])
def test_a_frame_without_valid_pixels_is_zero_and_named(model, kind, cause):
    frames, mask = series(), np.ones((4, 40, 50), np.uint8)
    (frames if cause == "nan" else mask)[2] = np.nan if cause == "nan" else 0
    model.add_image(frames, axis_labels=tuple("tyx"), contrast_limits=(0, 1))
    widget = kind(model)
    widget.mask.value = model.add_labels(mask)
    choose(widget.picker.frames, "all")
    assert "rame 2" in run(widget)
    assert model.layers[-1].data.any(axis=(1, 2)).tolist() == [True, True, False, True]


def test_clicked_segments_are_merged_split_named_and_restored(model, tmp_path):
    widget, layer = segmented(model, quadrants()[0])
    classes, original = widget.classes, layer.data.copy()
    left, right = sorted(original[5, [5, 45]].tolist())
    layer.paint((30, 10), 9)
    settle(widget)
    painted = layer.data.copy()
    classes.table.item(right - 1, 1).setText("=water")
    for position in [(5, 5), (35, 45), (5, 45), (35, 45)]:
        click(model, position)
    assert classes.table.selected == [left, right]
    classes.merge_button.native.click()
    settle(widget)
    np.testing.assert_array_equal(layer.data, np.where(painted == right, left, painted))
    assert exported(widget, tmp_path).set_index("label")["name"][left] == "'=water"
    assert layer.metadata["result"].n_segments == 3

    click(model, (5, 5))
    classes.split_button.native.click()
    settle(widget)
    assert nl.metrics.vi(layer.data, [painted]) == pytest.approx(0, abs=1e-9)
    for _ in range(2):
        classes.undo_button.native.click()
        settle(widget)
    np.testing.assert_array_equal(layer.data, painted)
    assert layer.features["name"][right] == "=water"
    assert len(model.layers) == 2


def test_merges_and_names_are_in_the_script_and_spare_the_layer(model):
    widget, layer = segmented(model, quadrants()[0])
    widget.classes.table.select([1, 3])
    widget.classes.merge()
    settle(widget)
    widget.classes.rename(2, "sand")
    settle(widget)
    layer.features.loc[4, "name"] = "silt"
    widget.copy()
    assert settle(widget).endswith("console.")
    exec(QApplication.clipboard().text(), names := {"viewer": model})
    np.testing.assert_array_equal(names["result"].labels, layer.data)
    assert names["result"].names == {2: "sand", 4: "silt"}
    run(widget)
    assert (sorted(sizes(layer.data)), len(model.layers)) == ([1, 2, 4], 3)


def test_all_frames_share_their_classes_and_a_merge_holds_in_each(model, tmp_path):
    model.add_image(frames := series(), axis_labels=tuple("tyx"), scale=(5, 1, 1))
    model.layers[0].units = ("s", "um", "um")
    widget = SegmentWidget(model)
    widget.counter.set(4)
    choose(widget.picker.frames, "all")
    run(widget)
    layer = model.layers[-1]
    assert len(np.unique(layer.data[frames < 0.3])) == 1
    widget.classes.table.select([1, 2])
    widget.classes.merge()
    settle(widget)
    table = exported(widget, tmp_path)
    assert table["label"].tolist() == [1, 3, 4] * 4
    assert table["time (s)"].tolist() == np.repeat([0, 5, 10, 15], 3).tolist()


class Session:
    """Random steps, with a record of all that the user made: layer by layer, frame by frame."""

    def __init__(self, viewer, seed, folder):
        self.viewer, self.rng, self.folder = viewer, np.random.default_rng(seed), folder
        self.image = viewer.add_image(series(), axis_labels=tuple("tyx"))
        self.widget = dock(viewer)
        self.widget.counter.set(4)
        self.run()
        settle(self.widget)
        # What the widget last wrote, and the user's names and columns.
        self.written, self.features = {}, {}
        self.note_written({})

    @property
    def results(self):
        # A slice would be a LayerList, which listens to every event of its layers.
        return list(self.viewer.layers)[1:]

    @property
    def frame(self):
        return self.viewer.dims.current_step[0]

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def note_written(self, before):
        for layer in self.results:
            written = self.written.setdefault(layer, layer.data.copy())
            for frame, old in enumerate(before.get(layer, ())):
                if not np.array_equal(old, layer.data[frame]):
                    assert np.array_equal(old, written[frame]), "an edit was overwritten"
                    assert frame == self.frame or self.widget.picker.frames.value
                    written[frame] = layer.data[frame]

    def run(self):
        self.widget.picker.frames.value = bool(self.rng.random() < 0.2)
        self.widget.run_button.native.click()

    def recut(self):
        self.widget.counter.set(int(self.rng.integers(2, 7)))

    def paint(self):
        self.pick(self.results).paint(self.position(), int(self.rng.integers(10)))

    def fill(self):
        self.pick(self.results).fill(self.position(), int(self.rng.integers(1, 10)))

    def undo(self):
        self.pick(self.results).undo()

    def position(self):
        return (self.frame, *self.rng.integers((40, 50)))

    def merge(self):
        self.widget.classes.table.select(self.rng.permutation(5)[:3].tolist())
        self.widget.classes.merge_button.native.click()

    def rename_layer(self):
        self.pick(self.viewer.layers).name = f"layer {self.rng.integers(1000)}"

    def rename_class(self):
        table, layer = self.widget.classes.table, self.widget.find("segments")
        if table.rowCount():
            row, name = self.rng.integers(table.rowCount()), f"class {self.rng.integers(10**6)}"
            self.features.setdefault(layer, {})["name", int(table.item(row, 0).text())] = name
            table.item(row, 1).setText(name)

    def add_column(self):
        layer, column = self.pick(self.results), f"column {self.rng.integers(10**6)}"
        layer.features[column] = layer.features["index"] + 0.5
        cells = {(column, label): label + 0.5 for label in layer.features["index"]}
        self.features.setdefault(layer, {}).update(cells)

    def change_frame(self):
        self.viewer.dims.set_current_step(0, self.rng.integers(4))

    def swap_data(self):
        self.image.data = np.roll(series(), self.rng.integers(1, 15), axis=2)

    def export(self):
        layer = self.widget.find("segments")
        if layer.data.any():
            table = exported(self.widget, self.folder)
            frames, labels = np.indices(layer.data.shape)[0].ravel(), layer.data.ravel()
            pixels = pd.DataFrame({"t": frames, "label": labels, "v": self.image.data.ravel()})
            expected = pixels[labels > 0].groupby(["t", "label"])["v"].agg(["size", "mean"])
            found = table[["frame", "label", "size", "mean 0"]]
            np.testing.assert_allclose(found, expected.reset_index(), rtol=1e-5)

    def step(self):
        by_user = [self.paint, self.fill, self.undo, self.merge]
        others = [self.run, self.recut, self.rename_layer, self.rename_class, self.add_column]
        others += [self.change_frame, self.change_frame, self.swap_data, self.export]
        action, before = self.pick(by_user + others), {r: r.data.copy() for r in self.results}
        action()
        settle(self.widget)
        assert set(before) <= set(self.results)
        self.note_written({} if action in by_user else before)
        if action == self.merge:
            # A merged segment takes one of its parts' names.
            cells = self.features.get(layer := self.widget.find("segments"), {})
            for label in set(np.unique(before[layer])) - set(np.unique(layer.data)):
                cells.pop(("name", label), None)
        for layer in self.results:
            labels, table = layer.data[self.frame], layer.features.set_index("index")
            assert listed_sizes(layer) == sizes(labels), action.__name__
            for label in sizes(labels):
                mean = self.image.data[self.frame][labels == label].mean()
                assert table["mean 0"][label] == pytest.approx(mean, 1e-4), action.__name__
            for (column, label), value in self.features.get(layer, {}).items():
                assert table[column][label] == value, action.__name__


@pytest.mark.parametrize("seed", range(3))
def test_random_sequences_lose_nothing_and_keep_the_table_true(viewer, tmp_path, seed):
    session = Session(viewer, seed, tmp_path)
    for _ in range(40):
        session.step()
