"""The same ResNet in 8-bit integers, from the pixels to the last block."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import onnx
from numpy.typing import NDArray

from sfumato_models.graphs.builder import GraphBuilder
from sfumato_models.graphs.quantisation import (
    TOP_LEVEL,
    Levels,
    Quantised,
    add_convolution,
    add_sum,
    balance_of,
    positive_levels,
    signed_levels,
)
from sfumato_models.graphs.resnet import (
    MEAN_COLOUR,
    SIDE,
    Block,
    Convolution,
    ResNet,
    add_outputs,
    add_pixels,
    add_pooling,
)
from sfumato_models.runtime.tensors import Floats

Calibration = Mapping[str, Floats]
"""For each of the float graph's activations: rows of each channel's low, mean and high."""

_MEAN, _HIGH = 1, 2
_CHANNEL_MULTIPLE = 8  # the fast kernels need it
_SQUARE_CHANNELS = 2 * 2 * 3


def int8_graph(network: ResNet, calibration: Calibration) -> onnx.ModelProto:
    writer = _Writer(calibration)
    value = writer.stem(network.stem)
    for number, stage in enumerate(network.stages):
        # Rounding hurts most in the first stage, whose channels also differ most in range.
        value = writer.stage(value, stage, full_balance=number == 0)
    add_outputs(writer.graph, writer.average(value), network)
    return writer.graph.model()


class _Writer:
    def __init__(self, calibration: Calibration) -> None:
        self.graph = GraphBuilder("resnet")
        self._calibration = calibration

    def stem(self, layer: Convolution) -> Quantised:
        """The pixels are used as they come: their mean colour goes into the bias and the margin."""
        framed = _add_margin(self.graph, add_pixels(self.graph), layer.weight.shape[-1] // 2)
        source = Quantised(
            _add_squares(self.graph, framed, SIDE + layer.weight.shape[-1] - 1),
            Levels(1, np.ones(_SQUARE_CHANNELS, np.float32)),
            np.tile(MEAN_COLOUR, 4),
        )
        bias = layer.bias - (layer.weight.sum((2, 3), np.float64) * MEAN_COLOUR).sum(1)
        _, means, highs = self._calibration["stem"]
        levels = positive_levels(balance_of(highs, full=True), highs)
        weight = _weight_for_squares(layer.weight)
        value = add_convolution(self.graph, source, weight, bias.astype(np.float32), levels)
        return Quantised(add_pooling(self.graph, value), levels, means)

    def stage(self, value: Quantised, blocks: Sequence[Block], *, full_balance: bool) -> Quantised:
        # The blocks of a stage add to one another's results, so they share one balance.
        highs = [self._calibration[block.name][_HIGH] for block in blocks]
        balance = balance_of(np.max(highs, axis=0), full=full_balance)
        for block, high in zip(blocks, highs, strict=True):
            name = block.name
            inner, spatial = self._inner(
                f"{name}.narrow", value, block.narrow, block.spatial, full_balance
            )
            inner, widen = self._inner(f"{name}.spatial", inner, spatial, block.widen, full_balance)
            levels = positive_levels(balance, high)
            if block.shortcut:
                total = self._project(inner, widen, value, block.shortcut, levels)
            else:
                total = self._add_change(f"{name}.change", inner, widen, value, levels)
            value = Quantised(total, levels, self._calibration[name][_MEAN])
        return value

    def average(self, value: Quantised) -> str:
        levels = self.graph.op("Cast", value.name, to=onnx.TensorProto.FLOAT)
        means = self.graph.op("ReduceMean", levels, np.array([2, 3]), keepdims=0)
        return self.graph.op("Mul", means, value.levels.steps)

    def _inner(
        self,
        name: str,
        source: Quantised,
        layer: Convolution,
        reader: Convolution,
        full_balance: bool,
    ) -> tuple[Quantised, Convolution]:
        """Add a layer without its dead channels, and take them out of the one that reads it."""
        kept = _live_channels(layer, source.levels)
        _, means, highs = self._calibration[name][:, kept]
        levels = positive_levels(balance_of(highs, full=full_balance), highs)
        value = add_convolution(
            self.graph, source, layer.weight[kept], layer.bias[kept], levels, **layer.geometry
        )
        return Quantised(value, levels, means), replace(reader, weight=reader.weight[:, kept])

    def _add_change(
        self, name: str, inner: Quantised, widen: Convolution, value: Quantised, levels: Levels
    ) -> str:
        """The ReLU hides how far a sum falls below zero, so only what shows needs levels."""
        lows, means, highs = self._calibration[name]
        signed = signed_levels(levels.balance, lows, highs)
        change = add_convolution(self.graph, inner, widen.weight, widen.bias, signed)
        return add_sum(self.graph, Quantised(change, signed, means), value, levels)

    def _project(
        self,
        inner: Quantised,
        widen: Convolution,
        value: Quantised,
        shortcut: Convolution,
        levels: Levels,
    ) -> str:
        """Two 1x1 convolutions and their sum are one convolution over both inputs."""
        carried = value.name
        if shortcut.stride > 1:
            carried = self.graph.op("MaxPool", carried, kernel_shape=[1, 1], **shortcut.geometry)
        both = Quantised(
            self.graph.op("Concat", inner.name, carried, axis=1),
            Levels(1, np.concatenate([inner.levels.steps, value.levels.steps])),
            np.concatenate([inner.mean, value.mean]),
        )
        weight = np.concatenate([widen.weight, shortcut.weight], axis=1)
        return add_convolution(self.graph, both, weight, widen.bias + shortcut.bias, levels)


def _live_channels(layer: Convolution, source: Levels) -> NDArray[np.intp]:
    """Training left some channels so weak that no input at all lifts them above zero."""
    gains = np.maximum(layer.weight, 0).sum((2, 3))
    ceilings = (gains * source.steps).sum(1) * TOP_LEVEL + layer.bias
    n_dead = np.count_nonzero(ceilings <= 0) // _CHANNEL_MULTIPLE * _CHANNEL_MULTIPLE
    return np.sort(np.argsort(ceilings, kind="stable")[n_dead:])


def _add_margin(graph: GraphBuilder, pixels: str, margin: int) -> str:
    """Pad takes one value for all channels, so the mean colour is added to a black margin."""
    frame = np.tile(MEAN_COLOUR.round().astype(np.uint8), (SIDE + 2 * margin, SIDE + 2 * margin, 1))
    frame[margin:-margin, margin:-margin] = 0
    return graph.op("Add", graph.op("Pad", pixels, np.array([0, margin, margin, 0] * 2)), frame)


def _add_squares(graph: GraphBuilder, pixels: str, side: int) -> str:
    """Make each 2x2 pixels one of 12 channels: the fast kernels take channels four at a time."""
    half = side // 2
    pairs = graph.op("Reshape", pixels, np.array([-1, half, 2, half, _SQUARE_CHANNELS // 2]))
    squares = graph.op("Transpose", pairs, perm=[0, 1, 3, 2, 4])
    squares = graph.op("Reshape", squares, np.array([-1, half, half, _SQUARE_CHANNELS]))
    # ONNX Runtime runs int8 convolutions with channels last, and cancels this step.
    return graph.op("Transpose", squares, perm=[0, 3, 1, 2])


def _weight_for_squares(weight: Floats) -> Floats:
    """A 7x7 kernel with a stride of 2 on pixels is a 4x4 kernel with a stride of 1 on squares."""
    even = np.pad(weight, [(0, 0), (0, 0), (0, 1), (0, 1)]).reshape(-1, 3, 4, 2, 4, 2)
    return even.transpose(0, 3, 5, 1, 2, 4).reshape(-1, _SQUARE_CHANNELS, 4, 4)
