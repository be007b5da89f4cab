import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import napari_llpd as nl
from napari_llpd.measurement.objects import separate_objects
from napari_llpd.measurement.separation import basins
from napari_llpd.measurement.separation.depths import depths
from tests.benchmarks.common.labelled import object_f1
from tests.measurement.clumps import KINDS, clumps


def balls(shape, *spheres, spacing=1):
    """The union of balls, each given as its centre and then its radius."""
    positions = np.moveaxis(np.indices(shape), 0, -1) * np.asarray(spacing)
    return np.any([np.linalg.norm(positions - at, axis=-1) < far for *at, far in spheres], axis=0)


PAIR = balls((50, 70), (25, 22, 14), (25, 46, 14))
NOISE = np.random.default_rng(0).normal(0, 0.05, PAIR.shape)


@pytest.mark.parametrize("share", [0.5, 0.995])
@pytest.mark.parametrize(("shape", "aspect"), [((30, 41), (1.0, 2.0)), ((9, 20, 15), (3, 1, 1.5))])
def test_depths_match_scipy(shape, aspect, share):
    mask = np.random.default_rng(0).random(shape) < share
    expected = ndimage.distance_transform_edt(mask, aspect)
    np.testing.assert_allclose(depths(mask, aspect), expected, rtol=1e-5)


@pytest.mark.parametrize("image", [None, PAIR + NOISE, PAIR, np.zeros(PAIR.shape)])
def test_two_discs_part_at_their_neck(image):
    labels = separate_objects(PAIR, image)
    assert labels.dtype == np.int32
    np.testing.assert_array_equal(labels > 0, PAIR)
    assert [np.unique(side).tolist() for side in (labels[:, :33], labels[:, 36:])] == [
        [0, 1],
        [0, 2],
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda image: 1000 - image,
        lambda image: image * 1e-6,
        lambda image: (image * 1000 + 40_000).astype(">u2"),
        lambda image: image * np.linspace(0.3, 1, 70),
        lambda image: np.dstack([NOISE[::-1], image]),
        lambda image: np.where(NOISE > 0.12, np.nan, image),
        lambda image: da.from_array(image, 32),
    ],
)
def test_a_valley_parts_what_shape_cannot(change):
    mask = np.zeros(PAIR.shape, bool)
    mask[15:35, 15:55] = True
    image = mask * (1 - 0.6 * np.exp(-((np.arange(70) - 33) ** 2) / 8)) + NOISE
    assert separate_objects(mask).max() == separate_objects(mask, mask + NOISE).max() == 1
    labels = separate_objects(mask, change(image))
    assert labels.max() == 2
    assert labels[25, 31] != labels[25, 35]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("radius", [5, 25])
def test_objects_of_any_size_and_kind_are_found(kind, radius):
    truth, image = clumps(kind, 100 + radius, (20 * radius,) * 2, radius=radius)
    unsplit = object_f1(ndimage.label(truth)[0], truth)
    assert object_f1(separate_objects(truth > 0, image), truth) > max(unsplit, 0.93)
    assert object_f1(separate_objects(truth > 0), truth) > max(unsplit, 0.9)


def test_a_dark_line_parts_an_ellipse_and_texture_does_not():
    y, x = np.indices(PAIR.shape)
    mask = np.hypot((y - 25) / 15, (x - 35) / 28) < 1
    lined = mask * (1 - 0.6 * np.exp(-((x - 35) ** 2) / 8))
    texture = ndimage.gaussian_filter(NOISE, 2)
    images = (lined + NOISE, mask * (1 + 0.15 * texture / texture.std()))
    assert [separate_objects(mask, image).max() for image in images] == [2, 1]


def test_a_volume_with_thick_planes():
    truth, image = clumps("ovals", 100, (16, 80, 80), (4, 1, 1), radius=9)
    labels = separate_objects(truth > 0, nl.Cube(image, None, spacing=(2, 0.5, 0.5)))
    assert object_f1(labels, truth) > 0.9
    stacked = balls((16, 40, 40), (18, 20, 20, 14), (42, 20, 20, 14), spacing=(4, 1, 1))
    assert separate_objects(stacked, spacing=(4, 1, 1))[[4, 11], 20, 20].tolist() == [1, 2]


def test_one_large_object_stays_whole_and_leaves_the_small_ones():
    small = [(10, x, 5) for x in range(10, 300, 30)]
    mask = balls((300, 300), (165, 150, 125), *small)
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=mask.shape), 2)
    for image in (None, mask + 0.5 * texture):
        assert separate_objects(mask, image).max() == 11


def test_pinholes_split_nothing_and_stay_holes():
    mask = balls((60, 60), (30, 30, 22)) & ~balls((60, 60), (30, 30, 3), (20, 25, 2))
    np.testing.assert_array_equal(separate_objects(mask), mask)


@pytest.mark.parametrize("diameter", [None, 36])
def test_the_gaps_between_packed_discs_are_no_pinholes(diameter):
    y, x = (np.mgrid[:200, :230] - 25) / 18
    centres = [(row * 3**0.5, 2 * column + row % 2) for row in range(5) for column in range(5)]
    mask = np.any([np.hypot(y - down, x - across) < 1 for down, across in centres], axis=0)
    assert separate_objects(mask, diameter=diameter).max() == 25


