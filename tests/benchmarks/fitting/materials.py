"""Fit the constants of "materials", and score each set with the fit that left it out.

Run as `python -m tests.benchmarks.fitting.materials {shades,spectra,count,blocks} [FOLDER]`. Each
constant has three levels, tried in a balanced design, and takes the level with the best mean. That
is harder to overfit than the best of all combinations. Copy the values into `constants.py`.
"""

import argparse
from functools import cache, partial
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np

from napari_llpd.segmentation.materials import constants
from tests.benchmarks import microscopy, scenes
from tests.benchmarks.common.labelled import SCENES, SETS, load_scene, load_set
from tests.benchmarks.common.measuring import print_table


def on_set(method, name, folder):
    return np.mean(
        [microscopy.quality(microscopy.METHODS[method], x) for x in load_set(name, folder)]
    )


def on_scene(method, name, folder):
    return scenes.mean_accuracy(scenes.METHODS[method], load_scene(name, folder))


FITS = {
    "shades": (
        partial(on_set, "values"),
        SETS,
        {
            "GRAIN_GAIN": (1.5, 2.0, 3.0),
            "NOISE_REACH": (1.0, 2.0, 3.0),
            "KNEE_POWER": (2.0, 2.5, 3.0),
            "RARITY": (0.2, 0.35, 0.5),
        },
    ),
    "spectra": (
        partial(on_scene, "materials"),
        SCENES,
        {
            "SHADE_POWER": (0.25, 0.35, 0.45),
            "WHITENING": (0.6, 0.7, 0.8),
            "LINK_SHARE": (0.025, 0.05, 0.1),
            "N_REDRAWN": (2, 3, 5),
        },
    ),
    "count": (partial(on_scene, "automatic count"), SCENES, {"NOISE_HEIGHT": (0.11, 0.15, 0.2)}),
    "blocks": (partial(on_set, "texture"), SETS, {"VALUES_WEIGHT": (0.5, 0.7, 0.9)}),
}


def design(n_constants):
    """Rows of levels, in which any three constants meet in all their combinations."""
    rows = np.array(list(product(range(3), repeat=n_constants)))
    return rows[rows.sum(axis=1) % 3 == 0] if n_constants > 3 else rows


def fit(score, names, levels):
    def values(row):
        return {name: levels[name][level] for name, level in zip(levels, row, strict=True)}

    @cache
    def scored(row, name):
        with patch.multiple(constants, **values(row)):
            return score(name)

    rows = design(len(levels))
    table = np.array([[scored(tuple(row), name) for name in names] for row in rows])

    def best(columns):
        means = table[:, columns].mean(axis=1)
        return tuple(np.bincount(column, means).argmax() for column in rows.T)

    chosen, everything = best(slice(None)), np.arange(len(names))
    found = [
        [scored(chosen, name), scored(best(everything != index), name)]
        for index, name in enumerate(names)
    ]
    lines = zip([*names, "Mean"], [*found, np.mean(found, axis=0)], strict=True)
    print_table(
        ["", "Fitted", "Left out"], ([name, *(f"{x:.3f}" for x in row)] for name, row in lines)
    )
    print("", *(f"{name} = {value}" for name, value in values(chosen).items()), sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("constants", choices=FITS)
    parser.add_argument("folder", nargs="?", type=Path)
    options = parser.parse_args()
    score, names, levels = FITS[options.constants]
    fit(partial(score, folder=options.folder), names, levels)


if __name__ == "__main__":
    main()
