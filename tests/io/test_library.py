import numpy as np
import pytest

import napari_llpd as nl
from napari_llpd.images.wavelengths import resample
from napari_llpd.io import library as module
from napari_llpd.io.library import Library, read_library

NAMES, BANDS = ("dry grass", "béton 2"), [450, 550, 650]
SPECTRA = [[0.1, 0.25, 0.2], [0.3, 0.35, 0.5]]
COLUMNS = "wavelength,dry grass,béton 2\n450,0.1,0.3\n550,0.25,0.35\n650,0.2,0.5\n"
ROWS = "name,450,550,650\ndry grass,0.1,0.25,0.2\nbéton 2,0.3,0.35,0.5\n"


def european(text):
    return text.replace(",", ";").replace(".", ",")


def cube_at(wavelengths, units="nm"):
    return nl.Cube(np.ones((len(wavelengths), 2, 2)), 0, np.array(wavelengths, float), units)


def write_sli(folder, spectra=SPECTRA, fields=""):
    np.array(spectra, ">f4").tofile(folder / "field.sli")
    (folder / "field.hdr").write_text(
        "ENVI\nsamples = 3\nlines = 2\nbands = 1\nfile type = ENVI Spectral Library\n"
        "data type = 4\ninterleave = bsq\nbyte order = 1\nwavelength units = Micrometers\n"
        f"wavelength = {{0.45, 0.55, 0.65}}\nspectra names = {{dry grass,\n béton 2}}\n{fields}",
        encoding="utf-8",
    )
    return folder / "field.sli"


def assert_is_the_library(library):
    assert library.names == NAMES
    np.testing.assert_allclose(library.wavelengths, BANDS)
    np.testing.assert_allclose(library.spectra, SPECTRA, rtol=1e-6)


@pytest.mark.parametrize("suffix", [".sli", ".hdr"])
def test_an_envi_library(tmp_path, suffix):
    assert_is_the_library(read_library(write_sli(tmp_path).with_suffix(suffix)))


def test_an_envi_library_s_gaps(tmp_path):
    path = write_sli(
        tmp_path, [[-1.23e34, 1, 2], [3, -9999, 4]], "data ignore value = -9999\nbbl = {1, 1, 0}"
    )
    nan = np.nan
    np.testing.assert_array_equal(read_library(path).spectra, [[nan, 1, nan], [3, nan, nan]])


@pytest.mark.parametrize(
    ("field", "message"),
    [("spectra names = {a, b, c}", "2 names"), ("file type = ENVI Standard", "is an image")],
)
def test_a_wrong_envi_header_is_named(tmp_path, field, message):
    with pytest.raises(ValueError, match=message):
        read_library(write_sli(tmp_path, fields=field))


