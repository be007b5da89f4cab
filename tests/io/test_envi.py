import re
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from napari_llpd.io import can_read, read_cube
from tests.io.writers import CUBE, DTYPES, write_envi

BANDS = """description = {A scene,
  at 20 °C}
wavelength units = µm
wavelength = {0.4, 0.5,
 0.6, 0.7}
band names = {a, =1+1, <b>x</b>, Ж%41}
bbl = {1, 0, 1.0, 0.0}
data ignore value = -9999"""


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("interleave", ["bsq", "bil", "bip", "Bil"])
@pytest.mark.parametrize("order", "<>")
def test_every_layout_gives_the_same_cube(tmp_path, interleave, order):
    for offset, dtype in enumerate(DTYPES):
        folder = tmp_path / dtype
        folder.mkdir()
        cube = read_cube(write_envi(folder, CUBE.astype(order + dtype), interleave, offset))
        assert_array_equal(cube.data, CUBE)
        assert (cube.channel_axis, cube.data.dtype) == (0, np.dtype(order + dtype))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", " \t\n\n  ").encode(),
        lambda text: text.replace(" = ", "=").strip().encode(),
        lambda text: text.replace(" = ", "\t=\t").encode(),
        lambda text: text.replace("= {", "=\n{").encode(),
        lambda text: text.replace("}", ",\n} ; checked").encode(),
        lambda text: text.replace("\n", "\n  ; lines = {9\n").encode(),
        lambda text: re.sub(r"(?m)^[a-z ]+ =", lambda key: key[0].title(), text).encode(),
        lambda text: b"\n" + text.encode().replace("°".encode(), b"\xb0"),
    ],
)
def test_headers_as_people_save_them(tmp_path, change):
    header = write_envi(tmp_path, extra=BANDS)
    header.write_bytes(change(header.read_text(encoding="utf-8")))
    cube = read_cube(header)
    assert_array_equal(cube.data, CUBE)
    assert_array_equal(cube.wavelengths, [0.4, 0.5, 0.6, 0.7])
    assert cube.band_names == ("a", "=1+1", "<b>x</b>", "Ж%41")
    assert (cube.wavelength_units, cube.bad_bands, cube.no_data) == ("µm", (1, 3), -9999)


@pytest.mark.parametrize(
    ("name", "units"),
    [("{}.5 Nanometers", "Nanometers"), ("Band 7 ({}.5nm)", "nm"), ("Band {}", None)],
)
def test_wavelengths_in_band_names(tmp_path, name, units):
    names = ", ".join(name.format(400 + band) for band in range(4))
    cube = read_cube(write_envi(tmp_path, extra=f"band names = {{{names}}}"))
    assert cube.wavelength_units == units
    assert_array_equal(cube.wavelengths, [400.5, 401.5, 402.5, 403.5] if units else None)


@pytest.mark.parametrize(
    ("text", "stored"), [("-9999.9", -9999.9), ("-3.40282e+38", np.finfo("f4").min)]
)
def test_the_ignore_value_equals_the_stored_float(tmp_path, text, stored):
    data = np.full((2, 3, 3), stored, np.float32)
    cube = read_cube(write_envi(tmp_path, data, extra=f"data ignore value = {text}"))
    assert float(cube.data[0, 0, 0]) == cube.no_data


def test_one_band_is_a_grey_picture(tmp_path):
    cube = read_cube(write_envi(tmp_path, CUBE[:1]))
    assert cube.channel_axis is None
    assert_array_equal(cube.data, CUBE[0], strict=True)


def test_the_data_is_mapped_read_only_and_not_copied(tmp_path):
    header = write_envi(tmp_path, interleave="bil")
    read_cube(header)
    edit(header, "lines = 3", "lines = 3000000")
    with (tmp_path / "scene.img").open("r+b") as file:
        file.truncate(CUBE.nbytes * 1_000_000)
    tracemalloc.start()
    data = read_cube(header).data
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < data.nbytes / 10
    assert not data.flags.writeable
    assert_array_equal(data[:, :3], CUBE)


@pytest.mark.parametrize(
    ("data_name", "header_name"),
    [
        ("scene", "scene.hdr"),
        ("scene.bsq", "scene.bsq.hdr"),
        ("scene.rfl", "scene.hdr"),
        ("SCENE.RAW", "SCENE.HDR"),
        ("v1.2 [a].dat", "v1.2 [a].hdr"),
        ("v1.2", "v1.2.hdr"),
    ],
)
def test_either_file_of_the_pair_opens(tmp_path, data_name, header_name):
    header = write_envi(tmp_path, data_name=data_name).rename(tmp_path / header_name)
    header.with_suffix(".sta").write_text("statistics")
    for path in (header, tmp_path / data_name):
        assert_array_equal(read_cube(str(path)).data, CUBE)


