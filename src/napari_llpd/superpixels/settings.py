"""The settings of SLIC."""

from dataclasses import dataclass

from ..features.settings import FeatureSettings
from ..runtime.settings import setting


@dataclass(frozen=True, kw_only=True)
class SuperpixelSettings(FeatureSettings):
    """How an image is divided into superpixels."""

    region_size: int | None = setting(
        None,
        int,
        "Region size",
        "The side of a superpixel, in pixels along the finest axis. Smaller keeps finer detail; "
        "larger is quicker and averages out more noise.",
        low=1,
        high=10_000,
        unset="automatic",
    )
    compactness: float = setting(
        10.0,
        float,
        "Compactness",
        "Higher gives squarer superpixels; lower lets them follow faint edges. "
        "It is raised as far as the image's noise requires.",
        low=0.01,
        high=10_000,
    )
