"""The Segment widget."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import napari.viewer
from napari.layers import Labels
from qtpy.QtWidgets import QApplication

from ....images.raster import Raster
from ....segmentation.presets import used_settings
from ....segmentation.result import Segmentation
from ....segmentation.segment import segment
from ....segmentation.settings import SegmentSettings
from ...connections import Connections
from ...controls.basic import Count, Fold, button, check_box, in_columns, side_by_side
from ...controls.features import CompareControl
from ...layers.classes import class_names
from ...layers.display import fingerprint
from ...layers.outputs import EXTRAS, Output, extra_outputs, segments_output
from ...layers.results import describe
from ...layers.source import Source
from ...layers.tables import whole_table
from ..false_colour import false_colour_button
from ..panel import ImagePanel, counted
from ..spectra import SpectraPlot
from .classes import ClassesFold, with_layers_names
from .export import is_painted_over, script
from .inspection import InspectFold
from .method import PresetControl
from .strokes import StrokesFold

_IN_SIGHT = ("preset", "features")
_MAPS = ("degree_map", "contour_map")
_STROKES_ASIDE = "The strokes are set aside. Choose their layer again to follow them."


class SegmentWidget(ImagePanel):
    """Segment an image, then re-cut, correct, inspect and export the result."""

    def __init__(self, viewer: napari.viewer.Viewer) -> None:
        super().__init__(viewer, SegmentSettings, omit=["n_segments"])
        #: The result on show, of one frame or of all; `cut` is the same before any strokes.
        self.result: Any = None
        self.cut: Any = None
        self._given: dict[str, Labels] = {}
        self._checksums: list[int | None] = []
        # The layer of strokes behind the result on show, and their checksum.
        self._followed: tuple[Labels | None, int | None] = (None, None)
        self._table_events = Connections()
        self._stale: set[str] = set()

        self.composite_button = false_colour_button(self)
        self.head.add(self.composite_button)
        self.preset = PresetControl(self.form, self.head)
        self.compare = CompareControl(self.form, self.head, self.jobs, self.say)
        declared = SegmentSettings.declarations()["n_segments"]
        self.counter = Count(declared, "After a run, drag it to re-cut the result.")
        self.head.add(self.counter)
        self.classes = ClassesFold(self, lambda: self.result, self._edited)
        self.extras = {name: check_box(e.label, e.help) for name, e in EXTRAS.items()}
        self.strokes = StrokesFold(self, self._follow_strokes)
        self.spectra = SpectraPlot(self)
        self.inspect = InspectFold(self, [self.extras[name] for name in _MAPS], self._single)
        self.copy_button = button(
            "Copy as Python", "Copy a script that repeats this result in the console.", self.copy
        )
        self.export_button = button(
            "Export table…", "Save each segment's size, shape and means as CSV.", self._ask_path
        )
        others = [box for name, box in self.extras.items() if name not in _MAPS]
        self.extras_fold = Fold("Extra layers", in_columns(others))
        self.spectra_fold = Fold("Spectra", self.spectra)
        exports = side_by_side(self.export_button, self.copy_button)
        self._after_run: list[Any] = [self.classes, exports, self.spectra_fold]
        self._for_one_frame = [self.strokes, self.extras_fold, self.inspect]
        self.body.add(*self._after_run, *self._for_one_frame)

        self.counter.edited.connect(self._recut)
        self.inspect.distance.changed.connect(lambda: self._refresh_extras(_MAPS))
        for name, box in self.extras.items():
            box.changed.connect(partial(self._extra_toggled, name))
        self.classes.table.itemSelectionChanged.connect(self._plot_selection)
        self.complete(self.preset.advanced)

    def start(self) -> None:
        source, given, keywords = self.begin()
        keywords |= self.compare.keywords() | {"n_segments": self.counter.wanted}

        def work() -> tuple[Any, Output, list[int | None]]:
            checksums, frame = source.checksums(given.values()), source.only_frame
            # Copies, since a time series reads them again at a re-cut.
            arrays = {name: source.labels(each, frame).value.copy() for name, each in given.items()}
            result = segment(source.image(frame).value, **arrays, **keywords)
            return result, segments_output(source, [result]), checksums

        def done(value: tuple[Any, Output, list[int | None]]) -> None:
            result, output, self._checksums = value
            if self.source is None:
                has_spectra = source.n_channels > 3 and not source.colour
                self.spectra_fold.toggleButton().setChecked(has_spectra)
            self.source, self._given, self.cut = source, given, result
            self._stale, self._followed = set(EXTRAS), (None, None)
            self.strokes.release()
            self.form.report(result.settings)
            self.extras["smoothed"].enabled = result.settings.smoothing != "none"
            self.extras["feature_colours"].enabled = result.settings.features != "values"
            self._show(result, output)
            self.finish(self._summary(), result.notes)
            self.inspect.restart()
            if self.counter.wanted != keywords["n_segments"]:
                self._recut()

        self.jobs.submit("run", work, done)

    def forget(self) -> None:
        super().forget()
        self.result = self.cut = None
        self._table_events.replace()
        self.counter.report(None)
        self.strokes.release()
        self.classes.restart()
        self.body.set_visible(False, *self._after_run, *self._for_one_frame)

    def reset(self) -> None:
        self.form.write({k: v for k, v in self.preset.usual.items() if k not in _IN_SIGHT})
        self.show_what_applies()

    def show_what_applies(self) -> None:
        self.preset.follow(self.picker.is_colour)
        self.composite_button.visible = self.picker.has_bands
        super().show_what_applies()
        self.compare.refresh()

    def used_settings(self, settings: Any, raster: Raster) -> Collection[str]:
        return used_settings(settings, raster)

    def warm_up_for(self, like: Raster) -> None:
        method = {name: self.form.controls[name].value for name in _IN_SIGHT}
        # A dry run must never start a download.
        if method["features"] != "dinov2":
            # The last to be asked for is the first to be run.
            if self.picker.time.value is not None:
                self.dry_run(segment, like, is_series=True, **method)
            self.dry_run(segment, like, **method)

    def copy(self) -> None:
        """Put a script that repeats the result on the clipboard."""
        strokes, layer = self._followed[0], self.find("segments")

        def work() -> tuple[str, bool]:
            source, result = self.source, self.result
            assert source is not None
            if self._have_inputs_changed(source):
                raise ValueError("The image, mask or superpixels have changed. Run again first.")
            layers = self._given | ({} if strokes is None else {"strokes": strokes})
            is_painted = layer is not None and is_painted_over(layer, source, result)
            if layer is not None and getattr(result, "shares_classes", True):
                result = with_layers_names(result, class_names(layer.features))
            return script(source, result, layers), is_painted

        def done(value: tuple[str, bool]) -> None:
            clipboard = QApplication.clipboard()
            assert clipboard is not None
            clipboard.setText(value[0])
            lacks = " It does not repeat what you painted on the segments." * value[1]
            self.say(f"Copied. Paste it into napari's console.{lacks}")

        if self.source is None or self.source.is_stale:
            self.complain("The image has changed. Run again first.")
        elif any(each not in self.viewer.layers for each in self._given.values()):
            self.complain("The mask or superpixels were removed. Run again first.")
        elif strokes is not None and strokes != self.strokes.layer.value:
            self.complain("The result follows strokes. Choose their layer again, then copy.")
        else:
            self.jobs.submit("copy", work, done)

    def export(self, path: str) -> None:
        """Write the table of the layer of segments, as it is now, as CSV."""
        layer = self.find("segments")
        if layer is None or self.source is None:
            self.complain("The layer of segments is gone. Run again.")
            return
        self.save_table(path, partial(whole_table, layer, self.source.refreshed()))

    def clicked(self, position: Sequence[float]) -> None:
        (self.inspect if self.inspect.follows_clicks.value else self.classes).clicked(position)

    def _ask_path(self) -> None:
        self.ask_table_path(f"{self.picker.image.value.name} segments", self.export)

    def _plot_selection(self) -> None:
        self.spectra.single_out(self.classes.table.selected, None)

    def _have_inputs_changed(self, source: Source) -> bool:
        """It reads every pixel, so it belongs in the worker."""
        return source.is_stale or source.checksums(self._given.values()) != self._checksums

    def _single(self) -> Segmentation | None:
        """The result, unless it is that of a whole time series."""
        return self.result if isinstance(self.result, Segmentation) else None

    def _recut(self) -> None:
        wanted, source = self.counter.wanted, self.source
        self.strokes.release()
        if source is None or self.is_running:
            return
        if source.frame_at(self.viewer.dims.point) in source.frames:
            self._revise(lambda: (self.cut.recut(wanted), None), None)
        else:
            self.run()

    def _follow_strokes(self, layer: Labels) -> None:
        source = self.source

        def refined() -> tuple[Any, int | None]:
            assert source is not None
            # A copy, since the user paints on while this runs.
            strokes = source.labels(layer, source.only_frame).value.copy()
            checksum, painted = fingerprint(strokes), strokes[strokes != 0]
            if checksum is not None and self._followed == (layer, checksum):
                return self.result, checksum
            is_enough = painted.size != 0 and bool(painted.min() != painted.max())
            return (self.cut.refine(strokes) if is_enough else self.cut), checksum

        if self._single():
            self._revise(refined, layer)

    def _revise(self, change: Callable[[], tuple[Any, int | None]], strokes: Labels | None) -> None:
        """Show what `change` makes in the worker, or run afresh if the inputs have changed."""
        source = self.source
        if source is None or self.is_running:
            return

        def work() -> tuple[Any, int | None, Output | None] | None:
            if self._have_inputs_changed(source):
                return None
            result, checksum = change()
            is_same = result is self.result
            return result, checksum, None if is_same else segments_output(source, [result])

        def done(value: tuple[Any, int | None, Output | None] | None) -> None:
            if value is None:
                self.run()
            elif (output := value[2]) is not None:
                result, checksum, _ = value
                drops_strokes = strokes is None and self._followed[0] is not None
                self.cut = result if strokes is None else self.cut
                self._followed = (None, None) if result is self.cut else (strokes, checksum)
                self._stale |= {name for name, extra in EXTRAS.items() if extra.follows_cut}
                self._show(result, output)
                notes = [*self.cut.notes, *[_STROKES_ASIDE] * drops_strokes, *self.take_notes()]
                self.say("\n".join([f"{self._summary()}.", *notes]))

        self.jobs.cancel("extras")
        self.jobs.submit("revise", work, done)

    def _edited(self, result: Any, has_new_labels: bool) -> None:
        self.cut = result if self.cut is self.result else self.cut
        self.result = result
        if has_new_labels:
            self._refresh_extras([name for name, extra in EXTRAS.items() if extra.follows_cut])

    def _show(self, result: Any, output: Output) -> None:
        self.result = result
        self.show_result(output, describe(result))
        table = self.find("segments").llpd_record.table
        self._table_events.replace([(table.updated, self._measured), (table.failed, self.complain)])
        self.counter.report(result.n_segments)
        self.classes.restart()
        self.body.set_visible(True, *self._after_run)
        self.body.set_visible(
            self.source is not None and self.source.n_channels > 1, self.spectra_fold
        )
        self.body.set_visible(self._single() is not None, *self._for_one_frame)
        self.strokes.keep_on_top()
        if not self.jobs.has("revise"):
            self.inspect.draw_eigenvalues()
            self._refresh_extras()

    def _measured(self) -> None:
        layer = self.find("segments")
        if (
            layer is not None
            and self.is_open
            and (measurement := layer.llpd_record.table.measurement)
        ):
            self.classes.show_segments(layer, measurement)
            self._plot_selection()
            left_out = getattr(self.result, "left_out_bands", ())
            self.spectra.show_segments(measurement.statistics, measurement.raster, layer, left_out)

    def _refresh_extras(self, stale: Collection[str] = ()) -> None:
        """Bring the ticked optional layers up to date, one after another."""
        self._stale.update(stale)
        source, result = self.source, self._single()
        if source is None or result is None or self.is_running:
            return
        names = [name for name, box in self.extras.items() if box.value and name in self._stale][:1]

        def done(outputs: list[Output]) -> None:
            self._stale.difference_update(names)
            self.show_outputs(outputs, describe(result))
            self.strokes.keep_on_top()
            self._refresh_extras()

        self.jobs.cancel("extras")
        if names:
            work = partial(extra_outputs, source, [result], names, self.inspect.distance.value)
            self.jobs.submit("extras", work, done)

    def _extra_toggled(self, name: str, is_wanted: bool) -> None:
        if not is_wanted:
            self.discard(EXTRAS[name].label.lower())
        self._refresh_extras([name])

    def _summary(self) -> str:
        assert self.source is not None
        text, n_frames = counted(self.result.n_segments, "segment"), len(self.source.frames)
        if self._single():
            return text
        return f"{n_frames} frames of {'up to ' * (not self.result.shares_classes)}{text}"
