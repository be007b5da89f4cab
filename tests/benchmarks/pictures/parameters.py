"""How α, the bandwidth and the number of segments change the thesis's methods, on train.

    python -m tests.benchmarks.pictures.parameters

Prints the tables of docs/llpd.md and redraws its picture.
"""

from pathlib import Path

import matplotlib.pyplot as plt
from skimage import data
from tqdm import tqdm

import napari_llpd as nl
from tests.benchmarks.common import bsds
from tests.benchmarks.common.measuring import print_table

N_IMAGES = 50
PRESETS = ("LLPDI", "L2I")
SWEEPS = {
    "alpha": (0, 0.2, 0.5, 0.8, 1),
    "bandwidth": (0.03, 0.1, 0.3, 1, 3),
    "n_segments": (2, 5, 10, 20, 40),
}
PICTURE = Path(__file__).parents[3] / "docs" / "images" / "parameters.jpg"


def segment(image, preset, name, value):
    return nl.segment(image, **{"n_segments": 10, "preset": preset, name: value})


def print_scores():
    samples = bsds.load_split("train", n_images=N_IMAGES)
    for name, values in SWEEPS.items():
        rows = []
        for preset in PRESETS:
            sweeps = [
                bsds.score_sweep(
                    [segment(s.image, preset, name, v).labels for v in values], s.truths
                )
                for s in tqdm(samples, f"{preset}, {name}")
            ]
            rows.append([preset, *(f"{covering:.3f}" for covering, *_ in bsds.by_setting(sweeps))])
        print_table([f"`{name}`", *map(str, values)], rows)


def draw():
    image = data.coffee()
    figure, axes = plt.subplots(6, 5, figsize=(10, 9), layout="constrained")
    cases = [(name, preset) for name in SWEEPS for preset in PRESETS]
    for row, (name, preset) in zip(axes, cases, strict=True):
        for axis, value in zip(row, SWEEPS[name], strict=True):
            axis.imshow(segment(image, preset, name, value).mean_image)
            axis.set_title(f"{preset}, {name}={value}", fontsize=9, pad=2)
            axis.set_axis_off()
    figure.savefig(PICTURE, dpi=95)


if __name__ == "__main__":
    draw()
    print_scores()
