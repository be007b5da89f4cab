"""The saved file: a ZIP archive of one JSON document and NumPy arrays. See docs/classifier.md.

Every key is spelled out here, so that renaming a field elsewhere cannot change the format.

Old files keep their meaning. They hold the machine, so the learner and its constants may change.
Paths are found anew, on the painted images only. The features must not change, because they
cannot be measured again without the images: new ones need a new version.
"""

import json
import math
import zipfile
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ..features.bands import BandMap
from ..features.values import FeatureMap
from ..io.atomic import replacing
from .appearance import columns
from .brightness import Exposure
from .learning.lessons import Lesson, classes_of
from .learning.machine import Machine
from .reading import Layout, Reading
from .settings import ClassifierSettings
from .strokes import Strokes

FORMAT, VERSION, DOCUMENT = "napari-llpd classifier", 1, "classifier.json"
SETTINGS = (
    *("seed", "channel_axis", "rgb", "spacing", "band_range", "channel_scaling"),
    *("spectral_distance", "reduction", "n_components", "colour_space", "region_size"),
    *("compactness", "tile_size", "feature_scale"),
)
LAYOUT = (
    *("n_channels", "n_axes", "rgb", "channels_last"),
    *("nanometres", "channel_names", "spacing", "units"),
)
# Each array's type, and a letter for the length of each axis. One letter is one length throughout:
# Bands, Components, Features, Axes, classes (K), centres (M) and so on.
READING = {
    "bands": (np.intp, "B"),
    "means": (f32, "B"),
    "gains": (f32, "B"),
    "projection": (f32, "CB"),
    "low": (f32, "C"),
    "levels": (float, "5C"),
    "patches": (float, "P3C"),
}
MACHINE = {
    "classes": (np.int32, "K"),
    "axes": (f32, "FA"),
    "offset": (f32, "A"),
    "centres": (f32, "MA"),
    "weights": (f32, "MK"),
    "biases": (f32, "K"),
    "samples": (f32, "SC"),
    "radii": (f32, "S"),
}
STROKES = {"starts": (np.int64, "r"), "lengths": (np.int32, "r"), "labels": (np.int32, "r")}
LESSON = {
    "rows": (f32, "nF"),
    "labels": (np.int32, "n"),
    "stroke_numbers": (np.int32, "n"),
    "unpainted": (f32, "uF"),
    "distances": (f32, "u2k"),
}


class Saved(NamedTuple):
    """`machine` is None until two classes are taught."""

    settings: ClassifierSettings
    reading: Reading
    lessons: tuple[Lesson, ...]
    machine: Machine | None
    names: dict[int, str]
    colours: dict[int, tuple[int, ...]]


