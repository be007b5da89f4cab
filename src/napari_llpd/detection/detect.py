"""Finding everything that is like an example."""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy.typing import ArrayLike, NDArray

from ..features.bands import fit_bands
from ..features.values import components
from ..images.cube import Cube
from ..images.raster import ChannelAxis
from ..io.library import Library
from ..runtime import checkpoint, single_threaded_blas
from ..runtime.settings import setting
from ..segmentation.materials.method import Materials
from ..segmentation.presets import resolve
from ..superpixels.settings import SuperpixelSettings
from ..tiling.whole import WholeImage
from .biased_cuts import biased_cut, heavy_tailed_affinity
from .constants import (
    ANGLE,
    CONTRAST,
    FINE_ANGLE,
    GAMMA,
    GRAPH,
    KIND_SHARE,
    MISFITS,
    N_BRANCHES,
    N_FINE_COMPONENTS,
    N_KINDS,
    NEARNESS,
    RESEMBLANCE,
    SCORE_SCALE,
    SMALLEST_SHARE,
)
from .evidence import Evidence
from .example import example_pixels, spectrum_components, stored_spectrum
from .resemblance import resemblance


@dataclass(frozen=True, kw_only=True)
class DetectionSettings(SuperpixelSettings):
    """Every value that decides a detection."""

    n_components: int = SuperpixelSettings.with_default("n_components", 20)
    compactness: float = SuperpixelSettings.with_default("compactness", 6.0)
    graph_weight: float = setting(
        1.0,
        float,
        "Graph weight",
        "How much it counts that a path of small steps leads from the example to a pixel. Raise it "
        "to find whole areas; 0 judges each pixel by its spectrum.",
        low=0,
        high=100,
    )
    rarity_weight: float = setting(
        1.0,
        float,
        "Rarity weight",
        "How much it counts that a pixel stands out from its surroundings, if the example is rare. "
        "Lower it when other rare things are found too.",
        low=0,
        high=100,
    )


