"""Files dropped on napari, and labels saved from it."""

from functools import partial

import numpy as np
import pytest
import rasterio
import tifffile
from napari._app_model import get_app_model
from npe2 import PluginManager
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import napari_llpd as nl
from napari_llpd.io import stored
from napari_llpd.plugin.launch import show
from napari_llpd.plugin.layers.classes import (
    class_colours,
    class_names,
    set_class_colours,
    set_class_names,
)
from napari_llpd.plugin.layers.composite import composite_output
from napari_llpd.plugin.layers.placement import open_images
from napari_llpd.plugin.widgets.segment.widget import SegmentWidget
from tests.io.awkward import (
    CASES,
    QUADRANTS,
    UTM,
    assert_quadrants,
    built,
    quadrants,
    write_geotiff,
    write_ome_zarr,
)
from tests.io.writers import write_envi
from tests.plugin.driving import close, pause, remove_layers, run

OURS = "napari-llpd"
PICTURES = [name for name in CASES if name.endswith((".png", ".jpg"))]
BY_NAPARI = [*PICTURES, *(name for name in CASES if name.endswith((".tif", ".btf", ".zarr")))]
BY_US = [name for name in CASES if name not in (*PICTURES, "classes.hdr")]


@pytest.fixture(autouse=True, scope="module")
def readers():
    """A viewer without a window looks for no plugins."""
    PluginManager.instance().discover()


def segmented(viewer, n_segments=4):
    widget = SegmentWidget(viewer)
    widget.counter.set(n_segments)
    run(widget)
    close(widget)
    return viewer.layers[-1]


def world_box(layer):
    return np.array([layer.data_to_world(np.array(layer.data.shape) * end - 0.5) for end in (0, 1)])


def save(layer, path):
    assert layer.save(str(path), plugin=OURS) == [str(path)]
    return path


@pytest.mark.parametrize(
    ("name", "plugin"), [*((n, OURS) for n in BY_US), *((n, "napari") for n in BY_NAPARI)]
)
def test_a_dropped_file_needs_only_run(model, tmp_path, name, plugin):
    (image,) = model.open(built(name, tmp_path), plugin=plugin)
    labels = segmented(model)
    assert_quadrants(labels.data, CASES[name].n_missing)
    shown = [axis - model.dims.ndim for axis in model.dims.displayed]
    assert [labels.data.shape[axis] for axis in shown] == [32, 40]
    if spacing := CASES[name].fields.get("spacing"):
        assert labels.metadata["spacing"][-len(spacing) :] == spacing
        assert plugin != OURS or tuple(image.scale[-len(spacing) :]) == spacing


def test_pictures_need_no_choice_of_reader(model, tmp_path):
    for name in PICTURES:
        assert model.open(built(name, tmp_path), plugin=None)


@pytest.mark.parametrize("plugin", [OURS, "napari"])
def test_contrast_comes_from_the_valid_pixels(model, tmp_path, plugin):
    data = quadrants(7, "f4", 5000)
    data[:, :, :9] = data[3] = -32768
    (layer,) = model.open(
        write_geotiff(tmp_path / "a.tif", data, nodata=-32768, interleave="band"), plugin=plugin
    )
    close(SegmentWidget(model))
    assert 500 < layer.contrast_limits[0] < layer.contrast_limits[1] < 4500


@pytest.mark.parametrize("size", [30, 0.02])
def test_neighbouring_maps_lie_side_by_side(viewer, tmp_path, size):
    for name, (row, column) in {"west.tif": (0, 0), "east.tif": (1, 40)}.items():
        where = rasterio.Affine(size, 0, 380000 + column * size, 0, -size, 5820000 - row * size)
        viewer.open(write_geotiff(tmp_path / name, quadrants(1), transform=where), plugin=OURS)
    west, east = viewer.layers
    assert_allclose(west.world_to_data(east.data_to_world((0, 0))), (1, 40), atol=1e-6)
    assert str(west.units[0]) == "meter"
    # As the graphics card gets it.
    assert_allclose(east.translate.astype("f4"), east.translate, 0, size / 8)


