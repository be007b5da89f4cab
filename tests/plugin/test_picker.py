"""The way of reading a layer is preset from it, shown, and repeated by Copy as Python."""

import numpy as np
import pytest
import tifffile
import zarr
from napari.layers import Image
from qtpy.QtWidgets import QApplication

from napari_llpd.plugin.layers.description import layer_axes
from napari_llpd.plugin.widgets.segment.widget import SegmentWidget
from tests.plugin.driving import choose, cube, dock, quadrants, run, settle


@pytest.mark.parametrize(
    ("shape", "keywords", "expected"),
    [
        ((64, 64), {}, (None, None, True)),
        ((64, 64, 3), {}, (2, None, True)),
        ((5, 64, 64, 4), {"axis_labels": "tyx"}, (3, 0, True)),
        ((10, 32, 32), {}, (None, None, False)),
        ((10, 32, 32), {"axis_labels": "zyx"}, (None, None, True)),
        ((10, 32, 32), {"axis_labels": ("Channel", "y", "x")}, (0, None, True)),
        ((10, 32, 32), {"metadata": {"channel_axis": -1}}, (2, None, True)),
        ((32, 32, 10), {"metadata": {"wavelengths": range(10)}}, (2, None, True)),
        ((4, 9, 2, 32, 32), {"axis_labels": "tzcyx"}, (2, 0, True)),
        ((30, 2, 32, 32), {}, (1, None, False)),
    ],
)
def test_axes_are_guessed_from_what_the_layer_says(shape, keywords, expected):
    if "axis_labels" in keywords:
        keywords = {"axis_labels": tuple(keywords["axis_labels"])}
    guess = layer_axes(Image(np.zeros(shape, np.uint8), **keywords))
    assert (guess.channel_axis, guess.time_axis, guess.is_sure) == expected


def test_unnamed_axes_are_a_visible_choice(viewer):
    viewer.add_image(cube(10, (32, 32)))
    widget = dock(viewer)
    assert widget.picker.channels.visible
    assert widget.picker.channels.current_choice == "one (grey values)"
    run(widget)
    assert viewer.layers[-1].data.shape == (10, 32, 32)
    choose(widget.picker.channels, "axis 0")
    run(widget)
    assert [layer.data.shape for layer in viewer.layers[1:] if layer.visible] == [(32, 32)]


def test_three_bands_are_colour_only_if_the_layer_says_so(model):
    model.add_image(np.moveaxis(cube(3, (20, 20)), 0, 2))
    widget = SegmentWidget(model)
    run(widget)
    assert (widget.result.image.rgb, widget.result.image.channel_axis) == (False, 2)
    widget.picker.image.value = model.add_image(np.moveaxis(cube(3, (64, 64)), 0, 2))
    run(widget)
    assert (widget.result.image.rgb, widget.result.settings.preset) == (True, "regions")


def test_a_tiffs_own_axes_and_no_data_value_are_used(model, tmp_path):
    data = cube()
    data[:, :5] = -9999
    tags = [(42113, "s", 0, "-9999", True)]
    options = {"photometric": "minisblack", "planarconfig": "separate", "metadata": None}
    tifffile.imwrite(tmp_path / "tile.tif", data, extratags=tags, **options)
    model.open(tmp_path / "tile.tif")
    run(SegmentWidget(model))
    np.testing.assert_array_equal(model.layers[-1].data == 0, data[0] == -9999)


def test_the_chosen_layers_survive_renaming(model):
    first, _ = (model.add_image(quadrants()[0], name=name) for name in "ab")
    widget = SegmentWidget(model)
    widget.picker.image.value = first
    run(widget)
    first.name = "c"
    assert widget.picker.image.value is first
    assert widget.picker.image.current_choice == "c"
    assert widget.result


def plain(model, widget):
    model.add_image(quadrants()[0], name='it\'s "grey"\\')


def colour_with_kmeans(model, widget):
    model.add_image(np.moveaxis(cube(3, (64, 64)), 0, 2))
    choose(widget.form.controls["preset"], "LLPDI")


def described_cube_with_a_mask_painted_in_one_band(model, widget):
    data = cube()
    data[3] = np.random.default_rng(0).random((40, 50)) * 50
    model.add_image(data, metadata={"bad_bands": (3,), "wavelengths": np.arange(12.0)})
    mask = np.zeros(data.shape, np.uint8)
    mask[7, 4:, 3:] = 1
    widget.mask.value = model.add_labels(mask)


def bands_last_with_own_superpixels(model, widget):
    model.add_image(np.moveaxis(cube(), 0, 2), scale=(2, 1, 1))
    choose(widget.picker.channels, "axis 2")
    blocks = 3 * np.arange(80).reshape(8, 10)
    widget.superpixels.value = model.add_labels(np.kron(blocks, np.ones((5, 5), int)))


def several_layers(model, widget):
    model.add_image(cube(3), channel_axis=0)
    choose(widget.picker.channels, "several")
    next(iter(widget.picker.companions.values())).value = False


def coarse_level_with_a_fine_mask(model, widget):
    image = quadrants((81, 100))[0]
    model.add_image([image, image[:80:2, ::2]])
    widget.picker.level.value = 1
    widget.mask.value = model.add_labels((np.indices(image.shape)[0] > 9).astype(np.uint8))


def one_frame_of_zarr(model, widget):
    model.add_image(zarr.array(cube(3)), axis_labels=("t", "y", "x"), contrast_limits=(0, 1))
    model.dims.set_current_step(0, 2)


def all_frames_with_channels(model, widget):
    data = np.stack([cube(5, seed=seed) for seed in range(2)], axis=1)
    model.add_image(data, axis_labels=("c", "t", "y", "x"))
    choose(widget.picker.frames, "all")


@pytest.mark.parametrize(
    "prepare",
    [
        plain,
        colour_with_kmeans,
        described_cube_with_a_mask_painted_in_one_band,
        bands_last_with_own_superpixels,
        several_layers,
        coarse_level_with_a_fine_mask,
        one_frame_of_zarr,
        all_frames_with_channels,
    ],
)
def test_the_copied_script_repeats_the_result(model, prepare):
    def assert_repeats():
        widget.copy_button.native.click()
        assert settle(widget).startswith("Copied")
        names = {"viewer": model}
        exec(QApplication.clipboard().text(), names)
        repeated = names["result"]
        assert dict(widget.result.settings) == dict(repeated.settings)
        shown = layer.data[2] if prepare is one_frame_of_zarr else layer.data
        np.testing.assert_array_equal(shown.squeeze(), repeated.labels)

    widget = SegmentWidget(model)
    prepare(model, widget)
    assert "segments in" in run(widget)
    layer = model.layers[-1]
    widget.counter.set(6)
    settle(widget)
    widget.source.layer.name += " renamed"
    assert_repeats()

    if prepare is all_frames_with_channels:
        return
    widget.strokes.new()
    strokes = model.layers[-1]
    strokes.data.squeeze()[..., 10, 10:20] = 3
    strokes.data.squeeze()[..., 30, 30:40] = 9
    strokes.refresh()
    settle(widget)
    assert set(np.unique(layer.data)) - {0} == {3, 9}
    assert_repeats()


def test_no_script_is_given_once_the_mask_has_changed(model):
    widget = SegmentWidget(model)
    described_cube_with_a_mask_painted_in_one_band(model, widget)
    run(widget)
    assert widget.result.left_out_bands == (3,)
    assert np.count_nonzero(widget.result.labels) == 36 * 47
    widget.mask.value.data[0] = 1
    widget.copy()
    assert "Run again" in settle(widget)
