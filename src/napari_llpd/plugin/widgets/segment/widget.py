"""The Segment widget."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import napari.viewer
from napari.layers import Labels
from qtpy.QtWidgets import QApplication, QFileDialog

from ....segmentation.presets import PRESETS, default_preset, used_settings
from ....segmentation.result import Segmentation
from ....segmentation.segment import segment
from ....segmentation.settings import SegmentSettings
from ...controls.basic import Count, Fold, button, check_box, in_columns, side_by_side
from ...controls.plot import Plot
from ...layers.composite import composite_output
from ...layers.outputs import EXTRAS, Output, extra_outputs, features_table, segments_output
from ...layers.results import describe, discard, find, place
from ..panel import ImagePanel, call, counted
from ..spectra import draw_spectra
from .export import input_fingerprints, script, write_table
from .inspection import InspectFold
from .strokes import StrokesFold

Results = Sequence[Segmentation]

_MAPS = ("degree_map", "contour_map")


class SegmentWidget(ImagePanel):
    """Segment an image, then re-cut, correct, inspect and export the result."""

    def __init__(self, viewer: napari.viewer.Viewer) -> None:
        super().__init__(viewer, SegmentSettings, omit=["n_segments"])
        #: A result for each frame, as shown; `cuts` are the same before any strokes.
        self.results: Results = ()
        self.cuts: Results = ()
        self._given: dict[str, Labels] = {}
        self._fingerprints: list[int | None] = []
        self._measured: Results = ()
        self._stale: set[str] = set()
        self._usual = dict(self.form.defaults)

        declared = SegmentSettings.declarations()["n_segments"]
        self.counter = Count(declared, "After a run, drag it to re-cut the result.")
        self.composite_button = button(
            "Show in false colour", "Add a picture made of three of the bands.", self.add_composite
        )
        self.head.add(self.composite_button, self.counter)
        self.form.lay_out(self.head, ["preset"])
        self.extras = {name: check_box(e.label, e.help) for name, e in EXTRAS.items()}
        self.strokes = StrokesFold(self, self._follow_strokes)
        self.spectra = Plot("mean ± standard deviation")
        self.inspect = InspectFold(self, [self.extras[name] for name in _MAPS], lambda: self.cuts)
        self.inspect.distance.changed.connect(lambda: self.refresh_extras(_MAPS))
        self.copy_button = button(
            "Copy as Python", "Copy a script that repeats this result in the console.", self.copy
        )
        self.export_button = button(
            "Export table…", "Save each segment's size, centre and means as CSV.", self._ask_path
        )
        others = [box for name, box in self.extras.items() if name not in _MAPS]
        self.extras_fold = Fold("Extra layers", in_columns(others))
        self.spectra_fold = Fold("Spectra", self.spectra, is_open=True)
        exports = side_by_side(self.copy_button, self.export_button)
        self._after_run = [self.strokes, self.spectra_fold, self.inspect, exports]
        self.body.add(self.extras_fold, *self._after_run)

        self.counter.edited.connect(self._recut)
        self.form.edited.connect(self._setting_edited)
        self.picker.reading_changed.connect(self._follow_preset)
        for name, box in self.extras.items():
            box.changed.connect(partial(self._extra_toggled, name))
        self.complete()
        self._follow_preset()

    def start(self) -> None:
        source, given, keywords = self.begin()
        keywords["n_segments"] = self.counter.wanted

        def work() -> tuple[Any, ...]:
            fingerprints = input_fingerprints(given)
            results = call(segment, source, given, keywords)
            return results, segments_output(source, results), fingerprints

        def done(value: tuple[Any, ...]) -> None:
            results, output, self._fingerprints = value
            self.source, self._given, self.cuts = source, given, results
            self._stale = set(EXTRAS)
            self.strokes.release()
            self.form.report(results[0].settings)
            self._show(results, output)
            self.finish(_summary(results), [note for each in results for note in each.notes])
            self.inspect.restart()
            if self.counter.wanted != keywords["n_segments"]:
                self._recut()

        self.jobs.submit("run", work, done)

    def revise(self, change: Callable[[], Results], is_cut: bool) -> None:
        """Replace the results with what `change` makes in the worker."""
        source = self.source
        if source is None or self.is_running:
            return

        def work() -> tuple[Results, Output]:
            results = change()
            return results, segments_output(source, results)

        def done(value: tuple[Results, Output]) -> None:
            results, output = value
            self.cuts = results if is_cut else self.cuts
            self._stale |= {name for name, extra in EXTRAS.items() if extra.follows_cut}
            self._show(results, output)
            notes = dict.fromkeys(note for each in results for note in each.notes)
            self.say("\n".join([f"{_summary(results)}.", *notes]))

        self.jobs.cancel("details")
        self.jobs.submit("revise", work, done)

    def forget(self) -> None:
        super().forget()
        self.results = self.cuts = self._measured = ()
        self.counter.report(None)
        self.strokes.release()
        self.body.set_visible(False, *self._after_run)

    def reset(self) -> None:
        self.form.write({k: v for k, v in self._usual.items() if k != "preset"})
        self._grey_out()

    def refresh_extras(self, names: Sequence[str]) -> None:
        """Make these optional layers again, if they are ticked."""
        self._stale.update(names)
        self._submit_details()

    def add_composite(self) -> None:
        with self.reporting():
            source = self.picker.source()

            def done(value: tuple[Output, tuple[int, ...]]) -> None:
                layer = place(self.viewer, source, value[0], {"bands": value[1]})
                # Just above its source, where it hides no result.
                layers = self.viewer.layers
                above = max(layers.index(each) for each in source.layers) + 1
                layers.move(layers.index(layer), above)
                self.say("Red, green and blue are bands {}, {} and {}.".format(*value[1]))

            self.inputs = (*self.inputs, *source.layers)
            self.jobs.submit("composite", partial(composite_output, source), done)

    def copy(self) -> None:
        """Put a script that repeats the result on the clipboard."""

        def work() -> str:
            assert self.source is not None
            if input_fingerprints(self._given) != self._fingerprints:
                raise ValueError("The mask or superpixels have changed. Run again, then copy.")
            return script(self.source, self.results, self._given, strokes)

        def done(text: str) -> None:
            clipboard = QApplication.clipboard()
            assert clipboard is not None
            clipboard.setText(text)
            self.say("Copied. Paste it into napari's console.")

        strokes = self.strokes.followed
        if any(layer not in self.viewer.layers for layer in self._given.values()):
            self.complain("The mask or superpixels were removed. Run again, then copy.")
        elif self.results != self.cuts and strokes != self.strokes.layer.value:
            self.complain("The result follows strokes. Choose their layer again, then copy.")
        else:
            self.jobs.submit("copy", work, done)

    def export(self, path: str) -> None:
        """Write the table of segments as CSV."""
        assert self.source is not None
        work = partial(write_table, self.source, self.results, path)
        self.jobs.submit("export", work, lambda _: self.say(f"Saved {path}."))

    def clicked(self, position: Sequence[float]) -> None:
        self.inspect.clicked(position)

    def slice_changed(self) -> None:
        if len(self.results) > 1:
            self._draw_spectra()
            self.inspect.draw_eigenvalues()

    def _ask_path(self) -> None:
        path, _ = QFileDialog.getSaveFileName(self.native, "Export table", "segments.csv", "*.csv")
        if path:
            self.export(path)

    def _recut(self) -> None:
        wanted = self.counter.wanted
        self.strokes.release()
        self.revise(lambda: [result.recut(wanted) for result in self.cuts], is_cut=True)

    def _follow_strokes(self, refine: Callable[[Any, Segmentation], Segmentation]) -> None:
        frames = self.source.frames if self.source else ()
        self.revise(lambda: list(map(refine, frames, self.cuts)), is_cut=False)

    def _show(self, results: Results, output: Output) -> None:
        self.results = results
        output.state["features"] = None
        self.show_result(output, describe(results))
        self.counter.report(self.cuts[self.frame_index()].n_segments)
        self.body.set_visible(True, *self._after_run)
        self._draw_spectra()
        self.strokes.keep_on_top()
        if not self.jobs.has("revise"):
            self.inspect.draw_eigenvalues()
            self._submit_details()

    def _submit_details(self) -> None:
        """Bring one more thing up to date: first the table and spectra, then each extra layer."""
        source, results = self.source, self.results
        if source is None or self.is_running:
            return
        names = [name for name, box in self.extras.items() if box.value and name in self._stale][:1]

        def measured(features: Any) -> None:
            if results is self.results:
                if (layer := find(self.viewer, source, "segments")) is not None:
                    layer.features = features
                self._measured = results
                self._draw_spectra()
                self._submit_details()

        def made(outputs: list[Output]) -> None:
            if results is self.results:
                self._stale.difference_update(names)
                self.show_outputs(outputs, describe(results))
                self.strokes.keep_on_top()
                self._submit_details()

        self.jobs.cancel("details")
        if self._measured is not results:
            self.jobs.submit("details", partial(_measure, results), measured)
        elif names:
            work = partial(extra_outputs, source, results, names, self.inspect.distance.value)
            self.jobs.submit("details", work, made)

    def _draw_spectra(self) -> None:
        layer = self.source and find(self.viewer, self.source, "segments")
        if layer is not None and self._measured is self.results:
            draw_spectra(self.spectra, self.results[self.frame_index()], layer)

    def _extra_toggled(self, name: str, is_wanted: bool) -> None:
        if is_wanted:
            self.refresh_extras([name])
        elif self.source is not None:
            discard(self.viewer, self.source, EXTRAS[name].label.lower(), self.inputs)
            self._submit_details()

    def _setting_edited(self, name: str) -> None:
        if name == "preset":
            self._follow_preset()
        self._grey_out()

    def _follow_preset(self) -> None:
        """Show the values in which the preset differs from the last, and keep the other edits."""
        automatic = default_preset(self.picker.is_colour)
        self.form.controls["preset"].native.setItemText(0, f"automatic ({automatic})")
        self.composite_button.visible = self.picker.has_bands
        preset = self.form.controls["preset"].value or automatic
        before, self._usual = self._usual, self.form.defaults | dict(PRESETS[preset])
        self.form.write({k: v for k, v in self._usual.items() if before.get(k) != v})
        self._grey_out()

    def _grey_out(self) -> None:
        try:
            settings, source = SegmentSettings(**self.form.read()), self.picker.source()
            used = used_settings(settings, settings.read(source.image(source.frames[0]).value))
            self.form.grey_out(self.form.controls.keys() - used)
        except ValueError:
            return  # A half-typed value; Run will name it if it stays.


def _measure(results: Results) -> Any:
    """The features table. Every frame's statistics are then ready for the window to read."""
    for result in results:
        result.statistics  # noqa: B018
    return features_table(results)


def _summary(results: Results) -> str:
    counts = sorted({result.n_segments for result in results})
    text = f"{counts[0]} to " * (len(counts) > 1) + counted(counts[-1], "segment")
    return text if len(results) == 1 else f"{len(results)} frames of {text}"
