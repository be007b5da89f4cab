"""How well and how fast objects are counted, beside scikit-image's recipe.

python -m tests.benchmarks.objects.nuclei [quality] [speed]
"""

import sys

import numpy as np
from skimage.measure import regionprops_table

import napari_llpd as nl
from tests.benchmarks.common.labelled import NUCLEI_SETS, load_set, object_f1, shaded
from tests.benchmarks.common.measuring import duration, median_seconds, print_table
from tests.benchmarks.objects.recipe import top_hat_mask, watershed_objects

# The columns that `measure` has.
PROPERTIES = (
    *("label", "area", "centroid", "equivalent_diameter_area"),
    *("axis_major_length", "axis_minor_length", "perimeter_crofton", "intensity_mean"),
)


def count(image: np.ndarray, is_dark: bool) -> np.ndarray:
    """The objects of the brighter of two classes, or the darker, with nothing set."""
    result = nl.segment(image, 2)
    by_brightness = result.statistics.labels[np.argsort(result.statistics.means[:, 0])]
    return nl.separate_objects(result.labels == by_brightness[0 if is_dark else -1], image)


def scores(name: str) -> np.ndarray:
    is_dark, rows = name == "bacteria", []
    sign = -1.0 if is_dark else 1.0
    for sample in load_set(name):
        image, dimmed = sample.image, shaded(sample)
        mask = top_hat_mask(sign * image)
        found = (
            count(image, is_dark),
            count(dimmed, is_dark),
            watershed_objects(mask),
            watershed_objects(top_hat_mask(sign * dimmed)),
            nl.separate_objects(mask, image),
            nl.separate_objects(sample.instances > 0, image),
        )
        rows.append([object_f1(objects, sample.instances) for objects in found])
    return np.mean(rows, axis=0)


def quality() -> None:
    rows = {name: scores(name) for name in NUCLEI_SETS}
    rows["Nuclei, mean"] = np.mean(list(rows.values()), axis=0)
    rows["bacteria"] = scores("bacteria")
    header = ["F1", "Ours", "Shaded", "Recipe", "Shaded", "Ours on its mask", "On the true mask"]
    print_table(header, ([name, *(f"{f1:.3f}" for f1 in row)] for name, row in rows.items()))


def speed() -> None:
    (sample,) = load_set("dsb")
    image, mask = (
        np.pad(part, (0, 2048 - len(part)), "symmetric")
        for part in (sample.image, top_hat_mask(sample.image))
    )
    labels = nl.separate_objects(mask, image)
    jobs = {
        "Objects": (
            lambda: nl.separate_objects(mask, image),
            lambda: watershed_objects(mask, is_tidied=False),
        ),
        "Table": (
            lambda: nl.measure(labels, image),
            lambda: regionprops_table(labels, image, PROPERTIES),
        ),
    }
    times = {
        name: np.array([median_seconds(job, 3) for job in pair]) for name, pair in jobs.items()
    }
    times["Both"] = sum(times.values())
    print_table(
        [f"4 MP, {labels.max()} nuclei", "Ours", "scikit-image", "Times as fast"],
        ([name, *map(duration, pair), f"{pair[1] / pair[0]:.1f}"] for name, pair in times.items()),
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("quality", "speed"):
        {"quality": quality, "speed": speed}[part]()
