"""The settings of `segment_hierarchy`."""

from dataclasses import dataclass

from ..runtime.settings import setting
from ..superpixels.settings import SuperpixelSettings


@dataclass(frozen=True, kw_only=True)
class HierarchySettings(SuperpixelSettings):
    """How dominant sets divide an image."""

    colour_space: str = SuperpixelSettings.with_default("colour_space", "luv")
    regulariser: str = setting(
        "diffusion",
        str,
        "Regulariser",
        "What holds a segment together. 'diffusion' is a walker that stops at edges; 'identity' "
        "knows only size; 'none' gives flat dominant sets, which is one partition.",
        choices=("diffusion", "identity", "none"),
    )
    similarity_width: float = setting(
        0.2,
        float,
        "Similarity width",
        "The difference at which two colours or spectra stop looking alike, where black to "
        "white is 1. Smaller tells fainter differences apart.",
        low=0.01,
        high=100,
    )
    edge_sensitivity: float = setting(
        3.0,
        float,
        "Edge sensitivity",
        "How much edges slow the walker. At 0 it ignores them.",
        low=0,
        high=20,
    )
    smallest_segment: float = setting(
        0.003,
        float,
        "Smallest segment",
        "The share of the image below which a piece joins its neighbour, unless it stands out.",
        low=0,
        high=0.5,
    )
    cut: str = setting(
        "edges",
        str,
        "Cut",
        "'edges' grows or shrinks each dominant set to the strongest boundary. "
        "'support' keeps the set as it is.",
        choices=("edges", "support"),
    )
    n_modes: int = setting(
        20,
        int,
        "Eigenvectors",
        "How many eigenvectors make up the heat kernel. More see finer detail, and take longer.",
        low=2,
        high=100,
    )
    cooling: float = setting(
        0.8,
        float,
        "Time step",
        "The factor by which diffusion time falls at each step. Nearer 1 gives more levels.",
        low=0.1,
        high=0.98,
    )
