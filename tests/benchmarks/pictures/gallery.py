"""Draw the default beside its peers on scikit-image's bundled pictures, for docs/gallery.md.

Run as `python -m tests.benchmarks.pictures.gallery [FOLDER]`. FOLDER is docs/images by default.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage
from skimage import data
from skimage.segmentation import find_boundaries

import napari_llpd as nl
from tests.benchmarks.common import peers
from tests.benchmarks.quality import NOISES

PICTURES = ("astronaut", "coffee", "chelsea", "rocket", "immunohistochemistry")
PEERS = ("felzenszwalb", "OpenCV graph")
PANEL_WIDTH, CAPTION_HEIGHT, GAP = 300, 22, 4


def segmentations(image: np.ndarray) -> dict[str, np.ndarray]:
    """The default, and each other method as near to its number of segments as it comes."""
    default = nl.segment(image)
    count = default.n_segments
    found = {"Default": default.labels, "LLPDI": nl.segment(image, count, preset="LLPDI").labels}
    for name in PEERS:
        row = peers.ROWS[name]
        choices = map(row.prepare(image), row.settings)
        found[name] = min(choices, key=lambda labels: abs(np.unique(labels).size - count))
    return found


def panel(image: np.ndarray, labels: np.ndarray | None, caption: str) -> Image.Image:
    """The picture under a caption; with labels, each segment in its mean colour and outlined."""
    size = (PANEL_WIDTH, round(PANEL_WIDTH * image.shape[0] / image.shape[1]))
    if labels is not None:
        index = np.unique(labels)
        means = np.stack([ndimage.mean(image[..., c], labels, index) for c in range(3)], axis=1)
        image = means[np.searchsorted(index, labels)].astype(np.uint8)
        image[find_boundaries(labels)] = 255
        caption = f"{caption}: {len(index)} segments"
    sheet = Image.new("RGB", (size[0] + GAP, size[1] + CAPTION_HEIGHT + GAP), "white")
    sheet.paste(Image.fromarray(image).resize(size, Image.Resampling.LANCZOS), (0, CAPTION_HEIGHT))
    ImageDraw.Draw(sheet).text((2, 3), caption, "black", ImageFont.load_default(14))
    return sheet


def draw(images: dict[str, np.ndarray], path: Path) -> None:
    rows = []
    for name, image in images.items():
        results = [panel(image, labels, method) for method, labels in segmentations(image).items()]
        rows.append(np.hstack([panel(image, None, name), *results]))
    Image.fromarray(np.vstack(rows)).save(path, quality=80, optimize=True)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("docs/images"))
    folder = parser.parse_args(arguments).folder
    folder.mkdir(parents=True, exist_ok=True)
    draw({name: getattr(data, name)() for name in PICTURES}, folder / "gallery.jpg")
    rng = np.random.default_rng(0)
    noisy = {f"coffee, {name} noise": spoil(data.coffee(), rng) for name, spoil in NOISES.items()}
    draw(noisy, folder / "gallery-noise.jpg")


if __name__ == "__main__":
    main()
