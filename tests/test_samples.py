import numpy as np
import pytest

from napari_llpd.samples import CLASS_NAMES, hyperspectral_scene


@pytest.fixture(scope="module")
def scene():
    return hyperspectral_scene()


def mean_spectra(cube, classes):
    return np.array([cube.data[:, classes == i + 1].mean(axis=1) for i in range(len(CLASS_NAMES))])


@pytest.mark.parametrize("shape", [(48, 48), (48, 300), (130, 50)])
def test_every_seed_has_every_class_and_a_rare_target(shape):
    for seed in range(15):
        cube, classes = hyperspectral_scene(seed, shape, n_bands=6)
        assert cube.data.shape == (6, *shape)
        assert cube.data.dtype == np.float32
        assert np.unique(classes).tolist() == list(range(1, len(CLASS_NAMES) + 1))
        assert 4 <= np.sum(classes == len(CLASS_NAMES)) <= 45


def test_the_seed_decides_the_scene(scene):
    np.testing.assert_array_equal(hyperspectral_scene()[0].data, scene[0].data)
    assert np.mean(hyperspectral_scene(seed=1)[1] == scene[1]) < 0.5


def test_plants_have_a_red_edge_and_water_is_dark_in_the_infrared(scene):
    spectra = dict(zip(CLASS_NAMES, mean_spectra(*scene), strict=True))
    red, infrared = np.searchsorted(scene[0].wavelengths, [660, 850])
    assert spectra["crop"][infrared] > 5 * spectra["crop"][red]
    assert spectra["soil"][infrared] < 2 * spectra["soil"][red]
    assert spectra["water"][infrared] < spectra["water"][red] < 0.1


def test_classes_describe_the_spectra_but_for_some_mixed_pixels(scene):
    cube, classes = scene
    errors = [(cube.data - mean[:, None, None]) ** 2 for mean in mean_spectra(cube, classes)]
    nearest = np.argmin([np.delete(e, cube.bad_bands, axis=0).sum(axis=0) for e in errors], axis=0)
    assert 0.9 < np.mean(nearest + 1 == classes) < 1


def test_the_bad_bands_are_the_noisy_ones(scene):
    roughness = np.median(np.abs(np.diff(scene[0].data)), axis=(1, 2))
    assert scene[0].bad_bands
    assert tuple(np.flatnonzero(roughness > 0.05)) == scene[0].bad_bands


@pytest.mark.parametrize(
    ("argument", "value"),
    [("shape", (10, 100)), ("shape", 100), ("shape", (60.5, 60)), ("n_bands", 0)],
)
def test_bad_sizes_are_named(argument, value):
    with pytest.raises(ValueError, match=f"{argument} must be"):
        hyperspectral_scene(**{argument: value})
