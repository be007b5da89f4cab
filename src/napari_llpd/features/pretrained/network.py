"""The forward pass of DINOv2's small vision transformer.

Oquab et al., "DINOv2: Learning robust visual features without supervision" (2023). The weights
are Meta AI's, under the Apache License 2.0.
"""

import math
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from ...runtime import fast_kernel, single_threaded_blas, spread

PATCH = 14
N_FEATURES, N_HEADS, N_LAYERS = 384, 6, 12
HEAD = N_FEATURES // N_HEADS
# ImageNet's mean and deviation of red, green and blue, by which the network's input is scaled.
COLOUR_MEANS, COLOUR_DEVIATIONS = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], f32)
# The work on this many tokens stays in a core's cache, yet pays for BLAS's packing of the weights.
CHUNK_TOKENS = 256


class Affine(NamedTuple):
    """The map from rows x to x @ matrix + bias."""

    matrix: NDArray[f32]
    bias: NDArray[f32]

    def __call__(self, rows: NDArray[f32], out: NDArray[f32] | None = None) -> NDArray[f32]:
        out = np.matmul(rows, self.matrix, out=out)
        out += self.bias
        return out


class Layer(NamedTuple):
    """One block, with its gains and the offsets of its layer norms folded into the maps."""

    query_key_value: Affine
    from_heads: Affine
    expand: Affine
    contract: Affine


class Network:
    """DINOv2-small, from the arrays of its `model.safetensors`."""

    def __init__(self, arrays: Mapping[str, NDArray[f32]]) -> None:
        filters = arrays["embeddings.patch_embeddings.projection.weight"]
        self._embed = Affine(
            filters.reshape(N_FEATURES, -1).T, arrays["embeddings.patch_embeddings.projection.bias"]
        )
        positions = arrays["embeddings.position_embeddings"][0]
        side = math.isqrt(len(positions))
        self._positions = positions[1:].reshape(side, side, N_FEATURES)
        self._class_token = arrays["embeddings.cls_token"][0] + positions[:1]
        self._layers = [_layer(arrays, f"encoder.layer.{index}") for index in range(N_LAYERS)]
        self._gain, self._offset = arrays["layernorm.weight"], arrays["layernorm.bias"]

    @single_threaded_blas
    def __call__(self, picture: NDArray[f32]) -> NDArray[f32]:
        """The tokens (rows, columns, 384) of a (3, 14·rows, 14·columns) picture from 0 to 1."""
        n_rows, n_columns = picture.shape[1] // PATCH, picture.shape[2] // PATCH
        scaled = ((picture.T - COLOUR_MEANS) / COLOUR_DEVIATIONS).T
        patches = scaled.reshape(3, n_rows, PATCH, n_columns, PATCH).transpose(1, 3, 0, 2, 4)
        tokens = self._embed(patches.reshape(n_rows * n_columns, -1))
        down, across = (_bicubic(len(self._positions), count) for count in (n_rows, n_columns))
        tokens += (across @ np.tensordot(down, self._positions, 1)).reshape(tokens.shape)
        tokens = np.concatenate([self._class_token, tokens])

        projections = np.empty((len(tokens), 3 * N_FEATURES), f32)
        # Four equal chunks, or a multiple, keep two or four cores equally busy.
        chunk = math.ceil(len(tokens) / (4 * math.ceil(len(tokens) / (4 * CHUNK_TOKENS))))
        for layer in self._layers:
            spread(partial(_project, layer, tokens, projections), len(tokens), chunk)
            spread(partial(_update, layer, tokens, projections), len(tokens), chunk)
        final = _standardised(tokens[1:]) * self._gain + self._offset
        return final.reshape(n_rows, n_columns, N_FEATURES)


def _layer(arrays: Mapping[str, NDArray[f32]], prefix: str) -> Layer:
    def affine(name: str, gain: NDArray[f32] | float = 1.0, norm: str | None = None) -> Affine:
        matrix, bias = arrays[f"{prefix}.{name}.weight"].T, arrays[f"{prefix}.{name}.bias"]
        if norm:
            bias = bias + arrays[f"{prefix}.{norm}.bias"] @ matrix
            matrix = matrix * arrays[f"{prefix}.{norm}.weight"][:, np.newaxis]
        # BLAS packs a matrix in this order a tenth faster.
        return Affine(np.ascontiguousarray(matrix * gain), bias * gain)

    matrices, biases = zip(
        affine("attention.attention.query", HEAD**-0.5, "norm1"),
        affine("attention.attention.key", norm="norm1"),
        affine("attention.attention.value", norm="norm1"),
        strict=True,
    )
    return Layer(
        Affine(np.hstack(matrices), np.hstack(biases)),
        affine("attention.output.dense", arrays[f"{prefix}.layer_scale1.lambda1"]),
        affine("mlp.fc1", norm="norm2"),
        affine("mlp.fc2", arrays[f"{prefix}.layer_scale2.lambda1"]),
    )


