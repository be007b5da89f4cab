"""Masks, strokes and examples apply where they lie, and belong to their image and frame."""

import affine
import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from napari.layers import Image, Labels, Points
from napari.layers._layer_actions import _duplicate_layer
from qtpy.QtWidgets import QApplication

import napari_llpd as nl
from napari_llpd.plugin.layers.source import Source
from napari_llpd.plugin.widgets.points import PointsWidget
from napari_llpd.plugin.widgets.segment.widget import SegmentWidget
from tests.plugin.driving import choose, cube, dock, exported, quadrants, run, series, settle


def test_a_mask_applies_where_it_lies_and_the_script_repeats_that(model):
    model.add_image(quadrants((80, 100))[0])
    widget = SegmentWidget(model)
    widget.mask.value = model.add_labels(np.ones((80, 100), np.uint8), translate=(50, 50))
    run(widget)
    labels, expected = model.layers[-1].data, np.zeros((80, 100), bool)
    expected[50:, 50:] = True
    np.testing.assert_array_equal(labels > 0, expected)
    widget.copy()
    settle(widget)
    exec(QApplication.clipboard().text(), names := {"viewer": model})
    np.testing.assert_array_equal(names["result"].labels, labels)


@pytest.mark.parametrize("seed", range(4))
def test_each_pixel_gets_the_label_that_napari_shows_on_it(seed):
    rng = np.random.default_rng(seed)

    def placement():
        scale, translate = rng.uniform(0.6, 1.5, 2), rng.uniform(-3, 3, 2)
        return {"scale": scale, "translate": translate, "rotate": rng.uniform(-30, 30) * (seed % 2)}

    image = Image(np.zeros((11, 13)), **placement())
    layer = Labels(rng.integers(1, 99, (9, 12), np.uint8), **placement())
    found = Source([image]).labels(layer, None).value
    for pixel in np.ndindex(11, 13):
        assert found[pixel] == (layer.get_value(image.data_to_world(pixel), world=True) or 0)


def test_labels_in_other_units_or_none_lie_on_their_image():
    source = Source([Image(np.zeros((4, 6)), scale=(2, 2), translate=(9, 9), units="um")])
    values = np.arange(24, dtype=np.uint8).reshape(4, 6)
    in_nanometres = Labels(values, scale=(2000, 2000), translate=(9000, 9000), units="nm")
    for layer in (in_nanometres, Labels(values)):
        np.testing.assert_array_equal(source.labels(layer, None).value, values)


def test_labels_and_points_belong_to_their_frame():
    source = Source([Image(np.zeros((4, 2, 5, 6)))], time_axis=0, channel_axis=1)
    one = Labels(np.ones((1, 2, 5, 6), np.uint8), translate=(2, 0, 0, 0))
    assert [source.labels(one, frame).value.any() for frame in range(4)] == [0, 0, 1, 0]
    assert source.labels(one, None).value.any(axis=(1, 2)).tolist() == [0, 0, 1, 0]
    unbanded = Labels(np.arange(4, dtype=np.uint8)[:, None, None] + np.zeros((5, 6), np.uint8))
    assert [source.labels(unbanded, frame).value.max() for frame in range(4)] == [0, 1, 2, 3]
    points = Points([(0, 0, 1, 1), (2, 1, 1.2, 2), (2, 0, 30, 1)], translate=(0, 0, 1, 0))
    assert source.points(points, 2).tolist() == [[2, 2]]


def test_a_mask_is_in_sight_and_stays_with_its_image_as_strokes_do(viewer):
    first, second = (viewer.add_image(quadrants()[0], name=name) for name in "ab")
    widget = dock(viewer)
    widget.picker.image.value = first
    widget.mask.value = mask = viewer.add_labels(np.uint8(quadrants()[1] > 1), name="my mask")
    assert (widget.in_use.visible, widget.in_use.value) == (True, "Mask: my mask")
    run(widget)
    widget.strokes.new()
    strokes = viewer.layers[-1]
    widget.picker.image.value = second
    run(widget)
    assert viewer.layers["b segments"].data.all()
    assert not widget.in_use.visible
    assert strokes not in widget.strokes.layer.choices
    widget.picker.image.value = first
    assert widget.mask.value is mask
    choose(widget.mask, "(none)")
    assert not widget.in_use.visible


