"""The controls that say what to find, and the settings that follow from that."""

from ....segmentation.presets import PRESETS, default_preset
from ...controls.basic import Fold, Rows, tip
from ...controls.form import SettingsForm

_WORDS = {"regions": "connected regions", "materials": "recurring materials"}
_HELP = (
    "Connected regions are things in one piece, such as the objects in a photograph. Recurring "
    "materials get one label wherever they lie, such as nuclei, tissues or crops. The others are "
    "the methods of the thesis."
)
_ADVANCED = (
    "legs",
    "labelling",
    "distance",
    "alpha",
    "bandwidth",
    "to_pixels",
    "tile_size",
    "seed",
)


class PresetControl:
    """The form's preset in users' words. Choosing one shows its values in the other controls."""

    def __init__(self, form: SettingsForm, head: Rows) -> None:
        self._form = form
        self.choice = form.controls["preset"]
        #: The values of the preset on show.
        self.usual = dict(form.defaults)
        self.choice.label, self.choice.tooltip = "Find", tip(_HELP)
        for index, name in enumerate(self.choice.choices):
            self.choice.native.setItemText(index, _WORDS.get(name, f"{name} (thesis)"))
        form.lay_out(head, ["preset"])
        self.advanced = Fold("Advanced")
        form.lay_out(self.advanced.rows, _ADVANCED)

    def follow(self, is_colour: bool) -> None:
        """Show the values in which the preset differs from the last, and keep the other edits."""
        automatic = default_preset(is_colour)
        self.choice.native.setItemText(0, f"{_WORDS[automatic]} (auto)")
        before = self.usual
        self.usual = self._form.defaults | dict(PRESETS[self.choice.value or automatic])
        self._form.write({k: v for k, v in self.usual.items() if before.get(k) != v})