def _bicubic(n_old: int, n_new: int) -> NDArray[f32]:
    """The (new, old) matrix of Keys's cubic interpolation with a = −0.75, as in training."""
    places = (np.arange(n_new) + 0.5) * n_old / n_new - 0.5
    gaps = np.abs(places[:, np.newaxis] - np.arange(-2, n_old + 2))
    near, far = (1.25 * gaps - 2.25) * gaps**2 + 1, -0.75 * (gaps - 1) * (gaps - 2) ** 2
    weights = np.select([gaps < 1, gaps < 2], [near, far])
    return np.add.reduceat(weights, [0, *range(3, n_old + 2)], axis=1).astype(f32)


def _project(
    layer: Layer, tokens: NDArray[f32], projections: NDArray[f32], start: int, stop: int
) -> None:
    layer.query_key_value(_standardised(tokens[start:stop]), projections[start:stop])


def _update(
    layer: Layer, tokens: NDArray[f32], projections: NDArray[f32], start: int, stop: int
) -> None:
    """Add attention, and then the perceptron's output, to some tokens."""
    rows = tokens[start:stop]
    queries, keys, values = projections.reshape(-1, 3, N_HEADS, HEAD).transpose(1, 2, 0, 3)
    scores = np.empty((len(rows), len(tokens)), f32)
    heads, totals = np.empty((len(rows), N_HEADS, HEAD), f32), np.empty((N_HEADS, len(rows)), f32)
    for head in range(N_HEADS):
        np.matmul(queries[head, start:stop], keys[head].T, out=scores)
        _exponentiate(scores, scores.max(axis=1), totals[head])
        np.matmul(scores, values[head], out=heads[:, head])
    heads /= totals.T[..., np.newaxis]
    rows += layer.from_heads(heads.reshape(rows.shape))
    hidden = _standardised(rows) @ layer.expand.matrix
    _gelu(hidden, layer.expand.bias)
    rows += layer.contract(hidden)


def _standardised(rows: NDArray[f32]) -> NDArray[f32]:
    out = np.empty_like(rows)
    _standardise(rows, out)
    return out


@fast_kernel
def _standardise(rows: NDArray[f32], out: NDArray[f32]) -> None:
    width = rows.shape[1]
    for row in range(len(rows)):
        total = square = f32(0)
        for i in range(width):
            total += rows[row, i]
        mean = total / f32(width)
        for i in range(width):
            square += (rows[row, i] - mean) * (rows[row, i] - mean)
        gain = f32(1) / np.sqrt(square / f32(width) + f32(1e-6))
        for i in range(width):
            out[row, i] = (rows[row, i] - mean) * gain


@fast_kernel
def _exp(x: f32) -> f32:
    """eˣ for x ≤ 0, to a few parts in a million. Unlike the C library's, it vectorises."""
    # The floor keeps products of the result clear of subnormal numbers, which are very slow.
    power = max(x, f32(-40)) * f32(math.log2(math.e))
    whole = np.floor(power + f32(0.5))
    r = (power - whole) * f32(math.log(2))
    series = f32(1 / 6) + r * (f32(1 / 24) + r * f32(1 / 120))
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * series))
    return series * np.int32((np.int32(whole) + 127) << 23).view(f32)


@fast_kernel
def _exponentiate(scores: NDArray[f32], peaks: NDArray[f32], totals: NDArray[f32]) -> None:
    """The numerators of each row's softmax, in place, and its denominator."""
    for row in range(len(scores)):
        line, peak, total = scores[row], peaks[row], f32(0)
        for i in range(len(line)):
            line[i] = _exp(line[i] - peak)
            total += line[i]
        totals[row] = total


@fast_kernel
def _gelu(hidden: NDArray[f32], bias: NDArray[f32]) -> None:
    """x·Φ(x) of each value plus its bias, with Φ by Abramowitz and Stegun's 26.2.16."""
    for row in range(len(hidden)):
        line = hidden[row]
        for i in range(len(line)):
            x = line[i] + bias[i]
            t = f32(1) / (f32(1) + f32(0.33267) * abs(x))
            series = t * (f32(0.4361836) + t * (f32(-0.1201676) + t * f32(0.9372980)))
            tail = series * _exp(f32(-0.5) * x * x) * f32(1 / math.sqrt(2 * math.pi))
            line[i] = max(x, f32(0)) - abs(x) * tail
