"""Smoothing of (channels, *spatial) values that never mixes in pixels that are left out."""

import math

import numpy as np
from numpy.typing import NDArray

from ..runtime import checkpoint, kernel, spread

# Perona and Malik's estimate of the largest step that is still noise.
NOISE_QUANTILE = 0.9


def smooth(
    values: NDArray[np.float32],
    valid: NDArray[np.bool_],
    kind: str,
    sigmas: tuple[float, ...],
    guides: NDArray[np.float32] | None = None,
) -> NDArray[np.float32]:
    """Return a smoothed copy of values that are 0 where not `valid`.

    `kind` is "gaussian" or "anisotropic", and `sigmas` are in pixels along each axis. Diffusion
    looks for edges in `guides`, which diffuse along with the values; by default in the values.
    """
    checkpoint("Smoothing")
    if not len(values):
        return values
    if kind == "gaussian":
        return _gaussian(values, valid, sigmas)
    if guides is None:
        return _diffuse(values, valid, sigmas, len(values))
    return _diffuse(np.concatenate([guides, values]), valid, sigmas, len(guides))[len(guides) :]


def _gaussian(
    values: NDArray[np.float32], valid: NDArray[np.bool_], sigmas: tuple[float, ...]
) -> NDArray[np.float32]:
    """Thesis equation IV.3, in a window that reaches two sigmas each way."""
    from scipy.ndimage import gaussian_filter

    def blurred(channel: NDArray[np.float32]) -> NDArray[np.float32]:
        return gaussian_filter(channel, sigmas, mode="constant", truncate=2)

    weights = blurred(valid.astype(np.float32))
    result = np.zeros_like(values)

    def smooth_channel(index: int, _: int) -> None:
        np.divide(blurred(values[index]), weights, out=result[index], where=valid)

    spread(smooth_channel, len(values), 1)
    return result


def _diffuse(
    values: NDArray[np.float32], valid: NDArray[np.bool_], sigmas: tuple[float, ...], n_guides: int
) -> NDArray[np.float32]:
    """Perona–Malik diffusion (thesis section VI.2.1), with one conduction for all channels.

    On a flat image it spreads as far as the Gaussian does.
    """
    current, flat_valid = values.reshape(len(values), -1).copy(), valid.ravel()
    strides = [math.prod(valid.shape[axis + 1 :]) for axis in range(valid.ndim)]
    links = []
    for axis, stride in enumerate(strides):
        linked = valid.copy()
        linked[(slice(None),) * axis + (-1,)] = False
        linked.ravel()[:-stride] &= flat_valid[stride:]
        links.append(linked.ravel())

    guides = current[:n_guides]
    sampled = [np.flatnonzero(linked)[:: 1 + valid.size // 20_000] for linked in links]
    steps = np.concatenate(
        [
            np.square(guides[:, at] - guides[:, at + stride]).sum(axis=0)
            for at, stride in zip(sampled, strides, strict=True)
        ]
    )
    if not steps.any():
        return values.copy()
    # Where most of the image is flat, steps well below the largest still count as noise.
    threshold = np.float32(max(np.quantile(steps, NOISE_QUANTILE), 0.01 * steps.max()))

    times = np.square(sigmas) / 2
    n_steps = math.ceil(2.5 * times.sum())
    conduction = np.empty(valid.size, np.float32)
    for _ in range(n_steps):
        following = current.copy()
        for linked, stride, time in zip(links, strides, times, strict=True):
            checkpoint()
            _squared_steps(current[:n_guides], stride, conduction)
            conduction = np.exp(-conduction / threshold) * linked * np.float32(time / n_steps)
            _flow(current, stride, conduction, following)
        current = following
    return current.reshape(values.shape)


@kernel
def _squared_steps(values: NDArray[np.float32], stride: int, squares: NDArray[np.float32]) -> None:
    for i in range(len(squares)):
        squares[i] = 0
    for channel in range(len(values)):
        here, ahead = values[channel], values[channel, stride:]
        for i in range(len(ahead)):
            squares[i] += (ahead[i] - here[i]) * (ahead[i] - here[i])


@kernel
def _flow(
    values: NDArray[np.float32],
    stride: int,
    conduction: NDArray[np.float32],
    result: NDArray[np.float32],
) -> None:
    for channel in range(len(values)):
        here, ahead = values[channel], values[channel, stride:]
        gaining, losing = result[channel], result[channel, stride:]
        for i in range(len(ahead)):
            gaining[i] += conduction[i] * (ahead[i] - here[i])
        for i in range(len(ahead)):
            losing[i] -= conduction[i] * (ahead[i] - here[i])