def test_a_header_with_two_data_files_names_both(tmp_path):
    write_envi(tmp_path, CUBE + 1, data_name="scene.raw")
    with pytest.raises(ValueError, match=r"scene\.img or scene\.raw"):
        read_cube(write_envi(tmp_path))
    assert_array_equal(read_cube(tmp_path / "scene.raw").data, CUBE + 1)


def test_a_file_that_only_shares_the_name_is_not_read_as_data(tmp_path):
    write_envi(tmp_path)
    (tmp_path / "scene.csv").write_text("1,2\n" * 100)
    assert not can_read(tmp_path / "scene.csv")
    with pytest.raises(ValueError, match="not the ENVI data file"):
        read_cube(tmp_path / "scene.csv")


@pytest.mark.parametrize(
    ("gone", "opened", "message"),
    [("img", "hdr", "data file of scene.hdr is missing"), ("hdr", "img", "no ENVI header")],
)
def test_a_missing_half_is_named(tmp_path, gone, opened, message):
    write_envi(tmp_path).with_suffix(f".{gone}").unlink()
    with pytest.raises(FileNotFoundError, match=message):
        read_cube(tmp_path / f"scene.{opened}")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lines = 3", "lines = 4", "truncated.*120 bytes.*160"),
        ("ENVI", "#?RADIANCE", "not an ENVI header"),
        ("lines = 3", "", "'lines' is missing"),
        ("lines = 3", "lines = 0", "'lines' is '0'"),
        ("interleave = bsq", "", "'interleave' is missing.*bsq, bil, bip"),
        ("byte order = 0", "byte order = big", "'byte order' is 'big'"),
        ("data type = 2", "data type = 7", "'data type' is '7'"),
        ("data type = 2", "data type = 6", "complex"),
        ("1.0, 0.0}", "1}", "'bbl'.*4 numbers"),
        ("-9999", "-9999,5", "'data ignore value'"),
        ("0.0}", "0.0", "never closed"),
        ("0.7}", "0.7", "never closed"),
        ("°C}", "°C", "never closed"),
        ("ENVI", "ENVI\nfile type = ENVI Spectral Library", "spectral library"),
        ("ENVI", "ENVI\nfile type = TIFF", "Open that file itself"),
        ("ENVI", "ENVI\nfile compression = 1", "compressed"),
        ("ENVI", "ENVI\nmajor frame offsets = {8, 0}", "frame offsets"),
    ],
)
def test_a_refusal_names_its_cause(tmp_path, old, new, message):
    header = write_envi(tmp_path, extra=BANDS)
    edit(header, old, new)
    with pytest.raises(ValueError, match=message):
        read_cube(header)


@pytest.mark.parametrize(
    ("old", "new", "message", "dropped"),
    [
        ("byte order = 0", "", "little-endian", None),
        ("0.4, 0.5", "0,4, 0,5", "wavelengths are left out", "wavelengths"),
        ("a, =1+1,", "", "'band names'", "band_names"),
    ],
)
def test_a_doubt_is_a_warning(tmp_path, old, new, message, dropped):
    header = write_envi(tmp_path, extra=BANDS)
    edit(header, old, new)
    with pytest.warns(UserWarning, match=message):
        cube = read_cube(header)
    assert_array_equal(cube.data, CUBE)
    assert dropped is None or getattr(cube, dropped) is None


def test_more_data_than_described_is_a_warning(tmp_path):
    header = write_envi(tmp_path)
    edit(header, "bands = 4", "bands = 3")
    with pytest.warns(UserWarning, match="end of scene.img is ignored"):
        assert_array_equal(read_cube(header).data, CUBE[:3])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_mangled_header_gives_a_consistent_cube_or_names_the_file(tmp_path):
    header = write_envi(tmp_path, CUBE.astype("f4"), extra=BANDS)
    tokens = re.findall(rb"\w+|\W", header.read_bytes())
    spare = [*tokens, b"", b"nan", b"inf", b"1e999", b"-1", b"9" * 30, b"{}", b";", b"\0", b"\xff"]
    rng = np.random.default_rng(0)
    opened, messages = 0, []
    for _ in range(1000):
        mangled = tokens.copy()
        for place in rng.integers(len(tokens), size=rng.integers(1, 4)):
            mangled[place] = spare[rng.integers(len(spare))]
        header.write_bytes(b"".join(mangled))
        try:
            cube = read_cube(header)
        except (ValueError, OSError) as error:
            messages.append(str(error))
            continue
        opened += 1
        for per_band in (cube.wavelengths, cube.band_names):
            assert per_band is None or len(per_band) == len(cube.data)
    assert [message for message in messages if "scene." not in message] == []
    assert 100 < opened < 900
