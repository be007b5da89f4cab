"""An image as its file lays it out, and the Cube that it becomes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..images.cube import Cube
from ..images.units import conversion, symbol
from ..runtime import warn
from .errors import reporting_damage

#: A larger image stays in its file until a part of it is needed.
MAX_EAGER_BYTES = 2**26
_CHUNK_BYTES, _LARGEST_CHUNK_BYTES = 2**23, 2**26
_SPACE = "ZYX"


class Step(NamedTuple):
    """The size of a pixel or a frame along one axis, and the centre of the first."""

    size: float
    unit: str | None = None
    origin: float = 0.0


@dataclass(frozen=True)
class Stored:
    """What each format's reader returns.

    `levels` are a pyramid's arrays, finest first: NumPy arrays, or objects with `shape`, `dtype`
    and `chunks` that read whatever is sliced from them. `axes` has Q where the file names none.
    `fields` are those of `Cube` that do not depend on the order of the axes. If `has_alpha`, the
    last channel is no measurement, and `fields` leave it out.

    Labels that were made from an image with channels between its other axes, as in ZCYX, have
    that image's axes and number of channels in `image_layout`.
    """

    path: Path
    levels: Sequence[Any]
    axes: str
    fields: dict[str, Any] = field(default_factory=dict)
    steps: dict[str, Step] = field(default_factory=dict)
    has_alpha: bool = False
    image_layout: tuple[str, int] | None = None

    def with_axes(self, axes: str) -> "Stored":
        """Take the user's word for the axes, in the file's order."""
        shape, letters = self.levels[0].shape, set(axes)
        if not (len(axes) == len(letters) == len(shape) and {*"YX"} <= letters <= {*"TCZYX"}):
            raise ValueError(
                f"axes must have a letter for each axis of {self.path.name}, which is stored as "
                f"{shape}: Y, X and any of T, C and Z; got {axes!r}"
            )
        if axes.find("C") == self.axes.find("C"):
            return replace(self, axes=axes)
        kept = {key: self.fields.get(key) for key in ("no_data", "crs", "transform", "class_names")}
        return replace(self, axes=axes, fields=kept, has_alpha=False)

    def description(self, axes: str) -> dict[str, Any]:
        """The fields of `Cube`, but for `data`, when the image is arranged along these axes."""
        is_named = "Q" not in axes
        found: dict[str, Any] = {
            "name": self.path.stem.removesuffix(".ome"),
            "file_name": self.path.name,
            "axes": axes if is_named else None,
            "channel_axis": axes.index("C") if "C" in axes else None if is_named else "auto",
        }
        if "T" in axes and "T" in self.steps:
            size, unit, _ = self.steps["T"]
            found |= {"frame_interval": size, "time_units": symbol(unit)}
        found |= (self._calibration(axes) if is_named else {}) | self.fields
        if found.get("no_data") is not None:
            found["no_data"] = self._no_data(found["no_data"])
        return found

    def _calibration(self, axes: str) -> dict[str, Any]:
        letters = [letter for letter in axes if letter in _SPACE]
        missing = [letter for letter in letters if letter not in self.steps]
        if missing == ["Z"] and "transform" not in self.fields:
            size, unit, _ = self.steps["X"]
            warn(
                f"{self.path.name} gives pixels of {size:g} {symbol(unit) or 'units'} but no "
                "distance between planes, so sizes are in pixels. Pass spacing= to give it."
            )
        if missing:
            return {}
        steps = [self.steps[letter] for letter in letters]
        unit = symbol(steps[-1].unit)
        factors = [conversion(step.unit, unit) for step in steps]
        sizes, _, origins = zip(*steps, strict=True)
        return {
            "spacing": tuple(np.multiply(sizes, factors).tolist()),
            "origin": tuple(np.multiply(origins, factors).tolist()) if any(origins) else None,
            "units": None if unit is None else (unit,) * len(steps),
        }

    def cube(self, level: int = 0) -> Cube:
        """One level, with bands before rows, and with no T, C or Z axis of length 1."""
        data, axes = self.array(level), self.axes
        if data.dtype.kind not in "biuf":
            raise ValueError(
                f"{self.path.name} holds {data.dtype} values. Save it as real numbers, such as "
                "the magnitude of complex ones."
            )
        if self.has_alpha and not self.fields.get("rgb"):
            data = _without_alpha(data, axes.index("C"))
        if "C" in axes and axes.index("C") > axes.index("Y"):
            source, axes = axes.index("C"), axes.replace("C", "")
            target = int(axes.startswith("T"))
            data, axes = np.moveaxis(data, source, target), f"{axes[:target]}C{axes[target:]}"
        # A pyramid's coarsest level may be one plane thick, and must keep that axis.
        finest = dict(zip(self.axes, self.levels[0].shape, strict=True))
        for letter in "TCZ":
            if letter in axes and finest[letter] - (letter == "C" and self.has_alpha) == 1:
                data, axes = data.squeeze(axes.index(letter)), axes.replace(letter, "")
        if set(axes) == set("QYX") and sum(length > 1 for length in self.levels[0].shape) == 2:
            data, axes = data.squeeze(), "YX"
        return Cube(data, **self.description(axes))

    def _no_data(self, value: float) -> float:
        """The stored value that a header means by a decimal, which is often cut short."""
        dtype = self.levels[0].dtype
        if dtype.kind != "f":
            return float(value)
        with np.errstate(over="ignore"):
            nearest = float(np.array(value).astype(dtype))
        limit = math.copysign(float(np.finfo(dtype).max), value)
        if nearest == limit or not math.isclose(value, limit, rel_tol=1e-5):
            return nearest
        # Some programs fill with the shortened number itself.
        data = self.array()
        seen = (
            data
            if data.nbytes <= MAX_EAGER_BYTES
            else np.moveaxis(data, self.axes.index("Y"), 0)[0]
        )
        return nearest if math.isfinite(nearest) and (seen == nearest).any() else limit

    def array(self, level: int = 0) -> Any:
        """One level in the file's order: in memory if it is small, else mapped or lazy."""
        source = self.levels[level]
        if isinstance(source, np.ndarray) or hasattr(source, "dask"):
            return source
        if math.prod(source.shape) * source.dtype.itemsize <= MAX_EAGER_BYTES:
            with reporting_damage(self.path):
                return source[(slice(None),) * len(source.shape)]
        return self.lazy(level)

    def lazy(self, level: int = 0) -> Any:
        import dask.array as da

        source = self.levels[level]
        # A task needs all of a pixel's channels, but only one frame.
        wanted = tuple({"T": 1, "C": -1}.get(letter, "auto") for letter in self.axes)
        blocks = getattr(source, "chunks", None) or (1,) * len(wanted)
        # A file's block is decoded whole, so a chunk that splits it does the work several times.
        sides = zip(wanted, source.shape, blocks, strict=True)
        least = math.prod(length if want == -1 else block for want, length, block in sides)
        limit = int(np.clip(least * source.dtype.itemsize, _CHUNK_BYTES, _LARGEST_CHUNK_BYTES))
        chunks = da.core.normalize_chunks(wanted, source.shape, limit, source.dtype, blocks)
        meta = np.empty((0,) * len(self.axes), source.dtype)
        reader = _Reporting(self.path, source, source.shape, source.dtype, len(self.axes))
        return da.from_array(reader, chunks, name=False, fancy=False, meta=meta)


