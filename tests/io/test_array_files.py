import pickle

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import savemat
from scipy.sparse import eye_array

from napari_llpd import segment
from napari_llpd.io import AmbiguousFileError, can_read, read_cube
from tests.io.writers import write_envi, write_v73

pytestmark = pytest.mark.filterwarnings("error")

BANDS_FIRST = np.arange(12 * 4 * 5, dtype=np.uint16).reshape(12, 4, 5)
BANDS_LAST = BANDS_FIRST.transpose(1, 2, 0)
TRUTH = BANDS_FIRST[0] % 3
# MATLAB counts pixels down each column in turn.
FLAT = np.array([[band[y, x] for x in range(5) for y in range(4)] for band in BANDS_FIRST])

WRITERS = {
    "v5.mat": lambda path, variables: savemat(path, variables, do_compression=True),
    "v73.mat": write_v73,
    "arrays.npz": lambda path, variables: np.savez_compressed(path, **variables),
}
matlab_only = pytest.mark.parametrize("save", ["v5.mat", "v73.mat"], indirect=True)


@pytest.fixture(params=WRITERS)
def save(request, tmp_path):
    def write(**variables):
        WRITERS[request.param](tmp_path / request.param, variables)
        return tmp_path / request.param

    return write


def test_the_cube_opens_and_its_companions_stay_reachable(save):
    path = save(gt=TRUTH, rgb=BANDS_LAST[..., :3], cube=BANDS_LAST, note="text", wl=np.arange(12))
    cube = read_cube(path)
    assert_array_equal(cube.data, BANDS_FIRST, strict=True)
    assert cube.channel_axis == 0
    assert_array_equal(cube.wavelengths, np.arange(12))
    assert_array_equal(read_cube(path, "rgb").data, BANDS_FIRST[:3])
    assert_array_equal(read_cube(path, "gt").data, TRUTH, strict=True)
    assert read_cube(path, "gt").channel_axis is None
    with pytest.raises(ValueError, match=r"variable='note'.*'cube' \(12, 4, 5\)"):
        read_cube(path, "note")


def test_a_map_shows_that_bands_are_stored_first(save):
    assert_array_equal(read_cube(save(cube=BANDS_FIRST, gt=TRUTH)).data, BANDS_FIRST)


@pytest.mark.parametrize(
    ("a", "b", "shapes"),
    [
        (BANDS_LAST, BANDS_LAST[..., :10], [(12, 4, 5), (10, 4, 5)]),
        (BANDS_LAST, np.ones((8, 10, 2)), [(12, 4, 5), (2, 8, 10)]),
        (TRUTH, TRUTH, [(4, 5), (4, 5)]),
    ],
)
def test_rival_images_are_listed(save, a, b, shapes):
    with pytest.raises(AmbiguousFileError, match=r"'a' \(.*'b' \(.*variable=") as caught:
        read_cube(save(a=a, b=b))
    assert caught.value.candidates == dict(zip("ab", shapes, strict=True))
    assert pickle.loads(pickle.dumps(caught.value)).candidates == caught.value.candidates


@matlab_only
@pytest.mark.parametrize("flat", [FLAT, FLAT.T])
@pytest.mark.parametrize("size", [{"nRow": 4, "nCol": 5}, {"lines": 4.0, "cols": 5.0}])
def test_flat_cubes_are_folded(save, flat, size):
    path = save(Y=flat, A=FLAT[:2], labels=FLAT[:1], **size)
    assert_array_equal(read_cube(path).data, BANDS_FIRST)
    assert_array_equal(read_cube(path, "labels").data, BANDS_FIRST[0], strict=True)


@matlab_only
def test_fields_of_structs_are_found(save):
    path = save(scene={"cube": BANDS_LAST, "truth": {"map": TRUTH}})
    assert_array_equal(read_cube(path).data, BANDS_FIRST)
    assert_array_equal(read_cube(path, "scene.truth.map").data, TRUTH)


def test_cells_and_sparse_matrices_are_passed_over(tmp_path):
    cell = np.array([TRUTH, "text"], dtype=object)
    savemat(tmp_path / "a.mat", {"cell": cell, "sparse": eye_array(9).tocsc(), "gt": TRUTH})
    assert_array_equal(read_cube(tmp_path / "a.mat").data, TRUTH)


@pytest.mark.parametrize("array", [np.arange(5), np.ones((2,) * 4), TRUTH * 1j, np.ones((0, 3, 3))])
def test_a_file_without_an_image_says_so(save, array):
    with pytest.raises(ValueError, match="holds no image"):
        read_cube(save(array=array))


def test_a_file_cut_short_anywhere_says_so(save):
    path = save(cube=BANDS_LAST)
    whole = path.read_bytes()
    for length in np.linspace(0, len(whole) - 20, 30, dtype=int):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated"):
            read_cube(path)


