import dask.array
import numpy as np
import pytest
from scipy import ndimage

import napari_llpd as nl
from napari_llpd.plugin.widgets.compare import CompareWidget
from napari_llpd.plugin.widgets.hierarchy import HierarchyWidget
from napari_llpd.plugin.widgets.targets import TargetsWidget
from tests.plugin.driving import choose, click, cube, dock, quadrants, run, settle, wait_until


def test_superpixels_are_outlines_with_means_and_centres_on_request(viewer):
    data = np.moveaxis(cube(3, (64, 64)), 0, 2)
    viewer.add_image(data, name="a")
    widget = dock(viewer, "Superpixels")
    run(widget)
    layer, labels = viewer.layers[-1], nl.slic(data)
    np.testing.assert_array_equal(layer.data, labels)
    assert (layer.contour, len(viewer.layers)) == (1, 2)
    for box in widget.extras.values():
        box.value = True
    settle(widget)
    centres = ndimage.center_of_mass(labels > 0, labels, range(1, labels.max() + 1))
    np.testing.assert_allclose(viewer.layers["a superpixel centres"].data, centres)
    means = viewer.layers["a superpixel means"].data
    np.testing.assert_allclose(means[9, 9], data[labels == labels[9, 9]].mean(axis=0), rtol=1e-5)

    widget.form.write({"region_size": 16})
    run(widget)
    assert len(viewer.layers) == 4
    assert len(viewer.layers["a superpixel centres"].data) == layer.data.max() < labels.max()


def test_the_hierarchys_slider_moves_through_levels_and_clicks_show_the_walker(viewer):
    image = quadrants()[0]
    viewer.add_image(image, name="a")
    widget = dock(viewer, "Hierarchy")
    run(widget)
    layer, tree = viewer.layers[-1], nl.segment_hierarchy(image)
    np.testing.assert_array_equal(layer.data, tree.labels)
    assert widget.plot.curves[0].ring is not None
    for level in (0, len(tree.levels) - 1):
        widget.level.slider.value = level
        settle(widget)
        np.testing.assert_array_equal(layer.data, tree.levels[level])
    widget.follows_clicks.value = True
    click(viewer, (8, 9))
    widget.time.slider.value = 30
    settle(widget)
    walker = viewer.layers["a walker"]
    np.testing.assert_allclose(walker.data, tree.walker((8, 9), walker.metadata["time"]))
    assert walker.metadata["time"] == pytest.approx(2500**0.75)


def test_a_lazy_image_that_is_far_too_large_is_refused_unread(model):
    huge = dask.array.zeros((200_000, 200_000), chunks=20_000, dtype=np.uint8)
    model.add_image([huge, np.zeros((200, 200), np.uint8)], contrast_limits=(0, 1))
    assert "GiB" in run(HierarchyWidget(model))


@pytest.mark.parametrize("how", ["paint", "click", "spectrum"])
def test_targets_are_found_from_each_kind_of_example(model, how):
    data = cube()
    targets = np.zeros((40, 50), bool)
    targets[5:7, 5:7] = targets[30:32, 40:42] = True
    data[:, targets] = np.linspace(0, 1, 12)[:, np.newaxis]
    model.add_image(data, name="a", scale=(1, 2, 2), axis_labels=("band", "y", "x"))
    widget = TargetsWidget(model)
    assert run(widget).startswith("Give an example")
    example = {"example": [(5, 6)]}
    if how == "paint":
        widget.paint_button.native.click()
        model.layers[-1].paint((5, 6), 1)
    elif how == "click":
        widget.click_button.native.click()
        model.layers[-1].add((5.2, 5.8))
    else:
        example = {"spectrum": data[:, 5, 6].tolist()}
        widget.spectrum.value = str(example["spectrum"])
    run(widget)
    expected = nl.detect_target(data, channel_axis=0, **example)
    np.testing.assert_allclose(model.layers["a target score"].data, expected, rtol=1e-5)
    layer = model.layers["a targets"]
    assert layer.data[targets].all()
    widget.threshold.slider.value = 30
    settle(widget)
    np.testing.assert_array_equal(layer.data, widget.scores >= layer.metadata["threshold"])
    assert layer.data.sum() > 100


def test_points_are_coloured_by_cluster_and_keep_their_features(viewer):
    rng = np.random.default_rng(0)
    points = np.concatenate([rng.normal(centre, 1, (80, 2)) for centre in (0, 20, 40)])
    points = np.vstack([points, (0, 60)])
    layer = viewer.add_points(points, features={"mine": np.arange(241)}, scale=(1, 2))
    widget = dock(viewer, "Cluster points")
    assert run(widget).startswith("3 clusters")
    labels = nl.LLPDClustering().fit_predict(points * (1, 2))
    assert layer.features["llpd_cluster"].tolist() == labels.tolist()
    assert layer.features["mine"].tolist() == list(range(241))
    assert labels[-1] == -1
    assert len(np.unique(np.column_stack([labels, layer.face_color]), axis=0)) == 4
    assert len(np.unique(layer.face_color, axis=0)) == 4
    assert widget.elbow.curves[1].y[0] == layer.metadata["result"].elbow.threshold
    choose(widget.form.controls["denoising"], "none")
    run(widget)
    assert not widget.elbow.isVisible()


def test_compare_gives_the_scores_of_the_metrics(model):
    truth = quadrants()[1]
    labels = np.roll(truth, 3, axis=0)
    truth[:4] = 0
    model.add_labels(truth)
    widget = CompareWidget(model)
    assert run(widget) == "Choose two different Labels layers."
    widget.segments.value = model.add_labels(labels[..., np.newaxis])
    run(widget)
    functions = nl.metrics.covering, nl.metrics.pri, nl.metrics.vi, nl.metrics.boundary_f
    assert list(widget.scores.values()) == [f(labels, [truth], mask=truth > 0) for f in functions]
    widget.segments.value = model.add_labels(labels[1:])
    assert "must have one shape" in run(widget)


def test_a_second_widget_is_a_tab_and_only_the_one_in_front_takes_clicks(viewer):
    viewer.add_image(quadrants()[0])
    first = dock(viewer)
    run(first)
    second = dock(viewer, "Hierarchy")
    wait_until(lambda: first.native.visibleRegion().isEmpty(), 10)
    assert not second.native.visibleRegion().isEmpty()
    click(viewer, (5, 5))
    assert not first.classes.table.selected


@pytest.mark.parametrize("case", ["crop", "part", "coarser", "mirrored", "unplaced", "apart"])
def test_compare_takes_layers_where_they_lie(model, case):
    truth = quadrants((40, 48))[1]
    segments, reference = {
        "crop": ((truth, {}), (truth[10:, 14:], {"translate": (10, 14)})),
        "part": ((truth[10:, 14:], {"translate": (10, 14)}), (truth, {})),
        "coarser": ((truth[::2, ::2], {"scale": (2, 2), "translate": (0.5, 0.5)}), (truth, {})),
        "mirrored": (
            (truth[5:][::-1], {"scale": (-1, 1), "translate": (39, 0)}),
            (truth[5:], {"translate": (5, 0)}),
        ),
        "unplaced": ((truth, {"scale": (3, 3), "translate": (99, 0)}), (truth, {})),
        "apart": ((truth, {"translate": (50, 0)}), (truth, {"translate": (100, 0)})),
    }[case]
    for data, placement in (reference, segments):
        model.add_labels(data, **placement)
    widget = CompareWidget(model)
    if case == "apart":
        assert run(widget) == "The two layers do not overlap."
    else:
        run(widget)
        assert widget.scores["Covering"] == pytest.approx(1)
