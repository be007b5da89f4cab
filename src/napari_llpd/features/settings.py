"""The settings that turn an image into features."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..images.cube import Cube
from ..images.probes import alpha_looks_measured
from ..images.raster import ChannelAxis, Raster, as_raster
from ..runtime.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class FeatureSettings(Settings):
    """How an image is read and what is measured at each pixel."""

    # These three depend on the image's shape, so `as_raster` checks them.
    channel_axis: ChannelAxis = "auto"
    rgb: bool | None = None
    spacing: Any = None

    no_data: float | None = setting(
        None,
        float,
        "No-data value",
        "A value that marks missing data. Pixels that have nothing else get label 0.",
        unset="none",
    )
    band_range: tuple[int, int] | None = setting(
        None,
        range,
        "Band range",
        "Use only the bands from start up to, but not including, stop. The first band is 0.",
        unset="all",
    )
    channel_scaling: str = setting(
        "joint",
        str,
        "Channel scaling",
        "'each' gives every channel the same range, so that a bright one does not drown the "
        "rest. 'joint' keeps their proportions.",
        choices=("joint", "each"),
    )
    spectral_distance: str = setting(
        "euclidean",
        str,
        "Spectral distance",
        "'angle' compares the shape of spectra and ignores their brightness, such as shade.",
        choices=("euclidean", "angle"),
    )
    reduction: str = setting(
        "pca",
        str,
        "Band reduction",
        "How many bands become a few: principal components, or minimum noise fraction, which "
        "favours clean bands over strong ones.",
        choices=("pca", "mnf", "none"),
    )
    n_components: int = setting(
        10, int, "Components", "How many components band reduction keeps.", low=1, high=1000
    )
    colour_space: str = setting(
        "lab",
        str,
        "Colour space",
        "Where the colours of a colour picture are compared. Lab and Luv follow the eye.",
        choices=("lab", "luv", "rgb"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        # As plain values, so that settings compare, print and are saved alike however given.
        for name in ("channel_axis", "rgb", "spacing"):
            if isinstance(getattr(self, name), np.generic | np.ndarray | list | tuple):
                plain = np.asarray(getattr(self, name)).tolist()
                object.__setattr__(self, name, tuple(plain) if isinstance(plain, list) else plain)

    def used_on(self, raster: Raster) -> set[str]:
        """Those of these settings that can change the features of this image."""
        used = {"seed", "no_data"}
        if raster.n_channels > 1:
            used |= {"band_range", "channel_scaling", "spectral_distance"}
        if raster.rgb and self.spectral_distance == "euclidean":
            used.add("colour_space")
        elif raster.n_channels > 1:
            used |= {"reduction", *["n_components"] * (self.reduction != "none")}
        return used

    def read(self, image: Any | Cube, mask: Any = None) -> Raster:
        """Check `image`. What is read from it stays out of the settings, which suit any image."""
        raster = as_raster(
            image,
            mask=mask,
            channel_axis=self.channel_axis,
            rgb=self.rgb,
            spacing=self.spacing,
            no_data=self.no_data,
        )
        is_guessed = self.rgb is None and not isinstance(image, Cube | Raster)
        if is_guessed and alpha_looks_measured(raster):
            return replace(raster, rgb=False)
        return raster
