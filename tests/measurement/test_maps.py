import dask.array as da
import numpy as np
import pytest
from affine import Affine
from rasterio import warp
from rasterio.crs import CRS

import napari_llpd as nl
from napari_llpd.measurement import moments
from napari_llpd.measurement.tables import measure


def mapped(labels, code, transform):
    return measure(nl.Cube(labels, None, crs=CRS.from_user_input(code), transform=transform))


def equal_area(code, transform, shape):
    """The area within an image's outline, by the shoelace formula in an equal-area projection."""
    along = np.linspace(0, 1, 2000)
    columns = np.r_[along, along * 0 + 1, 1 - along, along * 0] * shape[1]
    rows = np.r_[along * 0, along, along * 0 + 1, 1 - along] * shape[0]
    a, b, c, d, e, f = transform[:6]
    x, y = a * columns + b * rows + c, d * columns + e * rows + f
    x, y = np.array(warp.transform(code, "EPSG:6933", x, y))
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


@pytest.mark.parametrize("angle", [0, 30])
def test_a_projected_map_has_areas_and_centres_in_metres(angle):
    labels = np.zeros((20, 30), int)
    labels[2:6, 10:20] = 1
    transform = Affine.translation(4e5, 58e5) @ Affine.rotation(angle) @ Affine.scale(30, -30)
    row = mapped(labels, "EPSG:32633", transform).iloc[0]
    assert row[["area (m²)", "area (ha)"]].tolist() == pytest.approx([36_000, 3.6], rel=1e-12)
    assert row[["centre x (m)", "centre y (m)"]].tolist() == pytest.approx(transform @ (15, 4))
    assert row["elongation"] == pytest.approx(2.5)


def test_a_map_in_feet_has_centres_in_feet_and_areas_in_metres():
    row = mapped(np.ones((2, 2)), "EPSG:2263", Affine(10, 0, 1e6, 0, -10, 2e5)).iloc[0]
    assert row["area (m²)"] == pytest.approx(400 * (1200 / 3937) ** 2)
    assert row.filter(regex="centre x .*ft").tolist() == [1e6 + 10]


def test_the_globe_has_its_known_area(monkeypatch):
    monkeypatch.setattr(moments, "automatic_tile_size", lambda _: 16)
    labels = np.ones((18, 36), int)
    labels[:3] = 2
    for array in (labels, da.from_array(labels, 8)):
        table = mapped(array, "EPSG:4326", Affine(10, 0, -180, 0, -10, 90))
        assert table["area (m²)"].sum() == pytest.approx(510_065_621.7e6, rel=1e-5)
        assert table["share"][1] == pytest.approx(0.0675, abs=1e-4)
        assert table.filter(like="(°)").iloc[1].tolist() == pytest.approx([0, 75])


@pytest.mark.parametrize(
    ("code", "transform"),
    [
        ("EPSG:4326", Affine(1e-4, 0, 10, 0, -1e-4, 60)),
        ("EPSG:4326", Affine.translation(10, -40) @ Affine.rotation(25) @ Affine.scale(0.2, -0.1)),
        ("EPSG:3857", Affine(1000, 0, 1e6, 0, -1000, 8e6)),
    ],
)
def test_areas_are_true_where_the_grid_distorts_them(code, transform):
    area = mapped(np.ones((40, 50)), code, transform)["area (m²)"][0]
    assert area == pytest.approx(equal_area(code, transform, (40, 50)), rel=1e-5)


def test_a_square_on_the_ground_is_square_at_sixty_degrees():
    row = mapped(np.ones((10, 20)), "EPSG:4326", Affine(1e-3, 0, 0, 0, -1e-3, 60)).iloc[0]
    assert row["elongation"] == pytest.approx(1, abs=0.005)


def test_a_map_that_reaches_off_the_globe_is_taken_at_its_word():
    table = mapped(np.ones((4, 4)), "ESRI:54009", Affine(1e7, 0, -2e7, 0, -5e6, 1e7))
    assert table["area (m²)"][0] == 8e14
