"""A watershed by steepest ascent, and what is known of its basins and their borders."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...runtime import checkpoint, kernel, spread
from ...superpixels.pairs import sum_pairs
from ..moments import directions

CHUNK_PIXELS = 2**17


class Regions(NamedTuple):
    """A row for each region. `sums` are those of 1, z, y, x, zz, yy, xx, zy, zx and yx, in pixels.
    `light` has the sums of depth and of depth × brightness, and the number of pixels on the mask's
    outline. `peaks` is the greatest depth."""

    sums: NDArray[np.float64]
    light: NDArray[np.float64]
    peaks: NDArray[np.float64]

    @property
    def sizes(self) -> NDArray[np.float64]:
        return self.sums[:, 0]


class Borders(NamedTuple):
    """A row for each pair of regions that touch, with `peaks` as for `Regions`.
    `light` has the sums of depth, of depth × brightness and of depth × relief."""

    pairs: NDArray[np.int32]
    light: NDArray[f32]
    peaks: NDArray[f32]


class Basins(NamedTuple):
    """`owners` has the basin, from 0, of each of the mask's `pixels`, which are flat positions."""

    pixels: NDArray[np.intp]
    owners: NDArray[np.int32]
    regions: Regions
    borders: Borders


def find_basins(
    mask: NDArray[np.bool_],
    height: NDArray[f32],
    depth: NDArray[f32],
    brightness: NDArray[f32],
    relief: NDArray[f32],
    aspect: tuple[float, ...],
) -> Basins:
    """Give each pixel to the peak of `height` that it climbs to, which is positive in the mask.

    `relief` is the brightness over that of a pixel's surroundings.
    """
    padded = np.zeros(np.add(mask.shape, 2), f32)
    np.multiply(height, mask, out=padded[(slice(1, -1),) * mask.ndim])
    strides = np.array(padded.strides) // padded.itemsize
    half = directions(mask.ndim)
    steps = np.concatenate([half, -half])
    offsets, slopes = steps @ strides, (1 / np.linalg.norm(steps * aspect, axis=1)).astype(f32)
    pixels, places = np.flatnonzero(mask), np.flatnonzero(np.pad(mask, 1))
    uphill = np.empty(len(places), np.int32)

    def climb(start: int, stop: int) -> None:
        _climb(padded.ravel(), places[start:stop], offsets, slopes, uphill[start:stop])

    spread(climb, len(places), CHUNK_PIXELS)
    # The heights are no longer needed, and their zeros are those of the background.
    numbers, owners = padded.view(np.int32).ravel(), uphill
    count = _number_peaks(numbers, places, owners)

    checkpoint()
    regions = Regions(np.zeros((count, 10)), np.zeros((count, 3)), np.zeros(count))
    depth, brightness = depth.ravel(), brightness.ravel()
    maps = depth, brightness, relief.ravel()
    _describe(pixels, owners, depth, brightness, mask.shape[-2], mask.shape[-1], *regions)

    neighbours = half @ (np.array(mask.strides) // mask.itemsize)
    everyone = np.arange(count, dtype=np.int32)

    def borders_within(start: int, stop: int) -> Borders:
        most = (stop - start) * len(half)
        found = Borders(
            np.empty((most, 2), np.int32), np.empty((most, 3), f32), np.empty(most, f32)
        )
        part = slice(start, stop)
        n_found = _contacts(numbers, places[part], offsets, pixels[part], neighbours, *maps, *found)
        return gathered(Borders._make(column[:n_found] for column in found), everyone)

    parts = zip(*spread(borders_within, len(places), CHUNK_PIXELS), strict=True)
    borders = gathered(Borders._make(map(np.concatenate, parts)), everyone)
    return Basins(pixels, owners, regions, borders)


def gathered(borders: Borders, owners: NDArray[np.int32]) -> Borders:
    """The borders between the owners of regions."""
    pairs, light = borders.pairs.copy(), borders.light.copy()
    # `sum_pairs` keeps the least of some integers, and positive floats are in their bits' order.
    ranks = -borders.peaks.view(np.int32)
    count = sum_pairs(pairs, light, owners, ranks)
    return Borders(pairs[:count].copy(), light[:count].copy(), (-ranks[:count]).view(f32))


@kernel
def _climb(
    height: NDArray[f32],
    places: NDArray[np.intp],
    offsets: NDArray[np.intp],
    slopes: NDArray[f32],
    uphill: NDArray[np.int32],
) -> None:
    """On a plateau the way leads to earlier pixels, which the first half of `offsets` reach."""
    for index in range(len(places)):
        place = places[index]
        here, best, steepest = height[np.uintp(place)], 0, f32(0)
        for step in range(len(offsets)):
            rise = (height[np.uintp(place + offsets[step])] - here) * slopes[step]
            is_better = (rise > steepest) | ((rise == steepest) & (offsets[step] < 0))
            best = offsets[step] if is_better else best
            steepest = max(steepest, rise)
        uphill[index] = place + best


@kernel
def _number_peaks(
    numbers: NDArray[np.int32], places: NDArray[np.intp], uphill: NDArray[np.int32]
) -> int:
    """Give each place its peak's number: from 1 in `numbers`, and from 0 in place of `uphill`."""
    for index in range(len(places)):
        numbers[places[index]] = -uphill[index]
    count = 0
    for index in range(len(places)):
        top = place = places[index]
        while numbers[top] < 0 and numbers[top] != -top:
            top = -numbers[top]
        if numbers[top] < 0:
            count += 1
            numbers[top] = count
        while numbers[place] < 0:
            following = -numbers[place]
            numbers[place] = numbers[top]
            place = following
        uphill[index] = numbers[top] - 1
    return count


@kernel
def _describe(
    pixels: NDArray[np.intp],
    owners: NDArray[np.int32],
    depth: NDArray[f32],
    brightness: NDArray[f32],
    height: int,
    width: int,
    sums: NDArray[np.float64],
    light: NDArray[np.float64],
    peaks: NDArray[np.float64],
) -> None:
    index = 0
    while index < len(pixels):
        first, owner = index, owners[index]
        row, column = divmod(pixels[first], width)
        end = min(first + width - column, len(pixels))
        weights = total = outline = peak = 0.0
        shift = pixels[first] - first
        while index < end and owners[index] == owner and pixels[index] == index + shift:
            weight, value = depth[pixels[index]], brightness[pixels[index]]
            weights += weight
            total += weight * value
            outline += weight <= 1
            peak = max(peak, weight)
            index += 1
        light[owner, 0] += weights
        light[owner, 1] += total
        light[owner, 2] += outline
        peaks[owner] = max(peaks[owner], peak)
        length = index - first
        z, y, x = float(row // height), float(row % height), column + (length - 1) / 2
        xx = x * x + (length * length - 1.0) / 12
        for at, mean in enumerate((1.0, z, y, x, z * z, y * y, xx, z * y, z * x, y * x)):
            sums[owner, at] += length * mean


@kernel
def _contacts(
    numbers: NDArray[np.int32],
    places: NDArray[np.intp],
    offsets: NDArray[np.intp],
    pixels: NDArray[np.intp],
    neighbours: NDArray[np.intp],
    depth: NDArray[f32],
    brightness: NDArray[f32],
    relief: NDArray[f32],
    pairs: NDArray[np.int32],
    light: NDArray[f32],
    peaks: NDArray[f32],
) -> int:
    """A border for every two pixels of different basins, as deep and bright as the lesser one.

    `offsets` lead from `places` in the padded `numbers` as `neighbours` do from `pixels`.
    """
    count = 0
    for index in range(len(places)):
        own = numbers[np.uintp(places[index])]
        for step in range(len(neighbours)):
            other = numbers[np.uintp(places[index] + offsets[step])]
            if (other != own) & (other != 0):
                here, there = pixels[index], pixels[index] + neighbours[step]
                pairs[count, 0], pairs[count, 1] = own - 1, other - 1
                light[count, 0] = peaks[count] = min(depth[here], depth[there])
                light[count, 1] = peaks[count] * min(brightness[here], brightness[there])
                light[count, 2] = peaks[count] * min(relief[here], relief[there])
                count += 1
    return count
