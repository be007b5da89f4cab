"""The plot of each segment's mean spectrum."""

from collections.abc import Sequence

import numpy as np
from napari.layers import Labels

from ...images.raster import Raster
from ...measurement.statistics import Statistics, channel_names
from ..controls.plot import Curve, Plot

_MOST_CURVES = 20
_MOST_NAMED_CHANNELS = 6


def draw_spectra(
    plot: Plot,
    statistics: Statistics,
    raster: Raster,
    layer: Labels,
    left_out_bands: Sequence[int] = (),
) -> None:
    """Plot the largest segments in their labels' colours."""
    rows = np.argsort(-statistics.sizes, kind="stable")[:_MOST_CURVES]
    colours = layer.colormap.map(statistics.labels[rows])
    means, spreads = statistics.means.copy(), statistics.spreads
    n_channels = raster.n_channels - raster.has_alpha
    ticks = None
    if n_channels == 1:
        x_label = "label"
        positions = statistics.labels[:, np.newaxis]
        if len(positions) <= 10:
            ticks = {float(label): str(label) for label in statistics.labels}
    else:
        means[:, list(left_out_bands)] = np.nan
        x, x_label = np.arange(n_channels, dtype=float), "band"
        if raster.wavelengths is not None:
            x, units = np.asarray(raster.wavelengths, float), raster.wavelength_units
            x_label = f"wavelength ({units})" if units else "wavelength"
        elif n_channels <= _MOST_NAMED_CHANNELS:
            x_label, ticks = "channel", dict(zip(x, channel_names(raster), strict=False))
        positions = np.broadcast_to(x, (len(means), n_channels))
    if len(rows) < len(means):
        x_label += f"; the {len(rows)} largest segments"
    curves = [
        Curve(positions[row], means[row, :n_channels], colour, spreads[row, :n_channels])
        for row, colour in zip(rows, colours, strict=True)
    ]
    plot.draw(curves, x_label, ticks)
