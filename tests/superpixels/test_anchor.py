import dask.array as da
import numpy as np
import pytest
from skimage import data

import napari_llpd as nl
from napari_llpd.features.scaling import robust_range
from napari_llpd.superpixels.anchor import find_anchor


def test_the_anchor_follows_the_strongest_straight_edges():
    values = np.zeros((1, 40, 50), np.float32)
    values[:, 17:] += 1
    values[:, :, 31:] += 1
    assert find_anchor(values, np.s_[100:140, 0:50]) == (117, 31)


@pytest.mark.parametrize("shift", [1, 3, 6])
def test_a_crop_keeps_the_inner_superpixels(shift):
    whole, cropped = (
        nl.segment(data.chelsea()[at:, at:], region_size=11).superpixels for at in (0, shift)
    )
    inner = np.s_[50:-50, 50:-50]
    assert nl.metrics.covering(cropped[inner], [whole[shift:, shift:][inner]]) > 0.98


def test_tiles_have_the_whole_images_grid():
    image = data.chelsea()
    tiled = nl.segment(da.from_array(image), region_size=11, tile_size=160).superpixels.compute()
    assert nl.metrics.covering(tiled, [nl.segment(image, region_size=11).superpixels]) > 0.9


@pytest.mark.parametrize("row", [4, 5])
def test_a_block_counts_for_the_range_on_any_row(row):
    values = np.zeros((1, 12, 12), np.float32)
    values[0, :4, :4], values[0, row : row + 2, 7:9] = 1, 5
    assert robust_range(values, np.ones((12, 12), bool))[1] == 5
