import csv

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import zarr
from skimage.measure import regionprops_table

import napari_llpd as nl
from napari_llpd.io.tables import write_csv
from napari_llpd.measurement import moments
from napari_llpd.measurement.tables import INTENSITIES, measure

NUMBERS = np.array([0, 0, 3, 7, -1, 2**40, 2**31])


def blocks(shape, seed=0, side=5):
    rng = np.random.default_rng(seed)
    coarse = rng.choice(NUMBERS, [-(-length // side) for length in shape])
    return coarse[np.ix_(*(np.arange(length) // side for length in shape))]


def ellipsoid(radii, spacing):
    reach = [int(radius / step) + 2 for radius, step in zip(radii, spacing, strict=True)]
    grid = np.ogrid[tuple(slice(-far, far + 1) for far in reach)]
    return sum((g * s / r) ** 2 for g, s, r in zip(grid, spacing, radii, strict=True)) <= 1


def test_a_table_solved_by_hand():
    labels = np.array([[0, 5, 5, 0], [0, 5, 5, 0], [9, 0, 0, 0]])
    image = nl.Cube(
        np.arange(12).reshape(3, 4),
        None,
        spacing=(2, 0.5),
        origin=(10, 100),
        units=("µm", "µm"),
        file_name="a.tif",
    )
    table = measure(labels, image, names={9: "dot"})
    expected = {
        "label": [5, 9],
        "name": ["", "dot"],
        "size": [4, 1],
        "centre y": [0.5, 2],
        "centre x": [1.5, 0],
        "area (µm²)": [4, 1],
        "centre y (µm)": [11, 14],
        "centre x (µm)": [100.75, 100],
        "share": [0.8, 0.2],
        "mean 0": [3.5, 8],
        "file": ["a.tif", "a.tif"],
    }
    assert {name: table[name].tolist() for name in expected} == expected
    assert [name for name in table if name in expected] == list(expected)


@pytest.mark.parametrize(
    ("shape", "n_channels", "axis"),
    [((37, 41), 2, 0), ((37, 41), 20, -1), ((9, 14, 17), 2, 1), ((4, 5, 6, 7), 2, 0)],
)
def test_every_label_matches_numpy(shape, n_channels, axis, monkeypatch):
    monkeypatch.setattr(moments, "PART_PIXELS", 400)
    monkeypatch.setattr(moments, "SLAB_VALUES", 300)
    labels, rng = blocks(shape, side=3), np.random.default_rng(1)
    values = rng.normal(1e9, 1, (n_channels, *shape))
    values[rng.random(values.shape) < 0.05] = np.nan
    table = measure(labels, np.moveaxis(values, 0, axis).copy(), intensities=INTENSITIES)
    assert table["label"].tolist() == sorted(set(NUMBERS) - {0})
    references = np.nanmean, np.nanstd, np.nanmin, np.nanmax, np.nansum
    for index, label in enumerate(table["label"]):
        inside, row = labels == label, table.iloc[index]
        assert row["size"] == inside.sum()
        assert row.filter(like="centre").tolist() == pytest.approx(np.argwhere(inside).mean(axis=0))
        for kind, reference in zip(INTENSITIES, references, strict=True):
            expected = reference(values[:, inside], axis=1)
            np.testing.assert_allclose(row.filter(regex=f"^{kind} "), expected, 1e-14, 1e-6)


@pytest.mark.parametrize("lazy", ["labels", "image", "both", "mask"])
@pytest.mark.parametrize("shape", [(70, 90), (7, 50, 40)])
def test_tiles_change_nothing(lazy, shape, monkeypatch):
    monkeypatch.setattr(moments, "automatic_tile_size", lambda _: 23)
    labels, rng = blocks(shape), np.random.default_rng(0)
    image, mask = rng.random((*shape, 2)), rng.random(shape) < 0.9
    expected = measure(labels, image, mask=mask, intensities=INTENSITIES)
    assert expected["size"].sum() == np.count_nonzero(labels * mask)
    if lazy in ("labels", "both"):
        labels = zarr.array(labels, chunks=(11,) * len(shape))
    if lazy in ("image", "both"):
        image = da.from_array(image, 30)
    if lazy == "mask":
        mask = da.from_array(mask, 16)
    pd.testing.assert_frame_equal(
        measure(labels, image, mask=mask, intensities=INTENSITIES), expected
    )


def test_each_chunk_is_computed_once(monkeypatch):
    monkeypatch.setattr(moments, "automatic_tile_size", lambda _: 20)
    calls = []
    labels = da.ones((60, 60), chunks=20, dtype=int).map_blocks(
        lambda block: calls.append(1) or block, meta=np.empty((0, 0), int)
    )
    assert measure(labels)["size"].tolist() == [3600]
    assert len(calls) == 9


@pytest.mark.parametrize("dtype", [bool, "u1", ">i2", "u8", "f2", "f8"])
def test_labels_of_any_type(dtype):
    labels = np.asfortranarray((blocks((20, 30)) == 3).astype(dtype))
    labels.flags.writeable = False
    pd.testing.assert_frame_equal(measure(labels), measure(labels.astype(int)), check_dtype=False)


def test_the_largest_label_and_gaps_in_the_labels():
    assert measure(np.full((2, 2), 2**64 - 1, np.uint64))["label"].tolist() == [2**64 - 1]
    for labels in (np.array([[np.nan, 2]]), np.ma.masked_equal([[5, 2]], 5)):
        assert measure(labels)[["label", "size"]].to_numpy().tolist() == [[2, 1]]


@pytest.mark.parametrize("shape", [(8, 9), (3, 8, 9)])
def test_no_labels_give_the_same_columns_and_no_rows(shape):
    empty, full = (measure(np.full(shape, label), np.ones(shape), spacing=2) for label in (0, 1))
    assert (len(empty), list(empty)) == (0, list(full))


def test_missing_values_count_for_size_but_not_for_means():
    labels, image = np.array([[1, 1, 1, 2]]), np.array([[4, -9, np.inf, -9]])
    table = measure(labels, image, no_data=-9, intensities=INTENSITIES)
    assert table["size"].tolist() == [3, 1]
    assert table.iloc[0, -5:].tolist() == [4, 0, 4, 4, 4]
    assert table.iloc[1, -5:].isna().all()


def test_means_stay_stored_values_and_gain_calibrated_ones():
    data = np.array([[[10, 30]], [[5, 7]]])
    cube = nl.Cube(data, 0, band_names=("a", "b"), gains=[0.1, -2], offsets=[1, 0])
    row = measure([[1, 1]], cube, intensities=INTENSITIES).iloc[0]
    assert row[["mean a", "mean b"]].tolist() == [20, 6]
    assert row.filter(regex="calibrated .* a").tolist() == [3, 1, 2, 4, 6]
    assert row.filter(regex="calibrated .* b").tolist() == [-12, 2, -14, -10, -24]
    assert measure([[1, 1]], nl.Cube(data, 0, gains=[1, 1])).columns[-1] == "mean 1"


@pytest.mark.parametrize("axes", ["TCYX", "CTYX", "TYXC"])
def test_a_time_series_has_a_row_for_each_frame_and_label(axes):
    labels = np.stack([blocks((10, 12), 0), np.zeros((10, 12), int), blocks((10, 12), 2)])
    values = np.random.default_rng(0).random((3, 2, 10, 12))
    data = np.einsum(f"TCYX->{axes}", values)
    cube = nl.Cube(data, axes.index("C"), axes=axes, frame_interval=1.5, time_units="min")
    table = measure(labels, cube)
    assert set(zip(table["frame"], table["time (min)"], strict=True)) == {(0, 0), (2, 3)}
    last = table[table["frame"] == 2].iloc[:, 2:].reset_index(drop=True)
    pd.testing.assert_frame_equal(last, measure(labels[2], values[2]))
    assert measure(labels[2], cube).groupby("frame").size().tolist() == [len(last)] * 3
    described = nl.Cube(labels, None, axes="TYX", frame_interval=1.5, time_units="min")
    pd.testing.assert_frame_equal(measure(described), table.iloc[:, :-2])
    pd.testing.assert_frame_equal(measure(described, values, channel_axis=1), table)


def test_an_axis_of_length_one_leaves_an_area():
    labels = blocks((20, 30))
    flat = measure(labels, spacing=6.5, units="µm")
    plane = measure(labels[None], spacing=(1, 6.5, 6.5), units="µm")
    pd.testing.assert_frame_equal(plane[flat.columns], flat)
    assert not plane["centre z"].any()


def test_units_that_differ_between_axes():
    cube = np.ones((2, 2, 2), int)
    table = measure(cube, spacing=(500, 2, 2), units=("nanometer", "micrometer", "um"))
    assert table["volume (µm³)"][0] == pytest.approx(16)
    assert table["centre z (nm)"][0] == 250
    assert not any("volume" in name for name in measure(cube, spacing=2, units=(None, "m", "m")))
    assert measure(cube, spacing=2)["volume (unit³)"][0] == 64


def test_levels_of_a_pyramid_agree():
    coarse = blocks((20, 30), side=3)
    fine = coarse.repeat(4, axis=0).repeat(4, axis=1)
    tables = [
        measure(nl.Cube(data, None, spacing=(step,) * 2, origin=(step / 2,) * 2, units=("m",) * 2))
        for data, step in ((coarse, 4.0), (fine, 1.0))
    ]
    same = ["area (m²)", "centre y (m)", "centre x (m)", "share", "length (m)", "width (m)"]
    pd.testing.assert_frame_equal(tables[0][same], tables[1][same])


@pytest.mark.parametrize("spacing", [(1, 1), (1.5, 0.5)])
def test_the_shape_of_an_ellipse(spacing):
    row = measure(ellipsoid((30, 60), spacing), spacing=spacing, units="m").iloc[0]
    expected = {"length (m)": 120, "width (m)": 60, "perimeter (m)": 290.65, "elongation": 2}
    expected |= {"diameter (m)": 84.85}
    assert row[list(expected)].to_dict() == pytest.approx(expected, rel=0.03)
    assert row["circularity"] == pytest.approx(0.841, rel=0.06)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2.5, 0.5, 0.5)])
def test_the_shape_of_a_sphere(spacing):
    row = measure(ellipsoid((20.3,) * 3, spacing), spacing=spacing, units="m").iloc[0]
    expected = dict.fromkeys(["length (m)", "width (m)", "diameter (m)"], 40.6)
    expected |= {"surface (m²)": np.pi * 40.6**2, "sphericity": 1}
    assert row[list(expected)].to_dict() == pytest.approx(expected, rel=0.02)


def test_shapes_match_scikit_image():
    labels = np.searchsorted(np.unique(NUMBERS), blocks((60, 70)))
    theirs = regionprops_table(labels, properties=["perimeter_crofton", "axis_major_length"])
    table = measure(labels)
    np.testing.assert_allclose(table["perimeter (px)"], theirs["perimeter_crofton"], rtol=1e-9)
    np.testing.assert_allclose(
        table["length (px)"] ** 2 - 16 / 12, theirs["axis_major_length"] ** 2
    )


@pytest.mark.parametrize(
    ("labels", "keywords", "error", "message"),
    [
        (np.full((4, 4), 0.5), {}, ValueError, "whole numbers; got 0.5"),
        (np.full((4, 4), np.inf), {}, ValueError, "whole numbers; got inf"),
        (np.ones(4, int), {}, ValueError, "labels must have at least two axes"),
        (np.ones((0, 4), int), {}, ValueError, "one pixel"),
        (np.full((4, 4), "a"), {}, TypeError, "labels must be"),
        ("labels.tif", {}, TypeError, "read_cube"),
        (np.ones((4, 4)), {"image": np.ones((4, 5))}, ValueError, r"shape \(4, 4\)"),
        (np.ones((4, 4)), {"image": np.ones((4, 4, 4))}, ValueError, "channel_axis=0 or"),
        (np.ones((4, 4)), {"image": np.ones((4, 4), complex)}, TypeError, "image must be"),
        (np.ones((4, 4)), {"mask": np.ones((4, 5))}, ValueError, "mask must have"),
        (np.ones((4, 4)), {"names": ["a"]}, TypeError, "names must map"),
        (np.ones((4, 4)), {"intensities": "median"}, ValueError, "among"),
        (np.ones((4, 4)), {"units": "m"}, ValueError, "needs spacing"),
        (np.ones((4, 4)), {"spacing": 1, "units": ["m"] * 3}, ValueError, "units must be"),
        (
            np.ones((2, 4, 4)),
            {"image": nl.Cube(np.ones((3, 4, 4)), None, axes="TYX")},
            ValueError,
            "3 frames; got 2",
        ),
    ],
)
def test_bad_input_is_named(labels, keywords, error, message):
    with pytest.raises(error, match=message):
        measure(labels, **keywords)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    cube = nl.Cube(-np.ones((1, 1, 4)), 0, band_names=("=1+1",), file_name="@a.tif")
    names = {1: "=1+1", 2: "<b>x</b>", 3: " -2+3", 4: 'a;"b",\nc'}
    write_csv(measure([[1, 2, 3, 4]], cube, names=names).assign(**{"+own": 1}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == ["'=1+1", "<b>x</b>", "' -2+3", names[4]]
    assert [rows[0][name] for name in ("file", "mean =1+1", "'+own")] == ["'@a.tif", "-1.0", "1"]


def test_a_failed_export_keeps_the_older_file(tmp_path):
    (tmp_path / "t.csv").write_text("older")
    with pytest.raises(UnicodeEncodeError):
        write_csv(pd.DataFrame({"name": ["\ud800"]}, dtype=object), tmp_path / "t.csv")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("t.csv", "older")]


def test_a_file_of_labels_brings_its_names_and_units(tmp_path):
    labels = blocks((20, 30)) % 5
    like = nl.Cube(labels, None, axes="YX", spacing=(2.0, 2.0), units=("µm", "µm"))
    path = nl.write_labels(tmp_path / "labels.ome.tif", labels, like=like, names={3: "gland"})
    table = measure(nl.read_cube(path)).set_index("name")
    assert table.loc["gland", "area (µm²)"] == 4 * np.count_nonzero(labels == 3)
