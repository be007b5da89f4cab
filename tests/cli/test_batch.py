import os
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_array_equal
from skimage.draw import disk

import napari_llpd as nl
from napari_llpd.cli import work
from napari_llpd.cli.inputs import find_files, named
from napari_llpd.cli.main import main
from napari_llpd.io import stored
from tests.io.awkward import UTM, assert_quadrants, built, quadrants, write_geotiff

CENTRES = [(16, 16), (16, 33), (46, 20), (44, 60), (14, 64)]


def nuclei(count, seed=0):
    """Discs, of which the first two touch."""
    image = np.random.default_rng(seed).normal(200, 10, (64, 80))
    for centre in CENTRES[:count]:
        image[disk(centre, 9)] += 1000
    return image.astype("u2")


def save(path, image, axes="YX"):
    path.parent.mkdir(parents=True, exist_ok=True)
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(path, image, ome=True, metadata={"axes": axes, **sizes})


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for count in (3, 4, 5):
        save(tmp_path / f"in/field{count}.tif", nuclei(count, count))
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def classifier(tmp_path):
    strokes = np.zeros((64, 80), int)
    strokes[30, :], strokes[16, 10:22] = 3, 7
    nl.Classifier().fit(nuclei(3), strokes, names={7: "=nucleus"}).save(tmp_path / "cells.llpd")
    return "cells.llpd"


def run(*arguments, command="segment -n 2"):
    return main([*command.split(), *map(str, arguments), "--out", "out"])


def labels(name):
    return nl.read_cube(f"out/{name}").data


def states(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("*_labels*")}


def table(name="table"):
    return pd.read_csv(f"out/{name}.csv")


def test_each_file_gets_labels_and_all_get_one_table(out, capsys):
    assert run("in") == 0
    printed = capsys.readouterr()
    assert "3 labelled" in printed.out
    assert not printed.err, "a log gets no progress bar"
    shown = {path.name for path in out.iterdir() if not path.name.startswith(".")}
    assert shown == {"table.csv", "classes.llpd", *(f"field{n}_labels.tif" for n in (3, 4, 5))}
    rows = table().groupby("file")
    assert list(rows.groups) == ["field3.tif", "field4.tif", "field5.tif"]
    assert (rows["area (µm²)"].sum() == 64 * 80 / 4).all()
    cube = nl.read_cube(out / "field4_labels.tif")
    assert cube.spacing == (0.5, 0.5)
    assert (
        rows.get_group("field4.tif")["size"].tolist() == np.bincount(cube.data.ravel())[1:].tolist()
    )


def test_a_material_has_one_label_in_every_file(tmp_path):
    spectra = np.random.default_rng(0).uniform(1000, 9000, (6, 3))
    layouts = [(0, 0, 0, 1), (2, 1, 1, 1), (2, 2, 0, 2), (1, 1, 1, 1)]
    truths = [np.repeat(layout, 12)[None].repeat(40 + n, 0) for n, layout in enumerate(layouts)]
    for n, truth in enumerate(truths):
        noise = np.random.default_rng(n).normal(0, 30, (6, *truth.shape))
        write_geotiff(tmp_path / f"tile{n}.tif", (spectra[:, truth] + noise).astype("i2"))
    assert run("tile*.tif", command="segment -n 3") == 0
    found = np.concatenate([labels(f"tile{n}_labels.tif").ravel() for n in range(4)])
    shares = pd.crosstab(np.concatenate([t.ravel() for t in truths]), found, normalize="index")
    assert sorted(shares.idxmax(axis=1)) == [1, 2, 3]
    assert shares.max(axis=1).min() > 0.98
    assert nl.read_cube("out/tile0_labels.tif").transform == UTM["transform"]


