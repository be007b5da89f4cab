"""The map and the extra layers, kept up to date with the classifier."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from psygnal import Signal

from ....classification.classifier import Classifier
from ...controls.basic import check_box
from ...layers.outputs import Output
from ...layers.ownership import is_edited
from ...layers.source import Source
from ..panel import counted
from .learning import start_learning
from .outputs import (
    MAP,
    PROBABILITIES,
    ROLES,
    UNCERTAINTY,
    frame_outputs,
    series_output,
    show_classes,
)
from .painted import PaintedImage
from .tracking import TrackingPanel
from .visibility import fit_view, show_alone

_FIRST_STEP = "Click a class, then paint a few strokes of it. Paint the background too."
# Stands among the roles for measuring an image while its first strokes are painted.
_FEATURES = "features"


class Stamp(NamedTuple):
    """What a result was made with."""

    version: object
    leave_unknown: bool


class MappingPanel(TrackingPanel):
    #: The classes, the lessons or the map may have changed.
    refreshed = Signal()
    #: Another image is on show.
    switched = Signal()

    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer)
        self.is_live = check_box("Live map", "Update it at each stroke, image and frame.", True)
        self.leave_unknown = check_box(
            "Leave unknown at 0", "Give no class to areas that are unlike all that you painted."
        )
        self.extras = {
            UNCERTAINTY: check_box("Least sure", "Light up where a stroke helps most. Key: U."),
            PROBABILITIES: check_box("Probabilities", "A layer with a slider for the classes."),
        }
        #: What to say while there is nothing to work on.
        self.idle_text = ""
        # Whether the user has asked for the map, be it live or not.
        self._is_requested = False
        self._waiting: list[Callable[[], None]] = []
        self._request: Any = None
        self._last_shown: Any = None
        self._styles: dict[Any, Any] = {}
        for box in (self.is_live, self.leave_unknown):
            box.changed.connect(self.update_soon)
        for role, box in self.extras.items():
            box.changed.connect(partial(self._extra_toggled, role))

    def next_step(self) -> None:
        # Behind another tab, this widget leaves alone the images that are opened for that one.
        if self.has_switched and self.is_visible:
            self._switch()
        if self.jobs.has("learn") or start_learning(self):
            self.jobs.cancel("map")
            return
        while self._waiting:
            with self.reporting():
                self._waiting.pop(0)()
        if not (self.is_running or self.has_switched):
            self._start_mapping()

    def after_learning(self, action: Callable[[], None]) -> None:
        """Do something once all strokes have been learnt."""
        self._waiting.append(action)
        self.recheck_all()

    def start(self) -> None:
        self.set_notices()
        image = self.chosen_image()
        # The pixels may have been changed in place, of which napari says nothing.
        self.teaching.drop_features()
        image.edits.append(image.source.frame_at(self.viewer.dims.point))
        image.shown = dict.fromkeys(image.shown)

        def ask() -> None:
            self.check_taught()
            self._is_requested = True

        self.after_learning(ask)

    def apply_to_all_frames(self) -> None:
        def start() -> None:
            self.check_taught()
            image, classifier, stamp = self.chosen_image(), self.teaching.classifier, self._stamp
            source = image.source.with_frames(range(image.source.n_frames))

            def done(output: Output) -> None:
                self._place(image, source, [output], stamp)
                self.finish(f"Classified {counted(source.n_frames, 'frame')}")
                self.set_notices(self._message)
                self.update_soon()

            work = partial(series_output, classifier, source, image.input.mask, stamp.leave_unknown)
            self.jobs.submit("run", work, done)

        self.run()
        self.after_learning(start)

    def cancel(self) -> None:
        self._waiting, self._is_requested = [], False
        self.revert_settings()
        super().cancel()

    def replace_teaching(self, classifier: Classifier) -> None:
        super().replace_teaching(classifier)
        self._waiting, self._is_requested = [], len(classifier.classes) > 1

    def check_taught(self) -> None:
        if not self.teaching.can_predict:
            raise ValueError("\n".join(["Paint at least two classes first.", *self._problems]))

    def restyle(self) -> None:
        """Give our layers the names and colours of the classes."""
        style = dict(self.teaching.names), dict(self.teaching.colours)
        for image in self.teaching.images:
            # The map of an earlier classifier keeps its own.
            is_mapped = any(role == MAP for role, _ in image.shown)
            for layer in (image.layer, self.find(MAP, image.source) if is_mapped else None):
                if layer is not None and self._styles.get(layer.unique_id) != style:
                    self._styles[layer.unique_id] = style
                    show_classes(layer, *style)

    def report(self) -> None:
        """Say how things stand."""
        self.refreshed.emit()
        teaching, image = self.teaching, self.current
        classes, n_lessons = teaching.classifier.classes, len(teaching.classifier.lessons)
        lines = [f"{len(classes)} classes, taught on {counted(n_lessons, 'image')}."]
        if image is None:
            lines = [*lines * teaching.can_predict, self.idle_text]
        elif len(classes) < 2:
            lines = ["Now paint another class." if classes else _FIRST_STEP]
        elif (n_frames := image.source.n_frames) > 1:
            n_fresh = n_frames - self.n_stale_frames(image)
            lines[0] += f" The map is up to date in {n_fresh} of {n_frames} frames."
        elif self.n_stale_frames(image) and not self.is_live.value:
            lines[0] += " Press Apply to update the map."
        if teaching.autosave.error:
            lines.append(f"Your work is not being kept ({teaching.autosave.error}). Save it.")
        self.notices += self.take_notes()
        errors = [self.last_error] if self.last_error else self._problems
        self.say("\n".join([*errors, *lines, *dict.fromkeys(self.notices)]), is_error=bool(errors))

    def n_stale_frames(self, image: PaintedImage) -> int:
        """In how many frames the map is missing or out of date."""
        stamp = self._stamp
        fresh = (role == MAP and made == stamp for (role, _), made in image.shown.items())
        return image.source.n_frames - sum(fresh)

    @property
    def _stamp(self) -> Stamp:
        return Stamp(self.teaching.version, self.leave_unknown.value)

    @property
    def _problems(self) -> list[str]:
        return [
            f"The strokes on {image.source.layer.name} are not learnt: {image.problem}"
            for image in self.teaching.images
            if image.problem
        ]

    def _switch(self) -> None:
        self.has_switched, teaching = False, self.teaching
        is_in_use = teaching.can_predict or any(each.layer for each in teaching.images)
        if self.current is not None and is_in_use:
            self.source = self.current.source
            show_alone(self.viewer, self.source)
            fit_view(self.viewer, self.source.layer, self._last_shown)
        self._last_shown = self.picker.image.value
        self.switched.emit()
        self.report()

    def _extra_toggled(self, role: str, is_wanted: bool) -> None:
        for image in self.teaching.images:
            image.drop_shown([role])
            if not is_wanted:
                self.source = image.source
                self.discard(role)
        self.source = None if self.current is None else self.current.source
        self._is_requested = is_wanted
        self.update_soon()

    def _start_mapping(self) -> None:
        self.restyle()
        image, roles = self.current, []
        if image is not None:
            frame = image.source.frame_at(self.viewer.dims.point)
            self.source = source = image.source.with_frames([frame])
            stamp, wanted = self._stamp, self._wanted_roles(image)
            roles = [role for role in wanted if image.shown.get((role, frame)) != stamp]
            if roles:
                self._submit(image, source, roles, stamp)
        if roles in ([], [_FEATURES]):
            self._is_requested = False
            self.report()

    def _wanted_roles(self, image: PaintedImage) -> list[str]:
        if self.teaching.can_predict:
            roles = [MAP, *(role for role, box in self.extras.items() if box.value)]
            return roles if self.is_live.value or self._is_requested else []
        for role in ROLES:
            self.discard(role)
        image.drop_shown(ROLES)
        return [] if image.layer is None else [_FEATURES]

    def _submit(self, image: PaintedImage, source: Source, roles: list[str], stamp: Stamp) -> None:
        teaching, input, frame = self.teaching, image.input, source.only_frame
        classifier = teaching.classifier

        def work() -> list[Output]:
            prepared = teaching.prepared(input, frame)
            if _FEATURES in roles:
                classifier.prepare(prepared)
            return frame_outputs(classifier, source, prepared, roles, stamp.leave_unknown)

        def done(outputs: list[Output]) -> None:
            # A new layer would take the brush away in the middle of a stroke.
            layers = (self.find(output.role, source) for output in outputs)
            if self.is_dragging and any(one is None or is_edited(one, [frame]) for one in layers):
                return
            if image.input is input:
                self._place(image, source, outputs, stamp)
                image.shown |= {(role, frame): stamp for role in roles}
            self._is_requested = False
            self.report()

        if not self.jobs.has("map") or self._request != (input, frame, roles, stamp):
            self._request = input, frame, roles, stamp
            self.last_error = self.last_error if _FEATURES in roles else ""
            self.jobs.submit("map", work, done)

    def _place(
        self, image: PaintedImage, source: Source, outputs: list[Output], stamp: Stamp
    ) -> None:
        layers, self.source = self.viewer.layers, source
        active, before = layers.selection.active, list(layers)
        for output in outputs:
            old = self.find(output.role)
            (layer,) = self.show_outputs([output], {"classifier": self.teaching.named()})
            if layer is not old:
                image.drop_shown([output.role])
                if old is not None and output.role != MAP:
                    old.visible = False
                if output.role == PROBABILITIES:
                    layer.axis_labels = ("class", *layer.axis_labels[1:])
            image.shown |= {(output.role, frame): stamp for frame in output.checksums}
            if self._is_requested and not layer.visible:
                layer.visible = True
            if output.role == MAP:
                layer.llpd_record.table.updated.connect(self._measured, unique=True)
                layer.llpd_record.table.failed.connect(self._measuring_failed, unique=True)
        if list(layers) != before and image.layer in layers:
            layers.move(layers.index(image.layer), len(layers))
            layers.selection.active = active
        self.restyle()

    def _measuring_failed(self, message: str) -> None:
        if self.is_open:
            self.complain(message)

    def _measured(self) -> None:
        if self.is_open:
            self.refreshed.emit()
