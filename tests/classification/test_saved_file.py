import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import napari_llpd as nl
from tests.classification.pictures import DISC_POINTS, disc, disc_strokes, quadrants


@pytest.fixture
def saved(tmp_path):
    classifier = nl.Classifier().fit(disc()[0], disc_strokes(), names={2: "=1+1 <b>µ</b>"})
    classifier.colours[9] = (1, 2, 3)
    classifier.save(tmp_path / "disc.llpd")
    return classifier, tmp_path / "disc.llpd"


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    change(entries)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path


def test_a_loaded_classifier_is_the_saved_one_and_goes_on_learning(saved):
    classifier, path = saved
    loaded = nl.Classifier.load(str(path))
    assert (loaded.names, loaded.colours) == (classifier.names, classifier.colours)
    assert np.array_equal(loaded.strokes_on(disc()[0]), disc_strokes())
    other = 3 * disc((80, 40), seed=1)[0]
    for _ in range(2):
        for image in (disc()[0], other):
            np.testing.assert_array_equal(
                loaded.predict_proba(image), classifier.predict_proba(image)
            )
        for each in (loaded, classifier):
            each.teach(other, {3: [(5, 120)]})


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"channel_scaling": "each", "band_range": (2, 12), "no_data": np.nan},
        {"spectral_distance": "angle", "reduction": "mnf", "features": "values"},
        {"tile_size": 32, "spacing": (2, 1), "no_data": 0},
    ],
)
def test_settings_and_band_reduction_are_kept(tmp_path, settings):
    cube, points, _ = quadrants()
    cube[0] = 0
    classifier = nl.Classifier(channel_axis=-1, **settings).fit(cube, points)
    classifier.save(tmp_path / "cube.llpd")
    loaded = nl.Classifier.load(tmp_path / "cube.llpd")
    for image in (cube, cube[::-1] * 1.5):
        np.testing.assert_array_equal(loaded.predict_proba(image), classifier.predict_proba(image))


def test_work_is_saved_before_there_are_two_classes(tmp_path):
    with pytest.raises(ValueError, match="nothing to save"):
        nl.Classifier().save(tmp_path / "one.llpd")
    nl.Classifier().teach(disc()[0], {1: [(5, 5)]}).save(tmp_path / "one.llpd")
    loaded = nl.Classifier.load(tmp_path / "one.llpd")
    assert loaded.teach(disc(seed=1)[0], {2: [(60, 70)]}).classes == (1, 2)


def test_a_function_is_asked_for_again(tmp_path):
    image, path = disc()[0], tmp_path / "function.llpd"
    classifier = nl.Classifier(np.square).fit(image, DISC_POINTS)
    classifier.save(path)
    with pytest.raises(ValueError, match="features=function"):
        nl.Classifier.load(path)
    loaded = nl.Classifier.load(path, features=np.square)
    np.testing.assert_array_equal(loaded.predict_proba(image), classifier.predict_proba(image))
    with pytest.raises(ValueError, match=r"2 features, and .* taught with 1"):
        nl.Classifier.load(path, features=lambda each: np.stack([each, each])).predict(image)


def test_a_newer_version_is_refused_by_name(saved):
    newer = json.dumps({"format": "napari-llpd classifier", "version": 2})
    path = rewritten(saved[1], lambda entries: entries.update({"classifier.json": newer}))
    with pytest.raises(ValueError, match=r"disc\.llpd has format version 2.*Upgrade"):
        nl.Classifier.load(path)


def test_damage_is_reported_or_harmless(saved):
    classifier, path = saved
    whole, image = path.read_bytes(), disc(seed=1)[0]
    for content in (b"", b"some text", whole[: len(whole) // 2], whole[:-10]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"disc\.llpd is damaged"):
            nl.Classifier.load(path)
    errors = []
    for place in [*range(0, len(whole), 3001), *range(len(whole) - 1500, len(whole), 61)]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        try:
            loaded = nl.Classifier.load(path)
        except ValueError as error:
            errors.append(str(error))
        else:
            np.testing.assert_array_equal(
                loaded.predict_proba(image), classifier.predict_proba(image)
            )
    assert len(errors) > 20
    assert all("is damaged" in error for error in errors)


@pytest.mark.parametrize(
    "change",
    [
        lambda entries: entries.pop("machine/weights.npy"),
        lambda entries: entries.update({"machine/offset.npy": entries["machine/biases.npy"]}),
    ],
)
def test_missing_and_misfitting_arrays_are_reported(saved, change):
    with pytest.raises(ValueError, match="is damaged"):
        nl.Classifier.load(rewritten(saved[1], change))


def test_numpy_reads_the_file_without_pickle(saved):
    with np.load(saved[1], allow_pickle=False) as archive:
        assert json.loads(archive["classifier.json"])["version"] == 1
        arrays = [archive[name] for name in archive if name != "classifier.json"]
    assert {array.dtype.kind for array in arrays} == {"f", "i"}


def test_a_failed_save_leaves_the_older_file(saved, monkeypatch):
    def full_disk(*_, **__):
        raise OSError("No space left on device")

    classifier, path = saved
    before = path.read_bytes()
    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        classifier.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_dinov2_is_saved_by_the_hash_of_its_weights(tmp_path, dinov2):
    (image, classes), path = disc(), tmp_path / "network.llpd"
    classifier = nl.Classifier("dinov2", feature_scale=1).fit(image, disc_strokes())
    classifier.save(path)
    labels = nl.Classifier.load(path).predict(image.T)
    assert np.array_equal(labels, classifier.predict(image.T))
    assert np.mean(labels == classes.T) > 0.98

    def other_weights(entries):
        document = json.loads(entries["classifier.json"])
        document["dinov2"]["weights_sha256"] = "0" * 64
        entries["classifier.json"] = json.dumps(document)

    with pytest.raises(ValueError, match="weights with the SHA-256 0000"):
        nl.Classifier.load(rewritten(path, other_weights))


@pytest.mark.parametrize("name", ["colour", "cube", "volume"])
def test_files_of_version_1_keep_their_meaning(name):
    """Never save these again. If this fails, the features have changed under users' files."""
    path = Path(__file__).parent / "version_1" / f"{name}.llpd"
    classifier = nl.Classifier.load(path)
    with np.load(path.with_suffix(".npz")) as arrays:
        expected = dict(arrays)
    other = expected["other"]
    assert (classifier.names, classifier.colours[1]) == ({1: "first", 2: "second, µ"}, (10, 20, 30))
    assert np.array_equal(classifier.predict(other), expected["labels"])
    np.testing.assert_allclose(
        classifier.predict_proba(other), expected["probabilities"], atol=2e-3
    )
    assert np.array_equal(classifier.strokes_on(expected["taught"]), expected["strokes"])
    rows = classifier.lessons[0].rows
    classifier.teach(expected["taught"], expected["strokes"])
    np.testing.assert_allclose(classifier.lessons[0].rows, rows, atol=1e-3)