def test_strokes_count_only_in_their_frame(model):
    model.add_image(series(), axis_labels=tuple("tyx"))
    widget = SegmentWidget(model)
    widget.counter.set(4)
    model.dims.set_current_step(0, 0)
    run(widget)
    widget.strokes.new()
    layer, strokes = model.layers[1:]
    strokes.paint((0, 5, 5), 7)
    strokes.paint((0, 35, 45), 8)
    settle(widget)
    model.dims.set_current_step(0, 2)
    run(widget)
    widget.strokes.layer.value = strokes
    settle(widget)
    assert [np.unique(frame).tolist() for frame in layer.data] == [[7, 8], [0], [1, 2, 3, 4], [0]]


def test_a_description_stays_with_its_image_and_is_read_at_each_run(model):
    data = cube()
    data[:, :5] = 0.5
    first, second = model.add_image(data), model.add_image(quadrants()[0])
    widget = SegmentWidget(model)
    widget.picker.image.value = first
    widget.picker.no_data.value = "0.5"
    widget.picker.image.value = second
    assert widget.picker.no_data.value == ""
    widget.picker.image.value = first
    first.metadata["channel_axis"] = np.int64(0)
    run(widget)
    np.testing.assert_array_equal(model.layers[-1].data == 0, data[0] == 0.5)


@pytest.mark.parametrize("is_duplicate", [False, True])
def test_a_geotiff_from_naparis_reader_is_described(model, tmp_path, is_duplicate):
    data = cube()
    data[:, :5] = -9999
    grid = {"crs": "EPSG:32633", "transform": affine.Affine(30, 0, 400_000, 0, -30, 5_000_000)}
    size = {"count": 12, "height": 40, "width": 50, "dtype": "float32", "interleave": "band"}
    with rasterio.open(tmp_path / "map.tif", "w", nodata=-9999, **grid, **size) as file:
        file.write(data)
    (layer,) = model.open(tmp_path / "map.tif", plugin="napari")
    if is_duplicate:
        _duplicate_layer(model.layers)
        layer = model.layers[-1]
    widget = SegmentWidget(model)
    widget.picker.image.value = layer
    widget.counter.set(1)
    run(widget)
    (row,) = exported(widget, tmp_path).to_dict("records")
    assert (row["area (m²)"], row["file"]) == (35 * 50 * 900, "map.tif")
    assert (row["centre x (m)"], row["centre y (m)"]) == (400_750, 5_000_000 - 22.5 * 30)
    widget.copy()
    settle(widget)
    exec(QApplication.clipboard().text(), names := {"viewer": model})
    assert names["result"].table()["centre x (m)"].tolist() == [400_750]


def test_an_imagej_stack_from_naparis_reader_has_its_voxel_size(model, tmp_path):
    metadata = {"axes": "ZYX", "spacing": 0.5, "unit": "um"}
    path = tmp_path / "stack.tif"
    tifffile.imwrite(path, cube(6), imagej=True, resolution=(10, 10), metadata=metadata)
    model.open(path, plugin="napari")
    widget = SegmentWidget(model)
    run(widget)
    assert exported(widget, tmp_path)["volume (µm³)"].sum() == pytest.approx(12_000 * 0.005)


@pytest.mark.parametrize("unit", ["um", "pixel"])
def test_tables_agree_between_the_levels_of_a_pyramid(model, tmp_path, unit):
    image = quadrants((128, 160))[0]
    model.add_image([image, image[::2, ::2]], scale=(2, 3), translate=(7, 9), units=unit)
    widget, tables = SegmentWidget(model), []
    widget.counter.set(4)
    for widget.picker.level.value in (0, 1):
        assert run(widget).startswith("4 segments")
        table = exported(widget, tmp_path).sort_values("mean 0")
        tables.append(table.filter(regex=r"^(area|centre .) \(").to_numpy())
    assert tables[0].shape == (4, 3)
    np.testing.assert_allclose(*tables, rtol=0.01)


