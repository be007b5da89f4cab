import pickle

import dask.array as da
import numpy as np
import pytest
from skimage import data

import napari_llpd as nl
from napari_llpd.features.blocks import BlockSettings, fit_block
from napari_llpd.features.pretrained import block
from napari_llpd.features.pretrained.picture import fit_mixing, picture_of
from napari_llpd.features.settings import FeatureSettings
from napari_llpd.features.values import extract_features

GREY = data.camera()[64:288:2, 150:318:2]


def features_of(image, **keywords):
    settings = FeatureSettings(**keywords)
    return extract_features(settings.read(image), settings)


def tokens(image, scale=1, **keywords):
    features = features_of(image, **keywords)
    return fit_block("dinov2", features, BlockSettings(feature_scale=scale))(features).values


def picture(image, **keywords):
    features = features_of(image, **keywords)
    box = np.c_[[0.0, 0.0], features.shape]
    return picture_of(features, fit_mixing(features), (), box, features.shape)


def test_a_colour_picture_reaches_the_network_as_it_is():
    image = data.astronaut()
    np.testing.assert_allclose(picture(image), image.transpose(2, 0, 1) / 255, atol=1e-5)


@pytest.mark.parametrize("image", [GREY.astype(">u2") * 16 + 30_000, GREY * 1e-9, GREY - 1e4])
def test_the_type_and_range_of_values_do_not_matter(image):
    np.testing.assert_allclose(picture(image), picture(GREY), atol=1e-3)


@pytest.mark.parametrize("n_channels", [2, 3, 5, 40])
def test_faint_channels_and_many_bands_fill_the_colours(n_channels):
    sources = np.stack([GREY, GREY[::-1] / 10, GREY[:, ::-1] / 100], axis=-1)
    image = sources[..., np.arange(n_channels) % 3]
    colours = picture(image, channel_axis=-1, rgb=False).reshape(3, -1)
    np.testing.assert_allclose(np.ptp(colours, axis=1), 1)
    assert abs(np.corrcoef(colours)[0, 1]) < 0.7


def test_a_few_spots_do_not_turn_the_ground_into_noise():
    image = np.random.default_rng(0).normal(0, 0.01, (200, 200))
    image[50:54, 50:54] = 1
    assert picture(image)[:, 100:].std() < 0.05


def test_gaps_change_little(dinov2):
    gapped = GREY.astype(float)
    gapped[40], gapped[::9, ::7] = np.nan, np.inf
    assert (tokens(gapped) * tokens(GREY)).sum(axis=0).mean() > 0.9


def test_a_volume_goes_plane_by_plane(dinov2):
    volume = np.stack([GREY, np.full(GREY.shape, np.nan), GREY[::-1]])
    found = tokens(volume, channel_axis=None)
    np.testing.assert_allclose(found[:, 0], tokens(GREY), atol=0.01)
    assert not found[:, 1].any()
    np.testing.assert_allclose(np.linalg.norm(found[:, 2], axis=0), 1, rtol=1e-4)


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (7, 9), (3, 4000)])
def test_any_shape_gives_a_result(dinov2, shape):
    image = np.random.default_rng(0).random(shape)
    result = nl.segment(image, 1, preset="regions", features="dinov2", feature_scale=0.5)
    np.testing.assert_array_equal(result.labels, np.ones(shape))


def test_windows_lie_in_place_and_fade_into_each_other(monkeypatch):
    def network(picture):
        """Each cell's brightness, and the whole window's, on which real tokens depend too."""
        cells = picture[0].reshape(-1, 14, picture.shape[2] // 14, 14).mean(axis=(1, 3))
        found = np.ones((*cells.shape, 384), np.float32)
        found[..., 1], found[..., 2] = cells, cells.mean()
        return found

    monkeypatch.setattr(block, "load_network", lambda folder: network)
    monkeypatch.setattr(block, "_position_axes", lambda network: np.zeros((1, 384), np.float32))
    image = np.tile(np.linspace(0, 1, 700), (30, 1))
    found = tokens(image, scale=2)[:, 0]
    own, context = found[1:3] / found[0]
    np.testing.assert_allclose(own, np.linspace(0, 1, 100), atol=0.01)
    assert np.ptp(context) > 0.4
    assert np.diff(context).max() < np.ptp(context) / 7


@pytest.mark.parametrize("cells", [(1, 1), (37, 37), (42, 43), (1, 500), (57, 31), (200, 333)])
def test_windows_cover_the_plane_and_overlap(cells):
    weights = np.zeros(cells)
    for window in block._windows(*cells):
        assert weights[window].size <= block.WINDOW_CELLS
        weights[window] += np.outer(*map(block._fade, weights[window].shape))
    assert weights.min() > 0
    assert weights[8:-8, 8:-8].min(initial=1) >= 1


@pytest.mark.parametrize(
    ("shape", "expected"),
    [((50, 50), 4), ((259, 259), 2), ((2000, 2000), 1), ((7168, 7168), 0.5), ((64, 896, 896), 0.5)],
)
def test_the_automatic_scale(shape, expected):
    assert block.automatic_scale(shape, (1,) * len(shape)) == pytest.approx(expected)


def test_cells_are_square_in_the_world():
    assert block.cell_counts((5, 70, 140), (9, 2, 1), 1) == (5, 10, 10)


def test_an_image_past_the_limit_is_refused_before_the_network_is_loaded():
    with pytest.raises(ValueError, match=r"at most 524,288\. Lower feature_scale"):
        nl.segment(np.eye(800), features="dinov2", feature_scale=14, weights_folder="nowhere")


def test_cancel_acts_within_the_network(dinov2):
    features, stages = features_of(GREY), []
    fitted = pickle.loads(pickle.dumps(fit_block("dinov2", features, BlockSettings())))

    def watcher(stage):
        stages.append(stage)
        if len(stages) == 4:
            raise KeyError("cancel")

    with nl.watch(watcher), pytest.raises(KeyError, match="cancel"):
        fitted(features)
    assert stages[-3:] == [None] * 3


def test_tiles_leave_no_seams_in_the_labels(dinov2):
    image = data.chelsea()[::2, ::2]
    keywords = {"features": "dinov2", "feature_scale": 1, "region_size": 8}
    labels = nl.segment(da.from_array(image), 6, tile_size=120, **keywords).labels
    (row, _), (column, _) = labels.chunks
    labels = labels.compute()
    assert (labels[row - 1] != labels[row]).mean() < 0.15
    assert (labels[:, column - 1] != labels[:, column]).mean() < 0.15
