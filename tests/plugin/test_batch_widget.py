import threading

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_llpd as nl
from napari_llpd.plugin.jobs import Job
from napari_llpd.plugin.widgets.batch import BatchWidget
from napari_llpd.plugin.widgets.segment.widget import SegmentWidget
from tests.plugin.driving import choose, close, quadrants, run, settle, wait_until


@pytest.fixture
def widget(model, tmp_path):
    (tmp_path / "in").mkdir()
    for seed in range(3):
        tifffile.imwrite(tmp_path / f"in/{seed}.tif", quadrants(seed=seed)[0])
    widget = BatchWidget(model)
    widget.images.value, widget.out.value = str(tmp_path / "in"), f'"{tmp_path / "out"}"'
    yield widget
    close(widget)


def test_a_classifier_is_applied_and_a_bad_file_is_named(widget, tmp_path):
    assert run(widget) == "Choose a classifier's file."
    image, truth = quadrants()
    nl.Classifier().fit(image, truth, names={1: "dark"}).save(tmp_path / "a.llpd")
    (tmp_path / "in/<b>bad.tif").write_text("no image")
    widget.use_classifier(tmp_path / "a.llpd", tmp_path)
    assert settle(widget) == "4 images found."
    widget.objects.value = "dark"
    assert run(widget).startswith("3 labelled, 1 failed")
    assert widget.problems.value.startswith("<b>bad.tif is truncated")
    assert np.mean(nl.read_cube(tmp_path / "out/2_labels.tif").data == truth) > 0.98
    assert len(pd.read_csv(tmp_path / "out/objects.csv")) == 3
    shown = widget.table.model()
    assert (shown.rowCount(), shown.index(0, 0).data(), shown.index(0, 2).data()) == (
        12,
        "0.tif",
        "dark",
    )


def test_a_results_settings_are_carried_over(widget, model, tmp_path):
    model.add_image(quadrants()[0])
    segment = SegmentWidget(model)
    segment.counter.set(3)
    run(segment)
    close(segment)
    choose(widget.method, "segment")
    widget.counter.set(2)
    assert run(widget).startswith("3 labelled")
    choose(widget.like, model.layers[-1].name)
    assert "n segments was 2" in run(widget)
    widget.overwrites.value = True
    assert run(widget).startswith("3 labelled")
    assert not widget.overwrites.value
    assert pd.read_csv(tmp_path / "out/table.csv")["label"].tolist() == [1, 2, 3] * 3


def test_run_resumes_after_cancel(widget, tmp_path):
    for seed in range(3, 20):
        tifffile.imwrite(tmp_path / f"in/{seed}.tif", quadrants(seed=seed)[0])
    choose(widget.method, "segment")
    widget.run()
    wait_until((tmp_path / "out/1_labels.tif").exists)
    widget.cancel()
    settle(widget)
    assert len(list(tmp_path.glob("out/*.tif"))) < 20
    assert "done before" in run(widget)
    assert pd.read_csv(tmp_path / "out/table.csv")["file"].nunique() == 20


def test_closing_the_dock_stops_a_run_and_keeps_what_is_done(widget, tmp_path, monkeypatch):
    def pausing(job, stage):
        if stage and stage.startswith("File 3"):
            reached.set()
            released.wait(30)
        watch(job, stage)

    watch, reached, released = Job._watch, threading.Event(), threading.Event()
    monkeypatch.setattr(Job, "_watch", pausing)
    choose(widget.method, "segment")
    widget.run()
    wait_until(reached.is_set)
    widget.native_parent_changed.emit(None)
    released.set()
    settle(widget)
    assert pd.read_csv(tmp_path / "out/table.csv")["file"].nunique() == 2
