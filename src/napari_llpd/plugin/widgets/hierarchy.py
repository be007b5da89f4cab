"""The Hierarchy widget."""

from collections.abc import Collection, Sequence
from typing import Any

import napari.viewer
import numpy as np
from napari.layers import Labels

from ...hierarchy.result import Hierarchy
from ...hierarchy.segment import segment_hierarchy
from ...hierarchy.settings import HierarchySettings
from ...images.raster import Raster
from ..controls.basic import Dial, Fold, check_box
from ..controls.plot import Curve, Plot
from ..layers.outputs import Output, image_output, level_output
from ..layers.results import describe
from .panel import ImagePanel, call, counted

_MOST_CURVES = 8
_WALKER_STEPS = 40


class HierarchyWidget(ImagePanel):
    """Nested segmentations by dominant sets, with a slider that moves through them."""

    def __init__(self, viewer: napari.viewer.Viewer) -> None:
        super().__init__(viewer, HierarchySettings)
        self.trees: Sequence[Hierarchy] = ()
        self._pixel: tuple[int, ...] | None = None
        self._given: Collection[Labels] = ()
        self._checksums: list[int | None] = []
        self.level = Dial("Level", "From the whole image down to small patches.")
        self.plot = Plot("entropy (nats)")
        self.plot.setToolTip("Each curve is a split. Its ring marks the plateau that was chosen.")
        self.follows_clicks = check_box(
            "Walker from click", "Click the image to see where a walker from there is likely to be."
        )
        self.time = Dial("Walk time", "How long the walker has walked, in pixels squared.")
        self.time.slider.max, self.time.slider.value = _WALKER_STEPS, _WALKER_STEPS // 2
        self.inspect = Fold("Inspect", self.plot, self.follows_clicks, self.time)
        self._after_run: list[Any] = [self.level, self.inspect]
        self.body.add(*self._after_run)
        self.level.slider.changed.connect(self._show_level)
        self.time.slider.changed.connect(self._show_walker)
        self.follows_clicks.changed.connect(self._clicks_toggled)
        self.complete()

    def warm_up_for(self, like: Raster) -> None:
        self.dry_run(segment_hierarchy, like)

    def start(self) -> None:
        source, given, keywords = self.begin()

        def work() -> tuple[list[Hierarchy], Output, list[int | None]]:
            checksums = source.checksums(given.values())
            trees = call(segment_hierarchy, source, given, keywords)
            return trees, level_output(source, trees, trees[0].suggested_level), checksums

        def done(value: tuple[list[Hierarchy], Output, list[int | None]]) -> None:
            self.source, self._given, self._pixel = source, given.values(), None
            self.trees, output, self._checksums = value
            n_levels = max(len(tree.levels) for tree in self.trees)
            self.level.preset(self.trees[0].suggested_level, n_levels - 1)
            self.show_result(output, describe(self.trees))
            self.form.report(self.trees[0].settings)
            self.body.set_visible(True, *self._after_run)
            self.slice_changed()
            self._show_walker()
            self.finish(counted(n_levels, "level"), [n for tree in self.trees for n in tree.notes])

        self.jobs.submit("run", work, done)

    def forget(self) -> None:
        super().forget()
        self.trees = ()
        self.body.set_visible(False, *self._after_run)

    def clicked(self, position: Sequence[float]) -> None:
        if self.follows_clicks.value and self.source and (pixel := self.source.pixel_at(position)):
            self._pixel = pixel
            self._show_walker()

    def slice_changed(self) -> None:
        """Describe the level on show, and plot the splits that led to it."""
        if self.source is None:
            return
        tree = self.trees[self.frame_index()]
        level = min(self.level.slider.value, len(tree.levels) - 1)
        self.level.readout.value = counted(tree.n_segments[level], "segment")
        layer = self.find("hierarchy")
        splits = [split for split in tree.entropy_curves if split.level <= max(level, 1)]
        curves = []
        for split in sorted(splits, key=lambda split: -split.share)[:_MOST_CURVES]:
            shown = split.times > 0
            if layer is not None and shown.any():
                x, y = np.log10(split.times[shown]), split.entropies[shown]
                chosen = np.abs(split.times[shown] - split.chosen_time).argmin()
                curves.append(
                    Curve(x, y, layer.get_color(split.label), ring=(x[chosen], y[chosen]))
                )
        self.plot.draw(curves, "log₁₀ time")

    def _show_level(self) -> None:
        source, trees, level = self.source, self.trees, self.level.slider.value
        if source is None or self.is_running:
            return

        def work() -> Output | None:
            has_changed = source.is_stale or source.checksums(self._given) != self._checksums
            return None if has_changed else level_output(source, trees, level)

        def done(output: Output | None) -> None:
            if output is None:
                self.run()
                return
            self.show_outputs([output], describe(trees))
            self.slice_changed()
            if notes := self.take_notes():
                self.say("\n".join(notes))

        self.jobs.submit("level", work, done)

    def _clicks_toggled(self, is_on: bool) -> None:
        self._pixel = None
        if is_on:
            self.say("Click the image.")
        elif self.source is not None:
            self.jobs.cancel("walker")
            self.discard("walker")

    def _show_walker(self) -> None:
        if self.source is None:
            return
        source, tree = self.source.one_frame(self.frame_index()), self.trees[self.frame_index()]
        # From one pixel's worth of time to that in which an unhindered walker crosses the image.
        longest = float(max(source.shape)) ** 2
        time, pixel = longest ** (self.time.slider.value / _WALKER_STEPS), self._pixel
        self.time.readout.value = f"{time:,.0f}"
        if pixel is None or self.is_running:
            return

        def work() -> Output:
            return image_output(source, "walker", [tree.walker(pixel, time)], colormap="magma")

        def done(output: Output) -> None:
            metadata: dict[str, Any] = describe([tree]) | {"pixel": pixel, "time": time}
            self.show_outputs([output], metadata, source)
            self.say(f"A walker from pixel {pixel}: bright is likely.")

        self.jobs.submit("walker", work, done)
