"""TIFF, maps, OME-Zarr and pictures."""

import pickle
import subprocess
import sys

import dask.array as da
import imagecodecs
import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import napari_llpd as nl
from napari_llpd.images.units import conversion, nanometres, symbol
from napari_llpd.io import stored
from napari_llpd.io.formats import tiff
from tests.io.awkward import UTM, quadrants, write_geotiff, write_ome_zarr
from tests.io.writers import write_envi

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SERIES = np.random.default_rng(0).integers(0, 999, (3, 2, 5, 32, 48)).astype("u2")


def test_an_imagej_hyperstack_keeps_its_order_and_calibration(tmp_path):
    data = SERIES.swapaxes(1, 2)
    metadata = {"axes": "TZCYX", "unit": "\\u00B5m", "finterval": 2.5, "tunit": "min", "xorigin": 4}
    tifffile.imwrite(tmp_path / "a.tif", data, imagej=True, resolution=(4, 2), metadata=metadata)
    cube = nl.read_cube(tmp_path / "a.tif")
    assert_array_equal(cube.data, data)
    assert (cube.axes, cube.channel_axis, cube.units) == ("TZCYX", 2, ("µm",) * 3)
    assert (cube.spacing, cube.origin) == ((1, 0.5, 0.25), (0, 0, -1))
    assert (cube.frame_interval, cube.time_units) == (2.5, "min")


def test_sizes_in_different_units_come_in_one(tmp_path):
    sizes = {"PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2, "PhysicalSizeZ": 500}
    metadata = {"axes": "ZYX", "PhysicalSizeZUnit": "nm", **sizes}
    tifffile.imwrite(tmp_path / "a.ome.tif", SERIES[0, 0], metadata=metadata)
    assert_allclose(nl.read_cube(tmp_path / "a.ome.tif").spacing, (0.5, 0.2, 0.2))


def test_a_missing_plane_distance_is_not_made_up(tmp_path):
    metadata = {"axes": "ZYX", "PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2}
    tifffile.imwrite(tmp_path / "a.ome.tif", SERIES[0, 0], metadata=metadata)
    with pytest.warns(UserWarning, match="no distance between planes"):
        assert nl.read_cube(tmp_path / "a.ome.tif").spacing is None


@pytest.mark.parametrize(
    ("dots", "unit", "spacing"),
    [(72, "inch", None), (300, "inch", None), (2e4, "centimeter", (0.5, 0.5)), (9e4, "none", None)],
)
def test_a_printers_resolution_is_no_pixel_size(tmp_path, dots, unit, spacing):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, SERIES[0, 0, 0], resolution=(dots, dots), resolutionunit=unit)
    assert nl.read_cube(path).spacing == spacing


@pytest.mark.parametrize("is_appended", [False, True])
def test_a_stack_without_axes_is_not_guessed_at(tmp_path, is_appended):
    path, stack = tmp_path / "a.tif", SERIES[0, 0]
    for part in stack if is_appended else [stack]:
        tifffile.imwrite(path, part, append=True)
    cube = nl.read_cube(path)
    assert_array_equal(cube.data, stack)
    assert cube.axes is None
    with pytest.raises(ValueError, match="several ways"):
        nl.segment(cube)
    assert nl.segment(cube, 2, channel_axis=0).labels.shape == (32, 48)
    assert nl.read_cube(path, axes="TYX").n_frames == 5


@pytest.mark.parametrize("shape", [(1, 32, 48), (32, 48, 1)])
def test_a_stack_of_one_plane_is_that_plane(tmp_path, shape):
    tifffile.imwrite(tmp_path / "a.tif", SERIES[0, 0, 0].reshape(shape))
    cube = nl.read_cube(tmp_path / "a.tif")
    assert (cube.data.shape, cube.channel_axis) == ((32, 48), None)


def test_a_slide_is_its_pyramid_and_not_its_label(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.svs") as file:
        for side, tile, text in [
            (256, 64, "|MPP = 0.499"),
            (9, 0, ""),
            (64, 64, ""),
            (9, 0, "label"),
        ]:
            options = {"tile": (tile, tile)} if tile else {"subfiletype": int(bool(text))}
            options |= {"description": f"Aperio Image Library\n{text}", "metadata": None}
            file.write(
                np.full((side, side, 3), (200, 90, 150), "u1"), compression="jpeg", **options
            )
    cube = nl.read_cube(tmp_path / "a.svs")
    assert (cube.data.shape, cube.rgb, cube.spacing) == ((3, 256, 256), True, (0.499, 0.499))
    assert_allclose(cube.data[:, 9, 9], (200, 90, 150), atol=2)


def test_one_of_several_positions_must_be_chosen(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        for name, plane in zip(("A1", "A2", "label image"), SERIES[0, 0], strict=False):
            file.write(plane, metadata={"Name": name, "PhysicalSizeX": len(name)})
    with pytest.raises(nl.AmbiguousFileError) as caught:
        nl.read_cube(tmp_path / "a.ome.tif")
    assert caught.value.candidates == {"A1": (32, 48), "A2": (32, 48)}
    assert_array_equal(nl.read_cube(tmp_path / "a.ome.tif", "A2").data, SERIES[0, 0, 1])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"imagej": True},
        {"imagej": True, "truncate": True},
        {"ome": True, "compression": "zlib"},
    ],
)
def test_a_stack_that_lacks_its_last_planes_is_refused(tmp_path, options):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, SERIES[0, 0], **options)
    whole = path.read_bytes()
    for share in (0.3, 0.5, 0.7, 0.99):
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(ValueError, match="truncated"):
            nl.read_cube(path)


