"""Images larger than memory, and how closely tiles agree with the whole image.

    python -m tests.benchmarks.tiled [huge] [agreement]

`huge` writes about 8 GB to the temporary folder.
"""

import sys
import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
import psutil
import zarr

import napari_llpd as nl
from tests.benchmarks.common import inputs
from tests.benchmarks.common.measuring import duration, print_table, seconds_and_megabytes

SHIFT = 3


def colour_zarr(folder, side=20_000, chunk=2000):
    store = zarr.create_array(
        folder / "photo.zarr", shape=(side, side, 3), chunks=(chunk, chunk, 3), dtype="u1"
    )
    for row, column in np.ndindex(side // chunk, side // chunk):
        window = np.s_[row * chunk : (row + 1) * chunk, column * chunk : (column + 1) * chunk]
        store[window] = inputs.photo(side, side, window, seed=(row, column))
    return store


def envi_cube(folder, side=4000, n_bands=200, repeat=10):
    scene = inputs.cube(side // repeat, side // repeat, n_bands)
    scene = (scene.clip(0) / scene.max() * 9000).astype("<u2")
    noise = np.random.default_rng(0).integers(0, 60, (repeat + 97, n_bands, side), np.uint16)
    with (folder / "cube.img").open("wb") as file:
        for row in range(side // repeat):
            (scene[:, row].repeat(repeat, axis=1) + noise[row % 97 :][:repeat]).tofile(file)
    header = f"samples = {side}\nlines = {side}\nbands = {n_bands}\ndata type = 12\n"
    (folder / "cube.hdr").write_text(f"ENVI\n{header}interleave = bil\nbyte order = 0\n")
    return nl.read_cube(folder / "cube.hdr")


def huge_row(name, make):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        image, found = make(folder), []
        memory = psutil.Process().memory_info()
        finding, finding_peak = seconds_and_megabytes(lambda: found.append(nl.segment(image)))
        labels = found[0].labels
        writing, writing_peak = seconds_and_megabytes(
            lambda: labels.to_zarr(folder / "labels.zarr")
        )
        peak = (memory.rss - memory.shared) / 1e6 + max(finding_peak, writing_peak)
        return [
            name,
            len(found[0].model.graph.sizes),
            duration(finding),
            duration(writing),
            f"{peak:.0f}",
        ]


def huge():
    makers = {"20,000² colour Zarr": colour_zarr, "4,000² × 200 uint16 ENVI": envi_cube}
    header = ["Input", "Superpixels", "Segmenting", "Writing labels", "Peak resident MB"]
    print_table(header, (huge_row(name, make) for name, make in makers.items()))


def agreement_of(image, count, channel_axis):
    """Covering of the whole image's labels by the tiled ones, and by the shifted image's."""
    whole = nl.segment(image, count, channel_axis=channel_axis)
    keywords = {**whole.settings, "tile_size": max(whole.labels.shape) // 3 + 1}
    tiled = nl.segment(da.from_array(image), **keywords).labels.compute()
    moved = image[..., SHIFT:, SHIFT:] if channel_axis == 0 else image[SHIFT:, SHIFT:]
    shifted = nl.segment(moved, **whole.settings).labels
    truth = whole.labels[SHIFT:, SHIFT:]
    return nl.metrics.covering(tiled[SHIFT:, SHIFT:], truth), nl.metrics.covering(shifted, truth)


def agreement():
    from tests.benchmarks.common import bsds, labelled

    salinas = labelled.load_scene("Salinas").image
    groups = {
        "40 BSDS val photographs": [(s.image, 10, -1) for s in bsds.load_split("val", n_images=40)],
        "Steel micrographs": [(s.image, 4, None) for s in labelled.load_set("uhcs")],
        "Salinas, in four rotations": [(np.rot90(salinas, turns), 16, -1) for turns in range(4)],
        "6 generated cubes": [(inputs.cube(300 + 20 * i, 400, 50), 7, 0) for i in range(6)],
    }
    scores = {
        name: np.mean([agreement_of(*case) for case in cases], axis=0)
        for name, cases in groups.items()
    }
    print_table(
        ["Input", "Tiled against whole", f"Shifted by {SHIFT} pixels against whole"],
        ([name, f"{tiled:.3f}", f"{shifted:.3f}"] for name, (tiled, shifted) in scores.items()),
    )


if __name__ == "__main__":
    nl.segment(inputs.photo(300, 300), tile_size=128).labels.compute()
    for part in sys.argv[1:] or ["huge", "agreement"]:
        {"huge": huge, "agreement": agreement}[part]()
