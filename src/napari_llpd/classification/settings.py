"""The settings of a classifier."""

from dataclasses import dataclass

from ..features.blocks import BLOCK_NAMES, BlockSettings, FeatureChoice, features_field
from ..tiling.settings import TiledSettings


@dataclass(frozen=True, kw_only=True)
class ClassifierSettings(TiledSettings, BlockSettings):
    """What is compared, and how images are read. Superpixels carry only the paths from strokes."""

    features: FeatureChoice = features_field("auto", ("auto", *BLOCK_NAMES))  # noqa: RUF009
    n_components: int = TiledSettings.with_default("n_components", 16)
    compactness: float = TiledSettings.with_default("compactness", 6.0)