def test_a_cloud_optimised_map_that_is_cut_short_is_refused_at_once(tmp_path):
    from rasterio.shutil import copy

    data = np.tile(SERIES[0, :, 0], (10, 10))
    copy(write_geotiff(tmp_path / "a.tif", data), tmp_path / "b.tif", driver="COG", blocksize=128)
    assert_array_equal(nl.read_cube(tmp_path / "b.tif").data, data)
    (tmp_path / "b.tif").write_bytes((tmp_path / "b.tif").read_bytes()[:-100])
    with pytest.raises(ValueError, match=r"truncated.*ends after"):
        nl.read_cube(tmp_path / "b.tif")


def test_each_file_of_a_set_of_positions_is_its_own_image(tmp_path):
    planes, uuids = SERIES[0, 0, :2], [f"urn:uuid:{n:032}" for n in range(2)]
    images = "".join(
        f'<Image ID="Image:{n}" Name="Pos{n}"><Pixels ID="Pixels:{n}" DimensionOrder="XYCZT" '
        'Type="uint16" SizeX="48" SizeY="32" SizeC="1" SizeZ="1" SizeT="1">'
        f'<TiffData IFD="0" PlaneCount="1"><UUID FileName="{n}.ome.tif">{uuid}</UUID></TiffData>'
        "</Pixels></Image>"
        for n, uuid in enumerate(uuids)
    )
    for n, uuid in enumerate(uuids):
        xml = f'<?xml version="1.0"?><OME xmlns="OME" UUID="{uuid}">{images}</OME>'
        tifffile.imwrite(tmp_path / f"{n}.ome.tif", planes[n], description=xml, metadata=None)
    for n, plane in enumerate(planes):
        assert_array_equal(nl.read_cube(tmp_path / f"{n}.ome.tif").data, plane)
    with pytest.raises(ValueError, match=r"1\.ome\.tif holds it"):
        nl.read_cube(tmp_path / "0.ome.tif", "Pos1")


@pytest.mark.parametrize(
    ("labels", "names"),
    [(["DAPI", "GFP"], ("DAPI", "GFP")), (["c:1/2 - a.nd2 #1", "c:2/2 - a.nd2 #1"], None)],
)
def test_the_name_of_a_converted_file_names_no_channel(tmp_path, labels, names):
    metadata = {"axes": "CYX", "Labels": labels}
    tifffile.imwrite(tmp_path / "a.tif", SERIES[0, :, 0], imagej=True, metadata=metadata)
    assert nl.read_cube(tmp_path / "a.tif").band_names == names


def test_an_animated_png_keeps_its_frames(tmp_path):
    first, *others = map(Image.fromarray, frames := SERIES[0, 0].astype("u1"))
    first.save(tmp_path / "a.png", save_all=True, append_images=others)
    assert_array_equal(nl.read_cube(tmp_path / "a.png").data, frames)


@pytest.mark.parametrize(("name", "world"), [("a.png", "a.pgw"), ("a.JPG", "a.JGW")])
def test_a_world_file_places_a_picture(tmp_path, name, world):
    Image.new("RGB", (48, 32), "white").save(tmp_path / name)
    (tmp_path / world).write_text("30\n0\n0\n-30\n515\n985\n")
    cube = nl.read_cube(tmp_path / name)
    assert (cube.transform[:6], cube.rgb) == ((30, 0, 500, 0, -30, 1000), True)


def test_complex_numbers_are_refused(tmp_path):
    with pytest.raises(ValueError, match="magnitude"):
        nl.read_cube(write_geotiff(tmp_path / "a.tif", quadrants(1, "c8")))


