"""Work that is saved as it is done, so that quitting or starting afresh loses nothing."""

import json
import threading
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from napari.layers import Image
from qtpy.QtCore import QStandardPaths

from ....classification.classifier import Classifier
from ....io.atomic import replacing
from ...layers.description import state_axes
from ...layers.source import Source
from ...reader import add_file, file_of
from ..panel import counted

_N_KEPT = 20
_DELAY_SECONDS = 1.0

#: For each lesson's digest, what `origin_of` said of its image.
Origins = dict[str, dict[str, Any]]


class Recent(NamedTuple):
    path: Path
    title: str
    origins: Origins


def folder() -> Path:
    data = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation)
    return Path(data) / "napari-llpd" / "classifiers"


def recent_work() -> list[Recent]:
    """The newest first."""
    found = []
    for path in sorted(folder().glob("*.llpd"), reverse=True):
        with suppress(OSError, ValueError, KeyError, TypeError):
            notes = json.loads(path.with_suffix(".json").read_text("utf-8"))
            found.append(Recent(path, str(notes["title"]), dict(notes["origins"])))
    return found


class Autosave:
    """Writes a moment after the last change, in a thread that Python waits for when it exits."""

    def __init__(self) -> None:
        #: The file that the work goes to; None until there is some.
        self.path: Path | None = None
        self.error: OSError | None = None
        self.origins: Origins = {}
        self._timer: threading.Timer | None = None
        self._waiting: tuple[Path, Classifier, Origins] | None = None
        self._lock = threading.Lock()

    def schedule(self, classifier: Classifier) -> None:
        if not classifier.lessons:
            return
        taught = [lesson.digest for lesson in classifier.lessons]
        origins = {digest: self.origins[digest] for digest in taught if digest in self.origins}
        self.path = self.path or folder() / f"{datetime.now():%Y-%m-%d %H.%M.%S.%f}.llpd"
        self._waiting = self.path, classifier, origins
        if self._timer is not None:
            self._timer.cancel()
        self._timer = threading.Timer(_DELAY_SECONDS, self._write)
        self._timer.daemon = False
        self._timer.start()

    def close(self) -> Path | None:
        """Write now, and leave that file as it is: further work goes to a new one."""
        if self._timer is not None:
            self._timer.cancel()
        self._write()
        path, self.path, self._waiting = self.path, None, None
        return None if self.error else path

    def _write(self) -> None:
        with self._lock:
            if self._waiting is None:
                return
            path, classifier, origins = self._waiting
            now, n_images = datetime.now(), len(classifier.lessons)
            names = ", ".join(classifier.names.get(k) or str(k) for k in classifier.classes)
            title = f"{now.day} {now:%b %H:%M}, {counted(n_images, 'image')}: {names}"
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                classifier.save(path)
                with replacing(path.with_suffix(".json")) as notes:
                    notes.write_text(json.dumps({"title": title, "origins": origins}), "utf-8")
                for old in recent_work()[_N_KEPT:]:
                    old.path.unlink(missing_ok=True)
                    old.path.with_suffix(".json").unlink(missing_ok=True)
                self.error = None
            except OSError as error:
                self.error = error


def origin_of(source: Source) -> dict[str, Any] | None:
    """What it takes to open an image again as it is read now; None if it came from no file."""
    layer, opened = source.layer, source.layer.source
    if not (file_of(layer) or opened.sample):
        return None
    return {
        "path": file_of(layer),
        "plugin": opened.reader_plugin,
        "sample": opened.sample and list(opened.sample),
        "axes": [source.channel_axis, source.time_axis, source.colour],
        "scale": [*map(float, layer.scale)],
        "units": [*map(str, layer.units)],
    }


def reopen(viewer: Any, origin: dict[str, Any]) -> Image | None:
    """The layer of an image, which is opened unless it is open. None if its file is gone."""
    path, sample = origin["path"], origin["sample"] and tuple(origin["sample"])
    for layer in viewer.layers:
        if isinstance(layer, Image) and (file_of(layer), layer.source.sample) == (path, sample):
            return layer
    if not sample and not Path(path).exists():
        return None
    if sample:
        layers = viewer.open_sample(*sample)
    elif origin["plugin"]:
        layers = viewer.open(path, plugin=origin["plugin"])
    else:
        layers = add_file(viewer, Path(path))
    images = [one for one in layers if isinstance(one, Image) and one.ndim == len(origin["scale"])]
    for layer in images:
        layer.scale, layer.units = origin["scale"], origin["units"]
        state_axes(layer, *origin["axes"])
    return images[0] if images else None
