import dask.array as da
import numpy as np
import pytest

import napari_llpd as nl

Y, X = np.mgrid[:96, :120]
DISC = np.hypot(Y - 44, X - 64) < 30
# Only a digit that no method would notice tells the disc from its ground.
IMAGE = (np.random.default_rng(0).integers(1000, size=DISC.shape) * 2 + DISC).astype(np.uint16)


def parity(image):
    return image % 2


def cells(image):
    return parity(image).reshape(24, 4, 30, 4).mean(axis=(1, 3))


def accuracy(features, image=IMAGE, **keywords):
    labels = nl.segment(image, 2, preset="regions", features=features, **keywords).labels
    return ((np.asarray(labels).squeeze() == 2) == DISC).mean()


@pytest.mark.parametrize(
    "function",
    [
        parity,
        lambda image: np.stack([1e-9 * cells(image), 0 * cells(image)]),
        lambda image: np.stack([1e6 + 1e6 * cells(image)] * 5, axis=-1),
        lambda image: np.where(Y % 10 + X % 10, parity(image), np.nan),
    ],
    ids=["one for each pixel", "features first", "features last", "with gaps"],
)
def test_the_functions_features_decide(function):
    assert accuracy(function) > 0.93 > 0.8 > accuracy("values")


def test_a_function_works_in_tiles():
    assert accuracy(parity, da.from_array(IMAGE), tile_size=60) > 0.93


def test_a_function_gets_a_copy_of_the_image_as_it_was_given():
    image, seen = np.stack([IMAGE, IMAGE[::-1]])[:, np.newaxis], []

    def function(given):
        seen.append(given.copy())
        given //= 2
        return seen[0][:1] % 2

    assert accuracy(function, image, channel_axis=0) > 0.93
    np.testing.assert_array_equal(seen[0], image, strict=True)


@pytest.mark.parametrize(
    ("returned", "error", "message"),
    [
        (None, TypeError, "real numbers; got NoneType"),
        (np.zeros(5), ValueError, r"\(features, \*cells\).*got shape \(5,\)"),
        (np.zeros((1, 8, 6, 6)), ValueError, r"got shape \(1, 8, 6, 6\)"),
        (np.zeros((0, 6, 6)), ValueError, "got shape"),
        (np.full((2, 6, 6), np.nan), ValueError, "NaN or infinite everywhere"),
    ],
)
def test_a_useless_return_value_is_named(returned, error, message):
    with pytest.raises(error, match=message):
        accuracy(lambda image: returned)


def test_a_misspelt_choice_lists_the_others():
    with pytest.raises(ValueError, match="'dinov2', or a function; got 'dino'"):
        accuracy("dino")


def test_recuts_strokes_and_colours_reuse_the_features():
    calls = []
    result = nl.segment(IMAGE, 2, preset="regions", features=lambda x: calls.append(1) or parity(x))
    strokes = np.zeros(DISC.shape, int)
    strokes[44, 64], strokes[5, 5] = 2, 1
    assert ((result.recut(5).refine(strokes).labels == 2) == DISC).mean() > 0.9
    colours = result.feature_colours
    assert (colours.shape, colours.dtype) == ((96, 120, 3), np.uint8)
    assert colours[44, 64, 0] > colours[5, 5, 0] + 100
    assert len(calls) == 1
    assert nl.segment(IMAGE).feature_colours is None
