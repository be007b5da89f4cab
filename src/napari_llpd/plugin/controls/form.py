"""Controls made from the declarations of settings."""

from collections.abc import Collection, Mapping
from typing import Any

from magicgui.widgets import LineEdit
from psygnal import Signal

from ...runtime.settings import Declaration, Settings
from .basic import Choice, Rows, tip

# The most useful settings. Those of a job follow, and then those that it inherits.
_FIRST = ("region_size", "compactness", "smoothing", "smoothing_kind", "smoothing_sigma")
_LAST = ("tile_size", "seed")


class Field(LineEdit):
    """A number or range to type. Left empty it is None, and says what that means.

    A spin box would round such values as a bandwidth of 1e-6 or a no-data value of -3.4e38.
    """

    def __init__(self, declaration: Declaration) -> None:
        help = f"{declaration.help} Takes {declaration.accepted.replace('None', 'nothing')}."
        super().__init__(label=declaration.label, tooltip=tip(help))
        self._declaration = declaration
        self.native.setPlaceholderText(declaration.unset or "")

    def read(self) -> Any:
        declaration, text = self._declaration, self.value.strip()
        if not text and declaration.unset:
            return None
        try:
            if declaration.kind is range:
                ends = text.strip("()").replace(",", " ").replace(":", " ").replace("-", " ")
                return declaration.checked("", tuple(map(int, ends.split())))
            return declaration.checked("", declaration.kind(text))
        except (TypeError, ValueError):
            accepted = declaration.accepted.replace("None", "empty")
            raise ValueError(f"{declaration.label} must be {accepted}; got {text!r}.") from None

    def write(self, value: Any) -> None:
        parts = () if value is None else value if isinstance(value, tuple) else (value,)
        self.value = ", ".join(str(part).removesuffix(".0") for part in parts)


class Option(Choice):
    """One of a setting's choices."""

    def __init__(self, declaration: Declaration) -> None:
        choices: list[tuple[str, Any]] = [(choice, choice) for choice in declaration.choices]
        if declaration.kind is bool:
            choices = [("no", False), ("yes", True)]
        if declaration.unset:
            choices.insert(0, (declaration.unset, None))
        super().__init__(declaration.label, declaration.help, choices)

    def read(self) -> Any:
        return self.value

    def write(self, value: Any) -> None:
        self.value = value


class SettingsForm:
    """A control for each declared setting, but for those in `omit`."""

    edited = Signal(str)

    def __init__(self, kind: type[Settings], omit: Collection[str] = ()) -> None:
        self.kind = kind
        declarations = kind.declarations()
        # A job's own settings come before those that it inherits.
        owners = [vars(base).get("__annotations__", {}) for base in reversed(kind.__mro__)]
        depth = {name: [name in owner for owner in owners].index(True) for name in declarations}
        self.controls: dict[str, Any] = {}
        self._rows: dict[str, Rows] = {}
        self._hidden: Collection[str] = ()
        first = [name for name in _FIRST if name in declarations]
        others = sorted(declarations, key=lambda name: (name in _LAST, -depth[name]))
        for name in dict.fromkeys([*first, *others]):
            if name not in omit:
                declaration = declarations[name]
                control = (Option if declaration.kind in (str, bool) else Field)(declaration)
                control.changed.connect(lambda _=None, name=name: self.edited.emit(name))
                self.controls[name] = control
        self.defaults = {name: kind()[name] for name in self.controls}
        self.write(self.defaults)

    def lay_out(self, rows: Rows, names: Collection[str] | None = None) -> None:
        """Put the named controls in `rows`, or else all that have no place yet."""
        for name in [n for n in self.controls if n not in self._rows] if names is None else names:
            rows.add(self.controls[name])
            self._rows[name] = rows

    def read(self, with_hidden: bool = False) -> dict[str, Any]:
        """The values on show. Raises a ValueError that names a control if its text is no use."""
        names = [name for name in self.controls if with_hidden or name not in self._hidden]
        return {name: self.controls[name].read() for name in names}

    def write(self, values: Mapping[str, Any]) -> None:
        with self.edited.blocked():
            for name in self.controls.keys() & values.keys():
                self.controls[name].write(values[name])

    def hide(self, names: Collection[str]) -> None:
        """Show all controls but these."""
        self._hidden = names
        for name, rows in self._rows.items():
            rows.set_visible(name not in names, self.controls[name])

    def report(self, used: Mapping[str, Any]) -> None:
        """Show in the empty fields which values a run chose for them."""
        for name, declaration in self.kind.declarations().items():
            if isinstance(control := self.controls.get(name), Field) and declaration.unset:
                value = used.get(name)
                is_chosen = not control.value and isinstance(value, int | float)
                chosen = f" ({value:.4g})" if is_chosen else ""
                control.native.setPlaceholderText(declaration.unset + chosen)
