"""Our speed beside the peers' on photographs, and the time to a first result.

python -m tests.benchmarks.speed [photos] [superpixels] [startup]
"""

import os
import subprocess
import sys
import tempfile
from functools import partial

import cv2
import numpy as np
from scipy import ndimage
from skimage import segmentation

import napari_llpd as nl
from tests.benchmarks.common import bsds
from tests.benchmarks.common.measuring import duration, print_table, seconds
from tests.benchmarks.common.peers import opencv_graph, skimage_felzenszwalb

N_IMAGES, N_ROUNDS = 10, 3


def opencv_slic(image, region_size=10):
    is_colour = image.ndim == 3 and image.shape[-1] == 3 and image.dtype == np.uint8
    values = cv2.cvtColor(image, cv2.COLOR_RGB2Lab) if is_colour else image
    job = cv2.ximgproc.createSuperpixelSLIC(values, cv2.ximgproc.SLIC, region_size)
    job.iterate(10)
    job.enforceLabelConnectivity()
    return job.getLabels()


def skimage_slic_with(image, count):
    """scikit-image's SLIC, asked for whatever brings it nearest to `count` superpixels."""
    sides = np.arange(7, 12)
    jobs = [
        partial(segmentation.slic, image, round(image[..., 0].size / side**2)) for side in sides
    ]
    return min((job for job in jobs if job().max() >= 0.95 * count), key=lambda job: job().max())


def photos():
    """Every job runs on an image before any runs on the next, so all meet the same machine."""
    times = {}
    for sample in bsds.load_split("val", n_images=N_IMAGES):
        image = sample.image
        jobs = {
            "nl.slic": partial(nl.slic, image),
            "scikit-image SLIC": skimage_slic_with(image, nl.slic(image).max()),
            "OpenCV SLIC": partial(opencv_slic, image),
            "felzenszwalb": partial(skimage_felzenszwalb(image), (500, 1000)),
            "OpenCV graph": partial(opencv_graph(image), (400, 500)),
            "regions, automatic count": partial(nl.segment, image),
            "regions": partial(nl.segment, image, 10),
            "regions, re-cut": partial(nl.segment(image).recut, 10),
            **{name: partial(nl.segment, image, 10, preset=name) for name in ("LLPDI", "LLPDE")},
            "hierarchy": lambda image=image: nl.segment_hierarchy(image).labels,
        }
        for name, job in jobs.items():
            times.setdefault(name, []).append(np.median([seconds(job) for _ in range(N_ROUNDS)]))
    medians = {name: np.median(values) for name, values in times.items()}
    against = {
        "nl.slic": ["scikit-image SLIC", "OpenCV SLIC"],
        "regions, automatic count": ["felzenszwalb", "OpenCV graph"],
        "regions": ["felzenszwalb", "OpenCV graph"],
        "regions, re-cut": ["regions"],
        "LLPDI": ["felzenszwalb"],
        "LLPDE": ["felzenszwalb"],
        "hierarchy": ["felzenszwalb"],
    }
    print_table(
        ["Ours", "Time", "Peer", "Its time", "Times as fast"],
        (
            [
                name,
                duration(medians[name]),
                peer,
                duration(medians[peer]),
                f"{medians[peer] / medians[name]:.1f}",
            ]
            for name, peers in against.items()
            for peer in peers
        ),
    )


def superpixel_scores(labels, truths):
    """Count, boundary recall within two pixels, and achievable segmentation accuracy."""
    near = ndimage.distance_transform_edt(~segmentation.find_boundaries(labels)) <= 2
    recalls = [near[segmentation.find_boundaries(truth)].mean() for truth in truths]
    accuracies = []
    for truth in truths:
        table = np.zeros((labels.max() + 1, truth.max() + 1))
        np.add.at(table, (labels, truth), 1)
        accuracies.append(table.max(axis=1).sum() / labels.size)
    return len(np.unique(labels)), np.mean(recalls), np.mean(accuracies)


def superpixels():
    scores = {"nl.slic": [], "scikit-image": [], "OpenCV": []}
    for sample in bsds.load_split("val", n_images=N_IMAGES):
        ours = nl.slic(sample.image)
        found = ours, skimage_slic_with(sample.image, ours.max())(), opencv_slic(sample.image)
        for values, labels in zip(scores.values(), found, strict=True):
            values.append(superpixel_scores(labels, sample.truths))
    means = {name: np.mean(values, axis=0) for name, values in scores.items()}
    print_table(
        ["SLIC", "Superpixels", "Boundary recall", "Achievable accuracy"],
        (
            [name, f"{n:.0f}", f"{recall:.3f}", f"{best:.3f}"]
            for name, (n, recall, best) in means.items()
        ),
    )


def startup():
    image = (
        "numpy.random.default_rng(0).integers(0, 255, (41, 61, 3), 'u1').repeat(8, 0).repeat(8, 1)"
    )

    def row(preset):
        script = f"import numpy, napari_llpd; napari_llpd.segment({image}, 10, preset={preset!r})"
        with tempfile.TemporaryDirectory() as cache:
            environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
            run = partial(
                subprocess.run, [sys.executable, "-c", script], env=environment, check=True
            )
            first = seconds(run)
            return preset, duration(first), duration(np.median([seconds(run) for _ in range(3)]))

    header = ["Preset", "First run ever", "New process, kernels cached"]
    print_table(header, map(row, ["regions", "materials", "LLPDI"]))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["photos", "superpixels", "startup"]:
        {"photos": photos, "superpixels": superpixels, "startup": startup}[part]()