def test_random_variables_give_an_image_or_name_the_file(save):
    rng = np.random.default_rng(0)
    names = ["a", "b", "rows", "cols", "H", "W", "wl"]
    shapes = [(1, 1), (1, 1), (1, 6), (6, 6), (3, 6), (2, 3), (2, 3, 6), (1, 1, 6), (6, 2, 1), (0,)]
    messages = []
    for _ in range(100):
        variables = {
            name: np.full(shapes[rng.integers(len(shapes))], rng.choice([2, 3, 2.5, np.nan, -1]))
            for name in rng.choice(names, 4).tolist()
        }
        path = save(**variables)
        try:
            cube = read_cube(path)
        except ValueError as error:
            messages.append(str(error))
        else:
            assert (cube.data.ndim, cube.channel_axis) in ((2, None), (3, 0))
    assert 0 < len(messages) < 100
    assert all(message.startswith(f"{path.name} holds") for message in messages)


@pytest.mark.parametrize("order", ["byx", "ybx", "yxb"])
@pytest.mark.parametrize("name", ["wavelength", "bands", "Wavelengths_nm"])
def test_wavelengths_show_where_the_bands_are(save, order, name):
    wavelengths = 400.0 + 10 * np.arange(12)
    stored = np.einsum(f"byx->{order}", BANDS_FIRST)
    # A white reference has a row for each column, so it fits the wrong reading too.
    cube = read_cube(save(cube=stored, white=np.ones((5, 12)), **{name: wavelengths}))
    assert_array_equal(cube.data, BANDS_FIRST)
    assert_array_equal(cube.wavelengths, wavelengths)


def test_band_numbers_are_not_wavelengths(save):
    cube = read_cube(save(cube=BANDS_FIRST, bands=np.arange(1, 13)))
    assert (cube.data.shape, cube.wavelengths) == ((12, 4, 5), None)


def test_plain_hdf5_is_read_as_it_is_stored(tmp_path):
    with h5py.File(tmp_path / "plain.mat", "w") as file:
        file["cube"] = BANDS_LAST
    assert_array_equal(read_cube(tmp_path / "plain.mat").data, BANDS_FIRST)


def test_stated_axes_replace_the_custom(tmp_path):
    np.save(tmp_path / "a.npy", BANDS_FIRST)
    cube = read_cube(tmp_path / "a.npy", axes="tyx")
    assert (cube.n_frames, cube.channel_axis) == (12, None)
    assert_array_equal(cube.frame(3).data, BANDS_FIRST[3])


@pytest.mark.parametrize("shape", [(10, 32, 32), (3, 40, 50), (9, 40, 640)])
def test_a_stack_of_pictures_is_not_taken_for_a_thin_cube(tmp_path, shape):
    np.save(tmp_path / "a.npy", np.zeros(shape))
    with pytest.raises(ValueError, match="several ways"):
        segment(read_cube(tmp_path / "a.npy"))
    assert read_cube(tmp_path / "a.npy", axes="TYX").n_frames == shape[0]


@pytest.mark.parametrize("shape", [(10, 64, 224), (8, 40, 50), (1, 64, 224), (20, 20, 200)])
def test_a_short_scan_has_its_bands_last(tmp_path, shape):
    np.save(tmp_path / "a.npy", np.zeros(shape, np.uint8))
    cube = read_cube(tmp_path / "a.npy")
    assert (cube.data.shape, cube.channel_axis) == ((shape[2], *shape[:2]), 0)


def test_npy_is_mapped_read_only(tmp_path):
    np.save(tmp_path / "a.npy", BANDS_LAST)
    data = read_cube(tmp_path / "a.npy").data
    assert_array_equal(data, BANDS_FIRST)
    assert isinstance(data, np.memmap)
    assert not data.flags.writeable


def test_pickled_objects_are_never_loaded(tmp_path):
    objects = np.full((3, 3), None)
    np.savez(tmp_path / "a.npz", objects=objects, gt=TRUTH)
    assert_array_equal(read_cube(tmp_path / "a.npz").data, TRUTH)
    np.save(tmp_path / "a.npy", objects)
    with pytest.raises(ValueError, match=r"not a \.npy file of numbers"):
        read_cube(tmp_path / "a.npy")


def test_images_are_told_from_other_files(tmp_path):
    write_envi(tmp_path)
    claimed = {"scene", "scene.hdr", "scene.img", "scene.MAT", "orphan.bil", "scene.tif", "a.png"}
    others = {"scene.csv", "scene.tif.aux.xml", "brain.hdr", "brain.img", "x.raw"}
    for name in claimed | others:
        (tmp_path / name).touch()
    names = claimed | others | {"missing.mat", ""}
    assert {name for name in names if can_read(tmp_path / name)} == claimed


def test_bad_arguments_are_named(tmp_path):
    (tmp_path / "a.czi").write_bytes(b"ZISRAWFILE")
    with pytest.raises(ValueError, match=r"a\.czi is of an unsupported format"):
        read_cube(tmp_path / "a.czi")
    with pytest.raises(ValueError, match="folder, but not a Zarr"):
        read_cube(tmp_path)
    with pytest.raises(ValueError, match=r"axes must have a letter .* \(4, 3, 5\)"):
        read_cube(write_envi(tmp_path), axes="TZYX")
    with pytest.raises(FileNotFoundError, match="nowhere"):
        read_cube(tmp_path / "nowhere.mat")
    with pytest.raises(ValueError, match="variable='cube' applies to"):
        read_cube(write_envi(tmp_path), "cube")
    with pytest.raises(TypeError, match="path must be"):
        read_cube(TRUTH)
