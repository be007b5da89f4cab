"""Names and colours of classes on a Labels layer: its feature "name", and its colormap."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Labels
from napari.utils.colormaps import DirectLabelColormap
from numpy.typing import NDArray

from .palette import COLOURS, label_colormap

Colour = Sequence[float] | NDArray[Any]

# Up to this label, a table has a row for each number and a palette has an entry for each.
_MOST_LISTED = 2**12


def by_label(features: pd.DataFrame) -> pd.DataFrame:
    """A Labels layer's features, with the labels as their index."""
    return features.set_index("index") if "index" in features else features.rename_axis("index")


def as_features(table: pd.DataFrame) -> pd.DataFrame:
    """The reverse. napari's tooltips go by the column "index", but its table by row number."""
    largest = int(max(table.index, default=0))
    rows = table.index.union(list(range(largest + 1)) if largest < _MOST_LISTED else [0])
    table = table.reindex(rows)
    if "name" in table:
        table.insert(0, "name", table.pop("name").astype(object).where(pd.notna, ""))
    if "size" in table:
        table["size"] = table["size"].fillna(0).astype(int)
    return table.rename_axis("index").reset_index()


def class_names(features: Any) -> dict[int, str]:
    """The names in a Labels layer's features, by label."""
    names = by_label(pd.DataFrame(features)).get("name", pd.Series()).dropna()
    return {int(label): str(name) for label, name in names.items() if name != ""}


def name_features(names: Mapping[int, str]) -> pd.DataFrame:
    return as_features(pd.Series(dict(names), dtype=object).to_frame("name"))


def set_class_names(layer: Labels, names: Mapping[int, str]) -> None:
    """Replace the names, and keep the other features."""
    others = by_label(layer.features).drop(columns="name", errors="ignore")
    named = others.join(by_label(name_features(names)), how="outer") if names else others
    layer.features = as_features(named)


def class_colormap(colours: Mapping[int, Colour]) -> Any:
    """These RGB or RGBA colours, from 0 to 1, and the usual ones for other labels."""
    rgba = {int(label): (*colour, 1.0)[:4] for label, colour in colours.items() if label}
    if not all(0 < label < _MOST_LISTED for label in rgba):
        others: dict[Any, Any] = {None: COLOURS[0], 0: np.zeros(4)}
        return DirectLabelColormap(color_dict=others | rgba)
    palette = np.tile(COLOURS, (max(rgba, default=0) // len(COLOURS) + 1, 1))
    for label, colour in rgba.items():
        palette[label - 1] = colour
    return label_colormap(palette)


def class_colours(layer: Labels, labels: Iterable[int]) -> dict[int, tuple[float, ...]]:
    """RGBA for each label, even while the layer shows only the selected one."""
    return mapped_colours(layer.colormap, labels)


def mapped_colours(colormap: Any, labels: Iterable[int]) -> dict[int, tuple[float, ...]]:
    if colormap.use_selection:
        colormap = type(colormap)(**{**dict(colormap), "use_selection": False})
    # One at a time, since napari compiles a kernel for an array of wide labels.
    return {int(label): tuple(np.ravel(colormap.map(int(label))).tolist()) for label in labels}


def set_class_colours(layer: Labels, colours: Mapping[int, Colour]) -> None:
    """Change some labels' colours, and keep those of the others in the layer's features."""
    listed = class_colours(layer, [*range(1, len(COLOURS)), *by_label(layer.features).index])
    layer.colormap = class_colormap({**listed, **colours})
