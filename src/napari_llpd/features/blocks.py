"""Choosing what is compared beside the values: texture, a pretrained network, or a function."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..runtime.settings import Declaration, Settings, setting
from .grid import FeatureGrid
from .values import Features

FeatureChoice = str | Callable[[Any], Any]
BLOCK_NAMES = ("values", "texture", "dinov2")


class FeatureBlock(Protocol):
    """A fitted kind of features. It pickles and holds no pixels.

    `reach` is the margin that a tile needs, in pixels along the finest axis.
    """

    @property
    def name(self) -> str: ...

    @property
    def reach(self) -> int: ...

    def __call__(self, features: Features) -> FeatureGrid: ...


class _NameOrFunction(Declaration):
    @property
    def accepted(self) -> str:
        return f"{super().accepted}, or a function"

    def checked(self, name: str, value: Any) -> Any:
        return value if callable(value) else super().checked(name, value)


def features_field(default: str, choices: tuple[str, ...] = BLOCK_NAMES) -> Any:
    """Declare the `features` setting, which takes one of `choices` or a function."""
    help = (
        "What is compared beside the pixels' values. 'texture' tells apart patterns of the same "
        "brightness. 'dinov2' is a pretrained network that tells apart objects and tissues; it "
        "is slower, and downloads 88 MB once."
    )
    declaration = _NameOrFunction(str, "Compare", help, choices=choices)
    return field(default=default, metadata={"declaration": declaration})


@dataclass(frozen=True, kw_only=True)
class BlockSettings(Settings):
    """Which features join the values."""

    features: FeatureChoice = features_field("values")  # noqa: RUF009
    feature_scale: float | None = setting(
        None,
        float,
        "DINOv2 scale",
        "How much the image is enlarged for DINOv2, which describes squares of 14 pixels. Larger "
        "sees finer things, and twice the scale takes four times as long or more.",
        low=0.01,
        high=14,
        unset="automatic",
    )
    # A folder with DINOv2's model.safetensors. None is the Hugging Face cache.
    weights_folder: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        folder: Any = self.weights_folder
        if folder is not None:
            if not isinstance(folder, str | os.PathLike):
                raise TypeError(f"weights_folder must be a path or None; got {folder!r}")
            object.__setattr__(self, "weights_folder", os.fspath(folder))


def fit_block(
    choice: FeatureChoice,
    sample: Features,
    settings: BlockSettings,
    shape: tuple[int, ...] | None = None,
    cell_size: float | None = None,
) -> FeatureBlock:
    """Fit any block but "values" on an image, or on a `sample` of patches from one of `shape`.

    `cell_size` is how many pixels one of DINOv2's cells should span, unless the user sets a scale.
    """
    if callable(choice):
        from .pretrained.function import FunctionBlock

        return FunctionBlock(choice)
    if choice == "texture":
        from .texture import TextureBlock

        return TextureBlock()
    from .pretrained.block import automatic_scale, fit_dinov2

    shape = shape or sample.shape
    scale = settings.feature_scale or automatic_scale(shape, sample.aspect, cell_size)
    return fit_dinov2(sample, shape, scale, settings.weights_folder)
