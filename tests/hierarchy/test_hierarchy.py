from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage import data

import napari_llpd as nl
from napari_llpd import segment_hierarchy

ROWS, COLUMNS = np.indices((128, 128))
INSIDE = np.hypot(ROWS - 60, COLUMNS - 70) <= 37
DISC = np.random.default_rng(0).normal(INSIDE, 0.05)
PHOTO = data.coffee()[::3, ::3]
FORMS = [
    {},
    {"cut": "support"},
    {"regulariser": "identity"},
    {"regulariser": "identity", "cut": "support"},
    {"regulariser": "none"},
]


def assert_found(labels, truth=INSIDE, valid=None, share=0.99):
    """Each true region has a label of its own, which is right at nearly every valid pixel."""
    valid = np.ones(truth.shape, bool) if valid is None else valid
    assert_array_equal(labels > 0, valid)
    counts = [np.bincount(labels[valid & (truth == value)]) for value in np.unique(truth)]
    assert len({count.argmax() for count in counts}) == len(counts)
    assert sum(count.max() for count in counts) >= share * valid.sum()


def assert_nested(tree):
    assert len(tree.levels) == len(tree.parents) == len(tree.times)
    assert np.all(np.diff(tree.times) <= 0)
    for level, (coarse, fine) in enumerate(pairwise(tree.levels), 1):
        parents = tree.parents[level]
        assert fine.dtype == np.int32
        assert list(parents) == np.unique(fine[fine > 0]).tolist() == list(range(1, fine.max() + 1))
        assert fine.max() > coarse.max()
        table = np.array([0, *parents.values()])
        assert_array_equal(table[fine], coarse)
        sizes = np.bincount(fine.ravel())
        assert np.all(sizes[table] >= sizes)
        assert_array_equal(table[: coarse.max() + 1], np.arange(coarse.max() + 1))


def changed(index, value):
    image = DISC.copy()
    image[index] = value
    return image


@pytest.fixture(scope="module")
def tree():
    return segment_hierarchy(PHOTO)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_levels_nest_and_the_largest_child_keeps_its_label(form):
    tree = segment_hierarchy(PHOTO, **form)
    assert_nested(tree)
    assert tree.n_segments[0] == 1
    assert tree.n_segments[-1] > 10
    assert (len(tree.levels) == 2) == (form.get("regulariser") == "none")


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_every_form_finds_the_disc(form):
    # With no regulariser at all, noise is enough to break a region up.
    image = INSIDE if form.get("regulariser") == "none" else DISC
    assert_found(segment_hierarchy(image, **form).labels)


def test_segments_are_connected(tree):
    finest = tree.levels[-1]
    assert all(ndimage.label(finest == label)[1] == 1 for label in tree.parents[-1])


