"""The small parts that every widget is made of."""

import html
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from magicgui.widgets import (
    CheckBox,
    ComboBox,
    Container,
    Label,
    LineEdit,
    PushButton,
    Slider,
    SpinBox,
)
from magicgui.widgets.bases import Widget
from napari.layers import Layer
from psygnal import Signal
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QAbstractSpinBox, QComboBox, QGridLayout, QLineEdit, QSizePolicy, QWidget
from superqt import QCollapsible

from ...runtime.settings import Declaration
from ..docking import scroll_to

_LABEL_WIDTH = 120
_SLIDER_END = 30


def tip(text: str) -> str:
    """A tooltip that Qt wraps, which it does only for rich text."""
    return f"<qt>{html.escape(text)}</qt>"


def button(text: str, help: str, action: Callable[[], None]) -> PushButton:
    widget = PushButton(text=text, tooltip=tip(help))
    widget.clicked.connect(lambda: action())
    return widget


def check_box(text: str, help: str, value: bool = False) -> CheckBox:
    return CheckBox(text=text, tooltip=tip(help), value=value)


def line_edit(label: str, help: str, hint: str) -> LineEdit:
    field = LineEdit(label=label, tooltip=tip(help))
    field.native.setPlaceholderText(hint)
    return field


def side_by_side(*widgets: Widget, label: str = "") -> Container:
    row = Container(widgets=widgets, layout="horizontal", labels=False, label=label)
    row.margins = (0, 0, 0, 0)
    row.native.layout().setSpacing(4)
    return row


def in_columns(widgets: Iterable[Widget]) -> QWidget:
    holder = QWidget()
    grid = QGridLayout(holder)
    grid.setContentsMargins(0, 0, 0, 0)
    for index, widget in enumerate(widgets):
        grid.addWidget(widget.native, *divmod(index, 2))
    return holder


