"""Unmixing: the error of abundances, and time beside SciPy's `nnls`.

Run as `python -m tests.benchmarks.spectra {abundances,speed} [FOLDER]`. The folder is
NAPARI_LLPD_DATA by default. `speed` needs no data.
"""

import argparse
import os
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.optimize import linear_sum_assignment, nnls

import napari_llpd as nl
from napari_llpd.samples import hyperspectral_library, hyperspectral_scene
from tests.benchmarks.common.measuring import duration, median_seconds, print_table, seconds


def mixed_scenes(folder):
    """Each scene's cube and abundances, with bands and materials last."""
    jasper = loadmat(folder / "scenes" / "Jasper.mat")
    moffett = np.load(folder / "scenes" / "moffett.npz")
    return {
        "Jasper": (jasper["Y"].T.reshape(100, 100, -1, order="F"), jasper["S_GT"]),
        "Moffett": (moffett["cube"], moffett["abundances"]),
    }


def by_nnls(cube, spectra, weight=0):
    """Shares scaled to sum to 1. A large `weight` makes that a constraint of the fit instead."""
    pixels, matrix = cube.reshape(-1, cube.shape[-1]).astype(float), np.array(spectra.T, order="C")
    if weight:
        pixels = np.pad(pixels, [(0, 0), (0, 1)], constant_values=weight)
        matrix = np.pad(matrix, [(0, 1), (0, 0)], constant_values=weight)
    shares = np.array([nnls(matrix, pixel)[0] for pixel in pixels]).T
    return (shares / shares.sum(axis=0).clip(1e-12)).reshape(-1, *cube.shape[:-1])


def abundance_error(found, truth):
    """The root mean square error, under the best one-to-one matching."""
    errors = np.square(found[..., np.newaxis] - truth).mean(axis=(1, 2))
    return np.sqrt(errors[linear_sum_assignment(errors)].mean())


def abundances(folder):
    scenes, found = mixed_scenes(folder), {}
    for cube, truth in scenes.values():
        for turn in range(4):
            turned, wanted = np.rot90(cube, turn), np.rot90(truth, turn)
            result = nl.segment(turned, truth.shape[-1], channel_axis=-1)
            means = result.statistics.means
            for name, shares in {
                "`nnls` on the segments' means": by_nnls(turned, means),
                "The same, fully constrained": by_nnls(turned, means, 1e3 * means.max()),
                "`unmix` on the segments' means": nl.unmix(turned, means, channel_axis=-1),
                "`unmix(cube, result)`": nl.unmix(turned, result),
            }.items():
                found.setdefault(name, []).append(abundance_error(shares, wanted))
    rows = [
        [name, *(f"{e[0]:.3f} ({e.min():.3f}–{e.max():.3f})" for e in np.reshape(errors, (-1, 4)))]
        for name, errors in found.items()
    ]
    print_table(["", *scenes], rows)


def speed(_):
    scene = hyperspectral_scene(shape=(512, 217), n_bands=204)[0]
    spectra = hyperspectral_library().resampled(scene).spectra
    last = np.ascontiguousarray(np.moveaxis(scene.data, 0, -1))
    cubes = {
        "float32, bands last": nl.Cube(last, -1),
        "float32, bands first": nl.Cube(scene.data, 0),
        "int16, bands first": nl.Cube((scene.data * 1e4).astype(np.int16), 0),
    }

    def rows():
        for chosen in (spectra[[0, 3, 4, 5]], spectra):
            peer = seconds(partial(by_nnls, last, chosen))
            for name, cube in cubes.items():
                scaled = chosen * (1e4 if cube.data.dtype == np.int16 else 1)
                ours = median_seconds(partial(nl.unmix, cube, scaled))
                yield name, len(chosen), duration(peer), duration(ours), f"{peer / ours:.0f}×"

    print_table(["512×217×204", "Endmembers", "`nnls`", "`unmix`", "Ratio"], rows())

    def from_results():
        for shape, n_bands in (((100, 100), 198), ((512, 217), 204)):
            data = hyperspectral_scene(shape=shape, n_bands=n_bands)[0].data
            data = np.ascontiguousarray(np.moveaxis(data * 1e4, 0, -1), np.int16)
            result = nl.segment(data, 4, channel_axis=-1)
            peer = median_seconds(partial(by_nnls, data, result.statistics.means), 0.3)
            ours = median_seconds(partial(nl.unmix, data, result))
            yield (
                "×".join(map(str, data.shape)),
                duration(peer),
                duration(ours),
                f"{peer / ours:.0f}×",
            )

    print_table(["From four segments", "`nnls`", "`unmix`", "Ratio"], from_results())


def run_table(tables, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("table", choices=tables)
    parser.add_argument("folder", nargs="?", type=Path, default=os.environ.get("NAPARI_LLPD_DATA"))
    arguments = parser.parse_args()
    if arguments.folder is None and arguments.table != "speed":
        parser.error("give the data folder, or set NAPARI_LLPD_DATA")
    tables[arguments.table](arguments.folder)


if __name__ == "__main__":
    run_table({"abundances": abundances, "speed": speed}, __doc__)
