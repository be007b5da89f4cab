"""Print Markdown tables of segmentation quality on a split of BSDS500.

Run as `python -m tests.benchmarks.quality BSDS_FOLDER SPLIT`. docs/scores.md defines the columns.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

import napari_llpd as nl
from tests.benchmarks import hierarchy_rows
from tests.benchmarks.common import bsds, peers
from tests.benchmarks.common.bsds import THESIS_COUNTS, Row, Sample

THESIS_PRESETS = ("L2I", "LLPDI", "L2E", "LLPDE", "L2E-sa", "LLPDE-sa", "L2E-sb", "LLPDE-sb")
REGIONS_COUNTS = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 35)
REGIONS_HEIGHTS = (0.24, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.66, 0.72, 0.79, 0.86)


def _preset(name: str, image: np.ndarray) -> Callable[[int], np.ndarray]:
    result = nl.segment(image, n_segments=THESIS_COUNTS[-1], preset=name)
    return lambda count: result.recut(count).labels


def _regions_by_height(
    image: np.ndarray, features: str = "values"
) -> Callable[[float], np.ndarray]:
    result = nl.segment(image, preset="regions", features=features)
    return lambda height: result.recut(result.model.tree.count_above(height)).labels


def _automatic(image: np.ndarray, features: str = "values") -> Callable[[None], np.ndarray]:
    return lambda _: nl.segment(image, features=features).labels


ROWS = {
    **{name: Row(partial(_preset, name), THESIS_COUNTS, by_count=True) for name in THESIS_PRESETS},
    "regions": Row(_regions_by_height, REGIONS_HEIGHTS),
    "regions, by count": Row(partial(_preset, "regions"), REGIONS_COUNTS, by_count=True),
    "regions, automatic": Row(_automatic, [None]),
    "regions, texture": Row(partial(_regions_by_height, features="texture"), REGIONS_HEIGHTS),
    "regions, dinov2": Row(partial(_regions_by_height, features="dinov2"), REGIONS_HEIGHTS),
    "regions, dinov2, automatic": Row(partial(_automatic, features="dinov2"), [None]),
    **hierarchy_rows.ROWS,
    **peers.ROWS,
}


def gaussian(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add noise with a standard deviation of 10% of the 8-bit range to every channel."""
    return np.clip(np.rint(rng.normal(image, 0.1 * 255)), 0, 255).astype(np.uint8)


def salt_and_pepper(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turn 5% of the pixels black or white."""
    noisy = image.copy()
    hit = rng.random(image.shape[:2]) < 0.05
    noisy[hit] = 255 * rng.integers(2, size=(hit.sum(), 1))
    return noisy


NOISES = {"gaussian": gaussian, "salt-and-pepper": salt_and_pepper}


@dataclass
class Scores:
    """A row's scores, an item per image. A list that does not apply stays empty."""

    sweep: list[np.ndarray] = field(default_factory=list)
    fixed: list[np.ndarray] = field(default_factory=list)
    dynamic: list[np.ndarray] = field(default_factory=list)
    boundaries: list[list[nl.metrics.BoundaryCounts]] = field(default_factory=list)


def measure(
    rows: dict[str, Row], samples: Sequence[Sample], noise: str | None, boundaries: bool
) -> dict[str, Scores]:
    table = {name: Scores() for name in rows}
    for seed, (_, image, truths) in enumerate(tqdm(samples, unit="image")):
        if noise:
            image = NOISES[noise](image, np.random.default_rng(seed))
        true_boundaries = [nl.metrics.boundary_map(truth) for truth in truths if boundaries]
        for name, row in rows.items():
            # The schemes ask for many of the same counts.
            cut = cache(row.prepare(image.copy()))
            scores = table[name]
            scores.sweep.append(bsds.score_sweep(map(cut, row.settings), truths))
            if row.by_count:
                scores.fixed.append(bsds.score_fixed(cut, truths))
                scores.dynamic.append(bsds.score_sweep(map(cut, THESIS_COUNTS), truths))
            if boundaries:
                sweep = map(cut, row.settings)
                scores.boundaries.append(bsds.boundary_sweep(sweep, true_boundaries))
    return table


def thesis_table(table: dict[str, Scores]) -> str:
    lines = [
        [name, *_paired(bsds.fixed(scores.fixed), bsds.dynamic(scores.dynamic))]
        for name, scores in table.items()
        if scores.fixed
    ]
    return _markdown(["Method", *_headings("fixed / dynamic")], lines) if lines else ""


def berkeley_table(table: dict[str, Scores]) -> str:
    headings = ["Method", "Settings", *_headings("ODS / OIS")]
    if any(scores.boundaries for scores in table.values()):
        headings.append("Boundary F ODS / OIS")
    lines = []
    for name, scores in table.items():
        sweep, counts = scores.sweep, scores.boundaries
        line = [name, str(len(sweep[0])), *_paired(bsds.ods(sweep), bsds.ois(sweep))]
        if counts:
            line.append(f"{bsds.boundary_ods(counts).f:.3f} / {bsds.boundary_ois(counts).f:.3f}")
        lines.append(line)
    return _markdown(headings, lines)


def _headings(schemes: str) -> list[str]:
    return [f"{score} {schemes}" for score in ("Covering", "PRI", "VI")]


def _paired(first: Sequence[float], second: Sequence[float]) -> list[str]:
    return [f"{a:.{n}f} / {b:.{n}f}" for a, b, n in zip(first, second, (3, 3, 2), strict=True)]


def _markdown(headings: list[str], lines: list[list[str]]) -> str:
    rule = ["---"] * len(headings)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, rule, *lines])


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=Path, help="default: $NAPARI_LLPD_DATA/bsds500")
    add("split", choices=["train", "val", "test"])
    add("--rows", nargs="+", choices=ROWS, default=ROWS, metavar="ROW", help=" | ".join(ROWS))
    add("--images", type=int, metavar="N", help="use only the first N images")
    add("--noise", choices=NOISES, help="spoil each image first, the same way for every row")
    add("--boundaries", action="store_true", help="also compute boundary F")
    options = parser.parse_intermixed_args(arguments)
    if options.images is not None and options.images < 1:
        parser.error(f"--images is {options.images}; it must be at least 1")
    try:
        samples = bsds.load_split(options.split, options.images, options.folder)
    except (OSError, ValueError) as error:
        parser.error(str(error))

    rows = {name: ROWS[name] for name in options.rows}
    table = measure(rows, samples, options.noise, options.boundaries)
    title = f"BSDS500 {options.split}, {len(samples)} images, {options.noise or 'no'} noise"
    print(*filter(None, [title, thesis_table(table), berkeley_table(table)]), sep="\n\n")


if __name__ == "__main__":
    main()
