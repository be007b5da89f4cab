"""A target that is given as a spectrum, from this image or from elsewhere."""

from dataclasses import replace

import numpy as np
import pytest

import napari_llpd as nl
from napari_llpd import samples
from tests.benchmarks.detection import auc, library_areas, miscalibrated

SCENE, CLASSES = samples.hyperspectral_scene(shape=(70, 80))
CUBE = replace(SCENE, data=SCENE.data * 1e4)


@pytest.fixture(scope="module")
def detector():
    return nl.TargetDetector(CUBE)


@pytest.mark.parametrize("label", [1, 5, 8], ids=["common", "dark", "rare"])
def test_the_unit_of_a_spectrum_does_not_matter(detector, label):
    spectrum = CUBE.data[:, label == CLASSES].mean(axis=1, dtype=float)
    expected = detector.score(spectrum=spectrum)
    for divisor in (100, 1e4):
        np.testing.assert_allclose(detector.score(spectrum=spectrum / divisor), expected, atol=1e-4)
    for divisor in (10, 65535, 1e4 / 255):
        assert auc(detector.score(spectrum=spectrum / divisor), label == CLASSES) > 0.93


def test_a_rare_bright_level_is_not_taken_for_another_unit():
    image = np.random.default_rng(0).normal(10, 0.3, (200, 200))
    image[50:52, 60:62] = 1000
    assert auc(nl.detect_target(image, spectrum=[1000]), image > 500) == 1


def test_a_scaled_file_with_its_target_in_reflectance(tmp_path):
    random = np.random.default_rng(0)
    materials = random.uniform(0.02, 0.95, (6, 4))
    quadrants = np.kron([[0, 1], [2, 3]], np.ones((16, 20), int))
    stored = materials[:, quadrants] * 1e4 + random.normal(0, 30, (6, 32, 40))
    stored.astype("<i2").tofile(tmp_path / "scaled.img")
    (tmp_path / "scaled.hdr").write_text(
        "ENVI\nsamples = 40\nlines = 32\nbands = 6\ndata type = 2\ninterleave = bsq\n"
        "byte order = 0\nreflectance scale factor = 10000\n"
    )
    detector = nl.TargetDetector(nl.read_cube(tmp_path / "scaled.hdr"))
    for quadrant, target in enumerate(materials.T):
        assert auc(detector.score(spectrum=target), quadrants == quadrant) == 1
    np.savetxt(tmp_path / "target.txt", materials[:, 0], "%.4f")
    assert (
        auc(detector.score(spectrum=nl.read_library(tmp_path / "target.txt")), quadrants == 0) == 1
    )


@pytest.mark.parametrize("label", range(1, 9))
def test_a_library_entry_from_another_instrument(detector, label):
    entry = samples.hyperspectral_library()[label - 1]
    spectrum = miscalibrated(entry.spectra[0, :1400:10], 0.05, np.random.default_rng(label))
    other = nl.Library(entry.names, entry.wavelengths[:1400:10], [100 * spectrum])
    assert auc(detector.score(spectrum=entry), label == CLASSES) > 0.97
    assert auc(detector.score(spectrum=other), label == CLASSES) > 0.85


def test_a_whole_library_is_refused(detector):
    with pytest.raises(ValueError, match=r"library\['crop'\]"):
        detector.score(spectrum=samples.hyperspectral_library())


def test_axes_of_length_one_change_nothing(detector):
    tall = nl.TargetDetector(replace(CUBE, data=CUBE.data[:, np.newaxis]))
    spectrum, rare = CUBE.data[:, 9, 9] ** 0.5, CLASSES == 8
    for found, expected in [
        (tall.score([(0, 9, 9)]), detector.score([(9, 9)])),
        (tall.score(rare[np.newaxis]), detector.score(rare)),
        (tall.score(spectrum=spectrum), detector.score(spectrum=spectrum)),
    ]:
        np.testing.assert_array_equal(found, expected[np.newaxis], strict=True)


def test_berlin_s_library_finds_potsdam_s_materials(data_folder):
    areas = library_areas(data_folder)["`detect_target`"]
    assert np.mean(areas) > 0.8
    assert min(areas) > 0.6
