"""Weighing the features, so that the distance between two pixels says how unlike they are."""

from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...features.grid import principal_axes
from ...features.values import FeatureMap
from ...features.whitening import whitening
from .. import constants
from ..appearance import blurred_values, brightness_weights, columns
from ..strokes import evenly
from .machine import LANES

N_PRETRAINED_AXES = 48
# Axes cost time at every pixel. Only many channels or a network need the larger number.
FEW_AXES, MANY_AXES = LANES, 2 * LANES
N_HELD_OUT = 96
# Variances under these count as none: of values, of texture, and beside the largest component.
FLAT_VALUES, FLAT_TEXTURE, FLAT_COMPONENT = 1e-6, 1e-3, 1e-4
# An error under this is no reason to reweigh.
SMALL_ERROR = 0.05


def whitening_axes(values: NDArray[Any], power: float) -> NDArray[np.float64]:
    """Axes that bring the weak components of (n, channels) rows part of the way to the strong."""
    centred = values - values.mean(axis=0, dtype=float)
    scatter = centred.T @ centred
    total = scatter.trace()
    return whitening(scatter / total, power, FLAT_COMPONENT) if total else np.eye(len(scatter))


def within_class_axes(points: NDArray[f32], shares: NDArray[Any]) -> NDArray[f32]:
    """Axes that shrink the directions in which one class varies, with a variance of 1 in all.

    Each point belongs to the classes by its row of `shares`.
    """
    centred = points - points.mean(axis=0, dtype=float)
    total, sums = centred.T @ centred, shares.T @ centred
    within = total - sums.T / shares.sum(axis=0) @ sums
    if not within.trace() > FLAT_VALUES * total.trace():
        return np.eye(len(total), dtype=f32)
    within += constants.SHRINKAGE * within.trace() / len(within) * np.eye(len(within))
    axes = whitening(within, constants.CLASS_WHITENING, 0)
    return (axes / np.sqrt(np.trace(axes.T @ total @ axes) / len(points))).astype(f32)


def feature_groups(
    usual: NDArray[f32], feature_map: FeatureMap, uses_texture: bool
) -> dict[str, NDArray[f32]]:
    """For each kind of feature, axes along which the `usual` rows vary by its weight in all."""
    n_channels = len(feature_map.low)
    at, identity = columns(n_channels), np.eye(usual.shape[1], dtype=f32)
    detail, fine, middle, wide = (
        identity[:, part] for part in (at.blurred_detail, at.mean_4, at.mean_8, at.mean_16)
    )
    sharp, blurred = identity[:, at.sharp_detail] + fine, detail + fine
    # Lab is already as the eye weighs it, and its weakest component is often compression noise.
    mixing = (
        np.eye(n_channels)
        if feature_map.colour_space
        else whitening_axes(usual @ sharp, constants.WHITENING)
    )

    def of_unit_variance(axes: NDArray[Any], floor: float = FLAT_VALUES) -> NDArray[Any]:
        return axes / np.sqrt((usual @ axes.astype(f32)).var(axis=0).sum() + floor)

    def together(*parts: NDArray[f32]) -> NDArray[Any]:
        return np.hstack([of_unit_variance(part @ mixing) for part in parts]) / len(parts) ** 0.5

    groups = {
        "values": together(sharp, blurred),
        "surroundings": together(fine, middle, wide),
        "contrast": together(detail, fine - wide, blurred - wide),
    }
    if uses_texture:
        spreads = np.sqrt(usual[:, at.texture].var(axis=0) + FLAT_TEXTURE)
        mixed = whitening_axes(usual[:, at.texture] / spreads, constants.TEXTURE_WHITENING)
        groups["texture"] = of_unit_variance(identity[:, at.texture] / spreads @ mixed, 1)
        brightness = blurred @ brightness_weights(feature_map)[:, np.newaxis]
        shapes = identity[:, at.levels] - brightness, identity[:, at.bends]
        groups["shapes"] = np.hstack([*map(of_unit_variance, shapes)]) / len(shapes) ** 0.5
    if (pretrained := usual[:, at.pretrained]).size:
        axes = identity[:, at.pretrained] @ principal_axes(pretrained, N_PRETRAINED_AXES).T
        groups["pretrained"] = of_unit_variance(axes, 1e-30)
    for name, axes in groups.items():
        sharing = n_channels if name in constants.SHARED_AMONG_CHANNELS else 1
        groups[name] = (axes * (constants.WEIGHTS[name] / sharing) ** 0.5).astype(f32)
    return groups