def test_a_strong_edge_is_cut_before_a_weak_one():
    image = np.random.default_rng(0).normal(np.repeat([0, 0.15, 0.85, 1], 32), 0.03, (128, 128))
    tree = segment_hierarchy(image)
    assert_found(tree.levels[1], COLUMNS // 64)
    assert_found(tree.levels[tree.n_segments.index(4)], COLUMNS // 32)


def test_entropy_curves_describe_their_splits(tree):
    assert tree.entropy_curves[0].share == pytest.approx(1)
    assert {curve.level for curve in tree.entropy_curves} == set(range(1, len(tree.levels)))
    for curve in tree.entropy_curves:
        assert curve.chosen_time in curve.times
        assert curve.entropies[curve.times == curve.chosen_time] < 0
        assert list(tree.parents[curve.level].values()).count(curve.label) > 1
        steps = np.diff(np.log(curve.times[curve.times > 0])) / np.log(0.8)
        assert steps == pytest.approx(np.maximum(steps.round(), 1))


def test_the_settings_repeat_the_result(tree):
    assert tree.settings.region_size is not None
    again = segment_hierarchy(PHOTO, **tree.settings)
    assert_array_equal(again.levels[:], tree.levels[:])


def test_the_walker_fills_the_disc_before_it_leaves():
    tree = segment_hierarchy(DISC)
    early, later, last = (tree.walker((60, 70), time) for time in (20, 5000, 1e9))
    assert early.dtype == np.float32
    assert [early.sum(), later.sum()] == pytest.approx([1, 1])
    assert early[60, 70] > 100 * early[60, 100]
    assert later[60, 70] < 1.5 * later[60, 100]
    assert later[INSIDE].sum() > 0.9
    assert last[INSIDE].sum() == pytest.approx(INSIDE.mean(), abs=0.01)


@pytest.mark.parametrize("spacing", [(1, 1), (3, 1)])
def test_on_a_flat_image_the_walkers_variance_is_twice_the_time(spacing):
    chances = segment_hierarchy(np.zeros((128, 128)), spacing=spacing).walker((64, 64), 100)
    for places, step in zip((ROWS, COLUMNS), spacing, strict=True):
        assert np.cov(step * places.ravel(), aweights=chances.ravel()) == pytest.approx(
            200, rel=0.1
        )


@pytest.mark.parametrize(
    ("pixel", "time", "message"),
    [
        ((0, 0), 1, "left out"),
        ((128, 5), 1, "pixel must"),
        ((5,), 1, "pixel must"),
        ((np.nan, 5), 1, "pixel must"),
        ((5, 5), -1, "time must"),
        ((5, 5), np.nan, "time must"),
    ],
)
def test_the_walker_refuses_a_bad_start(pixel, time, message):
    with pytest.raises(ValueError, match=message):
        segment_hierarchy(changed((0, 0), np.nan)).walker(pixel, time)


SPECKS = np.random.default_rng(1).random(DISC.shape)
VARIANTS = {
    "uint8": (100 * DISC + 50).astype(np.uint8),
    "int16": (1000 * DISC - 500).astype(">i2"),
    "float16": DISC.astype(np.float16),
    "bool": INSIDE,
    "tiny": DISC * 1e-6,
    "offset": DISC + 1000,
    "Fortran": np.asfortranarray(DISC),
    "hot pixel": changed((5, 5), 1000),
    "salt and pepper": np.where(SPECKS < 0.02, SPECKS < 0.01, DISC),
    "NaN": changed((60, 70), np.nan),
    "infinity": changed((3, 3), np.inf),
    "NaN border": changed(np.minimum(ROWS, COLUMNS) < 6, np.nan),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_the_disc_is_found_whatever_its_values(name):
    image = VARIANTS[name].view()
    image.flags.writeable = False
    assert_found(segment_hierarchy(image).labels, valid=np.isfinite(image))


def test_no_data_and_transparent_pixels_are_left_out():
    valid = ROWS >= 9
    assert_found(segment_hierarchy(changed(~valid, -9999), no_data=-9999).labels, valid=valid)
    assert_found(segment_hierarchy(np.ma.array(DISC, mask=~valid)).labels, valid=valid)
    assert_found(segment_hierarchy(np.dstack([DISC, DISC, DISC, valid])).labels, valid=valid)


def test_small_bright_spots_get_their_own_labels():
    rows, columns = np.indices((512, 512))
    truth = np.zeros((512, 512), int)
    centres = [(60, 70), (100, 400), (250, 250), (300, 90), (430, 330), (470, 480)]
    for label, (row, column) in enumerate(centres, 1):
        truth[np.hypot(rows - row, columns - column) <= 8] = label
    tree = segment_hierarchy(np.random.default_rng(0).normal(truth > 0, 0.02))
    assert_found(tree.labels, truth, share=0.9995)


def test_a_cube_names_the_bands_it_leaves_out():
    spectra = np.random.default_rng(0).random((2, 30))
    cube = np.random.default_rng(1).normal(spectra[INSIDE.astype(int)], 0.05)
    cube[..., 7] = np.nan
    tree = segment_hierarchy(cube, channel_axis=-1)
    assert_found(tree.labels)
    assert "7" in tree.notes[0]


def test_a_sphere_is_found_and_only_the_ratio_of_the_spacing_matters():
    planes, rows, columns = np.indices((12, 60, 60))
    sphere = np.sqrt((5 * planes - 28) ** 2 + (rows - 30) ** 2 + (columns - 28) ** 2) < 20
    volume = np.random.default_rng(0).normal(sphere, 0.05)
    tree = segment_hierarchy(volume, channel_axis=None, spacing=(5, 1, 1))
    assert_found(tree.labels, sphere)
    scaled = segment_hierarchy(volume, channel_axis=None, spacing=(5e-6, 1e-6, 1e-6))
    assert_array_equal(scaled.levels[:], tree.levels[:])


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (1, 500), (7, 9), (3, 4000)])
@pytest.mark.parametrize("form", [{}, {"regulariser": "none"}], ids=str)
def test_any_shape_gives_a_result(shape, form):
    tree = segment_hierarchy(np.random.default_rng(0).random(shape), **form)
    assert_nested(tree)
    assert tree.labels.shape == shape
    assert tree.labels.min() == 1
    assert tree.walker((0, 0), 5.0).sum() == pytest.approx(1)


def test_a_constant_image_has_one_level_and_says_why():
    tree = segment_hierarchy(np.full((50, 60, 3), 0.3))
    assert tree.n_segments == [1]
    assert "uniform" in tree.notes[0]


def test_noise_alone_is_not_suggested_as_segments():
    assert segment_hierarchy(np.random.default_rng(0).random((200, 200))).labels.max() == 1


def test_flat_squares_are_found_alike_every_time():
    squares = ndimage.label((ROWS % 64 > 15) & (COLUMNS % 64 > 15))[0]
    first, *others = (segment_hierarchy(squares > 0) for _ in range(3))
    assert_found(first.labels, squares)
    assert first.n_segments[-1] == 5
    for other in others:
        assert_array_equal(other.levels[:], first.levels[:])


def test_islands_are_the_first_level_and_are_divided_further():
    mask = COLUMNS % 26 < 20
    tree = segment_hierarchy(DISC, mask=mask)
    assert_nested(tree)
    assert_found(tree.levels[0], COLUMNS // 26, mask, share=1)
    pieces = np.where(
        INSIDE, 100 + ndimage.label(mask & INSIDE)[0], ndimage.label(mask & ~INSIDE)[0]
    )
    assert_found(tree.labels, np.where(mask, pieces, 1), mask)
    assert tree.walker((5, 5), 1e9)[:, 20:].max() == 0


def test_a_mask_of_one_pixel():
    mask = (ROWS == 3) & (COLUMNS == 4)
    assert_array_equal(segment_hierarchy(DISC, mask=mask).levels[:], [mask])


def test_own_superpixels_are_used_as_they_are():
    own = np.where(COLUMNS < 4, 0, 7 + 10 * (ROWS // 32) + 500 * INSIDE)
    tree = segment_hierarchy(DISC, superpixels=own)
    assert_found(tree.superpixels, np.where(own > 0, own, 7), own > 0, share=1)
    assert_found(tree.labels, valid=own > 0, share=1)


def test_two_superpixels_can_be_told_apart():
    assert_found(segment_hierarchy(DISC, superpixels=INSIDE + 1).labels, share=1)


@pytest.mark.parametrize(
    "settings",
    [
        {"similarity_width": 0.01},
        {"similarity_width": 100},
        {"edge_sensitivity": 0},
        {"edge_sensitivity": 20},
        {"smallest_segment": 0},
        {"smallest_segment": 0.5},
        {"n_modes": 2},
        {"n_modes": 100},
        {"cooling": 0.1},
        {"cooling": 0.98},
        {"region_size": 10_000},
    ],
    ids=str,
)
def test_extreme_settings_give_a_result(settings):
    tree = segment_hierarchy(PHOTO[::2, ::2], **settings)
    assert_nested(tree)
    assert tree.levels[-1].min() == 1


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"region_size": 1}, ValueError, "16,384 superpixels.*region_size=2"),
        ({"superpixels": 1 + 128 * ROWS + COLUMNS}, ValueError, "16,384 labels"),
        ({"regularizer": "none"}, TypeError, "regulariser"),
        ({"cooling": 1}, ValueError, "cooling"),
        ({"mask": np.zeros((128, 128))}, ValueError, "no valid pixel"),
    ],
)
def test_bad_input_is_refused(keywords, error, message):
    with pytest.raises(error, match=message):
        segment_hierarchy(DISC, **keywords)


def test_a_watcher_can_cancel_the_search():
    stages = []

    def cancel_within_the_search(stage):
        stages.append(stage)
        if "Finding dominant sets" in stages[:-50]:
            raise InterruptedError

    with pytest.raises(InterruptedError), nl.watch(cancel_within_the_search):
        segment_hierarchy(PHOTO)