def test_another_exposure_is_no_other_material(tmp_path):
    for n, (gain, offset) in enumerate([(1, 0), (0.2, 0), (1, 4000), (3, 0), (0.5, 9000)]):
        save(tmp_path / f"exposed/{n}.tif", (nuclei(5, n) * gain + offset).astype("u2"))
    assert run("exposed") == 0
    found = np.array([labels(f"{n}_labels.tif") for n in range(5)])
    assert np.mean((found == found[0, 16, 16]) == (nuclei(5) > 700), axis=(1, 2)).min() > 0.98


def test_a_material_that_one_file_of_many_has_is_found(tmp_path):
    for n in range(60):
        image = nuclei(3, n)
        image[34:60, 40:76] += np.uint16(400 * (n == 37))
        save(tmp_path / f"many/{n:02}.tif", image)
    assert run("many", command="segment -n 3") == 0
    rare = table().query(f"label == {labels('37_labels.tif')[45, 60]} and size > 500")
    assert rare["file"].tolist() == ["37.tif"]


def test_separately_gives_what_segment_gives(images):
    assert run("in", "--separately", "--region-size", 5, "--format", "ome.zarr") == 0
    expected = nl.segment(nl.read_cube(images / "field4.tif"), 2, region_size=5).labels
    assert_array_equal(labels("field4_labels.ome.zarr"), expected)


def test_unlike_files_are_segmented_on_their_own(images, capsys):
    for name in ("scaled_reflectance.hdr", "cmyk.jpg"):
        built(name, images)
    assert run(*sorted(images.iterdir()), command="segment -n 4") == 0
    assert "cmyk.jpg: It was segmented on its own" in capsys.readouterr().err
    assert_quadrants(labels("scaled_reflectance_labels.tif"))
    rows = table().set_index("file")
    assert rows.index.nunique() == 5
    assert rows.loc["scaled_reflectance.hdr", "area (m²)"].sum() == 32 * 40 * 900
    assert rows.loc["field3.tif", "area (m²)"].isna().all()


def test_a_classifier_is_applied_and_its_objects_are_counted(images, classifier):
    assert run("in", "--objects==nucleus", command=f"apply {classifier}") == 0
    expected = nl.Classifier.load(classifier).predict(nl.read_cube(images / "field5.tif"))
    assert_array_equal(labels("field5_labels.tif"), expected)
    assert nl.read_cube("out/field5_labels.tif").class_names == {7: "=nucleus"}
    assert set(table().query("label == 7")["name"]) == {"'=nucleus"}
    assert table("objects").groupby("file").size().tolist() == [3, 4, 5]
    assert labels("field5_objects.tif").max() == 5


def test_the_nuclei_are_counted_in_each_frame_of_each_movie(tmp_path):
    for name, counts in {"a": (2, 0, 4), "b": (5, 3)}.items():
        frames = np.stack([nuclei(count, count) for count in counts])
        tifffile.imwrite(tmp_path / f"{name}.tif", frames, photometric="minisblack")
    assert run("a.tif", "b.tif", "--axes", "TYX", "--objects", "brightest") == 0
    assert nl.read_cube("out/a_labels.tif").axes == "TYX"
    counts = table("objects").groupby(["file", "frame"]).size()
    assert counts.to_dict() == {("a.tif", 0): 2, ("a.tif", 2): 4, ("b.tif", 0): 5, ("b.tif", 1): 3}


def test_bad_files_are_reported_and_the_rest_go_on(images, capsys):
    (images / "cut.tif").write_bytes((images / "field3.tif").read_bytes()[:4000])
    tifffile.imwrite(images / "stack.tif", quadrants(6))
    save(images / "blank.tif", np.full((9, 9), np.nan, "f4"))
    assert run("in", "nowhere.tif") == 1
    printed = capsys.readouterr()
    assert "3 labelled, 4 failed" in printed.out
    for cause in ("cut.tif is truncated", "State the axes", "does not exist", "Failed: blank.tif"):
        assert cause in printed.err
    assert table()["file"].nunique() == 3


