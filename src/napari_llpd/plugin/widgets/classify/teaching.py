"""A classifier that is kept in step with the strokes on the open images."""

import re
import tempfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....classification.classifier import Classifier
from ....classification.learning.lessons import Lesson
from ....classification.prepared import PreparedImage
from ....classification.settings import ClassifierSettings
from ....classification.strokes import read_strokes
from ....images.palette import label_colour
from ....runtime import checkpoint, map_with_progress
from ...layers.source import Frame, Source
from .painted import ANY_FRAME, Input, PaintedImage, read_frame
from .recent import Autosave

# Beside the last, images stay measured up to so many pixels, so that going back to them is quick.
_KEPT_PIXELS = 2**21
_FRAME_NUMBER = re.compile(r", frame (\d+)$")


class Update(NamedTuple):
    """What became of the first `n_edits` of an image. `restored` strokes belong in its layer."""

    image: PaintedImage
    n_edits: int
    learnt_as: Input | None
    digests: dict[Frame, str]
    filled: frozenset[Frame]
    restored: dict[Frame, NDArray[Any]]
    problem: str = ""


class Teaching:
    """All that the user has taught. It stays with the viewer when the widget is closed.

    `learn`, `with_settings` and `prepared` belong in the worker, and change nothing but a cache.
    """

    def __init__(self, classifier: Classifier) -> None:
        self.classifier, self.version = classifier, object()
        self.images: list[PaintedImage] = []
        #: The classes, some of which may have no strokes yet.
        self.names, self.colours = dict(classifier.names), dict(classifier.colours)
        #: The settings that the user has asked for, which the classifier may not have yet.
        self.settings = classifier.settings
        self.autosave = Autosave()
        self._prepared: dict[tuple[Input, Frame], PreparedImage] = {}
        self.add_classes([*classifier.classes, *self.names, *self.colours] or [1, 2])

    @property
    def labels(self) -> list[int]:
        return sorted(self.colours)

    @property
    def used_classes(self) -> dict[int, str]:
        """Those that have strokes or a name of the user's, with that name."""
        names = {k: name for k, name in self.names.items() if name != f"class {k}"}
        return dict.fromkeys(self.classifier.classes, "") | names

    @property
    def can_predict(self) -> bool:
        return len(self.classifier.classes) > 1

    @property
    def closed_lessons(self) -> list[Lesson]:
        """Those whose image is not open."""
        met = {digest for image in self.images for digest in image.digests.values()}
        return [lesson for lesson in self.classifier.lessons if lesson.digest not in met]

    @property
    def needs_reteaching(self) -> bool:
        """Whether the settings that are asked for give other features."""
        own = self.classifier.settings
        return replace(self.settings, weights_folder=own.weights_folder) != own

    def add_classes(self, labels: Iterable[int]) -> None:
        for label in labels:
            self.names.setdefault(label, f"class {label}")
            self.colours.setdefault(label, label_colour(label))

    def take_classes(
        self, labels: Collection[int], names: dict[int, str], colours: dict[int, tuple[int, ...]]
    ) -> None:
        """Add another layer's classes. Several take the place of those that were never used."""
        for label in set(self.labels) - self.used_classes.keys() if len(labels) > 1 else ():
            del self.names[label], self.colours[label]
        self.names |= names
        self.colours |= colours
        self.add_classes(labels)

    def save_soon(self) -> None:
        """Have the work saved for another day, with where its images came from."""
        self.autosave.schedule(self.named())

    def snapshot(self) -> Path | None:
        """Keep the work as it is now in a file that further changes leave alone."""
        self.save_soon()
        return self.autosave.close()

    def set_classifier(self, classifier: Classifier) -> bool:
        """Take this classifier, and tell whether it has learnt anything else."""
        if is_new := _differs(classifier, self.classifier):
            self.classifier, self.version = classifier, object()
            self.add_classes(classifier.classes)
        return is_new

    def named(self) -> Classifier:
        """A copy of the classifier, with the classes' names and colours."""
        copy = self.classifier.copy()
        copy.names, copy.colours = dict(self.names), dict(self.colours)
        return copy

    def image_on(self, layer: Any) -> PaintedImage | None:
        return next((each for each in self.images if each.source.layer is layer), None)

    def frames_of(self, lesson: Lesson) -> list[tuple[PaintedImage, Frame]]:
        """The open frames that a lesson was painted on: one, unless some are identical."""
        return [
            (image, frame)
            for image in list(self.images)
            for frame, digest in image.digests.items()
            if digest == lesson.digest
        ]

    def may_have_taught(self, source: Source) -> bool:
        shape = tuple(length for length in source.shape if length > 1)
        return any(lesson.strokes.shape == shape for lesson in self.classifier.lessons)

    def prepared(self, input: Input, frame: Frame, keep: bool = True) -> PreparedImage:
        """A frame, which keeps its features once they are measured."""
        kept, source = self._prepared, input.source
        if (prepared := kept.get((input, frame))) is None:
            mask = None if input.mask is None else source.labels(input.mask, frame).value.copy()
            name = source.layer.name + ("" if frame is None else f", frame {frame}")
            raster = read_frame(source.image(frame).value, mask)
            prepared = PreparedImage(raster, name, self.settings)
        if keep:
            inputs = [image.input for image in self.images]
            others = [key for key in kept if key[0] in inputs and key != (input, frame)]
            while sum(kept[key].raster.n_pixels for key in others) > _KEPT_PIXELS:
                others.pop(0)
            self._prepared = {key: kept[key] for key in others} | {(input, frame): prepared}
        return prepared

    def drop_features(self) -> None:
        self._prepared = {}

    def learn(self) -> tuple[Classifier, list[Update]]:
        """Follow all edits. An image that cannot teach holds no other up."""
        classifier = self.classifier
        updates: list[Update] = []
        for image in list(self.images):
            if edits := list(image.edits):
                trial = classifier.copy()
                try:
                    updates.append(self._learn_image(trial, image, edits, updates))
                    classifier = trial
                except ValueError as error:
                    before = image.learnt_as, image.digests, image.filled
                    updates.append(Update(image, len(edits), *before, {}, str(error)))
        return classifier, updates

    def with_settings(self, settings: ClassifierSettings) -> Classifier:
        """Another classifier, taught with the same strokes. Their images must be open."""
        old = self.classifier
        if replace(old.settings, weights_folder=settings.weights_folder) == settings:
            # Only loading moves a classifier to other weights without its images.
            with tempfile.TemporaryDirectory() as folder:
                old.save(path := Path(folder) / "moved.llpd")
                return Classifier.load(path, weights_folder=settings.weights_folder)
        new = Classifier(**settings)
        self.drop_features()

        def teach(lesson: Lesson) -> None:
            image, frame = self.frames_of(lesson)[0]
            prepared = self.prepared(image.input, frame)
            new.teach(prepared, old.strokes_on(prepared))

        map_with_progress(teach, old.lessons, "Image")
        return new

    def _learn_image(
        self, classifier: Classifier, image: PaintedImage, edits: list[Frame], others: list[Update]
    ) -> Update:
        input, layer, n_edits = image.input, image.layer, len(edits)
        digests, filled, restored = dict(image.digests), set(image.filled), {}
        if input is not image.learnt_as:
            own = {digests[frame] for frame in filled}
            own -= {each.digests[f] for each in self.images if each != image for f in each.filled}
            if stale := [lesson for lesson in classifier.lessons if lesson.digest in own]:
                classifier.forget(stale)
            digests, filled, edits = {}, set(), [*edits, ANY_FRAME]

        def identical_frames(digest: str) -> Iterator[tuple[PaintedImage, Frame]]:
            """Identical frames share one lesson, which holds the strokes on all of them."""
            states = {each: (each.digests, each.filled) for each in list(self.images)}
            states |= {each.image: (each.digests, each.filled) for each in others}
            for each, (known, frames) in (states | {image: (digests, filled)}).items():
                yield from ((each, f) for f in frames if known[f] == digest and each.layer)

        taught = {lesson.digest: lesson for lesson in classifier.lessons}
        named = self._frames_named(image, classifier) if ANY_FRAME in edits else set()
        for frame in _frames_to_read(input.source, edits, filled | named):
            checkpoint()
            is_painted = layer is not None and bool(image.strokes(frame).any())
            is_candidate = frame in named or (frame in edits and self.may_have_taught(input.source))
            if not (is_painted or is_candidate or frame in filled):
                continue
            if frame not in digests or frame in edits:
                digest = self.prepared(input, frame, is_painted).digest
                if frame in filled and digest != digests[frame] and digests[frame] in taught:
                    classifier.forget([taught[digests[frame]]])
                digests[frame] = digest
            lesson, parts = taught.get(digests[frame]), []
            if lesson and not any(identical_frames(lesson.digest)):
                restored[frame] = classifier.strokes_on(self.prepared(input, frame, False))
                parts.append(restored[frame])
            if is_painted or frame in restored:
                filled.add(frame)
            if is_painted or (frame in filled and frame not in restored):
                parts += [each.strokes(f) for each, f in identical_frames(digests[frame])]
                strokes = _overlaid(parts)
                if not _is_taught(strokes, lesson, input.source):
                    classifier.teach(self.prepared(input, frame), strokes)
        return Update(image, n_edits, input, digests, frozenset(filled), restored)

    def _frames_named(self, image: PaintedImage, classifier: Classifier) -> set[Frame]:
        """The frames that a lesson may be of. Reading all of a long series would take too long."""
        if not self.may_have_taught(image.source):
            return set()
        found = (_FRAME_NUMBER.search(lesson.name) for lesson in classifier.lessons)
        return {None, *(int(match[1]) for match in found if match)}


def _frames_to_read(source: Source, edits: list[Frame], others: set[Frame]) -> list[Frame]:
    """Undo may reach any frame that has been painted on, so those are always among `others`."""
    frames: Iterable[Frame] = [None] if source.time_axis is None else range(source.n_frames)
    wanted = {*edits, *others}
    return [frame for frame in frames if ANY_FRAME in wanted or frame in wanted]


def _overlaid(parts: list[NDArray[Any]]) -> NDArray[Any]:
    strokes = parts[0]
    for part in parts[1:]:
        strokes = np.where(part != 0, part, strokes)
    return strokes


def _is_taught(strokes: NDArray[Any], lesson: Lesson | None, source: Source) -> bool:
    if lesson is None:
        return not strokes.any()
    pairs: Any = zip(read_strokes(strokes, source.outline()), lesson.strokes, strict=True)
    return all(np.array_equal(*pair) for pair in pairs)


def _differs(one: Classifier, other: Classifier) -> bool:
    lessons = [[id(lesson) for lesson in each.lessons] for each in (one, other)]
    return lessons[0] != lessons[1] or one.settings != other.settings
