"""Results lie on their source, whatever its axes and transforms."""

import dask.array
import numpy as np
import pytest

import napari_llpd as nl
from napari_llpd.plugin.layers import display
from napari_llpd.plugin.widgets.segment.widget import SegmentWidget
from tests.plugin.driving import choose, cube, dock, quadrants, run, settle

AFFINE = np.array([[1, 0, 0, 0], [0, 0.9, 0.2, 7], [0, -0.1, 1.1, -3], [0, 0, 0, 1]])


def test_every_pixel_has_its_source_pixels_world_position(viewer):
    source = viewer.add_image(
        cube(),
        scale=(2, 3, 0.5),
        translate=(5, -10, 20),
        rotate=30,
        shear=(0, 0, 0.3),
        affine=AFFINE,
        units=("nm", "um", "um"),
        axis_labels=("band", "y", "x"),
    )
    widget = dock(viewer)
    for name in ("superpixels", "mean_image", "embedding", "degree_map"):
        widget.extras[name].value = True
    run(widget)
    assert len(viewer.layers) == 6
    for layer in viewer.layers[1:]:
        for pixel in [(0, 0), (39, 0), (17, 49)]:
            own = layer.data_to_world((0,) * (layer.ndim - 2) + pixel)
            np.testing.assert_allclose(own[-2:], source.data_to_world((0, *pixel))[-2:])
        assert layer.units[-2:] == source.units[-2:]
        assert layer.axis_labels[-2:] == ("y", "x")
        assert not np.shares_memory(layer.affine.linear_matrix, source.affine.linear_matrix)


@pytest.mark.parametrize("axis", [1, 2])
def test_results_overlay_a_cube_at_every_band_wherever_its_band_axis_is(viewer, axis):
    source = viewer.add_image(np.moveaxis(cube(), 0, axis), scale=(2, 2, 2), translate=(1, 2, 3))
    widget = dock(viewer)
    choose(widget.picker.channels, f"axis {axis}")
    widget.counter.set(4)
    run(widget)
    layer, labels = viewer.layers[-1], widget.result.labels
    assert axis not in viewer.dims.displayed
    assert viewer.dims.nsteps[axis] == 12
    for band in (0, 5, 11):
        viewer.dims.set_current_step(axis, band)
        for pixel in [(2, 3), (35, 3), (35, 45)]:
            position = source.data_to_world(np.insert(pixel, axis, band))
            assert layer.get_value(position, world=True) == labels[pixel]
    assert layer.editable


def test_the_embedding_has_its_own_slider_and_shows_at_every_band(viewer):
    viewer.add_image(cube(60), axis_labels=("band", "y", "x"))
    widget = dock(viewer)
    widget.counter.set(4)
    widget.extras["embedding"].value = True
    run(widget)
    layer = viewer.layers["Image embedding"]
    for coordinate, band in [(0, 50), (2, 0), (1, 59)]:
        viewer.dims.set_current_step((0, 1), (coordinate, band))
        value = layer.get_value((coordinate, band, 30, 40), world=True)
        assert value == widget.result.embedding[coordinate, 30, 40] != 0


def test_the_scale_of_a_layer_counts_only_as_a_ratio(model):
    source, widget = model.add_image(quadrants()[0]), SegmentWidget(model)
    found = []
    for scale in (1, 0.1, 1e-6, 100):
        source.scale = (scale, scale)
        run(widget)
        found.append(widget.result.superpixels)
        np.testing.assert_allclose(model.layers[-1].scale, source.scale)
    assert len(model.layers) == 2
    assert all(np.array_equal(found[0], other) for other in found)


def test_spacing_comes_from_the_scale_in_one_unit(model):
    model.add_image(cube(), scale=(5, 1000, -1000), units=("um", "nm", "nm"))
    widget = SegmentWidget(model)
    run(widget)
    assert widget.result.image.aspect == (5, 1, 1)
    assert model.layers[-1].data.shape == (12, 40, 50)


@pytest.mark.parametrize("level", [0, 1, 2])
def test_a_multiscale_layer_offers_its_levels_and_each_covers_the_image(viewer, level):
    image = quadrants((128, 160))[0]
    source = viewer.add_image([image, image[::2, ::2], image[::4, ::4]], scale=(2, 3))
    widget = dock(viewer)
    assert widget.picker.level.visible
    assert widget.picker.level.value == 0
    widget.picker.level.value = level
    run(widget)
    layer = viewer.layers[-1]
    assert layer.data.shape == (128 >> level, 160 >> level)
    for own, its in [((-0.5, -0.5),) * 2, (np.subtract(layer.data.shape, 0.5), (127.5, 159.5))]:
        np.testing.assert_allclose(layer.data_to_world(own), source.data_to_world(its))