def test_a_classification_can_be_painted(model, tmp_path):
    (layer,) = model.open(built("classes.hdr", tmp_path), plugin=OURS)
    layer.paint((3, 3), 4)
    assert layer.data[3, 3] == 4
    assert class_names(layer.features) == CASES["classes.hdr"].fields["class_names"]
    assert class_colours(layer, [1]) == {1: (0, 0, 1, 1)}
    back = nl.read_cube(save(layer, tmp_path / "classes.hdr"))
    assert (back.data[3, 3], back.class_names[4], back.class_colours[2]) == (
        4,
        "roof",
        (150, 90, 40),
    )


def test_false_colours_heed_the_header(viewer, tmp_path):
    viewer.open(built("scaled_reflectance.hdr", tmp_path), plugin=OURS)
    assert composite_output(next(open_images()))[1] == (4, 2, 0)
    wavenumbers = "wavelength units = Wavenumber\nwavelength = {9000, 11800, 15100, 18200, 25000}"
    viewer.open(write_envi(tmp_path, quadrants(5), extra=wavenumbers), plugin=OURS)
    assert composite_output(next(open_images()))[1] == (1, 2, 3)


def test_a_large_pyramid_opens_lazily(model, tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "MAX_EAGER_BYTES", 0)
    data = quadrants(2, "u2", 1000)[None, :, None]
    path = write_ome_zarr(tmp_path / "a.ome.zarr", data, (1, 1, 1, 2, 2), n_levels=2)
    (layer,) = model.open(path, plugin=OURS)
    assert [(level.shape, hasattr(level, "dask")) for level in layer.data] == [
        ((2, 32, 40), True),
        ((2, 16, 20), True),
    ]
    assert 150 < layer.contrast_limits[0] < layer.contrast_limits[1] < 850


def test_files_open_as_a_stack(model, tmp_path):
    planes = quadrants(3)
    paths = [write_geotiff(tmp_path / f"B{n}.tif", planes[n : n + 1]) for n in range(3)]
    (layer,) = model.open(paths, plugin=OURS, stack=True)
    assert_array_equal(layer.data, planes)
    assert layer.metadata["crs"] == UTM["crs"]


def two_channel_volume(folder):
    metadata = {"axes": "ZCYX", "spacing": 5, "unit": "um"}
    data = quadrants(2)[None].repeat(6, axis=0)
    tifffile.imwrite(folder / "a.tif", data, imagej=True, resolution=(0.5, 0.5), metadata=metadata)
    return folder / "a.tif"


@pytest.mark.parametrize(
    ("plugin", "ending"),
    [(OURS, ".ome.tif"), (OURS, ".ome.zarr"), ("napari", ".tif"), (OURS, ".hdr")],
)
def test_a_saved_volume_lies_on_its_image_again(viewer, tmp_path, plugin, ending):
    viewer.open(two_channel_volume(tmp_path), plugin=plugin)
    labels = segmented(viewer)
    set_class_names(labels, {2: "cortex"})
    set_class_colours(labels, {2: (1, 0, 1)})
    path = save(labels, tmp_path / f"labels{ending}")
    assert nl.read_cube(path).spacing == (5, 2, 2)
    for is_image_open in [True, False][: 1 + (plugin == OURS)]:
        remove_layers(viewer, int(is_image_open))
        (back,) = viewer.open(path, plugin=OURS)
        assert back.data.shape == (6, 1, 32, 40)
        assert_array_equal(back.data, labels.data)
        assert_allclose(world_box(back), world_box(labels))
        assert back.units == labels.units
        assert class_names(back.features) == {2: "cortex"}
        assert_allclose(class_colours(back, [1, 2])[2], (1, 0, 1, 1))


