import pickle

import dask
import dask.array as da
import h5py
import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster
from skimage import data, measure

import napari_llpd as nl
from napari_llpd.images.raster import as_raster
from napari_llpd.superpixels.graph import describe
from napari_llpd.tiling.windows import delayed_window, tile_grid
from tests.references import accuracy, disc

PHOTO = data.astronaut()[::2, ::2]


@pytest.fixture
def mapped(tmp_path):
    """A big-endian cube of the disc, stored band-interleaved by line after a header."""
    cube = 1000 + 500 * disc()[0][:, np.newaxis] * np.linspace(0.5, 1, 12)[:, np.newaxis]
    (tmp_path / "cube").write_bytes(b"header" + cube.astype(">u2").tobytes())
    return np.memmap(tmp_path / "cube", ">u2", "r", 6, cube.shape).transpose(1, 0, 2)


@pytest.mark.parametrize("preset", ["regions", "materials", "LLPDI", "LLPDE", "L2I"])
def test_labels_agree_across_tiles(preset):
    image, inside = disc()
    result = nl.segment(da.from_array(image, 50), 2, preset=preset, tile_size=48)
    assert result.labels.numblocks == (3, 3)
    assert accuracy(result.labels.compute(), inside) > 0.98


@pytest.mark.parametrize("width", range(200, 210))
def test_one_tile_gives_the_whole_result(width):
    photo = PHOTO[:, :width]
    lazy = nl.segment(da.from_array(photo, 100), 6)
    np.testing.assert_array_equal(lazy.labels.compute(), nl.segment(photo, 6).labels)


@pytest.mark.parametrize("region_size", [1, 2, 3, 7, 10, 25])
def test_tiles_of_any_length_are_padded_towards_their_neighbours_only(region_size):
    for length in range(1, 120):
        tiles = tile_grid(as_raster(np.zeros((1, length))), 32, region_size).ravel()
        assert sum(tile.shape[1] for tile in tiles) == length
        signs = np.sign([tile.margins[1] for tile in tiles]).ravel().tolist()
        assert signs == [0, *[1] * (2 * len(tiles) - 2), 0]


@pytest.mark.parametrize("shape", [(70, 90), (20, 40, 35)])
def test_the_joined_graph_is_the_graph_of_the_joined_superpixels(shape):
    random = np.random.default_rng(0)
    image, mask = random.random(shape), random.random(shape) > 0.05
    mask[..., :25, :25] = False
    result = nl.segment(
        image, 2, preset="LLPDI", channel_axis=None, mask=mask, region_size=5, tile_size=16
    )
    superpixels, joined = result.superpixels.compute(), result.model.graph
    np.testing.assert_array_equal(superpixels > 0, mask)
    features = result.model.feature_map(result.image)
    expected = describe(superpixels, features.values)
    for name in ("sizes", "centres", "means"):
        np.testing.assert_allclose(getattr(joined, name), getattr(expected, name), atol=1e-6)
    borders = [sorted(zip(*g.pairs.T, g.borders, strict=True)) for g in (joined, expected)]
    assert borders[0] == borders[1]


def test_lazy_superpixels_are_connected_and_numbered_once():
    labels = nl.slic(zarr.array(PHOTO, chunks=(64, 64, 3)), tile_size=100).compute()
    assert measure.label(labels, connectivity=1).max() == labels.max() == len(np.unique(labels))


@pytest.mark.parametrize("side", [250, 253, 256])
def test_superpixel_borders_do_not_gather_on_seams(side):
    tiled = nl.slic(PHOTO[:side, :side], tile_size=70)
    seams = np.cumsum(tiled.chunks[0])[:-1] - 1
    rates = [
        np.diff(labels, axis=0).astype(bool)[seams].mean()
        for labels in (tiled.compute(), nl.slic(PHOTO[:side, :side]))
    ]
    assert rates[0] < rates[1] + 0.06 < 0.5


def test_every_part_of_a_tiled_result_works(tmp_path):
    result = nl.segment(zarr.array(PHOTO, chunks=(64, 64, 3)), 5, tile_size=100)
    assert result.labels.chunks == ((86, 86, 84),) * 2
    result.labels.to_zarr(tmp_path / "labels.zarr")
    labels = zarr.open(tmp_path / "labels.zarr")[:]
    table = result.table()
    assert table["size"].tolist() == np.bincount(labels.ravel())[1:].tolist()
    assert table["mean red"][2] == pytest.approx(PHOTO[labels == 3, 0].mean())
    assert table["centre x"][2] == pytest.approx(np.nonzero(labels == 3)[1].mean())
    assert result.mean_image.compute()[labels == 3][0, 0] == round(table["mean red"][2])
    assert result.embedding.compute().shape == (4, 256, 256)
    assert result.distance_from((200, 200))[200, 200].compute() == 0
    assert result.recut(9).labels.max().compute() == 9
    strokes = np.zeros((256, 256), int)
    strokes[10, 100:200], strokes[200, 20:30] = 4, 9
    refined = result.refine(da.from_array(strokes, 90)).labels.compute()
    np.testing.assert_array_equal(refined[strokes > 0], strokes[strokes > 0])
    assert set(np.unique(refined)) == {4, 9}


