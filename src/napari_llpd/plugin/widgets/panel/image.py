"""What the widgets that work on an image share: its picker, settings and result layers."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from napari.layers import Image, Labels, Layer
from qtpy.QtWidgets import QWidget

from ....features.settings import FeatureSettings
from ....images.raster import Raster
from ....runtime.settings import Settings
from ...controls.basic import Fold, LayerChoice, Text, button
from ...controls.form import SettingsForm
from ...controls.paths import ask_where_to_save, folder_of
from ...controls.picker import SourcePicker
from ...layers.outputs import Output
from ...layers.ownership import find, image_of, is_ours, record_of
from ...layers.results import discard, place, set_visible
from ...layers.source import Source
from ...warm_up import USUAL_IMAGES, dry_run
from .base import Panel


class ImagePanel(Panel):
    """A widget that works on an image: the picker, then Settings with a mask and a form."""

    def __init__(
        self,
        viewer: Any,
        kind: type[Settings],
        *,
        omit: Sequence[str] = (),
        takes_superpixels: bool = True,
        offers_all_frames: bool = True,
    ) -> None:
        super().__init__(viewer)
        #: How the image was read for the result on show.
        self.source: Source | None = None
        #: Layers besides the inputs that no output may replace.
        self.spared: Sequence[Layer] = ()
        self.picker = SourcePicker(self.viewer, offers_all_frames)
        # The choices that belong to an image, and the layer in each for the images that were left.
        self._of_image: dict[LayerChoice, dict[Any, Any]] = {}
        self._image_id: Any = None
        self._notes: list[str] = []
        self._dry_runs: set[tuple[Any, ...]] = set()
        self.form = SettingsForm(kind, [*omit, "no_data"])
        self.mask = self.layer_choice(
            "Mask", "Work only where this Labels layer is not 0.", none="none"
        )
        self.superpixels = self.layer_choice(
            "Superpixels", "Your own superpixels. 0 is left out.", none="find them"
        )
        self.settings_fold = Fold("Settings")
        self._takes_superpixels = takes_superpixels
        self.in_use = Text()
        self.head.add(self.picker, self.in_use)
        for choice in (self.mask, self.superpixels):
            choice.changed.connect(self._show_in_use)

    def complete(self, *last: QWidget) -> None:
        """Lay out the remaining settings and choose an image, once a subclass has its controls."""
        self.body.add(self.settings_fold)
        self.form.lay_out(self.settings_fold.rows)
        own = [self.superpixels] * self._takes_superpixels
        reset = button("Reset", "Go back to the usual values.", self.reset)
        self.settings_fold.rows.add(self.mask, self.picker.no_data, *own, *last, reset)
        self.picker.image_changed.connect(self._image_changed)
        self.picker.reading_changed.connect(self.show_what_applies)
        self.form.edited.connect(lambda _: self.show_what_applies())
        self.picker.refresh()
        if (image := _image_at_hand(self.viewer)) is not None:
            self.picker.image.value = image
        for like in USUAL_IMAGES:
            self.warm_up_for(like)
        self._show_in_use()
        self.forget()

    def layer_choice(
        self,
        label: str,
        help: str,
        kinds: Any = Labels,
        none: str | None = None,
        per_image: bool = True,
    ) -> LayerChoice:
        """A choice of layer. If `per_image`, each image has its own, and not another's strokes."""
        choice = super().layer_choice(label, help, kinds, none)
        if per_image:
            self._of_image[choice] = {}
            choice.accepts = self._may_lie_on_image
            choice.refresh(self.viewer.layers)
        return choice

    def reset(self) -> None:
        self.form.write(self.form.defaults)
        self.show_what_applies()

    def used_settings(self, settings: Any, raster: Raster) -> Collection[str]:
        """The settings that can change the result for an image of this kind."""
        if not isinstance(settings, FeatureSettings):
            return settings.keys()
        return (settings.keys() - FeatureSettings.declarations()) | settings.used_on(raster)

    def show_what_applies(self) -> None:
        """Hide the settings that cannot change the result."""
        # Run will name a half-typed value if it stays.
        with suppress(ValueError, TypeError):
            if self.picker.image.value is not None:
                settings = self.form.kind(**self.form.read(with_hidden=True))
                like = self.picker.as_shown().outline()
                self.form.hide(self.form.controls.keys() - self.used_settings(settings, like))
                self.warm_up_for(like)

    def warm_up_for(self, like: Raster) -> None:
        """Ask for a `dry_run` of what the widget would do with an image of this kind."""

    def dry_run(self, function: Callable[..., Any], like: Raster, **settings: Any) -> None:
        """Compile a function's kernels in the background, once for each kind of image."""
        kind = like.data.dtype, like.n_channels, len(like.shape), like.rgb
        if (key := (function, *kind, *settings.items())) not in self._dry_runs:
            self._dry_runs.add(key)
            is_chosen = not any(like is usual for usual in USUAL_IMAGES)
            self.warm_ups.add(partial(dry_run, function, like, **settings), is_urgent=is_chosen)

    def ask_table_path(self, name: str, export: Callable[[str], None]) -> None:
        """Ask where a table should go, offering this name beside the image, and export it."""
        folder = folder_of(self.picker.image.value)
        if path := ask_where_to_save(self.native, "Export table", folder, f"{name}.csv"):
            with self.reporting():
                export(path)

    def forget(self) -> None:
        """Let go of the result, and hide the controls that need one."""
        self.source = None

    def begin(self) -> tuple[Source, dict[str, Labels], dict[str, Any]]:
        """Read the controls: the image, the Labels layers that go with it, and the keywords."""
        source = self.picker.source()
        chosen = {"mask": self.mask.value, "superpixels": self.superpixels.value}
        given = {name: layer for name, layer in chosen.items() if layer is not None}
        self.inputs = (*source.layers, *given.values())
        return source, given, self.form.read()

    def show_outputs(
        self, outputs: Sequence[Output], metadata: dict[str, Any], source: Source | None = None
    ) -> list[Layer]:
        source, keep = source or self.source, (*self.inputs, *self.spared)
        assert source is not None
        owner, layers = type(self).__name__, []
        for output in outputs:
            before = self.find(output.role, source)
            layers.append(place(self.viewer, owner, source, output, metadata, keep))
            if before is not None and before != layers[-1] and before.visible:
                self._notes.append(f"{before.name} is kept, and the result is a new layer.")
        return layers

    def find(self, role: str, source: Source | None = None) -> Any:
        """This widget's layer for a role, on the image of the result or on another; or None."""
        source = source or self.source
        return source and find(self.viewer, type(self).__name__, source, role)

    def discard(self, role: str) -> None:
        """Remove this widget's layer for a role, unless the user has made it theirs."""
        if (layer := self.find(role)) not in (*self.inputs, *self.spared):
            discard(self.viewer, layer)

    def finish(self, summary: str, notes: Sequence[str] = ()) -> None:
        empty = self.source.empty_frames if self.source else ()
        if empty:
            frames = f"Frame{'s' * (len(empty) > 1)} {', '.join(map(str, empty))}"
            notes = [*notes, f"{frames}: no valid pixel, so all is 0."]
        super().finish(summary, [*notes, *self.take_notes()])

    def take_notes(self) -> list[str]:
        """What has yet to be said of layers that were spared."""
        notes, self._notes = self._notes, []
        return notes

    def show_result(self, output: Output, metadata: dict[str, Any]) -> None:
        """Show the main output, even if the user had hidden the last."""
        (layer,) = self.show_outputs([output], metadata)
        set_visible(layer, True)

    def frame_index(self) -> int:
        """Which of the result's frames is on show."""
        assert self.source is not None
        frame = self.source.frame_at(self.viewer.dims.point)
        return self.source.frames.index(frame) if frame in self.source.frames else 0

    def layers_changed(self, event: Any) -> None:
        super().layers_changed(event)
        layer = event.value if event.type in ("inserted", "removed") else None
        if event.type == "removed" and self.source is not None and layer in self.source.layers:
            self.jobs.cancel()
            self.forget()
        self.picker.refresh()
        self._show_in_use()
        is_new_image = event.type == "inserted" and isinstance(layer, Image) and not is_ours(layer)
        if layer is not None and is_new_image and not self.is_busy:
            # One that is added from the console does not displace a result being worked on.
            was_opened = layer.source.path or layer.source.sample
            if was_opened or self.source is None:
                self.picker.image.value = layer

    def _image_changed(self) -> None:
        if self.is_busy:
            self.cancel()
        elif self.picker.image.value is not None:
            self.say("")
        self.form.report({})
        self.forget()
        left, self._image_id = self._image_id, getattr(self.picker.image.value, "unique_id", None)
        for choice, chosen in self._of_image.items():
            if left is not None:
                chosen[left] = getattr(choice.value, "unique_id", None)
            choice.refresh(self.viewer.layers)
            wanted = chosen.get(self._image_id)
            layer = next((one for one in choice.choices if one and one.unique_id == wanted), None)
            if layer in choice.choices:
                choice.value = layer

    def _may_lie_on_image(self, layer: Layer) -> bool:
        record = record_of(layer)
        images = [image.unique_id for image in self.picker.layers]
        return record is None or not record.is_for_marking or record.image_id in images

    def _show_in_use(self) -> None:
        """Keep in sight what is chosen under Settings, which may be folded away."""
        used = [each for each in (self.mask, self.superpixels) if each.value is not None]
        self.in_use.value = "\n".join(f"{each.label}: {each.value.name}" for each in used)
        self.head.set_visible(bool(used), self.in_use)


def _image_at_hand(viewer: Any) -> Layer | None:
    """The image that is selected or has a selected result; failing that, the top one in sight."""
    chosen = [
        image_of(viewer, one) or one for one in viewer.layers if one in viewer.layers.selection
    ]
    others = sorted((one for one in viewer.layers if not is_ours(one)), key=lambda one: one.visible)
    return next((one for one in reversed([*others, *chosen]) if isinstance(one, Image)), None)
