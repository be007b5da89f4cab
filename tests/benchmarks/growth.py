"""How time and peak memory grow for ten times the input. The aim is 13 times at most.

    python -m tests.benchmarks.growth [WORD ...]

runs the rows whose name holds any of the words, or all. `scale growth` has those of `segment`.
"""

import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path
from time import sleep

import numpy as np
import tifffile
from scipy import ndimage

import napari_llpd as nl
from tests.benchmarks.common import inputs
from tests.benchmarks.common.measuring import (
    duration,
    median_seconds,
    print_table,
    seconds_and_megabytes,
)

MOST = 13
# Less memory than this is lost among the pages that the allocator keeps.
LEAST_MB = 2
FOLDER = tempfile.TemporaryDirectory()


def path(name):
    return Path(FOLDER.name) / name


def side(size, base=1000):
    return round(base * size**0.5)


@cache
def nuclei(size, base=1000):
    """Discs that touch here and there, equally dense at any size, and where they are."""
    random, length = np.random.default_rng(0), side(size, base)
    rows, columns = np.ogrid[-12:13, -12:13]
    inside = np.zeros((length + 25, length + 25), bool)
    for y, x in random.integers(0, length, (length**2 // 1500, 2)):
        inside[y : y + 25, x : x + 25] |= np.hypot(rows, columns) < random.uniform(8, 12)
    inside = inside[12:-13, 12:-13].copy()
    return inside * np.uint16(900) + random.integers(100, 300, inside.shape, np.uint16), inside


@cache
def photo(size):
    return inputs.photo(side(size), side(size))


@cache
def cube(size, n_bands=50):
    data = np.tile(inputs.cube(100, 1000, n_bands), (1, round(2 * size), 1))
    data += np.random.default_rng(0).random(data.shape[1:], np.float32) * data.std() / 50
    return nl.Cube(data, 0, np.linspace(400, 2500, n_bands))


@cache
def segmented(image, size):
    return nl.segment(image(size), 6)


def grey(size):
    return nuclei(size)[0]


@cache
def objects(size):
    return ndimage.label(nuclei(size)[1])[0]


def strokes(size):
    """Every 50th row is painted, so ten times the pixels come with ten times the strokes."""
    painted = np.zeros(grey(size).shape, np.uint8)
    painted[::50] = 1 + nuclei(size)[1][::50]
    return painted


@cache
def taught(size):
    return nl.Classifier().fit(grey(size), strokes(size))


def fields(count):
    """Different small images, with their strokes."""
    windows = [np.s_[70 * i : 70 * i + 256, :256] for i in range(max(round(count), 1))]
    return [[array[window] for window in windows] for array in (grey(1), strokes(1))]


def film(size):
    frames = [np.roll(nuclei(1, 300)[0], 7 * i, 1) for i in range(max(round(12 * size), 2))]
    return nl.Cube(np.stack(frames), None, axes="TYX")


def library(size, n_bands=200):
    spectra = np.random.default_rng(0).random((round(200 * size), n_bands))
    names = tuple(f"entry {i}" for i in range(len(spectra)))
    return nl.Library(names=names, wavelengths=np.linspace(400, 2500, n_bands), spectra=spectra)


def read_cube(size):
    tifffile.imwrite(path(f"{size}.tif"), grey(size), compression="zlib")
    return lambda: np.asarray(nl.read_cube(path(f"{size}.tif")).data)


def write_labels(ending, size):
    like = nl.Cube(grey(size), None)
    if ending == ".tif":
        from rasterio import CRS, Affine

        like = nl.Cube(like.data, None, crs=CRS.from_epsg(32633), transform=Affine.scale(10, -10))
    return partial(nl.write_labels, path(f"labels{ending}"), objects(size), like=like)


def read_library(size):
    entries, file = library(size), path(f"{size}.csv")
    table = np.c_[entries.wavelengths, entries.spectra.T]
    np.savetxt(file, table, "%.5f", ",", header=",".join(["nm", *entries.names]), comments="")
    return partial(nl.read_library, file)


def save_and_load(size):
    classifier = nl.Classifier().fit(*fields(size))
    return lambda: (classifier.save(path("c.llpd")), nl.Classifier.load(path("c.llpd")))


def boundary_f(size):
    at = np.arange(side(size)) * 1000 // side(size)
    maps = (segmented(photo, 1).recut(count).labels[np.ix_(at, at)] for count in (10, 20))
    return partial(nl.metrics.boundary_f, *(np.roll(m, 3 * i, 1) for i, m in enumerate(maps)))


def edit(method, *arguments):
    def job(size):
        edited = partial(getattr(segmented(photo, size), method), *arguments)
        return lambda: edited().labels

    return job


# Each makes the job for an input of some size, where the sizes that are compared are 1 and 10.
ROWS = {
    "read_cube | 1 MP": read_cube,
    **{
        f"write_labels, {ending} | 1 MP": partial(write_labels, ending)
        for ending in (".tif", ".hdr", ".ome.tif", ".ome.zarr")
    },
    "measure | 1 MP": lambda size: partial(nl.measure, objects(size), grey(size)),
    "separate_objects | 1 MP": lambda size: partial(nl.separate_objects, *nuclei(size)[::-1]),
    "read_library | 200 spectra": read_library,
    "identify | 0.2 MP × 50": lambda size: partial(nl.identify, segmented(cube, size), library(1)),
    "identify | 200 spectra": lambda size: partial(nl.identify, segmented(cube, 1), library(size)),
    "endmembers | 0.2 MP × 50": lambda size: partial(nl.endmembers, segmented(cube, size)),
    "unmix | 0.2 MP × 50": lambda size: partial(
        nl.unmix, cube(size), nl.endmembers(segmented(cube, 1))
    ),
    "reflectance | 0.2 MP × 50": lambda size: partial(
        nl.reflectance, cube(size), cube(1).data[:, :20] + 1, 0
    ),
    "Classifier.fit | 1 MP": lambda size: partial(nl.Classifier().fit, grey(size), strokes(size)),
    "Classifier.fit | 1 image": lambda size: partial(nl.Classifier().fit, *fields(size)),
    "Classifier.predict | 1 MP": lambda size: partial(taught(1).predict, grey(size)[::-1]),
    "Classifier.predict_proba | 1 MP": lambda size: partial(
        taught(1).predict_proba, grey(size)[::-1]
    ),
    "Classifier.save and load | 1 image": save_and_load,
    "result.merge | 1 MP": edit("merge", [1, 2]),
    "result.split | 1 MP": edit("split", 1),
    "result.rename | 1 MP": edit("rename", {1: "cup"}),
    "result.labels.copy, for comparison | 1 MP": lambda size: segmented(photo, size).labels.copy,
    "result.classifier | 1 MP": lambda size: segmented(grey, size).classifier,
    "segment, texture | 1 MP": lambda size: partial(nl.segment, grey(size), 2, features="texture"),
    "segment, a time series | 12 frames": lambda size: partial(nl.segment, film(size), 2),
    "boundary_f | 1 MP": boundary_f,
}


def growth(name):
    def cost(job):
        # The pause keeps a quick job's result until the watcher has seen it.
        megabytes = seconds_and_megabytes(lambda: (job(), sleep(0.02)))[1]
        return median_seconds(job, budget=0.3), megabytes

    small = ROWS[name](1)
    small()
    (time, memory), (more_time, more_memory) = cost(small), cost(ROWS[name](10))
    ratios = more_time / time, more_memory / max(memory, LEAST_MB)
    slower, larger = (f"**{ratio:.1f}**" if ratio > MOST else f"{ratio:.1f}" for ratio in ratios)
    times = f"{duration(time)} to {duration(more_time)}"
    return [name, times, slower, f"{memory:.0f} to {more_memory:.0f}", larger]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    chosen = [name for name in ROWS if any(word in name for word in sys.argv[1:] or [""])]
    print_table(["Call", "From", "Time", "Ratio", "Peak MB", "Ratio"], map(growth, chosen))