def test_a_mapped_window_travels_as_a_file_name(mapped):
    task = delayed_window(as_raster(mapped, channel_axis=0), (slice(5, 120), slice(9, 128)))
    sent = pickle.dumps(task)
    assert len(sent) < mapped.nbytes / 20
    np.testing.assert_array_equal(pickle.loads(sent).compute().data, mapped[:, 5:120, 9:])


def test_a_cluster_gives_the_labels_that_threads_give(mapped):
    def both():
        photo = nl.segment(da.from_array(PHOTO, 100).persist(), 6, tile_size=100)
        cube = nl.segment(mapped, 2, channel_axis=0, tile_size=64)
        return photo.labels.compute(), cube.labels.compute()

    on_threads = both()
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        on_cluster = both()
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    for first, second in zip(on_threads, on_cluster, strict=True):
        np.testing.assert_array_equal(first, second)


def test_progress_counts_tiles_and_cancel_stops_the_rest():
    stages = []

    def cancel_at_third_tile(stage):
        stages.append(stage)
        if stage == "Finding superpixels (tile 3 of 16)":
            raise InterruptedError

    with nl.watch(cancel_at_third_tile), pytest.raises(InterruptedError):
        nl.segment(PHOTO, tile_size=64)
    assert "Reading the image (tile 16 of 16)" in stages
    assert "Linking superpixels" not in stages


@pytest.mark.parametrize("scheduler", ["threads", "sync"])
def test_the_stages_within_a_tile_do_not_interrupt_the_count(scheduler):
    stages = []
    with dask.config.set(scheduler=scheduler), nl.watch(stages.append):
        nl.segment(PHOTO, tile_size=128)
    named = list(filter(None, stages))
    during = named[named.index("Finding superpixels (tile 1 of 4)") :][:5]
    assert [stage.share for stage in during] == [0, 0.25, 0.5, 0.75, 1]


@pytest.mark.parametrize(
    ("job", "way_out"),
    [
        (lambda image: nl.segment(image, smoothing="before"), "GiB.*Leave that out"),
        (lambda image: nl.segment(image, preset="LLPDI"), "Raise region_size"),
        (lambda image: nl.segment(image, preset="LLPDE", region_size=200), "interpolation"),
        (lambda image: nl.segment(image, preset="L2I", region_size=200), "distance='llpd'"),
        (nl.segment_hierarchy, "GiB"),
    ],
)
def test_a_huge_lazy_image_is_refused_before_loading(job, way_out):
    def unreadable(block):
        raise AssertionError("the image was read")

    huge = da.zeros((60_000, 60_000, 3), chunks=6000).map_blocks(unreadable, meta=np.empty(0))
    with pytest.raises(ValueError, match=way_out):
        job(huge)


@pytest.mark.parametrize("gap", [np.nan, -9999])
def test_a_small_patch_of_data_in_a_lazy_image_is_found(gap, monkeypatch):
    monkeypatch.setattr("napari_llpd.tiling.patches.SAMPLE_PIXELS", 2**12)
    patch, inside = (part[::4, ::4] for part in disc())
    image = np.full((1000, 1000), gap, np.float32)
    image[700:732, 100:132] = patch
    labels = nl.segment(da.from_array(image), 2, no_data=-9999, tile_size=500).labels.compute()
    assert np.count_nonzero(labels) == patch.size
    assert accuracy(labels[700:732, 100:132], inside) > 0.98


def test_a_huge_unchunked_dataset_is_not_loaded(tmp_path):
    with h5py.File(tmp_path / "huge.h5", "w") as file:
        image = file.create_dataset("image", (200_000, 200_000), "f4")
        with pytest.raises(ValueError, match="GiB"):
            nl.segment_hierarchy(image)


def test_a_sparse_channel_that_the_sample_misses_is_kept(monkeypatch):
    monkeypatch.setattr("napari_llpd.tiling.patches.SAMPLE_PIXELS", 2**12)
    image = np.zeros((3, 600, 600), np.float32)
    image[0] = np.random.default_rng(0).normal(0, 0.01, (600, 600))
    image[2, 400:420, 100:120] = 1
    result = nl.segment(da.from_array(image), 2, channel_axis=0, tile_size=300)
    assert result.left_out_bands == (1,)
    np.testing.assert_array_equal(result.labels.compute(), 1 + image[2])


def test_a_contour_that_lies_on_a_seam_is_drawn():
    image = np.repeat([[0.0, 1.0]] * 64, 32, axis=1)
    contours = nl.segment(image, 2, tile_size=32, mask=np.indices(image.shape)[1] > 9).contour_map()
    assert np.flatnonzero(contours.compute().all(axis=0)).tolist() == [31, 32]