def write(path: Path, saved: Saved) -> None:
    settings, reading, machine = saved.settings, saved.reading, saved.machine
    feature_map, band_map = reading.feature_map, reading.feature_map.band_map
    block: Any = reading.block
    document = {
        "format": FORMAT,
        "version": VERSION,
        "classes": [
            {"label": label, "name": saved.names.get(label), "colour": saved.colours.get(label)}
            for label in sorted({*classes_of(saved.lessons).tolist(), *saved.names, *saved.colours})
        ],
        "features": block.name if block else settings.features,
        "settings": {name: settings[name] for name in SETTINGS},
        # As text, since JSON has no NaN.
        "no_data": None if settings.no_data is None else repr(settings.no_data),
        "image": {name: getattr(reading.layout, name) for name in LAYOUT},
        "scaling": {
            "offset": float(band_map.offset),
            "unit": float(band_map.unit),
            "by_angle": band_map.by_angle,
            "gain": float(feature_map.gain),
            "colour_space": feature_map.colour_space,
        },
        "machine": machine and {"slope": machine.slope, "sharpness": machine.sharpness},
        "lessons": [
            {"name": each.name, "digest": each.digest, "shape": [*map(int, each.strokes.shape)]}
            for each in saved.lessons
        ],
    }
    if settings.features == "dinov2":
        document["dinov2"] = {
            "weights_sha256": block.weights_hash,
            "scale": block.scale,
            "mixing": block.mixing,
        }
    fitted = {**vars(band_map), "low": feature_map.low, **reading.exposure._asdict()}
    arrays = {f"reading/{name}": fitted[name] for name in READING}
    arrays |= {f"machine/{name}": getattr(machine, name, None) for name in MACHINE}
    for n, lesson in enumerate(saved.lessons):
        arrays |= {f"lessons/{n}/{name}": getattr(lesson, name) for name in LESSON}
        arrays |= {f"lessons/{n}/strokes/{name}": getattr(lesson.strokes, name) for name in STROKES}
    with replacing(path) as new, zipfile.ZipFile(new, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(DOCUMENT, json.dumps(document, indent=1, allow_nan=False))
        for name, array in arrays.items():
            if array is not None:
                with archive.open(f"{name}.npy", "w") as entry:
                    np.lib.format.write_array(entry, array, (1, 0), allow_pickle=False)


def read(path: Path, given: dict[str, Any]) -> Saved:
    """`given` holds the settings that the caller adds to the file's, such as the function."""
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            document = json.loads(archive.read(DOCUMENT))
            if document["format"] != FORMAT:
                raise ValueError(f"its format is {document['format']!r}")
            if not (is_newer := document["version"] > VERSION):
                saved = _contents(archive, document)
        except Exception as error:
            raise ValueError(
                f"{path.name} is damaged, or is not a classifier that napari-llpd saved: {error}"
            ) from error
    if is_newer:
        raise ValueError(
            f"{path.name} has format version {document['version']}, and this napari-llpd reads up "
            f"to version {VERSION}. Upgrade it: the file was saved by a newer one"
        )
    return _with_features(saved, document, given, path)


def _contents(archive: zipfile.ZipFile, document: dict[str, Any]) -> Saved:
    """All but the feature block."""
    lengths = {"2": 2, "3": 3, "5": 5}

    def arrays(folder: str, kinds: dict[str, Any], lengths: dict[str, int]) -> dict[str, Any]:
        return {
            name: _array(archive, f"{folder}/{name}.npy", dtype, letters, lengths)
            for name, (dtype, letters) in kinds.items()
            if name not in ("gains", "projection") or f"{folder}/{name}.npy" in archive.namelist()
        }

    fitted, scaling = arrays("reading", READING, lengths), document["scaling"]
    band_map = BandMap(
        bands=fitted["bands"],
        means=fitted["means"],
        offset=float(scaling["offset"]),
        unit=float(scaling["unit"]),
        gains=fitted.get("gains"),
        by_angle=bool(scaling["by_angle"]),
        projection=fitted.get("projection"),
    )
    feature_map = FeatureMap(
        band_map, fitted["low"], float(scaling["gain"]), scaling["colour_space"]
    )
    layout = Layout(**{name: document["image"][name] for name in LAYOUT})
    reading = Reading(layout, feature_map, Exposure(fitted["levels"], fitted["patches"]), None)

    machine = None
    if numbers := document["machine"]:
        slope, sharpness = float(numbers["slope"]), float(numbers["sharpness"])
        machine = Machine(**arrays("machine", MACHINE, lengths), slope=slope, sharpness=sharpness)
    lessons = []
    for n, entry in enumerate(document["lessons"]):
        own = dict(lengths)
        strokes = Strokes(tuple(entry["shape"]), **arrays(f"lessons/{n}/strokes", STROKES, own))
        lesson = arrays(f"lessons/{n}", LESSON, own)
        lessons.append(Lesson(str(entry["name"]), str(entry["digest"]), strokes, **lesson))
        lengths["F"] = own["F"]
        ends = strokes.starts + strokes.lengths
        if not 0 <= strokes.starts.min() < ends.max() <= math.prod(strokes.shape):
            raise ValueError(f"the strokes of lesson {n} lie outside its image")

    n_extra = lengths["F"] - columns(lengths["C"]).pretrained.start
    has_block = document["features"] in ("dinov2", "function")
    if band_map.n_components != lengths["C"] or n_extra < 0 or bool(n_extra) != has_block:
        raise ValueError("its features do not fit its channels")
    if machine and not np.array_equal(machine.classes, classes_of(lessons)):
        raise ValueError("its classes are not those of its lessons")
    settings = ClassifierSettings(
        features="auto" if document["features"] == "function" else document["features"],
        no_data=document["no_data"] and float(document["no_data"]),
        **{name: document["settings"][name] for name in SETTINGS},
    )
    classes = document["classes"]
    names = {each["label"]: each["name"] for each in classes if each["name"] is not None}
    colours = {each["label"]: tuple(each["colour"]) for each in classes if each["colour"]}
    return Saved(settings, reading, tuple(lessons), machine, names, colours)


def _array(
    archive: zipfile.ZipFile, name: str, dtype: Any, letters: str, lengths: dict[str, int]
) -> NDArray[Any]:
    # Reading an entry whole checks its CRC.
    array = np.lib.format.read_array(BytesIO(archive.read(name)), allow_pickle=False)
    expected = tuple(map(lengths.setdefault, letters, array.shape))
    if array.shape != expected or array.ndim != len(letters) or not np.isfinite(array).all():
        raise ValueError(f"{name} has the wrong shape {array.shape}, or is not finite")
    return array.astype(dtype, casting="same_kind")


def _with_features(
    saved: Saved, document: dict[str, Any], given: dict[str, Any], path: Path
) -> Saved:
    from ..features.pretrained.block import DinoBlock
    from ..features.pretrained.function import FunctionBlock

    kind, function = document["features"], given.get("features")
    if kind == "function" and not callable(function):
        raise ValueError(
            f"{path.name} was taught with a features function, which a file cannot hold. "
            "Pass the same function: Classifier.load(path, features=function)"
        )
    if kind != "function" and function not in (None, kind):
        raise ValueError(f"{path.name} was taught with features={kind!r}; got {function!r}")
    settings = replace(saved.settings, **given)
    block: Any = FunctionBlock(function) if callable(function) else None
    if kind == "dinov2":
        network = document["dinov2"]
        block = DinoBlock(
            scale=network["scale"],
            mixing=network["mixing"] and tuple(map(tuple, network["mixing"])),
            weights_hash=network["weights_sha256"],
            weights_folder=settings.weights_folder,
        )
    return saved._replace(settings=settings, reading=replace(saved.reading, block=block))
