"""Whatever the shape, dtype, mask and settings, a call gives a valid result or a clear error."""

import os
from contextlib import contextmanager

import numpy as np
import pytest

import napari_llpd as nl

N_SEEDS = int(os.environ.get("NAPARI_LLPD_SEEDS", 60))
DTYPES = [bool, np.uint8, np.int16, ">u2", np.int64, np.float16, np.float32, np.float64]
# The refusals that a random case can earn.
REFUSALS = (
    "no valid pixel|needs two or more bands|band_range|needs the whole image|Raise region|be split"
)

pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:.*segments were asked for"),
    pytest.mark.parametrize("seed", range(N_SEEDS)),
]


def random_case(random):
    """An image, the keywords to read it, and the pixels that should get labels."""
    shape = tuple(random.choice([1, 2, 5, 17, 33], random.choice([2, 2, 3])).tolist())
    n_channels = random.choice([1, 1, 2, 3, 3, 14])
    blocks = random.integers(0, random.choice([1, 2, 6]), (n_channels, 4, 4))
    rows, columns = np.indices(shape)[-2:] * 4 // np.reshape(shape[-2:], (2, *[1] * len(shape)))
    values = 30.0 * blocks[:, rows, columns]
    values += random.random(values.shape) * random.choice([0, 3, 90])
    image = values.astype(DTYPES[random.integers(len(DTYPES))])
    mask = random.random(shape) < random.choice([0.05, 0.7, 1, 1, 1])
    valid = mask.copy()
    if image.dtype.kind == "f" and random.random() < 0.5:
        image[random.random(image.shape) < 0.1] = random.choice([np.nan, np.inf])
        valid = None if n_channels > 1 else valid & np.isfinite(image[0])
    axis = int(random.choice([0, -1]))
    keywords = {"mask": mask, "spacing": random.choice([1, 1, 0.3, 8], len(shape))}
    return np.moveaxis(image, 0, axis), {"channel_axis": axis, **keywords}, valid


def random_settings(random, group):
    """A few settings, each at an end of its range or at an ordinary value."""
    chosen = {}
    for name, declaration in group.declarations().items():
        if name == "no_data" or random.random() > (0.8 if name == "preset" else 0.15):
            continue
        if declaration.kind is str:
            chosen[name] = str(random.choice(declaration.choices))
        elif declaration.kind is range:
            chosen[name] = (0, int(random.integers(1, 4)))
        else:
            ordinary = np.clip([0.3, 2, 7], declaration.low, declaration.high)
            value = random.choice([declaration.low, min(declaration.high, 1e9), *ordinary])
            chosen[name] = declaration.kind(value)
    return chosen


@contextmanager
def refusal_allowed():
    try:
        yield
    except ValueError as error:
        if not any(reason in str(error) for reason in REFUSALS.split("|")):
            raise


def check_labels(labels, keywords, valid):
    labels = np.asarray(labels)
    assert labels.dtype == np.int32
    assert not labels[~keywords["mask"]].any()
    if valid is not None:
        np.testing.assert_array_equal(labels > 0, valid)
    return labels


def test_segment(seed):
    random = np.random.default_rng(seed)
    image, keywords, valid = random_case(random)
    settings = random_settings(random, nl.SegmentSettings)
    if settings.get("n_segments", 0) > 100:
        settings["n_segments"] = 100
    with refusal_allowed():
        result = nl.segment(image, **keywords, **settings)
        labels = check_labels(result.labels, keywords, valid)
        check_labels(result.recut(int(random.integers(1, 9))).labels, keywords, valid)
        strokes = random.integers(1, 4, labels.shape) * (random.random(labels.shape) < 0.02)
        pixel = tuple(np.argwhere(labels)[0])
        strokes[pixel] = 5
        assert check_labels(result.refine(strokes).labels, keywords, valid)[pixel] == 5
        if result.n_segments > 1:
            pair = random.choice(result.label_values, 2, replace=False)
            merged = result.merge(pair)
            np.testing.assert_array_equal(
                merged.labels, np.where(labels == pair[1], pair[0], labels)
            )
            with refusal_allowed():
                result = merged.split(pair[0])
                changed = check_labels(result.labels, keywords, valid) != np.asarray(merged.labels)
                assert np.isin(labels[changed], pair).all()
        assert result.table()["size"].sum() == np.count_nonzero(labels)
        assert result.mean_image.shape == image.shape
        maps = (
            result.embedding,
            result.mean_image,
            result.contour_map(),
            result.distance_from(pixel),
        )
        assert all(np.isfinite(np.asarray(values)).all() for values in (*maps, result.eigenvalues))


def test_slic(seed):
    random = np.random.default_rng(seed + 10**6)
    image, keywords, valid = random_case(random)
    with refusal_allowed():
        settings = random_settings(random, nl.SuperpixelSettings)
        labels = check_labels(nl.slic(image, **keywords, **settings), keywords, valid)
        assert labels.max() == len(np.unique(labels[labels > 0]))


def test_hierarchy(seed):
    random = np.random.default_rng(seed + 2 * 10**6)
    image, keywords, valid = random_case(random)
    settings = random_settings(random, nl.HierarchySettings)
    if settings.get("region_size", 9) < 5:
        del settings["region_size"]
    with refusal_allowed():
        tree = nl.segment_hierarchy(image, **keywords, **settings)
        labels = check_labels(tree.labels, keywords, valid)
        finest = check_labels(tree.levels[-1], keywords, valid)
        assert len(np.unique([labels.ravel(), finest.ravel()], axis=1).T) == len(np.unique(finest))
        assert tree.walker(tuple(np.argwhere(labels)[0]), 3.0).sum() == pytest.approx(1, abs=1e-3)


def test_detect_target(seed):
    random = np.random.default_rng(seed + 3 * 10**6)
    image, keywords, _ = random_case(random)
    with refusal_allowed():
        settings = random_settings(random, nl.DetectionSettings)
        labels = nl.slic(image, **keywords, band_range=settings.get("band_range"))
        scores = nl.detect_target(image, example=labels == 1, **keywords, **settings)
        assert (scores.shape, scores.dtype) == (labels.shape, np.float32)
        assert np.isfinite(scores).all()
        assert not scores[labels == 0].any()