@pytest.mark.parametrize("n_bands", [3, 5])
@pytest.mark.parametrize("kind", ["alpha", "mask"])
def test_what_a_map_hides_gets_label_zero(tmp_path, kind, n_bands):
    data, shown = quadrants(n_bands + (kind == "alpha"), "u1", 255), np.full((32, 40), 255, "u1")
    shown[:, :5] = 0
    path = write_geotiff(tmp_path / "a.tif", data)
    with rasterio.open(path, "r+") as dataset:
        if kind == "mask":
            dataset.write_mask(shown)
        else:
            dataset.write(shown, dataset.count)
            dataset.colorinterp = [*dataset.colorinterp[:-1], rasterio.enums.ColorInterp.alpha]
    cube = nl.read_cube(path)
    assert_array_equal(np.ma.getdata(cube.data)[:n_bands], data[:n_bands])
    assert cube.rgb == (n_bands == 3)
    assert_array_equal(nl.segment(cube, 4).labels > 0, shown > 0)


def test_a_maps_bands_are_described(tmp_path):
    path = write_geotiff(tmp_path / "a.tif", quadrants(2, "i2", 999), nodata=-1)
    with rasterio.open(path, "r+") as dataset:
        dataset.descriptions, dataset.scales, dataset.offsets = ("a", "=b"), (2, 3), (0, -1)
        for band in (1, 2):
            dataset.update_tags(band, wavelength=band / 2, wavelength_units="um", bbl=band % 2)
    cube = nl.read_cube(path)
    assert (cube.band_names, cube.bad_bands, cube.no_data) == (("a", "=b"), (1,), -1)
    assert_array_equal([cube.gains, cube.offsets], [[2, 3], [0, -1]])
    assert_array_equal(nanometres(cube.wavelengths, cube.wavelength_units), [500, 1000])


def test_a_no_data_value_that_is_stored_as_written_is_kept(tmp_path):
    data = quadrants(1)
    data[:, 9, 9] = -3.40282e38
    cube = nl.read_cube(write_geotiff(tmp_path / "a.tif", data, nodata=-3.40282e38))
    assert cube.data[9, 9] == cube.no_data


