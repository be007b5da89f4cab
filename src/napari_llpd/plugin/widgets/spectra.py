"""The plot of each segment's spectrum, with the pixel under the cursor and library entries."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Labels
from numpy.typing import NDArray
from qtpy.QtWidgets import QVBoxLayout, QWidget

from ...images.pixels import nan_where_missing
from ...images.raster import Raster
from ...images.units import symbol
from ...images.wavelengths import gaps
from ...io.library import Library
from ...measurement.spectra.scale import calibration, in_stored_units, physical, read_physical
from ...measurement.statistics import Statistics, channel_names
from ..controls.basic import Rows
from ..controls.library import EntryChoice, OpenLibrary
from ..controls.plot import Curve, Plot
from ..jobs import JobRunner
from ..layers.classes import class_colours, class_names
from .panel import ImagePanel

_MOST_CURVES = 20
_MOST_NAMED_CHANNELS = 6
# The few bands of a multispectral image are joined, however far apart.
_MOST_LINKED_BANDS = 20
# For library entries: they show on both of napari's themes.
_ENTRY_COLOURS = ((0.6, 0.6, 0.6), (0.85, 0.6, 0.4), (0.55, 0.6, 0.9), (0.5, 0.75, 0.55))


class SpectraPlot(QWidget):
    """A part for any panel that has a result. Values are physical ones where the file tells."""

    def __init__(self, panel: ImagePanel) -> None:
        super().__init__()
        self._panel, self._opened = panel, OpenLibrary.of(panel.viewer)
        self.plot = Plot("mean ± standard deviation")
        self.entry = EntryChoice(panel, "Compare with", "Draw a library entry too.", "nothing")
        self._rows = Rows(self.entry)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.plot)
        layout.addWidget(self._rows.native)
        # Its own, so that reading a pixel neither waits for a run nor shows as one.
        self.jobs = JobRunner(self)
        self._shown: tuple[Statistics, Raster, Labels, Sequence[int]] | None = None
        self._labels: Sequence[int] = ()
        self._entries: Library | None = None
        self._pixel: tuple[int, ...] | None = None
        self.entry.changed.connect(self._draw)
        self._opened.changed.connect(self._draw)
        self._draw()

    def show_segments(
        self, statistics: Statistics, raster: Raster, layer: Labels, left_out: Sequence[int] = ()
    ) -> None:
        """Plot the largest segments, in their layer's colours and under its names."""
        self._shown, self._pixel = (statistics, raster, layer, left_out), None
        self._draw()

    def single_out(self, labels: Sequence[int], entries: Library | None) -> None:
        """Plot only these segments, or all if there are none, and these entries with them."""
        if list(labels) != list(self._labels) or entries is not self._entries:
            self._labels, self._entries = labels, entries
            self._draw()

    def clear(self) -> None:
        self._shown, self._labels, self._entries = None, (), None
        self.jobs.cancel()
        self._draw()

    def showEvent(self, _: Any) -> None:
        if self._on_move not in (callbacks := self._panel.viewer.mouse_move_callbacks):
            callbacks.append(self._on_move)

    def hideEvent(self, _: Any) -> None:
        callbacks = self._panel.viewer.mouse_move_callbacks
        callbacks[:] = [callback for callback in callbacks if callback != self._on_move]
        self.jobs.cancel()

    def point_at(self, position: Sequence[float]) -> None:
        """Draw the spectrum of the pixel at a position in the viewer."""
        source = self._panel.source
        if source is None or self._shown is None or source.n_channels == 1:
            return
        raster, before, self._pixel = self._shown[1], self._pixel, source.pixel_at(position)
        if self._pixel is None:
            self.jobs.cancel()
            self.plot.show_passing(None)
        elif self._pixel != before:
            name = f"cursor ({', '.join(map(str, self._pixel))})"
            curve = partial(self._curve, name=name)
            work = partial(_spectrum_at, raster, self._pixel)
            self.jobs.submit("pixel", work, lambda values: self.plot.show_passing(curve(values)))

    def _on_move(self, _: Any, event: Any) -> None:
        if self._panel.is_open and not self.plot.visibleRegion().isEmpty():
            self.point_at(event.position)

    def _draw(self) -> None:
        if not self._panel.is_open:
            return
        self._rows.visible = self._opened.library is not None
        self.plot.show_passing(None)
        if self._shown is None or self._shown[1].n_channels == 1:
            self.plot.draw([])
            return
        statistics, raster, layer, _ = self._shown
        is_wanted = np.isin(statistics.labels, self._labels or statistics.labels)
        by_size = np.argsort(-statistics.sizes, kind="stable")
        rows = np.sort(by_size[is_wanted[by_size]][:_MOST_CURVES])
        labels = statistics.labels[rows].tolist()
        colours, names = class_colours(layer, labels), class_names(layer.features)
        self._x, x_label, ticks = _axis(raster)
        means = physical(statistics.means[rows], raster)
        spreads = statistics.spreads[rows] * np.abs(calibration(raster)[0])
        curves = [
            self._curve(
                mean,
                colour=colours[label],
                spread=spread,
                name=f"{label} {names.get(label, '')}".strip(),
            )
            for label, mean, spread in zip(labels, means, spreads, strict=True)
        ]
        if labels:
            with self._panel.reporting():
                curves += self._overlays(raster, statistics.means[by_size[:_MOST_CURVES]])
        if len(rows) < is_wanted.sum():
            x_label += f"; the {len(rows)} largest segments"
        self.plot.draw(curves, x_label, ticks)

    def _overlays(self, raster: Raster, means: NDArray[np.float64]) -> list[Curve]:
        """The entries at the image's bands, on the scale of its segments."""
        segments = replace(raster, data=means.T[..., np.newaxis], mask=None)
        found: list[tuple[str, Any]] = []
        for library in filter(None, (self._entries, self.entry.chosen)):
            spectra = physical(in_stored_units(library.resampled(raster).spectra, segments), raster)
            found += zip(library.names, spectra, strict=True)
        return [
            self._curve(
                values, colour=_ENTRY_COLOURS[at % len(_ENTRY_COLOURS)], name=name, is_dashed=True
            )
            for at, (name, values) in enumerate(found)
        ]

    def _curve(self, values: NDArray[np.float64], spread: Any = None, **style: Any) -> Curve:
        """A line that is broken at bands that are left out, and where the sensor has none."""
        assert self._shown is not None
        _, raster, _, left_out = self._shown
        is_left_out = np.isin(np.arange(len(values)), [*left_out, *raster.bad_bands])
        x = self._x
        breaks = 1 + np.flatnonzero(gaps(np.abs(np.diff(x))) & (len(x) > _MOST_LINKED_BANDS))

        def broken(row: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.insert(row[: len(x)], breaks, np.nan)

        y = broken(np.where(is_left_out, np.nan, values))
        return Curve(broken(x), y, spread=None if spread is None else broken(spread), **style)


def _axis(raster: Raster) -> tuple[NDArray[np.float64], str, Mapping[float, str] | None]:
    """Where each channel lies along the axis, its title, and any names in place of numbers."""
    x = np.arange(raster.n_channels - raster.has_alpha, dtype=float)
    if raster.wavelengths is not None:
        units = symbol(raster.wavelength_units)
        title = f"wavelength ({units})" if units else "wavelength"
        return np.asarray(raster.wavelengths, float)[: len(x)], title, None
    if len(x) <= _MOST_NAMED_CHANNELS:
        return x, "channel", dict(zip(x, channel_names(raster), strict=False))
    return x, "band", None


def _spectrum_at(raster: Raster, pixel: tuple[int, ...]) -> NDArray[np.float64]:
    one = raster.crop(tuple(slice(at, at + 1) for at in raster.pixel(pixel))).loaded()
    return nan_where_missing(*read_physical(one, np.arange(raster.n_channels)))[:, 0]
