"""What we write is read back by other programs' readers, and by ours."""

import tracemalloc
from pathlib import Path
from xml.etree import ElementTree

import dask.array as da
import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine

import napari_llpd as nl
from napari_llpd.io.labels import layout
from tests.io.awkward import QUADRANTS, UTM, assert_quadrants, built, quadrants, write_geotiff
from tests.io.writers import write_envi

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ENDINGS = (".tif", ".ome.tif", ".ome.zarr", ".hdr")
NAMES = {1: "water", 2: "=1+1, {or} <b>é&amp;</b>", 4: "Ж;\n\x1b"}
LABELS = (QUADRANTS + 1) * (np.arange(40) >= 5)
MOVIE = np.random.default_rng(0).integers(0, 5, (3, 6, 32, 40))
TRANSFORMS = {
    "north": UTM["transform"],
    "rotated": Affine(15 * 3**0.5, 15, 380000, 15, -15 * 3**0.5, 5820000),
}


def on_map(transform=UTM["transform"], crs=UTM["crs"]):
    return nl.Cube(quadrants(3), 0, crs=crs, transform=transform)


def movie():
    sizes = {"spacing": (2, 0.5, 0.25), "origin": (0, 10, 20), "units": ("µm",) * 3}
    times = {"frame_interval": 30, "time_units": "s"}
    return nl.Cube(np.zeros((3, 6, 2, 32, 40)), 2, axes="TZCYX", **sizes, **times)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
@pytest.mark.parametrize(("name", "opened"), [("a.tif", "a.tif"), ("a.hdr", "a.img")])
def test_gdal_finds_the_map(tmp_path, name, opened, transform):
    nl.write_labels(tmp_path / name, LABELS, on_map(transform), NAMES, {1: (0, 0, 255)})
    with rasterio.open(tmp_path / opened) as dataset:
        assert_array_equal(dataset.read(1), LABELS)
        assert (dataset.crs, dataset.nodata) == (UTM["crs"], 0)
        assert dataset.transform.almost_equals(transform, 1e-6)
        assert dataset.colormap(1)[1] == (0, 0, 255, 255)
        rasterio.shutil.copy(dataset, tmp_path / "copy.vrt", driver="VRT")
    assert ElementTree.parse(tmp_path / "copy.vrt").findall(".//Category")[1].text == "water"


@pytest.mark.parametrize("angle", [-170, -90, -33.3, 12, 90, 180])
@pytest.mark.parametrize("grid", ["1, 1, 5e5, 4e6, 5, 5", "2.5, 3, 512345.678, 4e6, 2.5, 7"])
def test_a_rotated_map_info_survives(tmp_path, angle, grid):
    info = f"map info = {{UTM, {grid}, 11, South, WGS-84, units=Meters, rotation={angle}}}"
    like = nl.read_cube(write_envi(tmp_path, quadrants(2), extra=info))
    nl.write_labels(tmp_path / "map.hdr", LABELS, like)
    with (
        rasterio.open(tmp_path / "scene.img") as image,
        rasterio.open(tmp_path / "map.img") as found,
    ):
        assert found.transform.almost_equals(image.transform, 1e-6)
        assert found.crs.to_epsg() == 32711


def test_tifffile_finds_the_voxels(tmp_path):
    nl.write_labels(tmp_path / "a.ome.tif", MOVIE, movie())
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as file:
        assert (file.series[0].kind, file.series[0].axes) == ("ome", "TZYX")
        assert_array_equal(file.asarray(), MOVIE)
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
    assert [pixels[f"PhysicalSize{axis}"] for axis in "ZYX"] == [2, 0.5, 0.25]
    assert (pixels["PhysicalSizeXUnit"], pixels["TimeIncrement"]) == ("µm", 30)


