"""The settings of a classifier, and the names and colours of its classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..features.blocks import BLOCK_NAMES, BlockSettings, FeatureChoice, features_field
from ..tiling.settings import TiledSettings


@dataclass(frozen=True, kw_only=True)
class ClassifierSettings(TiledSettings, BlockSettings):
    """What is compared, and how images are read. Superpixels carry only the paths from strokes."""

    features: FeatureChoice = features_field("auto", ("auto", *BLOCK_NAMES))  # noqa: RUF009
    n_components: int = TiledSettings.with_default("n_components", 16)
    compactness: float = TiledSettings.with_default("compactness", 6.0)


def checked_names(names: Mapping[int, str]) -> dict[int, str]:
    if not isinstance(names, Mapping) or not all(
        isinstance(label, int | np.integer) and isinstance(name, str)
        for label, name in names.items()
    ):
        raise TypeError(f"names must map labels to text, as in {{1: 'water'}}; got {names!r}")
    return {int(label): name for label, name in names.items()}


def checked_colours(colours: Mapping[int, Sequence[int]]) -> dict[int, tuple[int, ...]]:
    def is_colour(colour: Any) -> bool:
        parts = np.asarray(colour)
        return (
            parts.shape == (3,) and parts.dtype.kind in "iu" and 0 <= min(parts) <= max(parts) < 256
        )

    if not isinstance(colours, Mapping) or not all(
        isinstance(label, int | np.integer) and is_colour(each) for label, each in colours.items()
    ):
        raise ValueError(
            "colours must map labels to whole red, green and blue from 0 to 255, as in "
            f"{{1: (0, 128, 255)}}; got {colours!r}"
        )
    return {int(label): tuple(map(int, colour)) for label, colour in colours.items()}
