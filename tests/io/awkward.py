"""Files with one trait each that trips readers up. All are 32×40, and show four quadrants."""

from typing import Any, NamedTuple

import h5py
import numpy as np
import rasterio
import tifffile
from PIL import Image
from scipy.io import savemat

from tests.io.writers import write_envi, write_v73

QUADRANTS = 2 * (np.arange(32)[:, None] >= 16) + (np.arange(40) >= 20)
UTM = {
    "crs": rasterio.CRS.from_epsg(32633),
    "transform": rasterio.Affine(30, 0, 380000, 0, -30, 5820000),
}
WAVELENGTHS = 400.0 + 50 * np.arange(13)
_COLOURS = np.array([[200, 30, 30], [30, 180, 30], [30, 30, 200], [40, 40, 40]], np.uint8)


def quadrants(n_bands, dtype="f4", top=1.0):
    """(bands, 32, 40), with four spectra that differ in every band, and a little noise."""
    rng = np.random.default_rng(n_bands)
    spectra = np.array([rng.permutation([0.2, 0.4, 0.6, 0.8]) for _ in range(n_bands)])
    return (top * (spectra[:, QUADRANTS] + rng.normal(0, 0.004, (n_bands, 32, 40)))).astype(dtype)


def write_geotiff(path, data, **profile):
    count, height, width = data.shape
    sizes = {"count": count, "height": height, "width": width, "dtype": data.dtype}
    with rasterio.open(path, "w", driver="GTiff", **sizes, **UTM | profile) as dataset:
        dataset.write(data)
    return path


class Case(NamedTuple):
    write: Any
    #: What the Cube must say. "shape" is its data's.
    fields: dict
    #: How many columns on the left must get label 0.
    n_missing: int = 0


CASES = {}


def case(name, n_missing=0, **fields):
    def register(write):
        CASES[name] = Case(write, fields, n_missing)
        return write

    return register


def built(name, folder):
    CASES[name].write(folder / name)
    return folder / name


def assert_quadrants(labels, n_missing=0):
    labels = np.asarray(labels).reshape(-1, 32, 40)
    assert not labels[..., :n_missing].any()
    found, truth = labels[..., n_missing:], QUADRANTS[:, n_missing:]
    usual = [np.bincount(found[:, truth == quadrant].ravel()).argmax() for quadrant in range(4)]
    assert sorted(usual) == [1, 2, 3, 4]
    assert found.all()
    assert np.mean(np.take(usual, truth) == found) > 0.97


@case("four_bands.tif", shape=(4, 32, 40), rgb=False, **UTM)
def _(path):
    data = quadrants(4, "u2", 10000)
    # Only near infrared tells left from right, and over water it is 0.
    data[:3, :, 20:] = data[:3, :, :20]
    data[3, :, :20] = 0
    write_geotiff(path, data, interleave="pixel")


@case("lzw_pixel_interleaved.tif", shape=(7, 32, 40), spacing=(30, 30), units=("m", "m"))
def _(path):
    write_geotiff(path, quadrants(7, "i2", 10000), interleave="pixel", compress="lzw")


@case("rounded_no_data.tif", 5, no_data=float(np.finfo("f4").min))
def _(path):
    data = quadrants(1)[0]
    data[:, :5] = np.finfo("f4").min
    tifffile.imwrite(path, data, extratags=[(42113, "s", 0, "-3.40282e+38", True)])


@case("imagej_voxels.tif", axes="ZYX", spacing=(0.5, 0.1, 0.1), units=("µm",) * 3)
def _(path):
    metadata = {"axes": "ZYX", "spacing": 0.5, "unit": "um"}
    data = quadrants(1).repeat(6, axis=0)
    tifffile.imwrite(path, data, imagej=True, resolution=(10, 10), metadata=metadata)


@case("channels.ome.btf", axes="CYX", spacing=(0.65, 0.65), units=("µm", "µm"))
def _(path):
    sizes = {"PhysicalSizeX": 0.65, "PhysicalSizeY": 0.65}
    metadata = {"axes": "CYX", "Channel": {"Name": [f"CD{n}" for n in range(10)]}, **sizes}
    tifffile.imwrite(path, quadrants(10), ome=True, bigtiff=True, metadata=metadata)


@case("grey_alpha.png", 5, shape=(32, 40), channel_axis=None)
def _(path):
    alpha = np.broadcast_to(np.where(np.arange(40) < 5, 0, 255).astype("u1"), (32, 40))
    Image.fromarray(np.dstack([quadrants(1, "u1", 255)[0], alpha])).save(path)