def test_another_ome_zarr_reader_finds_the_voxels(tmp_path):
    import ngff_zarr
    import yaozarrs

    path = nl.write_labels(tmp_path / "a.ome.zarr", MOVIE, movie(), NAMES)
    (image,) = ngff_zarr.from_ngff_zarr(path).images
    assert_array_equal(image.data, MOVIE)
    assert image.scale == {"t": 30, "z": 2, "y": 0.5, "x": 0.25}
    assert (image.translation["x"], image.axes_units["x"]) == (20, "micrometer")
    yaozarrs.validate_zarr_store(path)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("highest", [4, 300, 70_000])
def test_a_map_comes_back_whole(tmp_path, ending, highest):
    like = nl.read_cube(write_geotiff(tmp_path / "image.tif", quadrants(2)))
    labels = np.where(LABELS == 3, highest, LABELS)
    back = nl.read_cube(
        nl.write_labels(tmp_path / f"a{ending}", labels, like, NAMES, {2: (1, 2, 3)})
    )
    assert_array_equal(back.data, labels)
    assert (back.class_names, back.class_colours[2]) == (NAMES, (1, 2, 3))
    for field in ("crs", "transform", "spacing", "units"):
        assert getattr(back, field) == getattr(like, field)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("axes", ["TYX", "ZYX", "TZYX"])
def test_frames_and_planes_come_back_whole(tmp_path, ending, axes):
    labels = MOVIE if len(axes) == 4 else MOVIE[0]
    n_axes = len(axes.removeprefix("T"))
    fields = {"spacing": (2, 0.5, 0.25), "origin": (0, 10, 20), "units": ("nm",) * 3}
    fields = {key: value[-n_axes:] for key, value in fields.items()} | {"axes": axes}
    fields |= {"frame_interval": 30, "time_units": "min"} if "T" in axes else {}
    if (ending, axes) == (".hdr", "TZYX"):
        with pytest.raises(ValueError, match="not both"):
            nl.write_labels(tmp_path / "a.hdr", labels, nl.Cube(labels, None, **fields))
        return
    back = nl.read_cube(
        nl.write_labels(tmp_path / f"a{ending}", labels, nl.Cube(labels, None, **fields))
    )
    assert_array_equal(back.data, labels)
    assert {key: getattr(back, key) for key in fields} == fields


@pytest.mark.parametrize("ending", ENDINGS)
def test_labels_need_no_image(tmp_path, ending):
    for labels in (
        LABELS > 2,
        LABELS.astype(">f4"),
        np.zeros((1, 1), int),
        np.asfortranarray(LABELS),
    ):
        back = nl.read_cube(nl.write_labels(str(tmp_path / f"a{ending}"), labels))
        assert_array_equal(back.data, labels)
        assert (back.spacing, back.crs, back.class_names) == (None, None, {})


def test_degrees_stay_degrees(tmp_path):
    where = {"crs": "EPSG:4326", "transform": Affine(1e-4, 0, 13, 0, -2e-4, 52)}
    like = nl.read_cube(write_geotiff(tmp_path / "image.tif", quadrants(1), **where))
    for ending in ENDINGS:
        back = nl.read_cube(nl.write_labels(tmp_path / f"a{ending}", LABELS, like))
        assert (back.units, back.crs.is_geographic) == (("°", "°"), True)
        assert_allclose(back.transform, like.transform)


def test_a_result_brings_its_names(tmp_path):
    cube = nl.read_cube(built("four_bands.tif", tmp_path))
    result = nl.segment(cube, 4).rename({2: "water"})
    back = nl.read_cube(nl.write_labels(tmp_path / "a.tif", result, cube))
    assert_quadrants(back.data)
    assert back.class_names == {2: "water"}


@pytest.mark.parametrize("ending", ENDINGS)
def test_lazy_labels_are_computed_once_and_never_whole(tmp_path, ending):
    calls = []

    def tile(block_id):
        calls.append(block_id)
        return np.full((700, 900), block_id[0] * 9 + block_id[1], np.int64)

    labels = da.map_blocks(tile, chunks=((700,) * 8, (900,) * 5), meta=np.empty((0, 0), np.int64))
    like = nl.Cube(labels, None, **UTM)
    nl.write_labels(tmp_path / f"first{ending}", LABELS, on_map())
    tracemalloc.start()
    path = nl.write_labels(tmp_path / f"a{ending}", labels, like)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(calls) == len(set(calls)) == 40
    assert peak < labels.nbytes / 2
    assert_array_equal(nl.read_cube(path).data[::350, ::450], labels[::350, ::450])


