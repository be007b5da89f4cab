"""Inputs that break comparable tools, with the right result for each."""

import dask.array as da
import numba
import numpy as np
import pytest
from skimage import data

import napari_llpd as nl
from tests.awkward_images import BAD_IMAGES, DISC, INSIDE, ODD_SHAPES, ONE, forms, gaps
from tests.references import accuracy

FORMS, GAPS = forms(DISC), gaps(DISC)
EVERYWHERE = np.ones_like(INSIDE)
JOBS = {
    "slic": nl.slic,
    "segment": lambda image, **keywords: nl.segment(image, **keywords).labels,
    "regions": lambda image, **keywords: nl.segment(image, preset="regions", **keywords).labels,
    "LLPDI": lambda image, **keywords: nl.segment(image, preset="LLPDI", **keywords).labels,
    "hierarchy": lambda image, **keywords: nl.segment_hierarchy(image, **keywords).labels,
}
every_job = pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
both_defaults = pytest.mark.parametrize("preset", ["materials", "regions"])


@both_defaults
@pytest.mark.parametrize("image", FORMS.values(), ids=FORMS)
def test_the_disc_is_found_and_the_input_is_unchanged(image, preset):
    before = np.array(image)
    labels = nl.segment(image, 2, preset=preset).labels
    assert labels.min() == 1
    assert accuracy(labels, INSIDE) >= 0.99
    np.testing.assert_array_equal(image, before)


every_gap = pytest.mark.parametrize(("image", "keywords", "gap"), GAPS.values(), ids=GAPS)


@every_gap
@pytest.mark.parametrize(
    ("smoothing", "kind"),
    [
        ("none", "gaussian"),
        *((when, kind) for when in ("before", "after") for kind in ("gaussian", "anisotropic")),
    ],
)
def test_the_disc_is_found_around_gaps(image, keywords, gap, smoothing, kind):
    result = nl.segment(
        image, 2, preset="materials", smoothing=smoothing, smoothing_kind=kind, **keywords
    )
    np.testing.assert_array_equal(result.labels == 0, gap)
    assert accuracy(result.labels, INSIDE) >= 0.99
    assert np.isfinite(result.embedding).all()
    assert np.isfinite(result.mean_image).all()


@every_gap
def test_a_narrow_gap_is_no_outline_between_regions(image, keywords, gap):
    assert accuracy(nl.segment(image, 2, preset="regions", **keywords).labels, INSIDE) >= 0.99


@every_job
@every_gap
def test_only_gaps_get_label_0(job, image, keywords, gap):
    np.testing.assert_array_equal(job(image, **keywords) == 0, gap)


@both_defaults
def test_small_bright_spots_get_their_own_labels(preset):
    rows, columns = np.indices((512, 512))
    centres = [(50, 70), (120, 400), (260, 250), (333, 44), (420, 180), (471, 466)]
    spots = np.any([np.hypot(rows - y, columns - x) <= 8 for y, x in centres], axis=0)
    image = spots + np.random.default_rng(0).normal(0, 0.01, spots.shape)
    labels = nl.segment(image, 2 if preset == "materials" else 7, preset=preset).labels
    assert np.mean((labels != labels[0, 0]) == spots) > 0.9998


def test_a_cube_loses_bands_before_pixels():
    cube = DISC * np.linspace(1, 2, 20)[:, np.newaxis, np.newaxis]
    cube[3], cube[4], cube[11] = 7, np.nan, -9999
    cube[[0, 9, 19], [60, 5, 100], [70, 5, 3]] = -9999
    result = nl.segment(cube, 2, channel_axis=0, no_data=-9999)
    assert result.left_out_bands == (3, 4, 11)
    assert "3–4, 11" in result.notes[0]
    assert result.labels.min() == 1
    assert accuracy(result.labels, INSIDE) >= 0.99
    assert result.table()["mean 0"].min() == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("preset", ["materials", "regions", "LLPDI", "LLPDE", "L2I"])
