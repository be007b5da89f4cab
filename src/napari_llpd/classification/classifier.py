"""Classes that are taught with strokes, and found again in any image of the same kind."""

import copy
import os
import reprlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..images.cube import Cube
from ..images.frames import Frames
from ..images.palette import label_colour
from ..images.raster import EmptyImageError, Raster
from ..images.stacking import stacked
from ..runtime import map_with_progress, single_threaded_blas
from ..tiling.scheduling import computed
from ..tiling.windows import automatic_tile_size
from . import storage
from .learning.lessons import MOST_CLASSES, Lesson, classes_of, learn
from .learning.machine import Machine
from .outputs import KNOWN_LABELS, LABELS, PROBABILITIES, UNCERTAINTY, Output
from .prepared import KeptView, PreparedImage
from .reading import Reading, plane_of, read_image
from .settings import ClassifierSettings, checked_colours, checked_names
from .strokes import Strokes, joined, read_strokes


class Classifier:
    """Learns classes from strokes or points, and labels every pixel of any image like those.

    Every method that takes an image also takes a `Cube` or a prepared image, and the keywords
    `mask`, `channel_axis`, `rgb`, `spacing` and `no_data`. Teaching and predicting take a time
    series too.

    Parameters
    ----------
    features : "auto", "values", "texture", "dinov2" or a function
        What is compared. With "auto" the strokes decide how much values and texture count.
    **settings
        See the reference. Any of the keywords above but `mask` holds for all images.

    Attributes
    ----------
    names : dict
        A name for each label that has one. Change it at will; it is saved.
    colours : dict
        The same for colours, as red, green and blue from 0 to 255.

    Examples
    --------
    >>> image = np.zeros((40, 60))
    >>> image[:, 30:] = 1
    >>> classifier = Classifier().fit(image, {1: [(5, 5)], 2: [(5, 50)]})
    >>> classifier.predict(image[:, ::-1])[0, [0, -1]].tolist()
    [2, 1]
    """

    def __init__(self, features: Any = "auto", **settings: Any) -> None:
        self.settings = ClassifierSettings.from_keywords({"features": features, **settings})
        self.names: dict[int, str] = {}
        self.colours: dict[int, tuple[int, ...]] = {}
        self._reading: Reading | None = None
        self._lessons: tuple[Lesson, ...] = ()
        self._machine: Machine | None = None
        # The image that was just taught on is usually the next to be labelled.
        self._recent: KeptView | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_recent": None}

    @property
    def classes(self) -> tuple[int, ...]:
        """The painted labels, ascending."""
        return tuple(classes_of(self._lessons).tolist())

    @property
    def taught_on(self) -> tuple[str, ...]:
        """The name of each image or frame whose strokes teach."""
        return tuple(lesson.name for lesson in self._lessons)

    @property
    def lessons(self) -> tuple[Lesson, ...]:
        """What each image or frame teaches, in the order of `taught_on`."""
        return self._lessons

    def __repr__(self) -> str:
        return f"Classifier(classes={self.classes}, taught on {len(self._lessons)} image(s))"

    def copy(self) -> Self:
        """Another classifier that has learnt the same, and can be taught on its own."""
        other = copy.copy(self)
        other.names, other.colours = dict(self.names), dict(self.colours)
        return other

    def fit(
        self,
        image: Any,
        strokes: Any,
        *,
        names: Mapping[int, str] | None = None,
        colours: Mapping[int, Sequence[int]] | None = None,
        mask: Any = None,
        **keywords: Any,
    ) -> Self:
        """Forget all earlier strokes, and learn from these.

        `strokes` is a label array of the image's spatial shape, 0 where nothing is painted, or a
        dict from each label to the coordinates of its points. For several images, pass a list of
        images and one of strokes, and one of masks if they differ.
        """
        fitted = self.copy()
        fitted._reading, fitted._lessons = None, ()
        fitted.names |= checked_names(names or {})
        fitted.colours |= checked_colours(colours or {})
        fitted._teach(_examples(image, strokes, mask), keywords)
        fitted._check_taught()
        vars(self).update(vars(fitted))
        return self

    def teach(self, image: Any, strokes: Any, *, mask: Any = None, **keywords: Any) -> Self:
        """Replace the strokes of these images or frames. Those of all others go on teaching.

        An image is recognised by its values. Strokes that are all 0 remove what it taught.
        """
        self._teach(_examples(image, strokes, mask), keywords)
        return self

    def forget(self, lessons: Collection[Lesson] = (), *, label: int | None = None) -> Self:
        """Drop some of the `lessons`, and all strokes of one label. No image is needed."""
        if not isinstance(lessons, Collection) or not all(isinstance(e, Lesson) for e in lessons):
            raise TypeError(
                "lessons must be some of the classifier's lessons, such as lessons[:1]; "
                f"got {reprlib.repr(lessons)}. To drop a class, pass label="
            )
        if not isinstance(label, int | np.integer | None):
            raise TypeError(f"label must be one of the classes {self.classes}; got {label!r}")
        dropped, other = {lesson.digest for lesson in lessons}, self.copy()
        kept = (each.without(label) for each in self._lessons if each.digest not in dropped)
        other._lessons = tuple(lesson for lesson in kept if len(lesson.rows))
        other._teach([], {})
        vars(self).update(vars(other))
        return self

    @single_threaded_blas
    def prepare(self, image: Any, *, mask: Any = None, **keywords: Any) -> PreparedImage:
        """Measure an image or frame once. Passed in its place, it makes each new stroke quick."""
        prepared = self._prepared(image, mask, keywords, self._reading)
        reading = self._reading or prepared.own_reading(self.settings)
        if len(prepared.raster.shape) <= reading.layout.n_axes:
            prepared.measure(reading)
        return prepared

    def predict(
        self, image: Any, *, leave_unknown: bool = False, mask: Any = None, **keywords: Any
    ) -> Any:
        """The painted label of each pixel's class, and 0 where it has no data.

        With `leave_unknown`, areas whose values are unlike all that were painted are 0 too.
        """
        return self._apply(KNOWN_LABELS if leave_unknown else LABELS, image, mask, keywords)

    def predict_proba(self, image: Any, *, mask: Any = None, **keywords: Any) -> Any:
        """The probability of each of the `classes`, as float32 (classes, *spatial)."""
        return self._apply(PROBABILITIES, image, mask, keywords)

    def uncertainty(self, image: Any, *, mask: Any = None, **keywords: Any) -> Any:
        """From 0 where one class is certain to 1 where two are equally likely."""
        return self._apply(UNCERTAINTY, image, mask, keywords)

    def strokes_on(self, image: Any, **keywords: Any) -> NDArray[np.int32]:
        """What was painted on this image or frame; all 0 if nothing was."""
        prepared = self._prepared(image, keywords.pop("mask", None), keywords, self._reading)
        strokes = np.zeros(prepared.raster.shape, np.int32)
        if lesson := self._lesson_of(prepared):
            pixels, labels = lesson.strokes.within((0,) * strokes.ndim, strokes.shape)
            strokes.ravel()[pixels] = labels
        return prepared.raster.unsqueezed(strokes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, which replaces any of that name only once it is whole."""
        if self._reading is None:
            raise ValueError("the classifier has not been taught, so there is nothing to save")
        names, colours = checked_names(self.names), checked_colours(self.colours)
        taught = self._reading, self._lessons, self._machine
        storage.write(Path(path), storage.Saved(self.settings, *taught, names, colours))

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        features: Callable[[Any], Any] | None = None,
        weights_folder: str | None = None,
        tile_size: int | None = None,
    ) -> Self:
        """Read a saved classifier. One that was taught with a function needs it as `features`."""
        given = {"features": features, "weights_folder": weights_folder, "tile_size": tile_size}
        saved = storage.read(Path(path), {k: v for k, v in given.items() if v is not None})
        loaded = cls()
        loaded.settings, loaded.names, loaded.colours = saved.settings, saved.names, saved.colours
        loaded._reading, loaded._lessons = saved.reading, saved.lessons
        loaded._machine = saved.machine
        return loaded

    @single_threaded_blas
    def _teach(self, examples: list[tuple[Any, Any, Any]], keywords: dict[str, Any]) -> None:
        """Nothing changes until all is learnt, so that an error or Cancel loses nothing."""
        reading, lessons = self._reading, {lesson.digest: lesson for lesson in self._lessons}
        painted: dict[str, Strokes] = {}
        recent = None

        def teach_one(example: tuple[Any, Any, Any]) -> None:
            nonlocal reading, recent
            image, given, mask = example
            prepared = self._prepared(image, mask, keywords, reading, getattr(given, "shape", None))
            strokes = read_strokes(given, prepared.raster)
            if len(strokes.starts):
                _check_count(np.union1d(strokes.labels, classes_of(list(lessons.values()))))
                reading = reading or prepared.own_reading(self.settings)
                prepared.measure(reading, strokes)
            elif not self._lessons:
                return
            if prepared.digest in painted:
                strokes = joined([painted[prepared.digest], strokes])
            painted[prepared.digest] = strokes
            if reading and len(strokes.starts):
                lessons[prepared.digest] = prepared.lesson(reading, strokes)
                recent = None if prepared is image else prepared.kept_view()
            else:
                lessons.pop(prepared.digest, None)

        frames = [frame for example in examples for frame in self._frames_of(*example, keywords)]
        map_with_progress(teach_one, frames, "Image")
        kept, machine = tuple(lessons.values()), None
        if reading and len(classes_of(kept)) > 1:
            machine = learn(kept, reading.feature_map, self.settings)
        self._reading, self._lessons, self._machine = reading if kept else None, kept, machine
        self._recent = recent
        self.colours = {label: label_colour(label) for label in self.classes} | self.colours

    def _frames_of(
        self, image: Any, strokes: Any, mask: Any, keywords: dict[str, Any]
    ) -> Iterator[tuple[Any, Any, Any]]:
        strokes = strokes.data if isinstance(strokes, Cube) else strokes
        if (frames := self._series(image, mask, keywords)) is None:
            yield image, strokes, mask
            return
        if isinstance(strokes, Mapping) or np.ndim(strokes) == len(frames.raster(0).given_shape):
            raise ValueError(
                "strokes for a time series must be a label array with its time axis. "
                "To teach on one frame, pass image.frame(index)"
            )
        frames = frames.with_array("strokes", strokes)
        for index in range(len(frames)):
            yield image.frame(index), frames.at("strokes", index), frames.at("mask", index)

    @single_threaded_blas
    def _apply(self, output: Output, image: Any, mask: Any, keywords: dict[str, Any]) -> Any:
        self._check_taught()
        if (frames := self._series(image, mask, keywords)) is None:
            return self._result(output, self._prepared(image, mask, keywords, self._reading))
        dtype = np.min_scalar_type(self.classes[-1]) if output.dtype is np.int32 else output.dtype
        return self._stacked(output, frames.raster, len(frames), frames.time_axis, dtype, "Frame")

    def _result(self, output: Output, image: PreparedImage) -> Any:
        assert self._reading
        assert self._machine
        raster = image.raster
        if len(raster.shape) > self._reading.layout.n_axes:
            axis = min(set(range(len(raster.given_shape))) - set(raster.dropped))
            planes = self._stacked(
                output,
                lambda at: plane_of(raster, at),
                raster.shape[0],
                axis,
                output.dtype,
                "Plane",
            )
            return planes.squeeze(axis + 1 + output.per_class)
        found = image.result(output, self._reading, self._machine, self._lesson_of(image))
        return raster.unsqueezed(found)

    def _stacked(
        self,
        output: Output,
        part: Callable[[int], Raster],
        count: int,
        axis: int,
        dtype: Any,
        noun: str,
    ) -> Any:
        """The results of all frames or planes. Only one's features are held at a time."""
        first, axis = part(0), axis + output.per_class
        shape = (*[len(self.classes)] * output.per_class, *first.given_shape)
        is_small = max(first.shape) <= automatic_tile_size(first)

        def result(index: int) -> Any:
            raster = part(index).loaded() if is_small else part(index)
            return self._result(output, PreparedImage(raster, noun, self.settings))

        def lazy_result(index: int) -> Any:
            try:
                return result(index)
            except EmptyImageError:
                return np.broadcast_to(np.zeros((), dtype), shape)

        if self.settings.tile_size or (not is_small and self.settings.tile_size_for(first)):
            return np.stack(map_with_progress(lazy_result, range(count), noun), axis).astype(dtype)
        return stacked(lambda index: computed(result(index)), (count, *shape), dtype, axis, noun)

    def _series(self, image: Any, mask: Any, keywords: dict[str, Any]) -> Frames | None:
        if not isinstance(image, Cube) or image.n_frames == 1:
            return None
        return Frames(image, _with_keywords(self.settings, keywords).read).with_array("mask", mask)

    def _prepared(
        self,
        image: Any,
        mask: Any,
        keywords: dict[str, Any],
        reading: Reading | None,
        shape: Any = None,
    ) -> PreparedImage:
        settings = _with_keywords(self.settings, keywords)
        if not isinstance(image, PreparedImage):
            raster = read_image(image, mask, settings, reading.layout if reading else None, shape)
            prepared = PreparedImage(raster, _name_of(image, raster), self.settings)
            prepared.reuse(self._recent)
            return prepared
        if mask is not None or keywords:
            raise TypeError("mask and the other keywords of a prepared image belong to prepare")
        return image

    def _lesson_of(self, image: PreparedImage) -> Lesson | None:
        alike = (lesson for lesson in self._lessons if lesson.strokes.shape == image.raster.shape)
        return next((lesson for lesson in alike if lesson.digest == image.digest), None)

    def _check_taught(self) -> None:
        if self._machine is None:
            found = f"only label {self.classes[0]}" if self.classes else "none"
            raise ValueError(
                f"the classifier needs strokes of two or more labels, and has {found}. "
                "Paint a stroke for each class, the background too, and call fit"
            )


def _examples(image: Any, strokes: Any, mask: Any) -> list[tuple[Any, Any, Any]]:
    """Each image with its strokes and mask."""
    if not isinstance(strokes, list | tuple) or (strokes and isinstance(strokes[0], list | tuple)):
        return [(image, strokes, mask)]
    masks = mask if isinstance(mask, list | tuple) else [mask] * len(strokes)
    if not isinstance(image, list | tuple) or not len(image) == len(strokes) == len(masks):
        raise ValueError(
            f"a list of {len(strokes)} strokes needs a list of as many images, "
            "and one mask or as many"
        )
    return list(zip(image, strokes, masks, strict=True))


def _with_keywords(settings: ClassifierSettings, keywords: dict[str, Any]) -> ClassifierSettings:
    if wrong := sorted(set(keywords) - {"channel_axis", "rgb", "spacing", "no_data"}):
        raise TypeError(
            f"{wrong[0]}={keywords[wrong[0]]!r} does not describe an image, as mask, channel_axis, "
            "rgb, spacing and no_data do. Settings go to Classifier(...)"
        )
    return replace(settings, **keywords) if keywords else settings


def _name_of(image: Any, raster: Raster) -> str:
    name = (isinstance(image, Cube) and image.name) or raster.calibration.file_name or "the image"
    index = raster.calibration.frame_index
    return name if index is None else f"{name}, frame {index}"


def _check_count(labels: NDArray[Any]) -> None:
    if len(labels) > MOST_CLASSES:
        raise ValueError(
            f"strokes has {len(labels)} labels, and a classifier takes at most {MOST_CLASSES}. "
            "Give all objects of one kind the same label"
        )
