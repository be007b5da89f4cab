"""A result as a script for the console, or as a table."""

from collections.abc import Mapping, Sequence

from napari.layers import Labels

from ....measurement.statistics import write_csv
from ....segmentation.result import Segmentation
from ...layers.display import fingerprint
from ...layers.source import Source

_IMPORTS = {"dask.array.": "import dask.array", "np.": "import numpy as np"}


def script(
    source: Source,
    results: Sequence[Segmentation],
    given: Mapping[str, Labels],
    strokes: Labels | None,
) -> str:
    """Python that repeats these frames' results from the viewer's layers."""
    layers = {**given, "strokes": strokes} if strokes is not None else given
    lines = []
    for frame, result in zip(source.frames, results, strict=True):
        arrays = {name: source.labels(layer, frame).code for name, layer in layers.items()}
        own_import, _, *body = result.to_python(source.image(frame).code, **arrays).splitlines()
        lines += [*body, "results.append(result)"] if len(results) > 1 else body
    text = "\n".join(["results = []", *lines] if len(results) > 1 else lines)
    imports = [line for prefix, line in _IMPORTS.items() if prefix in text]
    return "\n".join([*imports, own_import, "", text, ""])


def input_fingerprints(given: Mapping[str, Labels]) -> list[int | None]:
    return [fingerprint(layer.data) for layer in given.values()]


def write_table(source: Source, results: Sequence[Segmentation], path: str) -> None:
    """A row for each segment, and in a time series for each frame."""
    import pandas as pd

    tables = [result.table() for result in results]
    if source.time_axis is not None:
        for frame, table in zip(source.frames, tables, strict=True):
            table.insert(0, "frame", frame)
    write_csv(pd.concat(tables), path)
