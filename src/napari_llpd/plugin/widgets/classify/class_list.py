"""The classes, and the brush that paints them."""

from collections.abc import Sequence
from typing import Any

from napari.layers import Labels

from ....classification.learning.lessons import MOST_CLASSES
from ...controls.basic import Rows, button, side_by_side, tip
from ...controls.classes import ClassTable
from .mapping import MappingPanel
from .outputs import MAP, PROBABILITIES, UNCERTAINTY, as_bytes, as_fractions
from .visibility import fill_view, show_alone

_HELP = (
    "Click a class to paint it. Double-click a name or a colour to change it. In the image, "
    "- and = change the class, [ and ] the brush's size, E erases, P paints and H hides the map."
)


class ClassList(Rows):
    """A click on a class picks up the brush, on whichever image is chosen."""

    def __init__(self, owner: MappingPanel) -> None:
        self._owner = owner
        self._layer: Labels | None = None
        self._shares: dict[int, float] | None = None
        self.table = ClassTable()
        self.table.setSelectionMode(ClassTable.SelectionMode.SingleSelection)
        self.table.setToolTip(tip(_HELP))
        self.add_button = button("Add class", "Add a class, and paint it.", self.add_class)
        self.remove_button = button(
            "Remove class", "Remove the selected class and all its strokes.", self.remove_class
        )
        self.erase_button = button("Eraser", "Rub strokes out. Ctrl+Z undoes one.", self.erase)
        super().__init__(
            self.table, side_by_side(self.add_button, self.remove_button, self.erase_button)
        )
        self.table.itemSelectionChanged.connect(self.paint)
        self.table.cellPressed.connect(lambda *_: self.paint())
        self.table.renamed.connect(self.rename)
        self.table.recoloured.connect(self.recolour)
        owner.refreshed.connect(self.refresh)
        owner.switched.connect(self._switched)

    @property
    def selected(self) -> int | None:
        return next(iter(self.table.selected), None)

    def refresh(self) -> None:
        owner, teaching = self._owner, self._owner.teaching
        layer, taught = owner.find(MAP), teaching.classifier.classes
        details = {label: "" if label in taught else "no strokes" for label in teaching.labels}
        # While a map is being measured the last shares stay, or they would flicker.
        if layer is None:
            self._shares = None
        elif (measured := layer.llpd_record.table.measurement) is not None:
            self._shares = dict(zip(measured.table["label"], measured.table["share"], strict=True))
        if self._shares is not None:
            details |= {label: f"{self._shares.get(label, 0):.1%}" for label in taught}
        colours = as_fractions(teaching.colours)
        self.table.show_classes(teaching.labels, teaching.names, colours, details)
        self.remove_button.enabled = self.selected is not None

    def paint(self) -> None:
        """Pick up the brush with the selected class."""
        label = self.selected
        self.remove_button.enabled = label is not None
        if label is None:
            return
        with self._owner.reporting():
            layer = self.open_layer()
            assert self._owner.current is not None
            self._owner.current.widen_type(label)
            layer.selected_label = label
            if layer.mode not in ("polygon", "fill"):
                layer.mode = "paint"
            self._show_probability(label)

    def erase(self) -> None:
        with self._owner.reporting():
            self.open_layer().mode = "erase"

    def open_layer(self) -> Labels:
        """The chosen image's layer of strokes, in sight and active."""
        owner, viewer = self._owner, self._owner.viewer
        owner.last_error = ""
        image = owner.chosen_image()
        if image.layer is None or not image.layer.visible:
            show_alone(viewer, image.source)
            fill_view(viewer, image.source.layer)
        layer = image.open_layer(viewer)
        if not layer.visible:
            layer.visible = True
        if viewer.layers[-1] is not layer:
            viewer.layers.move(viewer.layers.index(layer), len(viewer.layers))
        viewer.layers.selection.active = layer
        owner.restyle()
        owner.watch_layers()
        owner.update_soon()
        self.follow(layer)
        return layer

    def follow(self, layer: Labels | None) -> None:
        """Keep the table on this layer's label, and give the layer our keys."""
        keys = {"H": self._toggle_map, "U": self._toggle_uncertainty}
        if self._layer is not None:
            self._layer.events.selected_label.disconnect(self._label_changed)
            for key in keys:
                self._layer.bind_key(key, None, overwrite=True)
        self._layer = layer
        if layer is not None:
            layer.events.selected_label.connect(self._label_changed)
            for key, action in keys.items():
                layer.bind_key(key, action, overwrite=True)

    def add_class(self) -> None:
        teaching = self._owner.teaching
        if len(teaching.labels) >= MOST_CLASSES:
            self._owner.complain(f"A classifier takes at most {MOST_CLASSES} classes.")
            return
        teaching.add_classes([label := max(teaching.labels, default=0) + 1])
        self.redraw()
        self.select(label)
        if self._owner.current is not None:
            self.paint()
        # So that the name can be typed straight away.
        self.table.setCurrentCell(teaching.labels.index(label), 1)
        self.table.setFocus()

    def remove_class(self) -> None:
        owner, teaching, label = self._owner, self._owner.teaching, self.selected
        if label is None:
            return
        with owner.reporting():
            owner.jobs.cancel()
            name = teaching.names[label] or f"Class {label}"
            if label in teaching.classifier.classes:
                teaching.snapshot()
                teaching.set_classifier(teaching.classifier.copy().forget(label=label))
                owner.set_notices(f"Removed {name}. The classifier as it was is under Recent.")
            for image in teaching.images:
                image.erase(label)
                if image.layer is not None and image.layer.selected_label == label:
                    image.layer.mode = "pan_zoom"
            del teaching.names[label], teaching.colours[label]
            self.redraw()

    def rename(self, label: int, name: str) -> None:
        self._owner.teaching.names[label] = name
        self.redraw()

    def recolour(self, label: int, colour: Sequence[float]) -> None:
        self._owner.teaching.colours[label] = as_bytes(colour)
        self.redraw()

    def select(self, label: int | None) -> None:
        """Select a row, and leave the brush as it is."""
        self.table.blockSignals(True)
        self.table.select([] if label is None else [label])
        self.table.blockSignals(False)
        self.remove_button.enabled = self.selected is not None

    def redraw(self) -> None:
        """Follow a change of the classes, their names or their colours."""
        owner, teaching = self._owner, self._owner.teaching
        owner.restyle()
        self.refresh()
        teaching.save_soon()
        owner.update_soon()

    def _switched(self) -> None:
        """Someone who is painting goes on in the next image."""
        image = self._owner.current
        self.follow(None if image is None else image.layer)
        if image is not None:
            self.paint()

    def _label_changed(self, event: Any) -> None:
        label = int(event.source.selected_label)
        if event.source.mode != "pan_zoom" and label != self.selected:
            self.select(label)
            self._show_probability(label)

    def _show_probability(self, label: int) -> None:
        layer, dims = self._owner.find(PROBABILITIES), self._owner.viewer.dims
        classes = self._owner.teaching.classifier.classes
        if layer is not None and label in classes:
            dims.set_point(dims.ndim - layer.ndim, classes.index(label))

    def _toggle_map(self, _: Labels) -> None:
        if (layer := self._owner.find(MAP)) is not None:
            layer.visible = not layer.visible

    def _toggle_uncertainty(self, _: Labels) -> None:
        box = self._owner.extras[UNCERTAINTY]
        box.value = not box.value
