"""Files as instruments and data sets have them, against reads that share no code with ours."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import loadmat

from napari_llpd.io import read_cube


@pytest.mark.filterwarnings("ignore:.*no byte order")
@pytest.mark.parametrize(
    ("name", "dtype", "shape", "order", "first_wavelength"),
    [
        ("corn-kernel-hyperspectral.raw", "<u2", (31, 580, 43), "ybx", 366.551),
        ("ang20170323t202244_rdn_7000-7010", "<f4", (10, 425, 10), "ybx", 376.86),
        ("ang20160910t185702_2rdn_img", "<f4", (425, 25, 30), "byx", 376.44),
        ("salinasA_bip_be.img", ">i2", (83, 86, 224), "yxb", None),
    ],
)
def test_envi_files(data_folder, name, dtype, shape, order, first_wavelength):
    path = data_folder / "files" / name
    expected = np.einsum(f"{order}->byx", np.fromfile(path, dtype).reshape(shape))
    for cube in (read_cube(path), read_cube(path.with_suffix(".hdr"))):
        assert_array_equal(cube.data, expected)
        assert first_wavelength == (None if cube.wavelengths is None else cube.wavelengths[0])


def test_salinas_is_the_same_in_three_formats(data_folder):
    expected = read_cube(data_folder / "scenes/SalinasA_corrected.mat").data
    assert_array_equal(read_cube(data_folder / "files/salinasA_v73.mat").data, expected)
    cube = read_cube(data_folder / "files/salinasA_bip_be.hdr")
    good = np.delete(cube.data, cube.bad_bands, axis=0)
    valid = good[0] != cube.no_data
    assert np.sum(~valid) == 120
    assert_array_equal(good[:, valid], expected[:, valid])


def test_jasper_lies_the_same_way_as_its_abundances(data_folder):
    path = data_folder / "scenes/Jasper.mat"
    stored = loadmat(path)
    mixed = np.einsum("yxm,mb->byx", stored["S_GT"], stored["GT"])
    data = read_cube(path).data
    assert np.corrcoef(data[100].ravel(), mixed[100].ravel())[0, 1] > 0.9
    assert np.corrcoef(data[100].T.ravel(), mixed[100].ravel())[0, 1] < 0.5


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("scenes/Indian_pines_corrected.npy", np.load),
        ("scenes/paviaU_srusc_crop.npz", lambda path: np.load(path)["cube"]),
        ("scenes/SalinasA.mat", lambda path: loadmat(path)["salinasA"]),
        *[
            (f"targets/{scene}.mat", lambda path: loadmat(path, mat_dtype=True)["data"])
            for scene in ("Sandiego", "Sandiego2", "abu-airport-1", "abu-beach-4")
        ],
    ],
)
def test_scenes(data_folder, name, load):
    path = data_folder / name
    assert_array_equal(read_cube(path).data, load(path).transpose(2, 0, 1))


@pytest.mark.parametrize("name", ["library_berlin.hdr", "library_berlin.sli"])
def test_a_spectral_library_is_named(data_folder, name):
    with pytest.raises(ValueError, match="spectral library"):
        read_cube(data_folder / "files" / name)