def test_files_with_one_stem_keep_their_own_results(tmp_path, out):
    for count, name in enumerate(["a/x.tif", "b/X.tif", "b/x.ome.tif", "c/x.tif"], 1):
        save(tmp_path / name, nuclei(count))
    assert run("a", "b", "--objects", "brightest") == 0
    first = states(out)
    # In a later run, and with the whole folder's files, each still has its own.
    assert run("c", "--objects", "brightest") == run("a/x.tif", "--objects", "brightest") == 0
    assert first.items() < states(out).items()
    assert sorted(table("objects").groupby("file").size()) == [1, 2, 3, 4]


def test_names_differ_whatever_the_paths(tmp_path):
    rng = np.random.default_rng(0)
    parts = (["a", "a_b", "a/b", "A", "."], ["x", "b_x", "x_tif", "X.ome"], [".tif", ".png"])
    for _ in range(200):
        names = {"{}/{}{}".format(*map(rng.choice, parts)) for _ in range(8)}
        items = named(list({tmp_path / name for name in names}))
        assert (
            len({item.stem.lower() for item in items})
            == len({i.title for i in items})
            == len(items)
        )


def test_each_image_is_taken_once(images):
    for name in ("loose_header.hdr", "esri.hdr", "two_channels.ome.zarr"):
        built(name, images)
    (images / "field3.tif.aux.xml").touch()
    expected = {"esri.hdr", "loose_header.hdr", "two_channels.ome.zarr"}
    expected |= {f"field{count}.tif" for count in (3, 4, 5)}
    for given in (["in"], ["in/*", "in/../in/field3.tif"]):
        assert sorted(path.name for path in find_files(given)) == sorted(expected)


def test_results_beside_the_images_are_not_taken_for_images(images):
    for _ in range(2):
        assert main(["segment", "in", "-n", "2", "--out", "in", "--format", "hdr"]) == 0
    assert pd.read_csv(images / "table.csv")["file"].nunique() == 3


def test_an_interrupted_batch_resumes_with_the_same_results(out, monkeypatch):
    run("in")
    expected, whole = labels("field5_labels.tif"), table()
    shutil.rmtree(out)
    with monkeypatch.context() as patch:

        def measure(found, cube, **keywords):
            if cube.file_name == "field4.tif":
                raise KeyboardInterrupt
            return nl.measure(found, cube, **keywords)

        patch.setattr(work, "measure", measure)
        assert run("in") == 130
    assert table()["file"].unique().tolist() == ["field3.tif"]
    before = states(out)
    assert run("in") == 0
    assert states(out)["field3_labels.tif"] == before["field3_labels.tif"]
    assert_array_equal(labels("field5_labels.tif"), expected)
    pd.testing.assert_frame_equal(table(), whole)


def test_a_killed_batch_resumes(images, out):
    for n in range(30):
        shutil.copy(images / "field3.tif", images / f"more{n}.tif")
    arguments = ["segment", "in", "-n", "2", "--separately", "--out", "out"]
    command = [sys.executable, "-m", "napari_llpd", *arguments]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and len(states(out)) < 3:
            time.sleep(0.005)
        process.send_signal(signal.SIGTERM)
    assert process.returncode != 0
    assert main(arguments) == 0
    assert table()["file"].nunique() == len(states(out)) == 33
    assert not list(out.glob(".partial*"))


def test_only_what_is_missing_is_made_again(images, out, capsys):
    run("in")
    (out / "field3_labels.tif").unlink()
    (out / "table.csv").unlink()
    before = states(out)
    save(images / "field2.tif", nuclei(2))
    assert run("in") == 0
    assert "2 labelled, 2 done before" in capsys.readouterr().out
    assert before.items() < states(out).items()
    assert len({labels(f"field{count}_labels.tif")[16, 16] for count in (2, 3, 4, 5)}) == 1
    assert table()["file"].nunique() == 4