def test_a_world_file_places_a_plain_tiff(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", SERIES[0, 0, 0])
    (tmp_path / "a.tfw").write_text("30\n0\n0\n-30\n380015\n5819985\n")
    cube = nl.read_cube(tmp_path / "a.tif")
    assert (cube.transform, cube.crs, cube.units) == (UTM["transform"], None, None)


@pytest.mark.parametrize(("name", "driver"), [("a.img", "HFA"), ("a.jp2", "JP2OpenJPEG")])
def test_other_maps_are_read_by_gdal(tmp_path, name, driver):
    from rasterio.shutil import copy

    data = quadrants(2, "u2", 999)
    lossless = {"reversible": True, "quality": 100} if driver != "HFA" else {}
    copy(write_geotiff(tmp_path / "a.tif", data), tmp_path / name, driver=driver, **lossless)
    cube = nl.read_cube(tmp_path / name)
    assert_array_equal(cube.data, data)
    assert cube.transform == UTM["transform"]


def test_a_rotated_map_info_is_read_as_gdal_reads_it(tmp_path):
    info = "map info = {UTM, 1, 1, 5e5, 4e6, 5, 5, 11, North, WGS-84, units=Meters, rotation=30}"
    cube = nl.read_cube(write_envi(tmp_path, extra=info))
    with rasterio.open(tmp_path / "scene.img") as dataset:
        assert (cube.transform, cube.crs) == (dataset.transform, dataset.crs)
    assert abs(cube.transform.b) == pytest.approx(2.5)
    assert_allclose(cube.spacing, 5)


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_ome_zarr(tmp_path, version):
    shift = [{"type": "scale", "scale": [1, 1, 2, 1, 1]}]
    shift.append({"type": "translation", "translation": [0, 0, 0, 7, 8]})
    path = tmp_path / "a.ome.zarr"
    scale = (10, 1, 2, 0.5, 0.5)
    write_ome_zarr(path, SERIES, scale, "ab", version, 2, coordinateTransformations=shift)
    cube = nl.read_cube(path)
    assert_array_equal(cube.data, SERIES)
    assert (cube.axes, cube.band_names, cube.name) == ("TCZYX", ("a", "b"), "a")
    assert (cube.spacing, cube.origin, cube.units) == ((4, 0.5, 0.5), (0, 7, 8), ("µm",) * 3)
    assert (cube.frame_interval, cube.time_units) == (10, "min")


def test_a_field_of_a_plate_must_be_chosen(tmp_path):
    plate = tmp_path / "plate.zarr"
    for well in (1, 2):
        zarr.open_group(plate, zarr_format=2).require_group(f"A/{well}")
        write_ome_zarr(plate / f"A/{well}/0", SERIES[well : well + 1], (1,) * 5)
    with pytest.raises(nl.AmbiguousFileError, match="'A/1/0'"):
        nl.read_cube(plate)
    assert_array_equal(nl.read_cube(plate, "A/2/0").data, SERIES[2])
    assert_array_equal(nl.read_cube(plate / "A/1/0").data, SERIES[1])


def test_pictures_keep_their_depth_and_their_colours(tmp_path):
    deep = (SERIES[:, 0, 0] * 60).transpose(1, 2, 0).copy()
    (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(deep))
    assert_array_equal(nl.read_cube(tmp_path / "deep.png").data, SERIES[:, 0, 0] * 60)
    picture = Image.fromarray((deep // 256).astype("u1")).quantize(8)
    for name in ("palette.png", "palette.gif", "palette.bmp"):
        picture.save(tmp_path / name)
        cube = nl.read_cube(tmp_path / name)
        assert cube.rgb
        assert_array_equal(cube.data.transpose(1, 2, 0), picture.convert("RGB"))
    picture.convert("CMYK").save(tmp_path / "inks.tif")
    assert_array_equal(nl.read_cube(tmp_path / "inks.tif").data, cube.data)


def _ome_tiff(path, **options):
    tifffile.imwrite(path, SERIES[0, :, 0], ome=True, metadata={"axes": "CYX"}, **options)


LARGE = {
    "tiled.tif": lambda path: write_geotiff(path, SERIES[0, :, 0], tiled=True, blockxsize=16),
    "strips.tif": lambda path: write_geotiff(path, SERIES[0, :, 0], compress="lzw", blockysize=1),
    "packed.ome.tif": lambda path: _ome_tiff(path, compression="zstd", tile=(16, 16)),
    "flat.ome.tif": lambda path: _ome_tiff(path, byteorder=">"),
    "a.ome.zarr": lambda path: write_ome_zarr(path, SERIES[:1, :, :1], (1,) * 5),
}


@pytest.fixture
def all_is_large(monkeypatch):
    monkeypatch.setattr(stored, "MAX_EAGER_BYTES", 0)
    monkeypatch.setattr(tiff, "MAX_EAGER_BYTES", 0)
    monkeypatch.setattr(stored, "_CHUNK_BYTES", 2**11)


@pytest.mark.usefixtures("all_is_large")
@pytest.mark.parametrize("name", LARGE)
def test_a_large_file_stays_lazy_and_any_part_can_be_read(tmp_path, name):
    LARGE[name](tmp_path / name)
    data = nl.read_cube(tmp_path / name).data
    assert isinstance(data, np.memmap if name.startswith("flat") else da.Array)
    for index in np.s_[..., 1, 3:30:7, ::-1, 5:5], [np.s_[1, 20, 3:40:5], np.s_[:, ::-3, 17]]:
        for key in index:
            assert_array_equal(data[key], SERIES[0, :, 0][key])
    assert_array_equal(pickle.loads(pickle.dumps(data)), SERIES[0, :, 0])


@pytest.mark.usefixtures("all_is_large")
def test_a_damaged_chunk_is_named_when_it_is_read(tmp_path):
    LARGE["a.ome.zarr"](tmp_path / "a.ome.zarr")
    (tmp_path / "a.ome.zarr/0/0.0.0.1.1").write_bytes(b"nonsense")
    with pytest.raises(ValueError, match=r"a\.ome\.zarr is truncated"):
        nl.read_cube(tmp_path / "a.ome.zarr").data.compute()


def test_segmenting_an_array_loads_no_file_library():
    script = """
import sys, numpy as np, napari_llpd as nl
nl.read_cube, nl.write_labels, nl.segment(np.eye(20), 2)
print(*{"rasterio", "tifffile", "imagecodecs", "zarr", "yaozarrs", "h5py", "PIL"} & {*sys.modules})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


@pytest.mark.parametrize(
    ("values", "unit", "expected"),
    [
        ([0.5, 2], "Micrometers", [500, 2000]),
        ([0.5, 2], None, [500, 2000]),
        ([500, 2000], "Unknown", [500, 2000]),
        ([20000, 5000], "Wavenumber", [500, 2000]),
        ([4000, 1000], "cm-1", [2500, 10000]),
        ([299792.458], "GHz", [1000]),
        ([5000], "Angstroms", [500]),
    ],
)
def test_wavelengths_in_nanometres(values, unit, expected):
    assert_allclose(nanometres(values, unit), expected)


def test_units():
    assert nanometres([1, 2], "Index") is None
    spellings = ["microns", "metre", "ms", "Degree", "pixels", None, "a.u."]
    assert list(map(symbol, spellings)) == ["µm", "m", "ms", "°", None, None, "a.u."]
    factors = [
        conversion(*pair) for pair in [("min", "s"), ("um", "mm"), ("s", "m"), ("a.u.", "m")]
    ]
    assert factors == pytest.approx([60, 1e-3, 1, 1])