def plainness(
    rows: NDArray[f32], ranks: NDArray[Any], usual: NDArray[f32], n_channels: int
) -> float:
    """How many times as much the values should count, where they alone tell all classes apart.

    Held-out strokes cannot show that: they are labelled as well by texture that merely goes with
    the classes here, such as the edges near a small object.
    """
    at = columns(n_channels)
    values = blurred_values(rows, n_channels)
    members = [values[ranks == rank] for rank in range(ranks.max() + 1)]
    # A point has no spread of its own, so the image's usual unevenness is added.
    unevenness = blurred_values(usual, n_channels) - usual[:, at.mean_16]
    floor = np.median(np.square(unevenness).sum(axis=1)) + FLAT_VALUES
    variances = np.array([each.var(axis=0).sum() for each in members]) + floor
    gaps = _squared_distances(np.array([each.mean(axis=0) for each in members]))
    separations = (gaps / np.add.outer(variances, variances))[~np.eye(len(gaps), dtype=bool)]
    return float(min(1 + separations.min() / constants.PLAIN_SEPARATION**2, constants.PLAINEST))


def reweighed(
    groups: dict[str, NDArray[f32]], rows: NDArray[f32], ranks: NDArray[Any], strokes: NDArray[Any]
) -> dict[str, NDArray[f32]]:
    """Give more weight to the groups that help to label each stroke from the others.

    Whole strokes are held out, since a pixel is easily labelled from the one beside it.
    """
    kept = evenly(len(rows), N_HELD_OUT)
    rows, ranks, strokes = rows[kept] - rows.mean(axis=0), ranks[kept], strokes[kept]
    same_stroke = strokes[:, np.newaxis] == strokes
    is_judged = ((ranks[:, np.newaxis] == ranks) & ~same_stroke).any(axis=1)
    if not is_judged.any():
        return groups
    targets = np.eye(ranks.max() + 1, dtype=f32)[ranks]
    squares = [_squared_distances(rows @ axes) for axes in groups.values()]
    total, noise = (
        np.sum(squares, axis=0),
        f32(constants.PAINTED_NOISE) * np.eye(len(rows), dtype=f32),
    )

    def error(squared: NDArray[f32]) -> float:
        # NumPy would work in float64, and take twice as long.
        from scipy.linalg.lapack import sgesv, sgetrf, sgetri

        distances = np.sqrt(squared / (squared.mean() or 1))
        inverse = sgetri(*sgetrf(2 * distances.max() - distances + noise)[:2], 64 * len(rows))[0]
        # The closed form of leaving out each block of a kernel regression in turn.
        misses = sgesv(inverse * same_stroke, inverse @ targets)[2]
        return float(np.square(misses[is_judged]).sum(axis=1).mean())

    most = constants.MOST_REWEIGHING
    before, after = error(total), [error(total + (most - 1) * part) for part in squares]
    gains = before - np.array(after)
    powers = np.tanh(constants.REWEIGHING_GAIN * (gains - gains.mean()) / (before + SMALL_ERROR))
    return {
        name: axes * f32(most ** (power / 2))
        for (name, axes), power in zip(groups.items(), powers, strict=True)
    }


def joint_axes(groups: dict[str, NDArray[f32]], usual: NDArray[f32]) -> NDArray[f32]:
    """The strongest directions of all groups together, with a variance of 1 in all."""
    axes = np.hstack(list(groups.values()))
    points = (usual - usual.mean(axis=0)) @ axes
    count = FEW_AXES if axes.shape[1] <= MANY_AXES else MANY_AXES
    if axes.shape[1] > count:
        axes = axes @ principal_axes(points, count).T
    return axes / max(np.sqrt(points.var(axis=0).sum()), f32(1e-3))


def _squared_distances(points: NDArray[f32]) -> NDArray[f32]:
    """Several times as fast as SciPy's `cdist`."""
    products = points @ points.T
    return np.maximum(products.diagonal() + products.diagonal()[:, np.newaxis] - 2 * products, 0)