def test_other_settings_or_another_classifier_are_not_mixed_in(out, classifier, capsys):
    run("in")
    before = states(out)
    assert run("in", command="segment -n 3") == 2
    assert "n segments was 2" in capsys.readouterr().err
    assert run("in", command=f"apply {classifier}") == 2
    assert states(out) == before
    assert run("in/field3.tif", "--overwrite", command=f"apply {classifier}") == 0
    assert table()[["file", "label"]].to_numpy().tolist() == [["field3.tif", 3], ["field3.tif", 7]]
    assert run("in/field4.tif", command=f"apply {classifier}") == 1

    changed = nl.Classifier.load(classifier)
    changed.names[3] = "glass"
    changed.save(classifier)
    assert run("in/field3.tif", command=f"apply {classifier}") == 2


def test_nothing_is_overwritten_unless_asked(images, out, capsys):
    out.mkdir()
    (out / "field3_labels.tif").write_text("drawn by hand")
    assert run("in") == 1
    assert (out / "field3_labels.tif").read_text() == "drawn by hand"
    save(images / "field4.tif", nuclei(1))
    os.utime(images / "field4.tif", (0, 0))
    assert run("in/field4.tif") == 1
    assert "has changed" in capsys.readouterr().err

    edited = (out / "table.csv").read_bytes() + b"my,notes\n"
    (out / "table.csv").write_bytes(edited)
    assert run("in") == 2
    assert (out / "table.csv").read_bytes() == edited
    assert run("in", "--overwrite") == 0
    assert np.bincount(labels("field4_labels.tif").ravel())[1:].min() < 300
    assert table()["file"].nunique() == 3


def test_labels_never_replace_one_of_the_images(images):
    shutil.copy(images / "field3.tif", images / "field3_labels.tif")
    assert main(["segment", "in", "-n", "2", "--out", "in", "--overwrite"]) == 1
    assert (images / "field3_labels.tif").read_bytes() == (images / "field3.tif").read_bytes()


def test_memory_does_not_grow_with_the_files(tmp_path, classifier):
    peaks = []
    for count in (1, 3, 20):
        for n in range(count):
            save(tmp_path / f"{count}/{n}.tif", np.tile(nuclei(5), (3, 3)))
        tracemalloc.start()
        assert main(["apply", classifier, str(count), "--out", f"out{count}"]) == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_a_cluster_gives_the_same_results(images, out, monkeypatch):
    from distributed import LocalCluster

    # The one worker thread must both wait for a lazy file's tiles, and compute them.
    monkeypatch.setattr(stored, "MAX_EAGER_BYTES", 64 * 80 * 2)
    save(images / "large.tif", np.tile(nuclei(5), (2, 2)))
    (images / "bad.tif").write_text("no image")
    assert run("in") == 1
    expected = table()
    shutil.rmtree(out)
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        assert run("in", "--scheduler", cluster.scheduler_address) == 1
        assert cluster.workers[0].state.executed_count >= 5
    pd.testing.assert_frame_equal(table(), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("segment in -n 0", "from 1 to 1000"),
        ("segment in --objects nuclei", "brightest, or a number"),
        ("segment in -n 2 --objects 3", "from 1 to 2"),
        ("segment in --drop-border", "needs a class"),
        ("segment empty", "no image"),
        ("apply missing.llpd in", "missing.llpd"),
        ("apply in/field3.tif in", "field3.tif"),
        ("apply cells.llpd in --objects gland", "3, 7 (=nucleus)"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(out, capsys, classifier, arguments, message):
    (out.parent / "empty").mkdir()
    try:
        status = main([*arguments.split(), "--out", "out"])
    except SystemExit as stop:
        status = stop.code
    assert status == 2
    assert message in capsys.readouterr().err
    assert not out.exists()


@pytest.mark.parametrize("command", [[], ["segment"], ["apply"]])
def test_the_helps_examples_parse(capsys, command):
    from napari_llpd.cli.main import _parser, _recipe

    with pytest.raises(SystemExit):
        main([*command, "--help"])
    examples = capsys.readouterr().out.partition("examples:")[2].strip().splitlines()
    assert len(examples) >= 3
    for example in examples:
        _recipe(vars(_parser().parse_args(example.split()[1:])))
