"""Target detection: accuracy beside the usual detectors, and time.

Run as `python -m tests.benchmarks.detection {targets,classes,library,spectra,speed} [FOLDER]`. The
folder is NAPARI_LLPD_DATA by default. `speed` needs no data.
"""

import numpy as np
from scipy.io import loadmat
from scipy.ndimage import gaussian_filter1d

import napari_llpd as nl
from napari_llpd.detection.detect import TargetDetector
from tests.benchmarks.common import inputs
from tests.benchmarks.common.measuring import duration, print_table, time_and_memory
from tests.benchmarks.scenes import load_scenes
from tests.benchmarks.spectra import run_table

TARGET_SCENES = ("Sandiego", "Sandiego2", "abu-airport-1", "abu-beach-4")
CLASS_SCENES = ("Salinas-A", "Indian Pines", "Jasper", "Pavia crop")
# The word in the names of library_berlin's entries for each of Potsdam's classes, from 1.
POTSDAM_WORDS = ("tile", "asphalt", "grass", "tree", "soil", "water")


def auc(scores, is_target):
    """The chance that a target outscores a background pixel; a tie counts half."""
    background, targets = np.sort(scores[~is_target]), scores[is_target]
    below = sum(np.searchsorted(background, targets, side) for side in ("left", "right"))
    return below.mean() / (2 * len(background))


def detectors(cube):
    """Functions from the flat position of the example to a score for every pixel."""
    spectra = cube.reshape(-1, cube.shape[-1]).astype(float)
    variances, axes = np.linalg.eigh(np.cov(spectra.T))
    white = (spectra - spectra.mean(axis=0)) @ (axes / np.sqrt(variances))
    rx = np.square(white).sum(axis=1)
    directions = spectra / np.linalg.norm(spectra, axis=1, keepdims=True)

    def ours(**settings):
        detector = TargetDetector(cube, channel_axis=-1, **settings)
        return lambda pixel: detector.score(np.unravel_index(pixel, cube.shape[:2])).ravel()

    return {
        "ACE": lambda pixel: np.square(white @ white[pixel]) / rx,
        "Matched filter": lambda pixel: white @ white[pixel],
        "Spectral angle": lambda pixel: directions @ directions[pixel],
        "RX (takes no example)": lambda pixel: rx,
        "`detect_target`": ours(),
        "with `graph_weight=0`": ours(graph_weight=0),
        "with `graph_weight=100`": ours(graph_weight=100),
        "with `rarity_weight=0`": ours(rarity_weight=0),
    }


def print_detection(cases):
    """`cases` maps a column's name to its cube and its (example, targets, counted pixels)."""
    found = {}
    for cube, trials in cases.values():
        for name, score in detectors(cube).items():
            areas = []
            for pixel, is_target, counted in trials:
                others = counted.ravel() & (np.arange(counted.size) != pixel)
                areas.append(auc(score(pixel)[others], is_target.ravel()[others]))
            found.setdefault(name, []).append(np.mean(areas))
    rows = [[name, *(f"{a:.3f}" for a in [*by, np.mean(by)])] for name, by in found.items()]
    print_table(["", *cases, "Mean"], rows)


def targets(folder):
    cases = {}
    for name in TARGET_SCENES:
        arrays = loadmat(folder / "targets" / f"{name}.mat")
        is_target = arrays["map"] > 0
        everywhere = np.ones_like(is_target)
        cases[name] = (
            arrays["data"],
            [(p, is_target, everywhere) for p in np.flatnonzero(is_target)],
        )
    print_detection(cases)


def classes_as_targets(folder):
    """Each class in turn is the target, from five of its pixels, among the labelled pixels."""
    random, cases = np.random.default_rng(0), {}
    scenes = load_scenes(folder)
    for name in CLASS_SCENES:
        cube, classes = scenes[name]
        masks = [classes == label for label in np.unique(classes[classes > 0])]
        examples = [(p, mask) for mask in masks for p in random.choice(np.flatnonzero(mask), 5)]
        cases[name] = cube, [(pixel, mask, classes > 0) for pixel, mask in examples]
    print_detection(cases)