@pytest.mark.parametrize(("image", "count"), [(np.full((60, 60), 3), 1), (INSIDE, 2)])
def test_flat_images_give_the_segments_that_exist(image, count, preset):
    with pytest.warns(UserWarning, match=f"5 segments were asked for, but only {count}"):
        result = nl.segment(image, 5, preset=preset)
    assert result.n_segments == result.labels.max() == count
    assert "told apart" in result.notes[-1]


@pytest.mark.parametrize("preset", ["materials", "regions", "LLPDI", "LLPDE", "L2I"])
def test_ties_repeat_on_any_number_of_threads(monkeypatch, preset):
    square = np.pad(np.ones((100, 100)), 50)
    results = []
    for n_threads in (1, 2, 1, 2, 2):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", n_threads)
        results.append(nl.segment(np.tile(square, (2, 2)), 2, preset=preset).recut(5))
    for result in results[1:]:
        np.testing.assert_array_equal(result.labels, results[0].labels)
        np.testing.assert_array_equal(result.embedding, results[0].embedding)


@pytest.mark.parametrize("preset", ["LLPDI", "LLPDE", "L2I"])
@pytest.mark.parametrize("bandwidth", [1e-9, 0.01, 1e9])
def test_any_count_at_any_bandwidth(preset, bandwidth):
    first = nl.segment(DISC, 1, preset=preset, bandwidth=bandwidth, region_size=7)
    for count in (1, 2, 3, 17, 50):
        result = first.recut(count)
        assert np.unique(result.labels).tolist() == result.label_values.tolist()
        assert 1 <= result.n_segments <= count
        assert np.isfinite(result.embedding).all()


@every_job
@pytest.mark.parametrize("shape", [*ODD_SHAPES, (2, 2, 3)])
def test_odd_shapes(job, shape):
    labels = job(np.random.default_rng(0).random(shape))
    assert (labels.shape, labels.dtype, labels.min()) == (shape[:2], np.int32, 1)


@every_job
def test_a_mask_of_one_pixel(job):
    np.testing.assert_array_equal(job(DISC, mask=ONE), ONE)


@pytest.mark.parametrize("preset", nl.PRESETS)
def test_five_islands_in_three_segments(preset):
    mask = np.zeros((128, 128), bool)
    for row, column in [(2, 2), (2, 100), (50, 60), (100, 2), (105, 105)]:
        mask[row : row + 20, column : column + 20] = True
    labels = nl.segment(DISC, 3, preset=preset, mask=mask).labels
    np.testing.assert_array_equal(labels > 0, mask)
    assert labels.max() == 3


@every_job
def test_only_the_ratio_of_spacings_matters(job):
    results = [job(DISC, spacing=(3 * unit, unit)) for unit in (1, 0.1, 1e-6, 100)]
    assert all(np.array_equal(labels, results[0]) for labels in results)


