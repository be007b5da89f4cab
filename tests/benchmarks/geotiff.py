"""The peak memory of reading a 1 GB GeoTIFF, segmenting it and writing the map. Linux only.

    python -m tests.benchmarks.geotiff [tiles] [strips] [colour] [cube]

Each writes 1 GB to the temporary folder.
"""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import rasterio

from tests.benchmarks.common import inputs
from tests.benchmarks.common.measuring import duration, print_table

TILED = {"tiled": True, "blockxsize": 512, "blockysize": 512}
KINDS = {
    "tiles": (8, "uint16", TILED),
    "strips": (8, "uint16", {}),
    "colour": (3, "uint8", TILED),
    "cube": (128, "uint16", TILED),
}
_SIDE_OF_A_FIELD = 16
# A process of its own, so that the figure is all that it ever held, libraries included.
_JOB = """
import sys, time, napari_llpd as nl
start = time.perf_counter()
cube = nl.read_cube(sys.argv[1])
nl.write_labels(sys.argv[2], nl.segment(cube, 6).labels, like=cube)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.perf_counter() - start, int(peak.split()[1]) * 1024)
"""


def write_scene(path, n_bands, dtype, layout):
    side = math.ceil(math.sqrt(2**30 / n_bands / np.dtype(dtype).itemsize) / 512) * 512
    scene = inputs.cube(side // _SIDE_OF_A_FIELD, side // _SIDE_OF_A_FIELD, max(n_bands, 8))[
        :n_bands
    ].clip(0)
    top = min(np.iinfo(dtype).max, 10_000)
    scene = (scene / scene.max() * 0.9 * top).astype(dtype)
    noise = np.random.default_rng(0).integers(0, top // 50, (n_bands, 609, side), dtype)
    sizes = {"width": side, "height": side, "count": n_bands, "dtype": dtype}
    where = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 380000, 0, -10, 5820000)}
    with rasterio.open(path, "w", driver="GTiff", **sizes, **where, **layout) as dataset:
        for row in range(0, side, 512):
            part = scene[:, row // _SIDE_OF_A_FIELD : (row + 512) // _SIDE_OF_A_FIELD]
            part = part.repeat(_SIDE_OF_A_FIELD, 1).repeat(_SIDE_OF_A_FIELD, 2)
            dataset.write(
                part + noise[:, row % 97 :][:, :512], window=((row, row + 512), (0, side))
            )
    return f"{side:,}² × {n_bands}, {dtype}"


def row(kind):
    with tempfile.TemporaryDirectory() as folder:
        scene, labels = Path(folder, "scene.tif"), Path(folder, "map.tif")
        size = write_scene(scene, *KINDS[kind])
        printed = subprocess.check_output([sys.executable, "-c", _JOB, scene, labels], text=True)
        taken, peak = map(float, printed.split())
        with rasterio.open(scene) as image, rasterio.open(labels) as found:
            assert (found.shape, found.transform) == (image.shape, image.transform)
            assert len(np.unique(found.read(1, out_shape=(512, 512)))) > 1
        gigabytes = (f"{n_bytes / 1e9:.2f} GB" for n_bytes in (scene.stat().st_size, peak))
        return kind, size, *gigabytes, duration(taken)


if __name__ == "__main__":
    print_table(["File", "Pixels", "Size", "Peak memory", "Time"], map(row, sys.argv[1:] or KINDS))
