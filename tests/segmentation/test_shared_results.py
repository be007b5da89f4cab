"""Results that are edited, pickled or used by several threads."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from skimage import data

import napari_llpd as nl

PHOTO = data.chelsea()[::3, ::3]


@pytest.mark.parametrize("preset", ["regions", "materials", "LLPDI", "LLPDE"])
def test_editing_arrays_changes_nothing_else(preset):
    mask = PHOTO[..., 0] > 60
    edited, kept = (nl.segment(PHOTO, 4, preset=preset, mask=part) for part in (mask, mask.copy()))
    for array in (mask, edited.labels, edited.superpixels, edited.embedding, edited.eigenvalues):
        array[...] = 0
    assert edited.table().equals(kept.table())
    for name in ("labels", "embedding", "eigenvalues"):
        np.testing.assert_array_equal(getattr(edited.recut(4), name), getattr(kept.recut(4), name))


def test_editing_superpixels_leaves_a_hierarchy_alone():
    tree = nl.segment_hierarchy(PHOTO)
    before = tree.labels
    tree.superpixels[...] = 0
    np.testing.assert_array_equal(tree.labels, before)


def test_an_overwritten_image_is_noticed():
    buffer = PHOTO.copy()
    result = nl.segment(buffer, 4)
    buffer[...] = PHOTO[::-1]
    with pytest.warns(UserWarning, match="image has changed"):
        result.table()


@pytest.mark.parametrize("preset", nl.PRESETS)
def test_a_result_pickles(preset):
    result = nl.segment(PHOTO, 4, preset=preset)
    assert len(result.embedding) == 3
    copy = pickle.loads(pickle.dumps(result))
    np.testing.assert_array_equal(copy.recut(6).labels, result.recut(6).labels)
    assert copy.table().equals(result.table())


def test_a_detector_pickles():
    detector = nl.TargetDetector(PHOTO)
    copy = pickle.loads(pickle.dumps(detector))
    np.testing.assert_array_equal(copy.score([(5, 5)]), detector.score([(5, 5)]))


@pytest.mark.parametrize("preset", ["regions", "materials", "LLPDI"])
def test_threads_recut_one_result_as_one_thread_does(preset):
    def embeddings(mapper):
        result = nl.segment(PHOTO, 4, preset=preset)
        return list(mapper(lambda count: result.recut(count).embedding, [*range(2, 10)] * 3))

    with ThreadPoolExecutor(4) as pool:
        for together, alone in zip(embeddings(pool.map), embeddings(map), strict=True):
            np.testing.assert_array_equal(together, alone)