def test_own_superpixels_are_used_as_they_are():
    own = (np.indices((128, 128)) // 16 * [[[1000]], [[7]]]).sum(axis=0) * 2 + INSIDE
    result = nl.segment(DISC, 2, superpixels=own)
    np.testing.assert_array_equal(result.labels == 0, own == 0)
    np.testing.assert_array_equal(np.unique(own)[result.superpixels], own)
    assert accuracy(result.labels, INSIDE) == 1


@every_job
@pytest.mark.parametrize(
    ("image", "keywords", "message"),
    [
        *((image, {}, "image.*" + message) for image, message in BAD_IMAGES),
        (None, {}, "image.*NoneType"),
        (DISC * np.nan, {}, "image has no valid pixel"),
        (DISC, {"mask": ~EVERYWHERE}, "no valid pixel.*mask"),
        (DISC, {"mask": EVERYWHERE[1:]}, r"mask.*\(128, 128\).*\(127, 128\)"),
        (np.zeros((10, 32, 32)), {}, "channel_axis=None.*channel_axis=0"),
        (DISC, {"channel_axis": 2}, "channel_axis.*-2 to 1.*2"),
        (DISC, {"rgb": True}, "rgb=True needs 3 or 4"),
        (DISC, {"spacing": (1, 0)}, r"spacing.*positive.*\(1, 0\)"),
        (DISC, {"region_size": 0}, "region_size.*from 1.*got 0"),
        (DISC, {"region_size": 2.5}, "region_size.*whole number.*2.5"),
        (DISC, {"compactness": np.nan}, "compactness.*nan"),
        (DISC, {"compactnes": 3}, "compactnes=3.*Did you mean 'compactness'"),
        (DISC, {"reduction": "ica"}, "reduction.*'pca'.*'ica'"),
        (DISC, {"band_range": (0, 5)}, r"band_range.*\(0, 1\).*\(0, 5\)"),
        (DISC, {"seed": -1}, "seed.*-1"),
    ],
)
def test_bad_input_is_named(job, image, keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        job(image, **keywords)


@pytest.mark.parametrize("job", [nl.segment, nl.segment_hierarchy])
@pytest.mark.parametrize("how", ["mask", "no_data"])
def test_a_small_picture_on_a_large_empty_ground_keeps_its_detail(job, how):
    picture = np.maximum(data.chelsea()[::2, ::2], 1)
    image = np.pad(picture, ((600, 500), (300, 900), (0, 0)))
    result = job(image, **{how: image.any(axis=-1) if how == "mask" else 0})
    assert result.superpixels.max() > job(picture).superpixels.max() / 3


@pytest.mark.parametrize(
    ("description", "message"),
    [
        ({"wavelengths": np.ones(2)}, "wavelengths must have 3 .*got 2"),
        ({"band_names": tuple("abcd")}, "band_names must have 3 .*got 4"),
        ({"bad_bands": (3,)}, "bad_bands.*0 to 2"),
        ({"bad_bands": (True, False, True)}, "bad_bands must be indices"),
    ],
)
def test_a_wrong_description_of_bands_is_named(description, message):
    with pytest.raises(ValueError, match=message):
        nl.segment(nl.Cube(FORMS["colour"], -1, **description))


def test_a_description_of_bands_holds_only_for_their_axis():
    cube = nl.Cube(FORMS["colour"], -1, band_names=np.array(list("abc")), bad_bands=np.arange(2))
    result = nl.segment(cube, 2)
    assert (result.left_out_bands, result.table().columns[-1]) == ((0, 1), "mean c")
    assert nl.segment(cube, 2, channel_axis=None).table().columns[-1] == "mean 0"


@pytest.mark.parametrize("n_bands", [5, 30])
@pytest.mark.parametrize("fill", [np.finfo(np.float32).min, 1e15])
@pytest.mark.filterwarnings("error")
def test_a_stray_fill_value_in_a_cube_harms_only_its_pixel(n_bands, fill):
    # Small enough for every pixel to be in the sample on which the bands are fitted.
    image, inside = DISC[::2, ::2, np.newaxis], INSIDE[::2, ::2]
    noise = np.random.default_rng(0).normal(1, 0.05, (64, 64, n_bands))
    cube = (image * np.linspace(1, 2, n_bands) + noise).astype(np.float32)
    clean = nl.detect_target(cube, [(30, 38)], channel_axis=-1)
    cube[3, 3], cube[30, 35, 2] = fill, np.nan
    labels = nl.segment(cube, 2, channel_axis=-1).labels
    assert accuracy(labels, inside) >= 0.99
    scores = nl.detect_target(cube, [(30, 38)], channel_axis=-1)
    assert np.corrcoef(scores.ravel(), clean.ravel())[0, 1] > 0.9


def test_slic_tells_users_of_scikit_image_what_to_pass():
    with pytest.raises(TypeError, match=r"n_segments=100.*Pass region_size"):
        nl.slic(DISC, n_segments=100)


@pytest.mark.parametrize("as_array", [np.asarray, da.from_array])
def test_negative_superpixels_are_refused(as_array):
    with pytest.raises(ValueError, match=r"superpixels.*got -1"):
        nl.segment(DISC, superpixels=as_array(2 * INSIDE - 1))
