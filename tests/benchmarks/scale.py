"""Time and peak memory on inputs that nothing was tuned on, beside the fastest peer.

python -m tests.benchmarks.scale [jobs] [growth] [large]
"""

import sys
import warnings
from functools import partial

import higra as hg
import numpy as np
from skimage import segmentation
from sklearn.cluster import KMeans, MiniBatchKMeans

import napari_llpd as nl
from tests.benchmarks.common import inputs
from tests.benchmarks.common.measuring import duration, print_table, time_and_memory
from tests.benchmarks.common.peers import opencv_graph
from tests.benchmarks.speed import opencv_slic

HEADER = ["Job", "Input", "Time", "MB", "Fastest peer", "Its time", "Its MB", "Times as fast"]


def higra_cut(image, count):
    """Higra's quickest hierarchy, the watershed by area, cut into `count` regions."""
    graph = hg.get_4_adjacency_graph(image.shape[:2])
    weights = hg.weight_graph(graph, image.astype(np.float32), hg.WeightFunction.L2)
    tree, altitudes = hg.watershed_hierarchy_by_area(graph, weights)
    return hg.labelisation_horizontal_cut_from_num_regions(tree, altitudes, count)


def region_peers(image, count):
    peers = {"OpenCV graph": partial(opencv_graph(image), (400, 500))}
    if image[..., 0].size < 2e6:
        peers["Higra"] = partial(higra_cut, image, count)
        peers["felzenszwalb"] = partial(segmentation.felzenszwalb, image, 500, min_size=1000)
    return peers


def clustering_peers(pixels, count):
    def run(method):
        return method(count, random_state=0).fit_predict(pixels.astype(np.float32))

    return {method.__name__: partial(run, method) for method in (KMeans, MiniBatchKMeans)}


def skimage_slic(image, region_size=10, channel_axis=None):
    n_pixels = image.size // (1 if channel_axis is None else image.shape[channel_axis])
    count = n_pixels // region_size ** (image.ndim - (channel_axis is not None))
    compactness = 10 if channel_axis == -1 else 0.1
    run = partial(segmentation.slic, image, count, compactness, channel_axis=channel_axis)
    return {"scikit-image SLIC": run}


def row(name, described, ours, peers):
    taken, megabytes = time_and_memory(ours)
    if not peers:
        return [name, described, duration(taken), f"{megabytes:.0f}", "", "", "", ""]
    (best, best_megabytes), peer = min((time_and_memory(job), peer) for peer, job in peers.items())
    cells = [duration(taken), f"{megabytes:.0f}", peer, duration(best), f"{best_megabytes:.0f}"]
    return [name, described, *cells, f"{best / taken:.1f}"]


