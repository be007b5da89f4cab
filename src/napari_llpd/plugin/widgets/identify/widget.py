"""The Identify and unmix widget."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import napari.viewer
import numpy as np
import pandas as pd
from napari.layers import Labels, Layer
from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QHeaderView

from ....images.raster import Raster, as_raster
from ....io.library import Library
from ....measurement.spectra.constants import MAX_ANGLE
from ....measurement.spectra.matching import identify
from ....measurement.statistics import Statistics, label_statistics
from ....runtime.settings import Settings, setting
from ...connections import Connections
from ...controls.basic import Rows, button, tip
from ...controls.classes import ClassTable
from ...controls.library import LibraryFile
from ...layers.classes import class_colours, class_names, set_class_colours, set_class_names
from ...layers.description import level_under
from ...layers.edits import EditWatcher
from ...layers.ownership import record_of
from ..panel import ImagePanel, counted
from ..spectra import SpectraPlot
from .reflectance import ReflectanceFold
from .unmixing import UnmixFold, unmix_halves

_MOST_ROWS = 1000
_MOST_MENTIONED = 20
_MATCH_COLUMN = 2


@dataclass(frozen=True, kw_only=True)
class MatchSettings(Settings):
    max_angle: float = setting(
        MAX_ANGLE,
        float,
        "Widest angle (°)",
        "A segment that is farther than this from every entry has no match.",
        low=0,
        high=180,
    )


class _Found(NamedTuple):
    """The segments of the frame on show, and their `matches` by label if there is a library."""

    statistics: Statistics
    raster: Raster
    matches: pd.DataFrame | None
    library: Library | None


class IdentifyWidget(ImagePanel):
    """Name segments from a spectral library, unmix the pixels, and turn counts into reflectance."""

    def __init__(self, viewer: napari.viewer.Viewer) -> None:
        super().__init__(
            viewer, MatchSettings, omit=["seed"], takes_superpixels=False, offers_all_frames=False
        )
        self._found: _Found | None = None
        self._watched: Labels | None = None
        self._layer_events = Connections()
        self._watcher = EditWatcher(self.viewer, lambda _: self._follow())
        self.run_button.text = "Identify"
        self.segments = self.layer_choice("Segments", "The Labels layer to name, or to unmix by.")
        self.segments.accepts = self._may_be_segments
        self.library = LibraryFile(self)
        self.head.add(self.segments, self.library)
        self.table: Any = ClassTable()
        self.table.setHorizontalHeaderLabels(["Label", "Name", "Best match"])
        header: Any = self.table.horizontalHeader()
        header.setSectionResizeMode(_MATCH_COLUMN, QHeaderView.ResizeMode.Stretch)
        self.names_button = button(
            "Take the names",
            "Name each segment after its best match. Names that you typed are kept.",
            self.take_names,
        )
        self.spectra = SpectraPlot(self)
        self._results = Rows(self.table, self.names_button, self.spectra)
        self.unmixing = UnmixFold(self, self.segments, self._matched_entries)
        self.reflectance = ReflectanceFold(self)
        self.body.add(self._results, self.unmixing, self.reflectance)

        self.table.renamed.connect(lambda label, name: self._rename({label: name}))
        self.table.recoloured.connect(self._recolour)
        self.table.itemSelectionChanged.connect(self._plot_selection)
        self.library.opened.changed.connect(self._library_changed)
        self.complete()
        self.segments.refresh(self.viewer.layers)
        for signal in (
            self.segments.changed,
            self.form.edited,
            self.mask.changed,
            self.picker.image_changed,
            self.picker.level.changed,
        ):
            signal.connect(self._follow)
        self._follow()

    @property
    def matches(self) -> pd.DataFrame | None:
        """The table of `identify` for the segments on show, by label."""
        return None if self._found is None else self._found.matches

    def warm_up_for(self, like: Raster) -> None:
        if like.n_channels > 1 and not like.rgb:
            self.dry_run(unmix_halves, like)

    def start(self) -> None:
        if self.segments.value is None:
            raise ValueError("There are no segments to name. Make them with the Segment widget.")
        if self.library.value is None:
            raise ValueError("Open a library: an ENVI .sli file, or a CSV of spectra.")
        self._identify("run")

    def forget(self) -> None:
        super().forget()
        self._found = None
        self.spectra.clear()
        self._results.visible = False

    def take_names(self) -> None:
        """Give each matched segment its match's name, unless it has one that is the user's own."""
        if self._found is None or self._found.matches is None or self._found.library is None:
            return
        best, entries = self._found.matches["match"].dropna(), set(self._found.library.names)
        names = class_names(self.segments.value.features)
        taken = {label: name for label, name in best.items() if names.get(label, name) in entries}
        self._rename(taken)
        lines = [f"Named {counted(len(taken), 'segment')}."]
        if n_kept := len(best) - len(taken):
            lines.append(f"Kept {counted(n_kept, 'name')} of your own.")
        groups = best[list(taken)].groupby(best, sort=False).groups.values()
        alike = [" and ".join(map(str, labels)) for labels in groups if len(labels) > 1]
        if alike and len(taken) <= _MOST_MENTIONED:
            lines.append(f"Of one name, to merge in Segment: {'; '.join(alike)}.")
        self.say(" ".join(lines))

    def clicked(self, position: Any) -> None:
        active = self.viewer.layers.selection.active
        if self._found and self.source and (active is None or active.mode == "pan_zoom"):
            labels = self.source.labels(self.segments.value, self.source.only_frame).value
            if pixel := self.source.pixel_at(position):
                self.table.select([int(labels[pixel])])

    def slice_changed(self) -> None:
        if self.source and self.source.frame_at(self.viewer.dims.point) not in self.source.frames:
            self._follow()

    def layers_changed(self, event: Any) -> None:
        image = self.picker.image.value
        super().layers_changed(event)
        if event.type != "inserted":
            return
        # A new segmentation takes over, and so does a newer result of the kind that is chosen.
        if event.value in self.segments.choices:
            if _role(event.value) in ("segments", _role(self.segments.value) or "segments"):
                self.segments.value = event.value
        elif image is not None:
            self.reflectance.take_reference(event.value, image)

    def _may_be_segments(self, layer: Layer) -> bool:
        if (record := record_of(layer)) is None:
            return True
        is_here = record.image_id in [image.unique_id for image in self.picker.layers]
        return is_here and record.role not in ("superpixels", "example")

    def _library_changed(self) -> None:
        """The new one may not fit the image, and the old one's matches must not stay."""
        if self.is_open:
            self.forget()
            self._follow()

    def _follow(self, *_: Any) -> None:
        """Keep up with the layer, the library and the settings."""
        if not self.is_open:
            return
        layer, image = self.segments.value, self.picker.image.value
        if layer != self._watched:
            self._layer_events.to_layer(layer, ("features", "colormap"), self._show)
            self._watched = layer
            self._watcher.watch([] if layer is None else [layer])
            self.jobs.cancel("match")
            self.forget()
            # Segments of a coarse level would otherwise have the whole of the finest read.
            if None not in (layer, image) and (level := level_under(layer, image)) is not None:
                with self.picker.level.changed.blocked():
                    self.picker.level.value = level
        if layer is not None and image is not None:
            with self.reporting():
                self._identify("match")

    def _identify(self, kind: str) -> None:
        source, given, keywords = self.begin()
        layer, library, frame = self.segments.value, self.library.value, source.only_frame
        self.inputs = (*self.inputs, layer)

        def work() -> _Found:
            masks = {name: source.labels(each, frame).value for name, each in given.items()}
            raster = as_raster(source.image(frame).value, **masks)
            # A copy, since the user paints on while this runs.
            labels = source.labels(layer, frame).value.copy()
            matches = None
            if library is not None:
                matches = identify(labels, library, raster, max_angle=keywords["max_angle"])
                matches = matches.set_index("label")
            return _Found(
                label_statistics(labels, raster), replace(raster, mask=None), matches, library
            )

        def done(found: _Found) -> None:
            if layer != self.segments.value:
                return
            before = self._found
            self.source, self._found = source, found
            self._show()
            if found.matches is not None and (kind == "run" or not _same_matches(before, found)):
                count = found.matches["match"].count()
                self.say(f"{count:,} of {counted(len(found.matches), 'segment')} matched.")

        self.jobs.submit(kind, work, done)

    def _show(self) -> None:
        found, layer = self._found, self.segments.value if self.is_open else None
        if found is None or layer is None:
            return
        largest = np.argsort(-found.statistics.sizes, kind="stable")[:_MOST_ROWS]
        labels = found.statistics.labels[np.sort(largest)].tolist()
        details = {}
        if found.matches is not None:
            details = {
                label: _described(row) for label, row in found.matches.reindex(labels).iterrows()
            }
        names, colours = class_names(layer.features), class_colours(layer, labels)
        self.table.show_classes(labels, names, colours, {at: d[0] for at, d in details.items()})
        with QSignalBlocker(self.table):
            for row, label in enumerate(labels if details else ()):
                self.table.item(row, _MATCH_COLUMN).setToolTip(tip("; ".join(details[label])))
        self.names_button.enabled = found.matches is not None
        self._results.visible = True
        self._results.set_visible(found.raster.n_channels > 1, self.spectra)
        self.spectra.show_segments(found.statistics, found.raster, layer)
        self._plot_selection()

    def _plot_selection(self) -> None:
        """One selected segment is drawn with its matches."""
        labels, found, entries = self.table.selected, self._found, None
        if found and found.library and found.matches is not None and len(labels) == 1:
            row = found.matches.reindex(labels).iloc[0]
            if names := row.filter(like="match").dropna().tolist():
                entries = _first_named(found.library, names)
                entries = replace(entries, names=tuple(_described(row)[: len(names)]))
        self.spectra.single_out(labels, entries)

    def _matched_entries(self) -> tuple[Library, list[int]]:
        """Each entry that is some segment's best match, and the first such segment."""
        found = self._found
        if found is None or found.library is None or found.matches is None:
            raise ValueError("Choose segments and open a library, to unmix by their matches.")
        best = found.matches["match"].dropna().drop_duplicates()
        if best.empty:
            raise ValueError("No segment has a match. Raise Widest angle, under Settings.")
        return _first_named(found.library, best.tolist()), best.index.tolist()

    def _rename(self, names: dict[int, str]) -> None:
        layer = self.segments.value
        names = class_names(layer.features) | names
        set_class_names(layer, {label: name for label, name in names.items() if name})

    def _recolour(self, label: int, colour: Any) -> None:
        set_class_colours(self.segments.value, {label: colour})


def _role(layer: Layer) -> str | None:
    return getattr(record_of(layer), "role", None)


def _first_named(library: Library, names: list[str]) -> Library:
    return library[[library.names.index(name) for name in names]]


def _described(row: pd.Series) -> list[str]:
    """A segment's matches in words. The angle comes first, since a long name is cut short."""
    pairs = zip(row.filter(like="match"), row.filter(like="angle"), strict=True)
    return [f"{angle:.1f}° {name}" if isinstance(name, str) else "none" for name, angle in pairs]


def _same_matches(first: _Found | None, second: _Found) -> bool:
    if first is None or first.matches is None or second.matches is None:
        return False
    return first.matches["match"].equals(second.matches["match"])