def test_frames_are_segmented_one_or_all(model):
    frames = np.stack([quadrants()[0], quadrants()[0][::-1] ** 2, np.sort(quadrants()[0], axis=0)])
    model.add_image(frames, axis_labels=("t", "y", "x"), scale=(10, 1, 1))
    widget = SegmentWidget(model)
    widget.counter.set(3)
    expected = [nl.segment(frame, 3).labels for frame in frames]
    model.dims.set_current_step(0, 2)
    run(widget)
    np.testing.assert_array_equal(model.layers[-1].data[2], expected[2])
    assert not model.layers[-1].data[:2].any()
    choose(widget.picker.frames, "all")
    assert run(widget).startswith("3 frames of 3 segments")
    series = nl.segment(nl.Cube(frames, None, axes="TYX"), 3)
    np.testing.assert_array_equal(model.layers[-1].data, series.labels)
    assert model.layers[-1].data_to_world((2, 0, 0))[0] == 20


def test_a_volume_with_channels_in_the_middle_shows_in_3d(viewer):
    viewer.add_image(np.stack([cube(10), cube(10) ** 2], axis=1), scale=(5, 1, 2, 2))
    widget = dock(viewer)
    assert widget.picker.channel_axis == 1
    run(widget)
    assert widget.result.image.aspect == (2.5, 1, 1)
    viewer.dims.ndisplay = 3
    assert viewer.dims.displayed == (0, 2, 3)


def test_lazy_results_are_computed_in_the_worker_and_huge_ones_become_a_pyramid(
    viewer, monkeypatch
):
    monkeypatch.setattr(display, "MAX_PLANE_SIDE", 1024)
    monkeypatch.setattr(display, "MAX_BYTES_IN_MEMORY", 1000)
    image = quadrants((32, 1100))[0]
    viewer.add_image(dask.array.from_array(image, chunks=256), contrast_limits=(0, 1))
    widget = dock(viewer)
    widget.form.write({"tile_size": 512})
    widget.counter.set(4)
    assert run(widget).startswith("4 segments")
    layer = viewer.layers[-1]
    assert isinstance(widget.result.labels, dask.array.Array)
    assert layer.multiscale
    assert isinstance(layer.data[0], np.memmap)
    np.testing.assert_array_equal(layer.data[0], widget.result.labels.compute())
    widget.counter.set(2)
    settle(widget)
    assert viewer.layers[-1] is layer
    assert layer.data[1].max() == 2


def test_add_layers_does_what_the_widget_does(model):
    source = model.add_image(np.moveaxis(cube(), 0, 2), translate=(3, 4, 5))
    result = nl.segment(source.data, 4, channel_axis=-1)
    layer, outlines = nl.add_layers(model, result, source, extras=["superpixels"])
    np.testing.assert_array_equal(layer.data[..., 0], result.labels)
    assert (layer.metadata["result"], layer.metadata["settings"]) == (result, dict(result.settings))
    assert outlines.contour == 1
    assert layer.features["size"].tolist() == [0, *result.statistics.sizes]

    widget = SegmentWidget(model)
    choose(widget.picker.channels, "axis 2")
    widget.counter.set(2)
    run(widget)
    assert len(model.layers) == 3
    assert layer.data.max() == 2


def test_add_layers_takes_hierarchies_levels_frames_and_stacks(model):
    image = quadrants()[0]
    tree = nl.segment_hierarchy(image)
    pyramid = model.add_image([np.kron(image, np.ones((2, 2))), image])
    (layer,) = nl.add_layers(model, tree, pyramid, level=1)
    np.testing.assert_array_equal(layer.data, tree.levels[1])
    assert tuple(layer.scale) == (2, 2)

    series = model.add_image(np.stack([image] * 3))
    assert nl.add_layers(model, tree, series, frame=2)[0].data.any(axis=(1, 2)).tolist() == [
        0,
        0,
        1,
    ]
    channels = model.add_image(cube(2), channel_axis=0)
    result = nl.segment(cube(2), channel_axis=0)
    _, means = nl.add_layers(model, result, channels, extras=["mean_image"])
    assert means.data.shape == (2, 40, 50)


def test_add_layers_names_what_is_wrong(model):
    source = model.add_image(quadrants()[0])
    result = nl.segment(source.data)
    with pytest.raises(TypeError, match="source must be an Image layer"):
        nl.add_layers(model, result, source.data)
    with pytest.raises(TypeError, match="result must come from"):
        nl.add_layers(model, result.labels, source)
    with pytest.raises(ValueError, match="extras must be"):
        nl.add_layers(model, result, source, extras=["colours"])
    with pytest.raises(ValueError, match=r"does not hold the result's \(40, 50\)"):
        nl.add_layers(model, result, model.add_image(np.zeros((9, 9))))
