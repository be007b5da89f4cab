"""The manifest, the reader and the samples."""

import tracemalloc
from importlib.resources import files

import numpy as np
import pytest
from npe2 import PluginManifest
from qtpy.QtWidgets import QInputDialog
from scipy.io import savemat

from napari_llpd.__main__ import main
from napari_llpd.io import FILENAME_PATTERNS
from napari_llpd.plugin.reader import get_reader, read_layers
from tests.plugin.driving import cube, dock, pause, run


def write_header(path, shape, **fields):
    fields = {"bands": shape[0], "lines": shape[1], "samples": shape[2], **fields}
    lines = [f"{name.replace('_', ' ')} = {value}" for name, value in fields.items()]
    path.write_text("\n".join(["ENVI", "interleave = bsq", "data type = 2", *lines, ""]))


def test_the_manifest_is_valid_and_offers_the_readers_patterns():
    path = str(files("napari_llpd") / "napari.yaml")
    manifest = PluginManifest.from_file(path)
    manifest.validate_imports()
    assert tuple(manifest.contributions.readers[0].filename_patterns) == FILENAME_PATTERNS


def test_every_widget_docks_and_answers_run_in_an_empty_viewer(viewer):
    manifest = PluginManifest.from_file(str(files("napari_llpd") / "napari.yaml"))
    for contribution in manifest.contributions.widgets:
        widget = dock(viewer, contribution.display_name)
        assert {"open", "add", "choose", "segment"} & set(run(widget).lower().split())
        assert widget.native.minimumSizeHint().width() <= 340


def test_an_envi_cube_opens_as_a_picture_and_its_header_reaches_the_core(viewer, tmp_path):
    data = (cube(5) * 1000 + 100).astype(">i2")
    data[2], data[:, :3] = 0, -9999
    data.tofile(tmp_path / "scene.img")
    described = {"wavelength": "{400, 500, 600, 700, 800}", "bbl": "{1, 1, 1, 1, 0}"}
    write_header(
        tmp_path / "scene.hdr", data.shape, byte_order=1, data_ignore_value=-9999, **described
    )
    (layer,) = viewer.open(tmp_path / "scene.hdr", plugin="napari-llpd")
    pause(0.02)
    assert (layer.data.shape, layer.rgb, viewer.dims.displayed) == (data.shape, False, (1, 2))
    assert viewer.dims.current_step[0] in (0, 1, 3)
    assert 0 < layer.contrast_limits[0] < layer.contrast_limits[1] < 1200
    assert len(np.unique(viewer.screenshot(flash=False)[..., 0])) > 20

    widget = dock(viewer)
    run(widget)
    result = widget.result
    assert result.left_out_bands == (2, 4)
    assert result.image.wavelengths.tolist() == [400, 500, 600, 700, 800]
    np.testing.assert_array_equal(result.labels == 0, data[0] == -9999)


def test_a_huge_cube_is_not_loaded(tmp_path):
    shape = (100, 3000, 3000)
    with (tmp_path / "huge.img").open("wb") as file:
        file.truncate(2 * np.prod(shape))
    write_header(tmp_path / "huge.hdr", shape, byte_order=0)
    tracemalloc.start()
    ((data, _, _),) = read_layers(str(tmp_path / "huge.hdr"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert data.shape == shape
    assert peak < 30e6


@pytest.mark.parametrize("is_accepted", [True, False])
def test_the_user_chooses_among_several_cubes(viewer, tmp_path, monkeypatch, is_accepted):
    savemat(tmp_path / "two.mat", {"before": cube(30).T, "after": cube(30, seed=1).T})

    def answer(parent, title, question, items, *_):
        return next(item for item in items if item.startswith("after")), is_accepted

    monkeypatch.setattr(QInputDialog, "getItem", answer)
    layers = viewer.open(tmp_path / "two.mat", plugin="napari-llpd")
    assert [layer.data.max() for layer in layers] == [cube(30, seed=1).max()] * is_accepted


def test_other_files_are_left_to_other_readers(tmp_path):
    (tmp_path / "picture.hdr").write_text("#?RADIANCE\n")
    assert get_reader(str(tmp_path / "picture.hdr")) is None


def test_the_hyperspectral_sample_opens_at_a_good_band(viewer):
    image, classes = viewer.open_sample("napari-llpd", "hyperspectral_scene")
    pause(0.02)
    assert viewer.dims.current_step[0] not in image.metadata["bad_bands"]
    assert classes.data.shape == image.data.shape[1:]
    assert dock(viewer).picker.channel_axis == 0


def test_the_command_names_a_missing_file(capsys):
    with pytest.raises(SystemExit):
        main(["missing.hdr"])
    assert "missing.hdr does not exist" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "plugin", "shape"),
    [
        ("files/corn-kernel-hyperspectral.hdr", "napari-llpd", (31, 43)),
        ("files/enmap_potsdam_tile_128_0.tif", "napari", (32, 32)),
        ("microscopy/mouse_brain_2ch.tif", "napari", (30, 256, 256)),
    ],
)
@pytest.mark.filterwarnings("ignore:.*byte order")
def test_public_files_need_only_run(model, data_folder, name, plugin, shape):
    from napari_llpd.plugin.widgets.segment.widget import SegmentWidget

    model.open(data_folder / name, plugin=plugin)
    widget = SegmentWidget(model)
    run(widget)
    assert widget.result.labels.shape == shape
    assert widget.result.labels.min() == 1
