"""Uneven light, as a quadratic in position that is fitted to the superpixels of the ground.

Light changes a little between all neighbours, where a change of material is a step between a few.
So a field counts only as far as the faint borders bear it out.
"""

from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...superpixels.graph import SuperpixelGraph
from . import constants
from .division import quantile

MOST_ROWS = 8192
# A term of the quadratic needs this many superpixels.
ROWS_PER_TERM = 10
N_ROUNDS = 3
# Differences under this share of the features' range are rounding.
ROUNDING = 1e-5
# The narrowest band with `GROUND_SHARE` of a normal sample is this many deviations wide.
BAND_WIDTH = 0.77


class Shading(NamedTuple):
    """In even light, a pixel of superpixel i would be `value * gains[i] + offsets[i]`."""

    gains: NDArray[f32]
    offsets: NDArray[f32]


def fit_shading(graph: SuperpixelGraph) -> Shading | None:
    """The correction of each channel, or None if the light is even."""
    terms = _terms(graph.centres)
    if not 0 < ROWS_PER_TERM * terms.shape[1] <= len(graph.pairs):
        return None
    found = [_fit_channel(graph, terms, values) for values in graph.means.T]
    if not any(found):
        return None
    even = Shading(np.ones(len(terms), f32), np.zeros(len(terms), f32))
    parts = zip(*(each or even for each in found), strict=True)
    return Shading(*(np.stack(part, axis=1) for part in parts))


def _terms(centres: NDArray[np.float64]) -> NDArray[np.float64]:
    """The centred monomials of degree 1 and 2, along the axes that span several superpixels."""
    axes = [(x - x.mean()) / x.std() for x in centres.T if x.std() > 2]
    products = [a * b for a, b in combinations_with_replacement(axes, 2)]
    return np.array([*axes, *(x - x.mean() for x in products)]).reshape(-1, len(centres)).T


def _fit_channel(
    graph: SuperpixelGraph, terms: NDArray[np.float64], values: NDArray[np.float64]
) -> Shading | None:
    kept = slice(None, None, 1 + len(graph.pairs) // MOST_ROWS)
    first, second = graph.pairs[kept].T
    slopes, steps = terms[first] - terms[second], values[first] - values[second]
    misfits = steps
    for _ in range(N_ROUNDS):
        weights = graph.borders[kept] * _closeness(misfits, 2 * quantile(np.abs(misfits), 0.5))
        from_steps = _least_squares(slopes, steps, weights)
        misfits = steps - slopes @ from_steps

    kept = slice(None, None, 1 + 3 * len(values) // MOST_ROWS)
    rows, levels, fitted = np.c_[terms[kept], np.ones(len(values[kept]))], values[kept], from_steps
    for _ in range(N_ROUNDS):
        misfits = levels - rows[:, :-1] @ fitted
        ground, deviation = _narrowest_band(misfits)
        fitted = _least_squares(rows, levels, _closeness(misfits - ground, 2 * deviation))[:-1]

    field = terms @ fitted
    variance = field.var() + ROUNDING**2
    ground, deviation = _narrowest_band((values - field)[kept])
    trust = np.interp(
        field @ (terms @ from_steps) / len(field) / variance, constants.AGREEMENT, (0, 1)
    )
    trust *= np.interp(variance / deviation**2, constants.STRENGTH, (0, 1))
    contrasts = np.abs(values - field - ground)
    stands_out = contrasts > constants.STANDS_OUT * deviation
    if trust:
        trust *= np.interp(_coverage(terms[kept], ~stands_out[kept]), constants.COVERAGE, (0, 1))
    # With nothing on the ground, the slope is all that the image shows.
    if not trust or not stands_out.any():
        return None
    field *= trust
    rate = _contrast_rate(field, contrasts, stands_out)
    gains = 1 / np.maximum(1 + rate * field, constants.LEAST_LIGHT)
    return Shading(gains.astype(f32), (ground - (ground + field) * gains).astype(f32))


def _coverage(terms: NDArray[np.float64], is_ground: NDArray[np.bool_]) -> float:
    """The least share of its variance over the image that any quadratic has over the ground."""
    basis = np.linalg.qr(terms)[0][is_ground]
    basis -= basis.mean(axis=0)
    return float(np.linalg.eigvalsh(basis.T @ basis)[0] / is_ground.mean())


def _contrast_rate(
    field: NDArray[np.float64], contrasts: NDArray[np.float64], stands_out: NDArray[np.bool_]
) -> float:
    """How fast contrast grows with the ground: fast under a lamp, and not at all under a haze."""
    rate, most = 0.0, (1 - constants.LEAST_LIGHT) / np.abs(field).max()
    floor, fields, logs = (
        contrasts[stands_out].min(),
        field[stands_out],
        np.log(contrasts[stands_out]),
    )
    # Dim things show only where the light is good, so they are chosen anew in the corrected light.
    for _ in range(N_ROUNDS):
        even = contrasts[stands_out] / (1 + rate * fields)
        # The halos of things would outnumber them.
        things = even >= min(
            max(even @ even / even.sum() / 8, floor / (1 + rate * field.min())), even.max()
        )
        light = fields[things] - fields[things].mean()
        # Things that all lie in one place say little.
        slope = light @ logs[things] / (light @ light + 0.1 * len(light) * field.var())
        rate = float(np.clip(slope, 0, most))
    return rate


def _narrowest_band(values: NDArray[np.float64]) -> tuple[float, float]:
    """The commonest level, and the deviation around it."""
    ordered, count = np.sort(values), int(constants.GROUND_SHARE * len(values))
    widths = ordered[count:] - ordered[: len(ordered) - count]
    start = widths.argmin()
    return ordered[start + count // 2], widths[start] / BAND_WIDTH + ROUNDING


def _closeness(misfits: NDArray[np.float64], reach: float) -> NDArray[np.float64]:
    return 1 / np.square(1 + np.square(misfits / (reach + ROUNDING)))


def _least_squares(rows: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any]) -> Any:
    weighted = rows.T * weights
    return np.linalg.lstsq(weighted @ rows, weighted @ targets, rcond=1e-9)[0]
