"""A robust range and a noise level for an image's components."""

import numpy as np
from numpy.typing import NDArray

from ..runtime import kernel, spread

CHUNK_VALUES = 2**20


def robust_range(
    values: NDArray[np.float32], valid: NDArray[np.bool_]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """For each channel, the lowest and highest values that a whole 2×2 block of pixels reaches.

    Hot pixels and dead lines do not count, but small bright objects do, where quantiles would clip
    them. If no block stands out, the plain extremes are used.
    """
    width = values.shape[-1]
    rows, valid_rows = values.reshape(len(values), -1, width), valid.reshape(-1, width)

    def extremes(start: int, stop: int) -> NDArray[np.float32]:
        lows = np.full((len(values), width), np.inf, np.float32)
        highs = -lows
        _block_extremes(rows, valid_rows, start, stop, lows, highs)
        return np.array([lows.min(axis=1), highs.max(axis=1)])

    found = np.array(spread(extremes, len(valid_rows) - 1, CHUNK_VALUES // rows[:, 0].size))
    if len(found):
        low, high = found[:, 0].min(axis=0), found[:, 1].max(axis=0)
        if (high > low).any():
            return np.minimum(low, high), np.maximum(low, high)
    return (
        rows.min(axis=(1, 2), where=valid_rows, initial=np.inf),
        rows.max(axis=(1, 2), where=valid_rows, initial=-np.inf),
    )


@kernel
def _block_extremes(
    rows: NDArray[np.float32],
    valid: NDArray[np.bool_],
    start: int,
    stop: int,
    lows: NDArray[np.float32],
    highs: NDArray[np.float32],
) -> None:
    for channel in range(len(rows)):
        low, high = lows[channel], highs[channel]
        for row in range(start, stop):
            upper, lower = rows[channel, row], rows[channel, row + 1]
            upper_valid, lower_valid = valid[row], valid[row + 1]
            for x in range(len(upper) - 1):
                a, b, c, d = upper[x], upper[x + 1], lower[x], lower[x + 1]
                whole = upper_valid[x] & upper_valid[x + 1] & lower_valid[x] & lower_valid[x + 1]
                least, most = min(min(a, b), min(c, d)), max(max(a, b), max(c, d))
                low[x] = min(low[x], most if whole else np.float32(np.inf))
                high[x] = max(high[x], least if whole else np.float32(-np.inf))


@kernel
def rescale(
    values: NDArray[np.float32],
    valid: NDArray[np.bool_],
    low: np.float32,
    gain: np.float32,
    margin: np.float32,
) -> None:
    """Map a 1-D array to [0, 1] in place, clipped `margin` beyond; invalid pixels become 0."""
    ceiling = np.float32(1) + margin
    for i in range(len(values)):
        scaled = min(max((values[i] - low) * gain, -margin), ceiling)
        values[i] = scaled if valid[i] else np.float32(0)


def noise_level(values: NDArray[np.float32], valid: NDArray[np.bool_]) -> float:
    """The median distance between neighbouring pixels, from a sample."""
    flat, flat_valid = values.reshape(len(values), -1), valid.ravel()
    step = len(flat_valid) // 2000 | 1
    both = flat_valid[:-1:step] & flat_valid[1::step]
    squares = np.square(flat[:, :-1:step] - flat[:, 1::step]).sum(axis=0)[both]
    if not len(squares):
        return 0.0
    return float(np.sqrt(np.partition(squares, len(squares) // 2)[len(squares) // 2]))