def job_rows():
    small, photo, grey = inputs.photo(64, 64), inputs.photo(1000, 1000), inputs.grey(1000, 1000)
    mask, cube, volume = (
        inputs.round_mask(1000, 1000),
        inputs.cube(300, 300, 100),
        inputs.volume(96),
    )
    spectra = cube.reshape(len(cube), -1).T
    on_cube, on_volume = {"channel_axis": 0}, {"channel_axis": None}
    segment = partial(partial, nl.segment)

    for described, image in (("64² colour", small), ("1 MP colour", photo), ("1 MP 16-bit", grey)):
        yield row(
            "slic", described, partial(nl.slic, image), {"OpenCV SLIC": partial(opencv_slic, image)}
        )
    yield row(
        "slic",
        "100-band 300²",
        partial(nl.slic, cube, **on_cube),
        skimage_slic(cube, channel_axis=0),
    )
    yield row("slic", "96³ volume", partial(nl.slic, volume, **on_volume), skimage_slic(volume))

    yield row("segment", "64² colour", segment(small), region_peers(small, 5))
    for count in (2, 100):
        yield row(
            f"segment, {count}", "1 MP colour", segment(photo, count), region_peers(photo, count)
        )
    yield row("segment", "1 MP masked", segment(photo, mask=mask), region_peers(photo, 10))
    yield row(
        "segment, 100,000 superpixels",
        "1 MP colour",
        segment(photo, region_size=3),
        region_peers(photo, 10),
    )
    yield row(
        "segment, LLPDI, 10",
        "1 MP colour",
        segment(photo, 10, preset="LLPDI"),
        region_peers(photo, 10),
    )
    for count in (2, 100):
        peers = clustering_peers(grey.reshape(-1, 1), count)
        yield row(f"segment, {count}", "1 MP 16-bit", segment(grey, count), peers)
    yield row(
        "segment, 8", "100-band 300²", segment(cube, 8, **on_cube), clustering_peers(spectra, 8)
    )
    peers = clustering_peers(volume.reshape(-1, 1), 3)
    yield row("segment, 3", "96³ volume", segment(volume, 3, **on_volume), peers)
    hierarchy = partial(nl.segment_hierarchy, photo)
    yield row(
        "segment_hierarchy", "1 MP colour", hierarchy, {"Higra": partial(higra_cut, photo, 10)}
    )

    result, strokes = nl.segment(photo), np.zeros((1000, 1000), np.int32)
    strokes[500, 400:600], strokes[50, 100:300] = 1, 2
    flood = partial(segmentation.watershed, np.hypot(*np.gradient(grey / 1.0)), strokes)
    yield row("refine", "1 MP colour", partial(result.refine, strokes), {"watershed": flood})
    yield row("recut", "1 MP colour", partial(result.recut, 20), {})
    yield row("recut and table", "1 MP colour", lambda: result.recut(20).table(), {})
    yield row("degree_map", "1 MP colour", result.degree_map, {})
    yield row("contour_map", "1 MP colour", result.contour_map, {})
    yield row("distance_from", "1 MP colour", partial(result.distance_from, (5, 5)), {})
    detect = partial(nl.detect_target, cube, spectrum=spectra[0], **on_cube)
    yield row("detect_target", "100-band 300²", detect, {})


def growth_rows():
    def growth(name, small, large):
        (time, memory), (more_time, more_memory) = time_and_memory(small), time_and_memory(large)
        times = f"{duration(time)} to {duration(more_time)}", f"{more_time / time:.1f}"
        return [name, *times, f"{memory:.0f} to {more_memory:.0f}", f"{more_memory / memory:.1f}"]

    pairs = {
        "regions": (inputs.photo(1000, 1000), inputs.photo(2500, 4000)),
        "materials": (inputs.grey(1000, 1000), inputs.grey(2500, 4000)),
    }
    pairs["LLPDI"] = pairs["regions"]
    for preset, images in pairs.items():
        run = partial(partial, nl.segment, n_segments=10, preset=preset)
        yield growth(f"{preset}: 1 to 10 MP", *map(run, images))
        sized = (run(images[1], region_size=size) for size in (32, 10))
        yield growth(f"{preset}: 10,000 to 100,000 superpixels", *sized)
    cubes = inputs.cube(400, 400, 40), inputs.cube(400, 400, 400)
    yield growth(
        "materials: 40 to 400 bands",
        *(partial(nl.segment, cube, 8, channel_axis=0) for cube in cubes),
    )


def large_rows():
    photo = inputs.photo(4100, 6100)
    peers = skimage_slic(photo, channel_axis=-1)
    yield row("segment", "25 MP colour", partial(nl.segment, photo), region_peers(photo, 10))
    yield row("slic", "25 MP colour", partial(nl.slic, photo), peers)
    volume = inputs.volume(256)
    yield row(
        "segment",
        "256³ volume",
        partial(nl.segment, volume, channel_axis=None),
        skimage_slic(volume),
    )


def compile_kernels():
    for preset in ("regions", "materials", "LLPDI"):
        nl.segment(inputs.photo(300, 300), 5, preset=preset, region_size=2).table()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    compile_kernels()
    parts = {
        "jobs": (HEADER, job_rows),
        "growth": (["Ten times the", "Time", "Ratio", "MB", "Ratio"], growth_rows),
        "large": (HEADER, large_rows),
    }
    for header, rows in map(parts.get, sys.argv[1:] or parts):
        print_table(header, rows())