@case("cmyk.jpg", shape=(3, 32, 40), rgb=True)
def _(path):
    inks = np.array([[0, 220, 220, 0], [220, 0, 220, 0], [0, 0, 0, 0], [0, 0, 0, 230]], "u1")
    Image.frombytes("CMYK", (40, 32), inks[QUADRANTS].tobytes()).save(path, quality=100)


@case("planar_rgb.tif", shape=(3, 32, 40), rgb=True)
def _(path):
    tifffile.imwrite(path, _COLOURS.T[:, QUADRANTS], photometric="rgb", planarconfig="separate")


@case("white_reference.mat", shape=(13, 32, 40))
def _(path):
    cube = quadrants(13).transpose(1, 2, 0)
    savemat(path, {"cube": cube, "white": np.ones((40, 13)), "wavelength": WAVELENGTHS})


@case("bands_first.mat", shape=(13, 32, 40))
def _(path):
    write_v73(path, {"cube": quadrants(13), "bands": WAVELENGTHS})


@case("plain_hdf5.mat", shape=(13, 32, 40))
def _(path):
    with h5py.File(path, "w") as file:
        file["cube"], file["wavelength"] = quadrants(13), WAVELENGTHS


def _envi(path, data, extra, data_name=None):
    name = data_name or f"{path.stem}.img"
    write_envi(path.parent, data, extra=extra, data_name=name).rename(path)


@case("scaled_reflectance.hdr", gains=[1e-4] * 6, default_bands=(4, 2, 0), **UTM)
def _(path):
    extra = """reflectance scale factor = 10000
        default bands = {5, 3, 1}
        map info = {UTM, 1, 1, 380000, 5820000, 30, 30, 33, North, WGS-84}"""
    _envi(path, quadrants(6, "i2", 10000), extra)


@case("loose_header.hdr", 5, no_data=0, wavelengths=[450, 550, 650, 850])
def _(path):
    data = quadrants(4)
    data[..., :5] = 0
    extra = "description = {\ncropped\nroi = {1, 2}\n}\ndata_ignore_value = {0, 0, 0, 0}\n"
    _envi(path, data, extra + "wavelength = {450, 550, 650, 850}\0", "LOOSE_HEADER.IMG")


@case("esri.hdr", shape=(4, 32, 40))
def _(path):
    quadrants(4, "<u2", 10000).transpose(1, 0, 2).copy().tofile(path.with_suffix(".bil"))
    path.write_text("BYTEORDER I\nLAYOUT BIL\nNROWS 32\nNCOLS 40\nNBANDS 4\nNBITS 16\n")


@case(
    "classes.hdr",
    class_names={1: "water", 2: "soil", 3: "grass", 4: "roof"},
    class_colours={1: (0, 0, 255), 2: (150, 90, 40), 3: (0, 200, 0), 4: (200, 0, 0)},
)
def _(path):
    extra = """file type = ENVI Classification
        classes = 5
        class names = {none, water, soil, grass, roof}
        class lookup = {0,0,0, 0,0,255, 150,90,40, 0,200,0, 200,0,0}"""
    _envi(path, QUADRANTS[None].astype("u1") + 1, extra)


@case("two_channels.ome.zarr", axes="CYX", band_names=("DAPI", "GFP"), spacing=(0.5, 0.5))
def _(path):
    # One channel tells top from bottom, and the other left from right.
    data = 100 + 900 * np.stack([QUADRANTS // 2, QUADRANTS % 2]).astype("u2")
    write_ome_zarr(path, data[None, :, None], (1, 1, 2, 0.5, 0.5), ("DAPI", "GFP"))


def write_ome_zarr(path, data, scale, channels=(), version="0.4", n_levels=1, **more):
    """A TCZYX image, described by hand."""
    import zarr

    group = zarr.open_group(path, mode="w", zarr_format=2 if version == "0.4" else 3)
    axes = [{"name": "t", "type": "time", "unit": "minute"}, {"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    datasets = []
    for level in range(n_levels):
        step = 2**level
        group.create_array(str(level), data=data[..., ::step, ::step], chunks=(1, 1, 1, 16, 16))
        change = {"type": "scale", "scale": [*scale[:3], *(size * step for size in scale[3:])]}
        datasets.append({"path": str(level), "coordinateTransformations": [change]})
    multiscale = {"axes": axes, "datasets": datasets, **more}
    described = {"omero": {"channels": [{"label": name} for name in channels]}}
    if version == "0.4":
        group.attrs.update(described, multiscales=[multiscale | {"version": version}])
    else:
        group.attrs["ome"] = described | {"version": version, "multiscales": [multiscale]}
    return path
