"""The settings of `segment`."""

from dataclasses import dataclass

from ..features.blocks import BlockSettings
from ..features.values import Features
from ..runtime.settings import setting
from ..tiling.settings import TiledSettings

THESIS_PRESETS = ("LLPDI", "LLPDE", "LLPDE-sa", "LLPDE-sb", "L2I", "L2E", "L2E-sa", "L2E-sb")
MAX_SEGMENTS = 1000


@dataclass(frozen=True, kw_only=True)
class SegmentSettings(TiledSettings, BlockSettings):
    """Every value that decides a segmentation. A preset replaces some of these defaults."""

    n_segments: int | None = setting(
        None,
        int,
        "Segments",
        "How many segments to make.",
        low=1,
        high=MAX_SEGMENTS,
        unset="automatic",
    )
    preset: str | None = setting(
        None,
        str,
        "Preset",
        "'regions' finds connected things, and is the choice for colour pictures. 'materials' "
        "gives areas that look alike one label wherever they lie, and is the choice for all else. "
        "The others are the thesis's methods.",
        choices=("regions", "materials", *THESIS_PRESETS),
        unset="automatic",
    )
    legs: str = setting(
        "euclidean",
        str,
        "Legs",
        "What one step of a path between superpixels costs: the thesis's distance in colour and "
        "position, or what the 'regions' or 'materials' preset measures.",
        choices=("euclidean", "regions", "materials"),
    )
    labelling: str = setting(
        "kmeans",
        str,
        "Labelling",
        "'cut' parts the image at its longest legs, so that more segments only subdivide fewer. "
        "'kmeans' clusters the embedding.",
        choices=("kmeans", "cut"),
    )
    distance: str = setting(
        "llpd",
        str,
        "Distance",
        "What the embedding preserves. 'llpd' is the longest step on the best path, which keeps "
        "gradual shading together. 'euclidean' is the direct distance.",
        choices=("llpd", "euclidean"),
    )
    alpha: float = setting(
        0.5,
        float,
        "Position weight α",
        "How much position counts against colour: 0 is colour alone and 1 is position alone.",
        low=0,
        high=1,
    )
    bandwidth: float = setting(
        1.0,
        float,
        "Bandwidth",
        "How far similarity reaches, as a share of the largest distance. Smaller picks out small, "
        "distinct areas.",
        low=1e-9,
        high=1e9,
    )
    to_pixels: str = setting(
        "interpolation",
        str,
        "Back to pixels",
        "'superpixel' keeps superpixels whole. 'interpolation' gives smooth borders. 'extension' "
        "places each pixel by its own colour, and is slower. 'refined' is the last step of the "
        "'materials' legs.",
        choices=("interpolation", "extension", "superpixel", "refined"),
    )
    shading: str = setting(
        "correct",
        str,
        "Uneven light",
        "'correct' takes a smooth change across the image for uneven light or haze, and removes "
        "it. 'keep' is for maps in which that change is the signal.",
        choices=("correct", "keep"),
    )
    smoothing: str = setting(
        "none",
        str,
        "Smoothing",
        "Smooth the image before all else, or the embedding after it has reached the pixels.",
        choices=("none", "before", "after"),
    )
    smoothing_kind: str = setting(
        "gaussian",
        str,
        "Smoothing kind",
        "'gaussian' blurs everything. 'anisotropic' stops at edges.",
        choices=("gaussian", "anisotropic"),
    )
    smoothing_sigma: float | None = setting(
        None,
        float,
        "Smoothing width",
        "The standard deviation in pixels along the finest axis. Automatic is a quarter of the "
        "region size.",
        low=0.1,
        high=100,
        unset="automatic",
    )

    def smoother(self, features: Features) -> tuple[str, tuple[float, ...]]:
        """The kind of smoothing, and its width in pixels along each axis."""
        assert self.smoothing_sigma is not None
        return self.smoothing_kind, tuple(self.smoothing_sigma / step for step in features.aspect)
