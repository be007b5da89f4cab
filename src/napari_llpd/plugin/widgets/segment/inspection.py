"""The part of the Segment widget that shows how LLPD sees the image."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox

from ...controls.basic import Choice, Fold, check_box, in_columns
from ...controls.plot import Plot, eigenvalue_curve
from ...layers.outputs import Output, image_output
from ...layers.results import describe
from ..panel import ImagePanel


class InspectFold(Fold):
    """The degree and contour maps, the distance from a clicked superpixel, and the eigenvalues."""

    def __init__(self, owner: ImagePanel, maps: Sequence[CheckBox], result: Callable) -> None:
        self._owner, self._result = owner, result
        self._pixel: tuple[int, ...] | None = None
        self.distance = Choice(
            "Distance",
            "The distance that these maps show.",
            [("LLPD", "llpd"), ("Euclidean", "euclidean")],
        )
        self.follows_clicks = check_box(
            "Distance from click",
            "Click the image to see how far all else is from that superpixel.",
        )
        self.plot = Plot("eigenvalue")
        self.plot.setToolTip(
            "A wide gap after the ringed eigenvalue speaks for this many segments."
        )
        boxes = in_columns([*maps, self.follows_clicks])
        super().__init__("Inspect", self.distance, boxes, self.plot)
        self.distance.changed.connect(self._show_distances)
        self.follows_clicks.changed.connect(self._clicks_toggled)
        self.toggled.connect(self.draw_eigenvalues)

    def restart(self) -> None:
        """Follow a new run."""
        source = self._owner.source
        if self._pixel and source and len(self._pixel) == len(source.shape):
            self._pixel = tuple(np.minimum(self._pixel, np.subtract(source.shape, 1)).tolist())
            self._show_distances()

    def clicked(self, position: Sequence[float]) -> None:
        source = self._owner.source
        if self.follows_clicks.value and source and (pixel := source.pixel_at(position)):
            self._pixel = pixel
            self._show_distances()

    def draw_eigenvalues(self) -> None:
        owner, result = self._owner, self._result()
        if not (self.isExpanded() and result):
            return

        def done(values: Any) -> None:
            self.plot.draw([eigenvalue_curve(values, result.n_segments)], "number")

        owner.jobs.submit("eigenvalues", lambda: result.eigenvalues, done)

    def _clicks_toggled(self, is_on: bool) -> None:
        owner, self._pixel = self._owner, None
        if is_on:
            owner.say("Click the image.")
        else:
            owner.jobs.cancel("distances")
            owner.discard("distance")

    def _show_distances(self) -> None:
        owner, pixel, distance = self._owner, self._pixel, self.distance.value
        source, result = owner.source, self._result()
        if source is None or result is None or pixel is None:
            return

        def work() -> Output:
            distances = result.distance_from(pixel, distance)
            return image_output(source, "distance", [distances], colormap="magma")

        def done(output: Output) -> None:
            owner.show_outputs([output], describe(result) | {"pixel": pixel}, source)
            owner.say(f"Distance from pixel {pixel}: dark is near.")

        owner.jobs.submit("distances", work, done)