def stacked(files: list[Stored]) -> list[Stored]:
    """One image with a new first axis, if the files are alike. Else the files as they are."""
    kinds = {(each.axes, each.levels[0].shape, each.levels[0].dtype) for each in files}
    if len(files) < 2 or len(kinds) > 1:
        return files
    import dask.array as da

    data = da.stack([each.lazy() for each in files])
    data = data.compute() if data.nbytes <= MAX_EAGER_BYTES else data
    return [replace(files[0], levels=[data], axes=f"Q{files[0].axes}")]


@dataclass(frozen=True, eq=False)
class _Reporting:
    """An array in a file, whose damage may come to light only when a task reads it."""

    path: Path
    source: Any
    shape: tuple[int, ...]
    dtype: np.dtype
    ndim: int

    def __getitem__(self, key: Any) -> np.ndarray:
        with reporting_damage(self.path):
            return self.source[key]


def _without_alpha(data: Any, channel_axis: int) -> Any:
    """All channels but the last, masked where that is 0."""
    before = (slice(None),) * channel_axis
    bands = data[*before, :-1]
    is_clear = np.broadcast_to(data[*before, -1:] == 0, bands.shape)
    if isinstance(data, np.ndarray):
        return np.ma.masked_array(bands, is_clear.copy()) if is_clear.any() else bands
    import dask.array as da

    return da.ma.masked_array(bands, is_clear)
