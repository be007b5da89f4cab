"""PNG through libpng, which keeps all 16 bits of a colour, and other pictures through Pillow."""

from pathlib import Path

import numpy as np

from ..errors import reporting_damage
from ..stored import Stored
from .maps import has_world_file, read_map

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp")
_MAP_DRIVERS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_PLAIN_MODES = ("1", "L", "LA", "I", "I;16", "F", "RGB", "RGBA")


def read_picture(path: Path) -> Stored:
    """Read grey or colour, with alpha if it has any. Palettes and inks become colours."""
    import imagecodecs
    from PIL import Image, ImageSequence

    if (driver := _MAP_DRIVERS.get(path.suffix.lower())) and has_world_file(path):
        return read_map(path, driver)
    with reporting_damage(path):
        encoded = path.read_bytes()
        is_animated = b"acTL" in encoded[: encoded.find(b"IDAT")]
        if imagecodecs.png_check(encoded) and not is_animated:
            frames = [imagecodecs.png_decode(encoded)]
        else:
            with Image.open(path) as picture:
                mode = picture.mode
                if mode not in _PLAIN_MODES:
                    mode = "RGBA" if picture.has_transparency_data else "RGB"
                # A JPEG's further pictures are previews and depth maps.
                shown = [picture] if picture.format == "MPO" else ImageSequence.Iterator(picture)
                frames = [np.array(frame.convert(mode)) for frame in shown]
        data = np.stack([np.atleast_3d(frame) for frame in frames])
    n_channels = data.shape[-1]
    data, axes = (data, "TYXC") if len(data) > 1 else (data[0], "YXC")
    if n_channels == 1:
        data, axes = data[..., 0], axes[:-1]
    return Stored(path, [data], axes, {"rgb": n_channels > 2}, has_alpha=n_channels in (2, 4))
