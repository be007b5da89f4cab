"""The labelled microscopy sets and spectral scenes, and how results on them are scored.

The data folder holds `labelled/` and `scenes/`, and is NAPARI_LLPD_DATA by default.
"""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.optimize import linear_sum_assignment
from skimage.io import imread
from tifffile import imread as read_tiff

SETS = (
    *("bacteria", "bbbc038", "cracks", "dsb", "ebc", "glas"),
    *("hela", "imc", "ovary", "superalloy", "uhcs", "vnc"),
)
NUCLEI_SETS = ("bbbc038", "dsb", "hela")
SCENE_FILES = {
    "Salinas-A": "SalinasA_corrected.mat",
    "Indian Pines": "Indian_pines_corrected.npy",
    "Jasper": "Jasper.mat",
    "Pavia crop": "paviaU_srusc_crop.npz",
    "Potsdam": "enmap_potsdam.npz",
    "Landsat 5": "landsat5_amazon.npz",
    "Landsat 7": "landsat7_nc.npz",
    "Moffett": "moffett.npz",
    "Salinas": "salinas_3pc.npz",
    "Sentinel-2": "sentinel2_amazon.npz",
}
SCENES = tuple(SCENE_FILES)
_CAMERA_OFFSETS = {"hela": 32768}


@dataclass(frozen=True)
class Labelled:
    """An image, with any channels last, and its classes from 1; 0 is not scored.

    `axes` holds the keywords that tell `segment` and `Classifier` how to read the image.
    """

    name: str
    image: np.ndarray
    classes: np.ndarray
    axes: dict = field(default_factory=dict)
    strokes: np.ndarray | None = None
    instances: np.ndarray | None = None
    offset: float = 0

    @property
    def n_classes(self) -> int:
        return len(np.unique(self.classes[self.classes > 0]))


def data_folder(folder: Path | None = None) -> Path:
    if folder is None and not os.environ.get("NAPARI_LLPD_DATA"):
        raise ValueError("no data folder was given, and NAPARI_LLPD_DATA is not set")
    return Path(folder or os.environ["NAPARI_LLPD_DATA"])


def load_set(name: str, folder: Path | None = None) -> list[Labelled]:
    """The images of one microscopy set, in the order of their file names."""
    root, found = data_folder(folder) / "labelled" / name, []
    for path in sorted((root / "images").iterdir()):
        if path.suffix == ".tif":
            image, axes = np.moveaxis(read_tiff(path), 0, -1), {"channel_axis": -1, "rgb": False}
        else:
            image, axes = imread(path), {}
        classes, strokes, instances = (
            imread(root / kind / f"{path.stem}.png") if (root / kind).is_dir() else None
            for kind in ("labels", "strokes", "instances")
        )
        offset = _CAMERA_OFFSETS.get(name, 0)
        found.append(Labelled(path.stem, image, classes, axes, strokes, instances, offset))
    return found


def load_scene(name: str, folder: Path | None = None) -> Labelled:
    path = data_folder(folder) / "scenes" / SCENE_FILES[name]
    if name == "Salinas-A":
        cube = loadmat(path)["salinasA_corrected"]
        classes = loadmat(path.with_name("SalinasA_gt.mat"))["salinasA_gt"]
    elif name == "Indian Pines":
        cube, classes = np.load(path), np.load(path.with_name("Indian_pines_gt.npy"))
    elif name == "Jasper":
        arrays = loadmat(path)
        cube = arrays["Y"].T.reshape(100, 100, -1, order="F")
        classes = arrays["S_GT"].argmax(axis=-1) + 1
    else:
        with np.load(path) as arrays:
            cube, classes = arrays["cube"], arrays["gt"]
    return Labelled(name, cube, classes.astype(np.int32), {"channel_axis": -1, "rgb": False})


def carried_split(images: Sequence[Labelled]) -> tuple[Sequence[Labelled], Sequence[Labelled]]:
    """The images to fit on, and those to score. A set of one image has none to score."""
    n_fitted = 3 if len(images) >= 7 else 1
    return images[:n_fitted], images[n_fitted:]


def shaded(sample: Labelled) -> np.ndarray:
    """A grey image, less its offset, under light that rises from 1/3 at the left to 1."""
    ramp = np.linspace(1 / 3, 1, sample.image.shape[1], dtype=np.float32)
    return (sample.image.astype(np.float32) - sample.offset) * ramp


def five_pixels(classes: np.ndarray, away: bool = False) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Six draws of five pixels a class, each as strokes and the classes to score them on.

    `away` draws from the first third of each class in raster order and scores its last half,
    and the reverse in every second draw.
    """
    for draw in range(6):
        random = np.random.default_rng(draw)
        strokes, scored = np.zeros(classes.size, np.int32), np.zeros(classes.size, np.int32)
        for label in np.unique(classes[classes > 0]):
            near = far = np.flatnonzero(classes == label)
            if away:
                order = near[::-1] if draw % 2 else near
                near, far = order[: max(len(order) // 3, 1)], order[len(order) // 2 :]
            strokes[random.choice(near, min(5, len(near)), replace=False)] = label
            scored[far] = label
        scored[strokes > 0] = 0
        yield strokes.reshape(classes.shape), scored.reshape(classes.shape)


def _overlaps(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Pixel counts, with a row for each label from 0 and a column for each class from 0."""
    n_rows, n_columns = int(labels.max()) + 1, int(classes.max()) + 1
    pairs = labels.ravel().astype(np.int64) * n_columns + classes.ravel().astype(np.int64)
    return np.bincount(pairs, minlength=n_rows * n_columns).reshape(n_rows, n_columns)


def matched(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """`labels` renamed one to one for the most overlap with `classes`; those left over are 0."""
    table = _overlaps(labels, classes)[:, 1:]
    rows, columns = linear_sum_assignment(table, maximize=True)
    names = np.zeros(len(table), np.int32)
    names[rows] = columns + 1
    return names[labels]


def mean_iou(labels: np.ndarray, classes: np.ndarray) -> float:
    """The mean IoU of the classes present, over labelled pixels. Labels are taken as named."""
    known = classes > 0
    found, true = labels[known], classes[known]
    pairs = [(found == label, true == label) for label in np.unique(true)]
    return float(np.mean([(a & b).sum() / (a | b).sum() for a, b in pairs]))


def accuracy(labels: np.ndarray, classes: np.ndarray) -> float:
    """The share of labelled pixels that are right. Labels are taken as named."""
    return float(np.mean((labels == classes)[classes > 0]))


def matched_iou(labels: np.ndarray, classes: np.ndarray) -> float:
    return mean_iou(matched(labels, classes), classes)


def matched_accuracy(labels: np.ndarray, classes: np.ndarray) -> float:
    return accuracy(matched(labels, classes), classes)


def object_f1(objects: np.ndarray, instances: np.ndarray) -> float:
    """F1 of objects that match at an IoU over 0.5, where no object can match twice."""
    table = _overlaps(objects, instances)
    found, true, shared = table.sum(axis=1)[1:], table.sum(axis=0)[1:], table[1:, 1:]
    n_matched = np.count_nonzero(3 * shared > found[:, None] + true)
    return 2 * n_matched / max(np.count_nonzero(found) + np.count_nonzero(true), 1)