@pytest.mark.parametrize("ending", ENDINGS[:3])
def test_large_labels_get_a_pyramid(tmp_path, monkeypatch, ending):
    from napari_llpd.io.files import open_file

    monkeypatch.setattr(layout, "_LONGEST_WHOLE_SIDE", 12)
    stored = open_file(nl.write_labels(tmp_path / f"a{ending}", QUADRANTS, on_map()))
    assert len(stored.levels) == 3
    assert_array_equal(stored.cube(2).data, QUADRANTS[::4, ::4])


class CancelledError(Exception):
    pass


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("has_older", [True, False])
def test_a_write_cancelled_at_any_point_changes_nothing(tmp_path, ending, has_older):
    path = tmp_path / f"a{ending}"
    if has_older:
        nl.write_labels(path, QUADRANTS, on_map(), {1: "older"})
    before = contents(tmp_path)
    for n_allowed in range(99):
        allowed = iter(range(n_allowed))

        def watcher(_, allowed=allowed):
            if next(allowed, None) is None:
                raise CancelledError

        try:
            with nl.watch(watcher):
                nl.write_labels(path, da.from_array(LABELS, 16), on_map())
            break
        except CancelledError:
            assert contents(tmp_path) == before
    assert n_allowed >= 3
    back = nl.read_cube(path)
    assert_array_equal(back.data, LABELS)
    assert back.class_names == {}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_older_file_that_cannot_be_replaced_keeps_all_its_parts(tmp_path, monkeypatch, ending):
    path = nl.write_labels(tmp_path / f"a{ending}", QUADRANTS, on_map(), {1: "older"})
    before = contents(tmp_path)

    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(PermissionError):
        nl.write_labels(path, LABELS, on_map(), NAMES)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["four_bands.tif", "esri.hdr", "two_channels.ome.zarr"])
def test_labels_never_replace_their_image(tmp_path, name):
    path = built(name, tmp_path)
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match="other than labels"):
        nl.write_labels(path, LABELS, nl.read_cube(path))
    assert contents(tmp_path) == before


def test_a_header_claims_no_other_file(tmp_path):
    (tmp_path / "a.img").write_bytes(b"someone's disk")
    with pytest.raises(FileExistsError, match=r"a\.img exists"):
        nl.write_labels(tmp_path / "a.hdr", LABELS)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"path": "a.png"}, ValueError, "must end in"),
        ({"path": "nowhere/a.tif"}, FileNotFoundError, "not a folder"),
        ({"labels": -LABELS}, ValueError, "0 or more"),
        ({"labels": LABELS / 3}, ValueError, "whole numbers"),
        ({"labels": LABELS * np.nan}, ValueError, "whole numbers"),
        ({"labels": LABELS * 1j}, TypeError, "whole numbers"),
        ({"labels": LABELS[0]}, ValueError, "two axes"),
        ({"labels": np.ones((2,) * 5, int)}, ValueError, "three axes"),
        ({"labels": LABELS.T, "like": on_map()}, ValueError, r"\(32, 40\); got \(40, 32\)"),
        ({"like": LABELS}, TypeError, "Cube"),
        ({"names": {"water": 1}}, ValueError, "keys"),
        ({"colours": {1: (0.5, 0.5, 1)}}, ValueError, "0 to 255"),
        ({"path": "a.hdr", "like": on_map(Affine(3, 1, 0, 0, -3, 0))}, ValueError, "sheared"),
    ],
)
def test_bad_arguments_are_named(tmp_path, monkeypatch, arguments, error, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error, match=message):
        nl.write_labels(**{"path": "a.tif", "labels": LABELS} | arguments)
    assert not contents(tmp_path)