class Rows(Container):
    """Controls below one another, with their labels in a column that all `Rows` share."""

    def __init__(self, *widgets: Widget | QWidget) -> None:
        super().__init__(labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.layout().setSpacing(4)
        self._rows: dict[int, Widget] = {}
        self.add(*widgets)

    def add(self, *widgets: Widget | QWidget) -> None:
        """Add rows. One with a `label` gets it on its left; the others take the whole width."""
        row: Widget
        for widget in widgets:
            if isinstance(widget, QWidget):
                row = side_by_side()
                row.native.layout().addWidget(widget)
            elif widget.label and not isinstance(widget, CheckBox | PushButton):
                label = Label(value=widget.label, tooltip=widget.tooltip)
                label.native.setFixedWidth(_LABEL_WIDTH)
                row = side_by_side(label, widget)
                row.native.layout().setStretch(1, 1)
            else:
                row = widget
            self._rows[id(widget)] = row
            self.append(row)

    def row(self, widget: Widget | QWidget) -> Widget:
        """A control together with its label, to hide or disable."""
        return self._rows[id(widget)]

    def set_visible(self, is_visible: bool, *widgets: Widget | QWidget) -> None:
        for widget in widgets:
            self.row(widget).visible = is_visible


class Fold(QCollapsible):
    """`rows` under a heading that folds them away."""

    def __init__(self, title: str, *widgets: Widget | QWidget, is_open: bool = False) -> None:
        super().__init__(title)
        self.rows = Rows(*widgets)
        self.setDuration(0)
        self.toggleButton().setStyleSheet("text-align: left; font-weight: bold; background: none")
        layouts: list[Any] = [self.layout(), self.content().layout()]
        for layout in layouts:
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(0)
        layouts[1].addWidget(self.rows.native)
        self.toggled.connect(self._fit)
        self.toggleButton().setChecked(is_open)
        # One that is opened at the foot of the dock would stay out of sight. Qt lays it out first.
        self._scrolling = QTimer(self)
        self._scrolling.setSingleShot(True)
        self._scrolling.timeout.connect(lambda: scroll_to(self))
        self.toggleButton().clicked.connect(lambda: self._scrolling.start(30))

    def showEvent(self, _: Any) -> None:
        # The arrows are drawn in the colour of the text, which is the theme's only by now.
        self.setExpandedIcon("▼")
        self.setCollapsedIcon("▶")

    def _fit(self, is_open: bool) -> None:
        # superqt fixes the height on opening, but rows come and go.
        self.content().setMaximumHeight(2**16 * is_open)


class Text(Label):
    """Wrapped text that is never taken for markup."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.native.setWordWrap(True)
        self.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.value = text


class Choice(ComboBox):
    """A combo box whose entries are replaced by `offer`, and never widen the dock."""

    def __init__(self, label: str, help: str, choices: Sequence[tuple[str, Any]] = ()) -> None:
        super().__init__(label=label, tooltip=tip(help))
        self.offer(choices, None)
        policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        self.native.setSizeAdjustPolicy(policy)
        self.native.setMinimumContentsLength(6)
        # Scrolling through the settings must not change those that pass under the pointer.
        self.native.wheelEvent = lambda event: event.ignore()
        self.native.currentIndexChanged.connect(self._index_changed)

    def offer(self, choices: Sequence[tuple[str, Any]], value: Any) -> None:
        """Show these choices, with `value` or else the first chosen. Emits nothing."""
        with self.changed.blocked():
            self.choices = []
            self.choices = choices
            if value in self.choices:
                self.value = value

    def _index_changed(self, index: int) -> None:
        # magicgui says nothing when the choice becomes None.
        if index >= 0 and self.native.itemData(index) is None:
            self.changed.emit(None)

    def reset_choices(self, *_: Any) -> None:
        """magicgui would go back to the first choices whenever a layer is added."""


class LayerChoice(Choice):
    """A choice among the viewer's layers that survives their renaming."""

    def __init__(self, label: str, help: str, kinds: Any, none: str | None = None) -> None:
        super().__init__(label, help)
        self._kinds, self._none = kinds, none
        #: Which layers of those kinds are offered.
        self.accepts: Callable[[Layer], bool] = lambda layer: True

    def refresh(self, layers: Iterable[Layer]) -> None:
        before = self.value
        layers = [layer for layer in layers if isinstance(layer, self._kinds)][::-1]
        choices = [(layer.name, layer) for layer in layers if self.accepts(layer)]
        self.offer([(f"({self._none})", None), *choices] if self._none else choices, before)
        if self.value != before:
            self.changed.emit(self.value)


class Count(Container):
    """A number to drag or type, or to leave to the method, which then shows its choice here."""

    edited = Signal()

    def __init__(self, declared: Declaration, more_help: str = "") -> None:
        low, high = int(declared.low), int(declared.high)
        self.slider = Slider(min=low, max=_SLIDER_END, value=low, readout=False)
        self.number = SpinBox(min=low - 1, max=high, value=low - 1)
        self.number.native.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.number.native.setStyleSheet("min-width: 36px; max-width: 36px; padding: 1px")
        self.number.native.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.number.native.setKeyboardTracking(False)
        self.automatic = check_box("Auto", "Choose the number to suit the data.", True)
        parts = [self.slider, self.number, self.automatic]
        super().__init__(widgets=parts, layout="horizontal", labels=False, label=declared.label)
        self.tooltip, self.margins = tip(f"{declared.help} {more_help}"), (0, 0, 0, 0)
        self.native.layout().setSpacing(4)
        self.native.layout().setStretch(0, 1)
        self.slider.changed.connect(self.set)
        self.number.changed.connect(lambda number: self.set(number if number >= low else None))
        self.automatic.changed.connect(lambda on: self.set(None if on else self.slider.value))
        self._display(None)

    @property
    def wanted(self) -> int | None:
        return None if self.automatic.value else self.number.value

    def set(self, number: int | None) -> None:
        """Ask for a number, or for None, as the user would."""
        with self.automatic.changed.blocked():
            self.automatic.value = number is None
        self._display(number)
        self.edited.emit()

    def report(self, chosen: int | None) -> None:
        """Show what the method chose, if the choice is still left to it."""
        if self.automatic.value:
            with self.slider.changed.blocked():
                self.slider.max = _SLIDER_END
            self._display(chosen)

    def _display(self, number: int | None) -> None:
        with self.slider.changed.blocked(), self.number.changed.blocked():
            self.number.value = int(self.number.min) if number is None else number
            if number is None:
                # The box would show 0, and has no special text of its own.
                self.number.native.findChild(QLineEdit).clear()
            else:
                self.slider.max = max(self.slider.max, number)
                self.slider.value = number


class Dial(Container):
    """A slider, with words beside it for what its position means."""

    def __init__(self, label: str, help: str) -> None:
        self.slider, self.readout = Slider(readout=False), Label()
        self.readout.native.setMinimumWidth(90)
        parts = [self.slider, self.readout]
        super().__init__(widgets=parts, layout="horizontal", labels=False, label=label)
        self.tooltip, self.margins = tip(help), (0, 0, 0, 0)
        self.native.layout().setStretch(0, 1)

    def preset(self, position: int, end: int) -> None:
        """Move the slider without emitting anything."""
        with self.slider.changed.blocked():
            self.slider.max = end
            self.slider.value = position
