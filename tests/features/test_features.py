import numpy as np
import pytest
from scipy.spatial.distance import pdist
from skimage.color import rgb2lab, rgb2luv
from sklearn.decomposition import PCA

from napari_llpd.features.settings import FeatureSettings
from napari_llpd.features.values import extract_features
from napari_llpd.images.cube import Cube
from tests.references import disc


def features_of(image, **settings):
    given = FeatureSettings(**settings)
    return extract_features(given.read(image), given)


def separation(feature, inside):
    return abs(feature[inside].mean() - feature[~inside].mean()) / feature[inside].std()


@pytest.fixture
def colours():
    image = np.random.default_rng(0).random((40, 40, 3))
    image[:2, :2], image[2:4, :2] = 0, 1
    return image


@pytest.mark.parametrize(("space", "reference"), [("lab", rgb2lab), ("luv", rgb2luv)])
@pytest.mark.parametrize("scale", [1, 4095, 1e-40, 1e60])
def test_colour_matches_scikit_image_in_any_units(colours, space, reference, scale):
    values = features_of(colours * scale, colour_space=space).values
    np.testing.assert_allclose(100 * np.moveaxis(values, 0, -1), reference(colours), atol=0.02)


def test_three_bands_that_are_not_colour_are_not_converted(colours):
    for features in (features_of(colours, rgb=False), features_of(colours.T, channel_axis=0)):
        assert features.feature_map.colour_space is None
        assert np.sort(features.values, axis=None) == pytest.approx(
            np.sort(colours, axis=None), abs=1e-6
        )


def test_alpha_is_no_feature_and_transparent_pixels_are_left_out(colours):
    alpha = np.random.default_rng(1).integers(0, 9, (40, 40))
    alpha[:4] = 1
    features = features_of(np.dstack([colours, alpha]), rgb=True)
    np.testing.assert_array_equal(features.valid, alpha > 0)
    np.testing.assert_allclose(
        features.values, features_of(colours).values * (alpha > 0), atol=1e-7
    )


def test_no_data_in_a_colour_picture_needs_all_channels():
    image = np.zeros((4, 4, 3), np.uint8)
    image[:2, :, 0] = 255
    assert features_of(image, no_data=0).valid[:, 0].tolist() == [True, True, False, False]


def test_a_large_offset_loses_no_detail():
    image, _ = disc()
    np.testing.assert_allclose(
        features_of(image + 1e9).values, features_of(image).values, atol=1e-5
    )


def test_useless_bands_are_left_out_but_a_sparse_one_is_kept():
    cube = np.random.default_rng(0).random((7, 200, 200))
    cube[1], cube[2], cube[3], cube[5] = 4, np.nan, -9, 0
    cube[5, 17, 23] = 1
    features = features_of(Cube(cube, 0, bad_bands=(6,), no_data=-9))
    assert features.feature_map.band_map.left_out == (1, 2, 3, 6)
    assert features.valid.all()
    assert features_of(cube, channel_axis=0, band_range=(3, 6)).feature_map.band_map.left_out == (
        3,
    )


def test_a_single_missing_value_is_filled_from_the_other_bands():
    image, _ = disc(0.01)
    cube = image + np.arange(5.0)[:, np.newaxis, np.newaxis]
    whole = features_of(cube, channel_axis=0)
    cube[2, 60, 70] = np.nan
    gapped = features_of(cube, channel_axis=0)
    assert gapped.valid.all()
    np.testing.assert_allclose(gapped.values, whole.values, atol=0.01)


def test_principal_components_match_scikit_learn():
    random = np.random.default_rng(0)
    amounts = random.random((10, 10, 3)).repeat(2, axis=0).repeat(2, axis=1)
    spectra = amounts.reshape(400, 3) * (3, 2, 1) @ random.random((3, 30))
    features = features_of(spectra.reshape(20, 20, 30), channel_axis=-1, n_components=2)
    found = pdist(features.values.reshape(2, -1).T) / features.feature_map.gain
    np.testing.assert_allclose(found, pdist(PCA(2).fit_transform(spectra)), atol=1e-3)


def test_minimum_noise_fraction_ignores_a_loud_noisy_band():
    image, inside = disc()
    cube = image + np.random.default_rng(0).normal(0, 0.05, (12, 128, 128))
    cube[4] += np.random.default_rng(1).normal(0, 20, (128, 128))
    pca, mnf = (
        features_of(cube, channel_axis=0, reduction=reduction, n_components=1).values[0]
        for reduction in ("pca", "mnf")
    )
    assert separation(pca, inside) < 1 < 10 < separation(mnf, inside)


def test_spectral_angle_ignores_brightness():
    random = np.random.default_rng(0)
    cube, shade = random.random((6, 20, 20)), random.uniform(0.1, 3, (20, 20))
    plain, shaded = (
        features_of(image, channel_axis=0, spectral_distance="angle").values
        for image in (cube, cube * shade)
    )
    np.testing.assert_allclose(plain, shaded, atol=1e-5)


def test_scaling_each_channel_rescues_a_dim_one():
    cube = np.stack([1000 * disc()[0], disc(seed=1)[0].T])
    joint, each = (
        features_of(cube, channel_axis=0, channel_scaling=scaling).values.std(axis=(1, 2))
        for scaling in ("joint", "each")
    )
    assert joint[1] / joint[0] == pytest.approx(1e-3, rel=0.05)
    assert each[1] / each[0] == pytest.approx(1, rel=0.05)