def test_a_large_object_with_long_cracks_stays_whole():
    y, x = np.mgrid[:90, :300]
    mask = np.any([np.hypot(y - 45, x - at) < 20 for at in (120, 170, 220, 270)], axis=0)
    mask |= np.hypot(y - 45, x - 45) < 30
    mask[20:43, 43:47] = mask[47:70, 43:47] = False
    assert separate_objects(mask).max() == 5


def test_specks_do_not_set_the_size():
    large = balls((200, 200), (50, 50, 25), (140, 60, 22), (100, 150, 28))
    rng = np.random.default_rng(0)
    specks = (rng.random(large.shape) < 0.03) & ~ndimage.binary_dilation(large, iterations=3)
    labels = separate_objects(large | specks, large + rng.normal(0, 0.2, large.shape))
    np.testing.assert_array_equal(labels, ndimage.label(large)[0])


def test_a_bright_object_loses_its_glow_but_a_dim_one_keeps_its_body():
    shape = (60, 200)
    usual, bright = balls(shape, (30, 30, 12), (30, 70, 12)), balls(shape, (30, 110, 6))
    cell, spot = balls(shape, (30, 165, 20)), balls(shape, (30, 170, 5))
    image = ndimage.gaussian_filter(1.0 * usual + 20 * bright + cell + 10 * spot, 2)
    mask = image > 0.5
    labels, whole = (separate_objects(mask, image, trim_glow=on) > 0 for on in (True, False))
    np.testing.assert_array_equal(whole, mask)
    assert mask[:, 90:135].sum() > 2.3 * bright.sum()
    assert labels[:, 90:135].sum() == pytest.approx(bright.sum(), rel=0.35)
    np.testing.assert_array_equal(labels[:, np.r_[:90, 135:200]], mask[:, np.r_[:90, 135:200]])


@pytest.mark.parametrize("excess", [3, 10])
def test_bright_spots_split_nothing(excess):
    rng, centres = np.random.default_rng(2), np.mgrid[30:140:50, 30:140:50].reshape(2, -1).T
    cells = balls((160, 160), *((*centre, 20) for centre in centres))
    spots = balls(
        (160, 160), *((*at, 4) for at in centres.repeat(3, 0) + rng.uniform(-10, 10, (27, 2)))
    )
    image = ndimage.gaussian_filter(cells + excess * 1.0 * spots, 1) + rng.normal(
        0, 0.05, (160, 160)
    )
    np.testing.assert_array_equal(separate_objects(cells, image), ndimage.label(cells)[0])


def test_small_objects_and_those_at_the_border():
    mask = balls((60, 120), (3, 20, 12), (30, 60, 12), (30, 90, 6), (50, 10, 1))
    sizes = np.bincount(ndimage.label(mask)[0].ravel())[1:].tolist()

    def kept(**settings):
        return np.bincount(separate_objects(mask, **settings).ravel())[1:].tolist()

    assert kept(min_size=0) == sizes
    assert kept() == kept(min_size=sizes[2]) == sizes[:3]
    assert kept(min_size=sizes[2] + 1) == sizes[:2]
    assert kept(drop_border=True) == sizes[1:3]
    assert separate_objects(mask[None], drop_border=True).max() == 2


def test_the_diameter_settles_a_doubtful_neck():
    mask = balls((50, 70), (25, 25, 14), (25, 45, 14))
    assert [separate_objects(mask, diameter=size).max() for size in (28, 90)] == [2, 1]


def test_a_time_series_is_taken_frame_by_frame():
    masks = np.stack([PAIR, PAIR & False, PAIR[:, ::-1]])
    cube = nl.Cube((masks + NOISE)[np.newaxis], 0, axes="CTYX")
    labels = separate_objects(masks, cube)
    assert labels.max(axis=(1, 2)).tolist() == [2, 0, 2]
    np.testing.assert_array_equal(labels[0], separate_objects(PAIR, PAIR + NOISE))


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (7, 9), (2, 5, 6), (1, 9, 9)])
@pytest.mark.parametrize("share", [0, 0.3, 0.9, 1])
def test_any_mask_is_covered_by_connected_objects(shape, share, monkeypatch):
    rng = np.random.default_rng(0)
    mask = np.asfortranarray(rng.random(shape) < share)
    image = mask + rng.normal(0, 0.2, shape)
    labels = separate_objects(mask, image, min_size=0, trim_glow=False)
    np.testing.assert_array_equal(labels > 0, mask)
    for label in range(1, labels.max() + 1):
        assert ndimage.label(labels == label, np.ones((3,) * len(shape)))[1] == 1
    monkeypatch.setattr(basins, "CHUNK_PIXELS", 7)
    np.testing.assert_array_equal(
        separate_objects(mask * 255, image, min_size=0, trim_glow=False), labels
    )


@pytest.mark.parametrize(
    ("mask", "keywords", "error", "message"),
    [
        (PAIR + 1, {}, ValueError, "labels == 2"),
        (np.ones((2, 2, 2, 2)), {}, ValueError, "2 or 3 spatial axes"),
        (da.zeros((10**5, 10**5), dtype=bool), {}, ValueError, "coarser level"),
        (PAIR, {"image": PAIR.T}, ValueError, "image must have"),
        (PAIR, {"diameter": 0}, ValueError, "diameter must be"),
        (PAIR, {"min_sise": 3}, TypeError, "Did you mean 'min_size'"),
    ],
)
def test_bad_input_is_named(mask, keywords, error, message):
    with pytest.raises(error, match=message):
        separate_objects(mask, **keywords)