FORMS = {
    "columns": COLUMNS,
    "rows": ROWS,
    "european columns": european(COLUMNS),
    "european rows": european(ROWS),
    "tabs": COLUMNS.replace(",", "\t"),
    "windows": COLUMNS.replace("\n", "\r\n"),
    "spaced": COLUMNS.replace(",", ", "),
    "titled": f"Field campaign 2024,,\nSamples:,2,\n,,\n{COLUMNS},,\nTotal,0.55,1.15\nEnd,,\n",
    "titled rows": f"Field campaign 2024\n\n{ROWS}Total,0.4,0.6,0.7\n\nChecked in May\n",
    "indented": "".join(f",{line}\n" for line in COLUMNS.splitlines()),
    "units row": COLUMNS.replace("2\n450", "2\n-,-,-\n450"),
    "micrometres": COLUMNS.replace("wavelength", "λ (µm)")
    .replace("50,", "5,")
    .replace("\n", "\n0.")[:-2],
    "per cent": "nm,dry grass,béton 2\n450,10%,30%\n550,25%,35%\n650,20%,50%\n",
    "band table": "band,center (nm),FWHM,dry grass,béton 2\n"
    "B1,450,9,.1,.3\nB2,550,9,.25,.35\nB3,650,9,.2,.5",
    "indexed": ",wl,dry grass,béton 2\n0,450,.1,.3\n1,550,.25,.35\n2,650,.2,.5",
    "ENVI plot": "ENVI ASCII Plot File [Mon May 6 2024]\nColumn 1: Wavelength\n"
    "Column 2: dry grass~~1\nColumn 3: béton 2~~2\n  450 .1 .3\n  550 .25 .35\n  650 .2 .5\n",
    "no corner": ROWS.replace("name", ""),
    "rows of wavelength": ROWS.replace("name", "Wavelength"),
    "rows with classes": "id,name,class,450 nm,550 nm,650 nm\n"
    "7,dry grass,low,.1,.25,.2\n9,béton 2,paved,.3,.35,.5",
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_tables_as_people_save_them(tmp_path, text):
    (path := tmp_path / "field.csv").write_bytes(text.encode())
    assert_is_the_library(read_library(path))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_spreadsheet_s_encodings(tmp_path, encoding):
    (path := tmp_path / "field.csv").write_text(european(COLUMNS), encoding=encoding)
    assert_is_the_library(read_library(path))


def test_an_exported_table_is_a_library(tmp_path):
    from napari_llpd.io.tables import write_csv

    labels = np.array([[1, 1], [2, 2]])
    cube = nl.Cube(np.transpose(SPECTRA)[:, labels - 1], 0, np.array(BANDS), "nm", spacing=(2, 2))
    names = dict(enumerate(NAMES, 1))
    write_csv(nl.measure(labels, cube, names=names, intensities=("mean", "sd")), tmp_path / "t.csv")
    assert_is_the_library(read_library(tmp_path / "t.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "0.23 0.57 0.4",
        "0.23, 0.57, 0.4",
        "0.23,0.57,0.4",
        "0,23 0,57 0,4",
        "0,23, 0,57, 0,4",
        "0,23;0,57;0,4",
        "0,23\t0,57\t0,4\n",
        "0,23\n0,57\n0,4",
        "reflectance\n0,23\n0,57\n0,4",
        "Sample 4, dry\n0.23\n0.57\n0.4",
        "tarp\t0.23\t0.57\t0.4",
        "[0.23 0.57\n 0.4 ]",
        "array([2.3e-01, 5.7e-01, 4.0e-01], dtype=float32)",
        "band,value\n1,0.23\n2,0.57\n3,0.4",
    ],
)
def test_a_pasted_spectrum(text):
    library = Library.from_text(text)
    assert library.wavelengths is None
    np.testing.assert_allclose(library.spectra, [[0.23, 0.57, 0.4]])


@pytest.mark.parametrize(
    "text",
    [
        "450 0,23\n550 0,57\n650 0,4",
        "# Wavelength (nm) Value\n450 0.23\n550 0.57\n650 0.4",
        "450,0.23\n550,0.57\n650,0.4",
        "0,45\t0,23\n0,55\t0,57\n0,65\t0,4",
        "Wavelength Reflectance\n 450   0.23\n 550   0.57\n 650   0.4",
        "450\t550\t650\n0.23\t0.57\t0.4",
    ],
)
def test_a_pasted_spectrum_with_wavelengths(text):
    library = Library.from_text(text)
    np.testing.assert_allclose(library.wavelengths, BANDS)
    np.testing.assert_allclose(library.spectra, [[0.23, 0.57, 0.4]])


def test_bare_rows_with_gaps():
    library = Library.from_text("400 410 420 430\nnan 3 2 1\n5 4 6 nan")
    np.testing.assert_array_equal(library.wavelengths, [400, 410, 420, 430])
    np.testing.assert_array_equal(library.spectra, [[np.nan, 3, 2, 1], [5, 4, 6, np.nan]])


def test_gaps_thousands_wavenumbers_and_numbers_for_names():
    library = Library.from_text("wavenumber;1;2\n10.000;1.234,5;#N/A\n4.000;;−2,5\n2.000;3;4")
    assert library.names == ("1", "2")
    np.testing.assert_allclose(library.wavelengths, [1000, 2500, 5000])
    np.testing.assert_array_equal(library.spectra, [[1234.5, np.nan, 3], [np.nan, -2.5, 4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "is empty"),
        ("grass and sand", "no numbers"),
        (COLUMNS.replace("0.35", "O.35"), r"Line 3 .* 'O.35'"),
        (ROWS.replace("0.35", "O.35"), r"Line 3 .* 'O.35'"),
        (COLUMNS.replace("650", "65O"), r"Line 4 .* '65O'"),
        (COLUMNS.replace("550", ""), r"Line 3 .* wavelength"),
        (ROWS.replace("450", ""), r"Line 1 .* wavelength"),
        (european(COLUMNS).replace("0,35", "0.35"), r"Line 3 .* comma for decimals"),
        ("nm\ta\n450\t1,234\n550\t987", r"Line 2 .* '1,234'.* thousands"),
        ("soil,tree\n0.1,0.1\n0.2,0.5\n0.3,0.2", "'soil' could be a spectrum or the wavelengths"),
        ("450,23\n550,57\n650,4", "decimal commas"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        Library.from_text(text)


@pytest.mark.parametrize("wrong", ["ca. 400", "~400", "inf"])
@pytest.mark.parametrize("line", [2, 3, 5])
def test_a_band_with_a_mistyped_wavelength_is_not_dropped(wrong, line):
    rows = ["wavelength,a,b", *(f"{400 + n},0.1,0.2" for n in range(4))]
    rows[line - 1] = f"{wrong},0.1,0.2"
    with pytest.raises(ValueError, match=f"Line {line}"):
        nl.Library.from_text("\n".join(rows))


def test_files_that_are_no_tables_are_refused(tmp_path, monkeypatch):
    (path := tmp_path / "book.xlsx").write_bytes(b"PK\3\4" + bytes(range(256)))
    with pytest.raises(ValueError, match="Save it as CSV"):
        read_library(path)
    monkeypatch.setattr(module, "MAX_TEXT_BYTES", 100)
    with pytest.raises(ValueError, match="MiB"):
        read_library(path)


def test_entries_are_chosen_by_name_or_number():
    library = Library.from_text(COLUMNS)
    assert library["béton 2"].names == library[-1].names == library[1:].names == NAMES[1:]
    np.testing.assert_array_equal(library[[1, "dry grass"]].spectra, SPECTRA[::-1])
    with pytest.raises(KeyError, match="most similar are 'dry grass'"):
        library["grass"]


@pytest.mark.parametrize(
    ("bands", "units"),
    [
        ([600, 500, 900], "nm"),
        ([0.6, 0.5, 0.9], None),
        (1e7 / np.array([600, 500, 900]), "Wavenumber"),
    ],
)
def test_resampling_heeds_the_unit(tmp_path, bands, units):
    library = read_library(write_sli(tmp_path), like=cube_at(bands, units))
    np.testing.assert_allclose(library.spectra[0], [0.225, 0.175, np.nan], rtol=1e-6)


def test_a_gap_is_not_bridged():
    known = np.r_[1000:1301:10, 1500:1801:10].astype(float)
    found = resample(known[np.newaxis], known, np.array([1205.0, 1302, 1400, 1803, 1830]))
    np.testing.assert_allclose(found[0], [1205, 1300, np.nan, 1800, np.nan], rtol=1e-3)


def test_a_fine_spectrum_is_averaged_over_each_band():
    known = np.arange(400.0, 700)
    rippled = 1 + 0.5 * (-1) ** known
    np.testing.assert_allclose(resample(rippled[np.newaxis], known, known[50:250:10]), 1, atol=1e-3)


def test_spectra_that_cannot_be_resampled_say_why():
    library = Library.from_text(COLUMNS)
    with pytest.raises(ValueError, match="450–650 nm and the image 8000–9000 nm"):
        library.resampled(cube_at([8, 9], "µm"))
    with pytest.raises(ValueError, match=r"4 bands.* the image has no wavelengths"):
        library.resampled(nl.Cube(np.ones((4, 2, 2)), 0))


def test_the_berlin_library(data_folder):
    library = read_library(data_folder / "files" / "library_berlin.sli")
    assert (library.spectra.shape, library.names[-1]) == ((75, 177), "water 2")
    np.testing.assert_allclose(library.wavelengths[[0, -1]], [460, 2409])