class TargetDetector:
    """An image made ready for `score`, which then answers any number of examples quickly.

    It takes the keywords of `detect_target`, other than the example.
    """

    @single_threaded_blas
    def __init__(
        self, image: ArrayLike | Cube, *, mask: ArrayLike | None = None, **settings: Any
    ) -> None:
        given = DetectionSettings.from_keywords(settings)
        shared = {item.name: given[item.name] for item in fields(SuperpixelSettings)}
        raster = given.read(image, mask)
        resolved = resolve(raster, {**shared, "preset": "materials"})
        self.settings = replace(given, region_size=resolved.region_size)
        divided = WholeImage(
            raster, resolved, partial(Materials.analysis, settings=resolved, shape=raster.shape)
        )
        method = Materials(divided.summary, resolved)
        self.raster, self._sizes, tree = divided.raster, method.graph.sizes, method.tree
        self._valid = divided.superpixels > 0
        numbers = np.arange(1, tree.n_points + 1, dtype=np.int32)
        self._links = method.labeller(numbers)(divided.block).ravel() - 1
        self._branches = tree.cut(N_KINDS, self._sizes)
        width = tree.heights[tree.heights > 0][-N_BRANCHES:].min(initial=tree.diameter)
        self._affinity = heavy_tailed_affinity(tree, width or 1)

        checkpoint("Measuring the background")
        n_components = max(given.n_components, N_FINE_COMPONENTS)
        n_strong = divided.summary.feature_map.band_map.n_components
        self._band_map = fit_bands(self.raster, replace(given, n_components=n_components))
        values = components(self.raster, self._band_map)[0]
        self._evidence = Evidence(values, divided.superpixels, method.graph, n_strong, given.seed)

    @single_threaded_blas
    def score(
        self, example: ArrayLike | None = None, *, spectrum: ArrayLike | Library | None = None
    ) -> NDArray[f32]:
        """Each pixel's likeness to one example. See `detect_target`."""
        if (example is None) == (spectrum is None):
            raise TypeError(
                "give either example (a mask or pixel coordinates) or spectrum; got "
                + ("neither" if example is None else "both")
            )
        checkpoint("Scoring")
        if spectrum is None:
            pixels = example_pixels(example, self.raster.unsqueezed(self._valid))
            evidence = np.max([self._direct(kind) for kind in self._kinds(pixels)], axis=0)
            evidence += self._through_graph(pixels)
        else:
            evidence = self._of_spectrum(stored_spectrum(spectrum, self.raster))
        evidence = np.where(self._valid, evidence.reshape(self._valid.shape), -np.inf)
        return self.raster.unsqueezed(np.exp((evidence - evidence.max()) / f32(SCORE_SCALE)))

    def _of_spectrum(self, spectrum: NDArray[np.float64]) -> NDArray[f32]:
        """The whitened clues as far as the spectrum fits the scene, and else its resemblance."""
        example = self._evidence.whitened(
            spectrum_components(spectrum, self.raster, self._band_map)
        )
        trust = f32(np.interp(self._evidence.misfit(example), MISFITS, (1, 0)))
        evidence = np.zeros(self._valid.size, f32)
        if trust > 0:
            direct = self._direct(example)
            best = np.where(self._valid.ravel(), direct, -np.inf).argmax(0, keepdims=True)
            evidence += trust * (direct + self._through_graph(best))
        if trust < 1:
            weight = (1 - trust) * f32(RESEMBLANCE)
            evidence += weight * resemblance(spectrum, self.raster, self._band_map)
        return evidence

    def _kinds(self, pixels: NDArray[np.intp]) -> list[NDArray[f32]]:
        """The mean spectrum of each different thing among the example's pixels."""
        branches = self._branches[self._links[pixels]]
        counts = np.bincount(branches)
        kept = np.flatnonzero(counts >= min(KIND_SHARE * len(pixels), counts.max()))
        return [self._evidence.pixels[:, pixels[branches == kind]].mean(axis=1) for kind in kept]

    def _direct(self, spectrum: NDArray[f32]) -> NDArray[f32]:
        checkpoint()
        weights = [NEARNESS, ANGLE, FINE_ANGLE, CONTRAST * self.settings.rarity_weight]
        return np.array(weights, f32) @ np.array(self._evidence.clues(spectrum))

    def _through_graph(self, pixels: NDArray[np.intp]) -> NDArray[f32]:
        """Minus the log of the share of the image that the biased cut puts before each pixel."""
        seeds = np.bincount(self._links[pixels], minlength=len(self._sizes)) / len(pixels)
        cut = biased_cut(self._affinity, seeds, GAMMA)
        # Rounded, so that superpixels which the graph cannot tell apart share a rank.
        ranks = np.unique(-np.round(cut / (np.ptp(cut) or 1), 12), return_inverse=True)[1]
        shares = np.bincount(ranks, self._sizes / self._sizes.sum())
        ahead = np.cumsum(shares) - shares / 2
        weight = GRAPH * self.settings.graph_weight
        return (-weight * np.log(ahead + SMALLEST_SHARE)).astype(f32)[ranks][self._links]


def detect_target(
    image: ArrayLike | Cube,
    example: ArrayLike | None = None,
    *,
    spectrum: ArrayLike | Library | None = None,
    channel_axis: ChannelAxis = "auto",
    rgb: bool | None = None,
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    seed: int = 0,
    **settings: Any,
) -> NDArray[f32]:
    """Score every pixel by how like an example it is.

    The score joins a biased normalized cut of the LLPD graph with each pixel's own spectrum, so
    that it finds whole areas as well as targets smaller than a superpixel. To try several examples
    on one image, use `TargetDetector`.

    Parameters
    ----------
    image : array or Cube
        As for `segment`.
    example : array, optional
        A mask or label image of the spatial shape, whose non-zero pixels show the target, or pixel
        coordinates as (points, spatial axes), which are rounded.
    spectrum : array or Library, optional
        In place of `example`: one value for each of the image's bands, or an entry of a library,
        as in `library["grass"]`, which is resampled. Any scale of values will do.
    channel_axis, rgb, mask, spacing, seed
        As for `segment`.
    **settings
        Any field of `DetectionSettings`.

    Returns
    -------
    array of float32
        Of the spatial shape. 1 is the best match in this image, and pixels left out get 0.

    Examples
    --------
    >>> from napari_llpd.samples import hyperspectral_scene
    >>> cube, classes = hyperspectral_scene()
    >>> scores = detect_target(cube, example=np.argwhere(classes == 8)[:1])
    >>> int(classes.flat[scores.argmax()])
    8
    """
    reading = {"channel_axis": channel_axis, "rgb": rgb, "spacing": spacing, "seed": seed}
    detector = TargetDetector(image, mask=mask, **reading, **settings)
    return detector.score(example, spectrum=spectrum)