def test_labels_that_napari_saved_lie_on_their_image_too(viewer, tmp_path):
    viewer.open(two_channel_volume(tmp_path), plugin=OURS)
    labels = segmented(viewer)
    labels.save(str(tmp_path / "labels.tif"), plugin="napari")
    (back,) = viewer.open(tmp_path / "labels.tif", plugin=OURS)
    assert_array_equal(back.data, labels.data)
    assert_allclose(world_box(back), world_box(labels))


@pytest.mark.parametrize("plugin", [OURS, "napari"])
@pytest.mark.parametrize("is_painted", [False, True])
def test_a_saved_map_is_georeferenced(viewer, tmp_path, plugin, is_painted):
    (image,) = viewer.open(write_geotiff(tmp_path / "a.tif", quadrants(1)), plugin=plugin)
    if is_painted:
        labels = viewer.add_labels(QUADRANTS, scale=image.scale, translate=image.translate)
    else:
        labels = segmented(viewer)
    with rasterio.open(save(labels, tmp_path / "labels.tif")) as dataset:
        assert_array_equal(dataset.read(1), labels.data)
        assert {"crs": dataset.crs, "transform": dataset.transform} == UTM
    (back,) = viewer.open(tmp_path / "labels.tif", plugin=OURS)
    assert_allclose(world_box(back), world_box(image), rtol=1e-12)


def test_a_time_series_keeps_its_frames(model, tmp_path):
    where = {"scale": (5, 0.5, 0.5), "units": ("min", "um", "um"), "axis_labels": "tyx"}
    labels = model.add_labels(np.stack([QUADRANTS] * 3), **where)
    back = nl.read_cube(save(labels, tmp_path / "a.ome.tif"))
    assert (back.axes, back.frame_interval, back.time_units) == ("TYX", 5, "min")
    assert (back.spacing, back.units) == ((0.5, 0.5), ("µm", "µm"))


def test_the_sample_opens_whole(viewer):
    show(viewer, [])
    pause(0.3)
    zoom = viewer.scene.camera.zoom
    viewer.fit_to_view()
    assert zoom == pytest.approx(viewer.scene.camera.zoom, rel=0.02)


def test_files_of_the_command_line_are_opened_and_known_to_their_layers(viewer, tmp_path):
    paths = [tmp_path / name for name in ("a.TIF", "b.png", "c.npz")]
    picture = np.eye(9, dtype=np.uint8)
    tifffile.imwrite(paths[0], picture)
    Image.fromarray(picture).save(paths[1])
    np.savez(paths[2], picture)
    show(viewer, paths)
    assert [layer.source.path for layer in viewer.layers] == [*map(str, paths[:2]), None]


def test_the_menu_finds_the_dock_that_the_command_opened(viewer):
    show(viewer, [])
    get_app_model().commands.execute_command("napari-llpd.segment").result()
    assert len(viewer.window.dock_widgets) == 1


def test_the_micrograph_opens(model):
    assert model.open_sample(OURS, "micrograph")[0].rgb


@pytest.mark.parametrize(
    ("kind", "ending"), [("Geo", ".tif"), ("OME-Z", ".ome.zarr"), ("ENVI", ".hdr")]
)
def test_a_bare_name_gets_the_chosen_types_ending_and_replaces_nothing(
    model, tmp_path, kind, ending
):
    writers = PluginManager.instance().get_manifest(OURS).contributions.writers
    (writer,) = (each for each in writers if each.display_name.startswith(kind))
    layer = model.add_labels(np.eye(9, dtype=np.uint8))
    save = partial(model.layers.save, str(tmp_path / "a 1.5"), plugin=OURS, _writer=writer)
    assert save() == [str(tmp_path / f"a 1.5{ending}")]
    layer.data = layer.data + 1
    with pytest.raises(FileExistsError):
        save()
    np.testing.assert_array_equal(
        nl.read_cube(tmp_path / f"a 1.5{ending}").data, np.eye(9, dtype=np.uint8)
    )
