import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import napari_llpd as nl
from tests.io.awkward import CASES, assert_quadrants, built

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
_BUILT_ONLY = ("plain_hdf5.mat", "two_channels.ome.zarr")


def check(path):
    cube, case = nl.read_cube(path), CASES[path.name]
    for field, expected in case.fields.items():
        assert_equal(cube.data.shape if field == "shape" else getattr(cube, field), expected, field)
    if path.suffix == ".mat":
        assert len(cube.wavelengths) == 13
    if path.suffix == ".btf":
        assert len(set(cube.band_names)) == 10
    assert cube.file_name == path.name
    assert_quadrants(nl.segment(cube, 4).labels, case.n_missing)


@pytest.mark.parametrize("name", CASES)
def test_four_segments_find_the_quadrants(tmp_path, name):
    check(built(name, tmp_path))


@pytest.mark.parametrize("name", [name for name in CASES if name not in _BUILT_ONLY])
def test_the_same_in_files_from_other_writers(data_folder, name):
    check(data_folder / "awkward" / name)


@pytest.mark.parametrize("name", [name for name in CASES if not name.endswith((".hdr", ".zarr"))])
def test_a_file_cut_short_anywhere_says_so(tmp_path, name):
    path = built(name, tmp_path)
    whole = path.read_bytes()
    for length in np.linspace(0, 0.75 * len(whole), 12, dtype=int):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=f"{name}.*truncated"):
            nl.read_cube(path)


def test_a_reflectance_finds_its_quadrant_in_scaled_integers(tmp_path):
    cube = nl.read_cube(built("scaled_reflectance.hdr", tmp_path))
    reflectance = cube.data[:, :16, :20].mean(axis=(1, 2)) * cube.gains
    assert 0.1 < reflectance.min() < reflectance.max() < 1
    score = nl.detect_target(cube, spectrum=reflectance)
    assert score[:16, :20].min() > max(score[16:].max(), score[:, 20:].max())


def test_enmap_has_its_wavelengths_and_its_map(data_folder):
    cube = nl.read_cube(data_folder / "files/enmap_potsdam_tile_128_0.tif")
    assert (cube.data.shape, cube.no_data, cube.crs) == ((224, 32, 32), -32768, "EPSG:32633")
    assert (cube.wavelengths[0], cube.wavelength_units) == (418.24, "Nanometers")
    assert_allclose(cube.gains, 1e-4)


def test_the_mouse_brain_has_its_voxels(data_folder):
    cube = nl.read_cube(data_folder / "microscopy/mouse_brain_2ch.tif")
    assert (cube.axes, cube.spacing, cube.units) == ("ZCYX", (5, 2, 2), ("µm",) * 3)