def test_channels_that_napari_opens_as_layers_are_segmented_together(model):
    truth = quadrants()[1]
    model.add_image(np.float32([truth > 2, truth % 2]), channel_axis=0)
    widget = SegmentWidget(model)
    widget.counter.set(4)
    run(widget)
    assert len(np.unique(model.layers[-1].data[::39, ::49])) == 4
    choose(widget.picker.channels, "one")
    run(widget)
    assert widget.result.image.n_channels == 1


def test_the_frame_on_show_is_found_in_the_viewers_units(model):
    keywords = {"axis_labels": tuple("tyx")}
    model.add_image(np.zeros((200, 40, 50)), units=("s", "um", "um"), **keywords)
    model.add_image(series(), units=("min", "um", "um"), **keywords)
    model.dims.set_point(0, 120)
    run(SegmentWidget(model))
    assert model.layers[-1].data.any(axis=(1, 2)).tolist() == [0, 0, 1, 0]


def test_points_are_clustered_in_one_unit(model):
    rng = np.random.default_rng(0)
    points = rng.normal(0, 1, (200, 3)) * (1000, 1, 1) + np.repeat([[0, 0, 0], [0, 0, 30]], 100, 0)
    layer = model.add_points(points, units=("nm", "um", "um"))
    assert run(PointsWidget(model)).startswith("2 clusters")
    assert layer.features["llpd_cluster"][:100].mode()[0] != layer.features["llpd_cluster"][199]


@pytest.mark.parametrize("is_first", [True, False])
def test_the_embeddings_axis_leaves_napari_its_units(model, is_first):
    source = model.add_image(quadrants()[0], units="um")
    widget = SegmentWidget(model)
    widget.extras["embedding"].value = True
    for step in ("run", "add")[:: 1 if is_first else -1]:
        widget.picker.image.value = source
        run(widget) if step == "run" else model.add_image(cube(), units="um")
    assert "Image embedding" in model.layers
    assert model.layers.extent.units is not None


def test_the_embedding_has_its_units_before_napari_sees_it(model):
    model.add_image(series(), axis_labels=tuple("tyx"), units=("s", "um", "um"))
    model.add_image(quadrants()[0], units="um")
    seen = []
    model.layers.events.inserted.connect(lambda e: seen.append(e.value.units), position="first")
    nl.add_layers(model, nl.segment(quadrants()[0], 4), model.layers[1], extras=["embedding"])
    assert seen[0] == model.layers[0].units


def test_a_series_in_several_layers_is_read_frame_by_frame():
    layers = [Image(series()), Image(series() ** 2)]
    whole = Source(layers, time_axis=0).image().value
    assert not isinstance(whole.data, np.ndarray)
    np.testing.assert_array_equal(whole.frame(2).data, [layer.data[2] for layer in layers])
    np.testing.assert_array_equal(whole.data, [layer.data for layer in layers])


def test_a_two_channel_ome_zarr_is_segmented_with_both(model, tmp_path):
    truth, group = quadrants()[1], zarr.open_group(tmp_path / "a.ome.zarr", mode="w", zarr_format=2)
    group["0"] = np.float32([truth > 2, truth % 2])
    axes = [{"name": "c", "type": "channel"}, *({"name": n, "type": "space"} for n in "yx")]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 2, 2]}]}
    group.attrs["multiscales"] = [{"version": "0.4", "axes": axes, "datasets": [level]}]
    model.open(tmp_path / "a.ome.zarr", plugin="napari-llpd")
    widget = SegmentWidget(model)
    widget.counter.set(4)
    run(widget)
    assert len(np.unique(model.layers[-1].data[::39, ::49])) == 4