def spectral_angle(pixels, spectrum):
    known = np.isfinite(spectrum)
    return pixels[:, known] @ spectrum[known] / np.linalg.norm(pixels[:, known], axis=1).clip(1e-9)


def library_areas(folder):
    """For each method and class of Potsdam, the mean AUC of that material's library entries."""
    scene = np.load(folder / "scenes" / "enmap_potsdam.npz")
    cube = nl.Cube(scene["cube"], -1, scene["wavelengths"], "nm")
    library = nl.read_library(folder / "files" / "library_berlin.sli")
    known = (scene["gt"] > 0) & np.isfinite(cube.data).all(axis=-1)
    classes, pixels, detector = scene["gt"][known], cube.data[known], TargetDetector(cube)
    methods = {
        "Spectral angle": lambda entry: spectral_angle(pixels, entry.resampled(cube).spectra[0]),
        "`detect_target`": lambda entry: detector.score(spectrum=entry)[known],
    }
    return {
        method: [
            np.mean([auc(score(library[n]), classes == label) for n in library.names if word in n])
            for label, word in enumerate(POTSDAM_WORDS, 1)
        ]
        for method, score in methods.items()
    }


def library(folder):
    found = library_areas(folder)
    rows = [[name, *(f"{a:.3f}" for a in [*by, np.mean(by)])] for name, by in found.items()]
    print_table(["", *POTSDAM_WORDS, "Mean"], rows)


def miscalibrated(spectrum, error, random):
    """With a smooth error of gain, a quarter as much ripple, and twice as much in brightness."""
    smooth, ripple = (
        gaussian_filter1d(random.normal(size=len(spectrum)), width)
        for width in (len(spectrum) / 10, 1)
    )
    gain = 1 + error * (smooth / smooth.std() + ripple / ripple.std() / 4)
    return spectrum * gain * np.exp(2 * error * random.normal())


def rare_spectra(folder):
    """The targets' mean spectrum, over 10,000 and as another instrument might have measured it."""
    random, found = np.random.default_rng(0), {}
    for name in TARGET_SCENES:
        arrays = loadmat(folder / "targets" / f"{name}.mat")
        cube, is_target = arrays["data"].astype(float), arrays["map"].ravel() > 0
        pixels, detector = cube.reshape(len(is_target), -1), TargetDetector(cube, channel_axis=-1)
        for error in (0, 0.02, 0.06):
            for _ in range(3):
                spectrum = miscalibrated(pixels[is_target].mean(axis=0), error, random) / 1e4
                for method, scores in (
                    ("Spectral angle", spectral_angle(pixels, spectrum)),
                    ("`detect_target`", detector.score(spectrum=spectrum).ravel()),
                ):
                    found.setdefault(method, {}).setdefault(error, []).append(
                        auc(scores, is_target)
                    )
    rows = [[name, *(f"{np.mean(a):.3f}" for a in by.values())] for name, by in found.items()]
    print_table(["Error of gain", "0", "2%", "6%"], rows)


def speed(_):
    cube = inputs.cube(512, 217, 204)
    detector = TargetDetector(cube, channel_axis=0)
    jobs = {
        "`TargetDetector`": lambda: TargetDetector(cube, channel_axis=0),
        "`score` of a pixel": lambda: detector.score([(100, 100)]),
        "`score` of a spectrum": lambda: detector.score(spectrum=np.abs(cube[:, 100, 100]) ** 0.5),
    }
    measured = {name: time_and_memory(job) for name, job in jobs.items()}
    rows = [(name, duration(taken), f"{peak:.0f} MB") for name, (taken, peak) in measured.items()]
    print_table(["512×217×204", "Time", "Peak extra memory"], rows)


if __name__ == "__main__":
    tables = {"targets": targets, "classes": classes_as_targets, "library": library}
    run_table(tables | {"spectra": rare_spectra, "speed": speed}, __doc__)
