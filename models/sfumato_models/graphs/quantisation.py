"""Static int8 quantisation that gives the same result on every CPU."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sfumato_models.graphs.builder import GraphBuilder
from sfumato_models.runtime.tensors import Floats

TOP_LEVEL = 255
_ONE = np.float32(1)
# x86 without VNNI adds each two neighbouring products in 16 bits, and saturates. 255 * 128 fits,
# and rounding moves each of the two weights by less than 1.
_MAX_PAIR_WEIGHT = 126
_MAX_BIAS = 2**30
_WEAKEST_CHANNEL = 1 / 32
_HEADROOM = 1.15  # for images more extreme than any calibration photo
_CARRIED_ERROR = 0.9


@dataclass(frozen=True)
class Levels:
    """How a tensor is held in uint8: channel c's value is (level - zero) * scale * balance[c].

    ONNX has one scale for a whole tensor. `balance` never appears in the graph: it is folded into
    the weights on both sides, and lends weak channels some of the strong ones' precision.
    """

    scale: float
    balance: Floats
    zero: int = 0
    """With 0, rounding to a level is also the ReLU."""

    @property
    def steps(self) -> Floats:
        return self.balance * np.float32(self.scale)

    @property
    def operands(self) -> tuple[np.float32, np.uint8]:
        return np.float32(self.scale), np.uint8(self.zero)


@dataclass(frozen=True)
class Quantised:
    """A uint8 tensor in a graph."""

    name: str
    levels: Levels
    mean: Floats
    """Of each channel, over the calibration photos."""


def balance_of(highs: Floats, *, full: bool) -> Floats:
    """A full balance gives each channel its own range, at some cost to the reader's weights.

    Its square root splits the strain between the two (Xiao et al. 2023).
    """
    shares: Floats = np.maximum(highs / highs.max(), _WEAKEST_CHANNEL)
    return shares if full else np.sqrt(shares)


def positive_levels(balance: Floats, highs: Floats) -> Levels:
    return Levels(float((highs / balance).max()) * _HEADROOM / TOP_LEVEL, balance)


def signed_levels(balance: Floats, lows: Floats, highs: Floats) -> Levels:
    low, high = float((lows / balance).min()), float((highs / balance).max())
    scale = (high - low) / TOP_LEVEL
    return Levels(scale, balance, round(-low / scale))


def add_convolution(
    graph: GraphBuilder,
    source: Quantised,
    weight: Floats,
    bias: Floats,
    result: Levels,
    **geometry: Any,
) -> str:
    """`weight` and `bias` are in real units, with shapes (n_outputs, n_inputs, height, width)."""
    steps = source.levels.steps
    per_level = weight * steps.reshape(-1, 1, 1)
    units = np.maximum(_weight_units(per_level), (np.abs(bias) + 1) / _MAX_BIAS)
    exact = per_level / units.reshape(-1, 1, 1, 1)
    rounded = _rounded(exact)
    # Rounding errors do not cancel, as inputs are positive; the bias takes back their mean effect.
    drift = ((rounded - exact).sum((2, 3), np.float64) * (source.mean / steps)).sum(1)
    return graph.op(
        "QLinearConv",
        source.name,
        _ONE,
        np.uint8(source.levels.zero),
        rounded.astype(np.int8),
        units / result.steps,
        np.zeros(len(units), np.int8),
        _ONE,
        np.uint8(result.zero),
        (bias / units - drift).round().astype(np.int32),
        **geometry,
    )


def add_sum(graph: GraphBuilder, first: Quantised, second: Quantised, result: Levels) -> str:
    """All three must have the same `balance`."""
    return graph.op(
        "QLinearAdd",
        first.name,
        *first.levels.operands,
        second.name,
        *second.levels.operands,
        *result.operands,
        domain="com.microsoft",
    )


def _rounded(weight: Floats) -> Floats:
    """Round as dithering does: neighbouring pixels are alike, so opposite errors cancel."""
    rounded = np.empty_like(weight)
    carried: NDArray[np.floating] = np.zeros(weight.shape[:2], np.float32)
    height, width = weight.shape[2:]
    for y in range(height):
        for x in reversed(range(width)) if y % 2 else range(width):
            wanted = weight[:, :, y, x] + carried
            rounded[:, :, y, x] = wanted.round()
            carried = (wanted - rounded[:, :, y, x]) * _CARRIED_ERROR
    return rounded


def _weight_units(weight: Floats) -> Floats:
    """For each output channel, the finest unit at which no pair of weights can saturate."""
    pairs = weight.transpose(0, 2, 3, 1).reshape(len(weight), -1, 2)
    largest = np.maximum(np.abs(pairs).max((1, 2)), np.abs(pairs.sum(2)).max(1))
    units: Floats = largest / _MAX_PAIR_WEIGHT
    return units
