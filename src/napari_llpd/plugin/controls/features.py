"""The control that says what to compare, and gets DINOv2's weights when the user agrees."""

from collections.abc import Callable

from psygnal import Signal

from ...features.pretrained import weights
from ..jobs import JobRunner
from .basic import Rows, Text, button
from .form import SettingsForm
from .paths import PathField

_WORDS = {"auto": "automatic", "texture": "values and texture", "dinov2": "values and DINOv2"}
_MEGABYTES = weights.N_BYTES // 10**6
_QUESTION = (
    f"DINOv2 needs {_MEGABYTES} MB from huggingface.co, once. Your images stay on this computer. "
    f"{weights.CREDIT}"
)
_FOLDER_HELP = f"To work offline: a folder that holds {weights.FILE_NAME} from {weights.ADDRESS}."


class CompareControl:
    """The form's `features` in users' words. DINOv2 is downloaded only by its Download button."""

    #: The weights have arrived, or another folder was named.
    weights_changed = Signal()

    def __init__(
        self, form: SettingsForm, rows: Rows, jobs: JobRunner, say: Callable[[str], None]
    ) -> None:
        self.choice = form.controls["features"]
        self._rows, self._jobs, self._say = rows, jobs, say
        for index, name in enumerate(self.choice.choices):
            self.choice.native.setItemText(index, _WORDS.get(name, name))
        self.question = Text(_QUESTION)
        self.download_button = button(
            f"Download {_MEGABYTES} MB",
            "Keep the weights in the Hugging Face cache.",
            self.download,
        )
        self.folder = PathField("Weights folder", _FOLDER_HELP, "or work offline")
        form.lay_out(rows, ["features"])
        rows.add(self.question, self.download_button, self.folder)
        self.choice.changed.connect(self.refresh)
        self.folder.chosen.connect(self._changed)
        self.refresh()

    def keywords(self, needs_weights: bool | None = None) -> dict[str, str]:
        """What a run adds to the form's values. Raises a ValueError where it would download.

        `needs_weights` overrules the choice on show, as for a classifier from a file.
        """
        if not (self._is_chosen if needs_weights is None else needs_weights):
            return {}
        self._show(True)
        if folder := self.folder.value:
            return {"weights_folder": folder}
        if weights.downloaded_file() is None:
            raise ValueError("DINOv2 needs its weights. Press Download, or give a weights folder.")
        return {}

    def download(self) -> None:
        """What the Download button does."""

        def done(_: object) -> None:
            self._say("DINOv2 is ready.")
            self._changed()

        if not self._jobs.has("download"):
            self._jobs.submit("download", weights.load_network, done, is_protected=True)

    def refresh(self) -> None:
        """Show the question and the folder only while they matter."""
        self._show(self._is_chosen)

    @property
    def _is_chosen(self) -> bool:
        return self.choice.value == "dinov2" and not self._rows.row(self.choice).native.isHidden()

    def _show(self, needs_weights: bool) -> None:
        has_folder = bool(self.folder.value)
        is_missing = needs_weights and not has_folder and weights.downloaded_file() is None
        self._rows.set_visible(is_missing, self.question, self.download_button)
        self._rows.set_visible(is_missing or (needs_weights and has_folder), self.folder)

    def _changed(self) -> None:
        self._show(True)
        self.weights_changed.emit()
