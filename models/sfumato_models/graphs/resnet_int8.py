"""The same ResNet in 8-bit integers, from the pixels to the last block."""

from collections.abc import Mapping, Sequence

import numpy as np
import onnx

from sfumato_models.graphs.builder import GraphBuilder
from sfumato_models.graphs.quantisation import (
    Levels,
    Quantised,
    add_convolution,
    add_sum,
    balance_of,
    levels_for,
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

_LOW, _MEAN, _HIGH = range(3)
_SQUARE_CHANNELS = 2 * 2 * 3


def int8_graph(network: ResNet, calibration: Calibration) -> onnx.ModelProto:
    writer = _Writer(calibration)
    value = writer.stem(network.stem)
    for stage in network.stages:
        value = writer.stage(value, stage)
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
        levels = self._levels("stem")
        weight = _weight_for_squares(layer.weight)
        value = add_convolution(self.graph, source, weight, bias.astype(np.float32), levels)
        return self._result("stem", add_pooling(self.graph, value), levels)

    def stage(self, value: Quantised, blocks: Sequence[Block]) -> Quantised:
        # The blocks of a stage add to one another's results, so they share one balance.
        highs = [self._calibration[block.name][_HIGH] for block in blocks]
        balance = balance_of(np.max(highs, axis=0))
        for block, high in zip(blocks, highs, strict=True):
            levels = levels_for(balance, high)
            inner = self._convolve(f"{block.name}.narrow", value, block.narrow)
            inner = self._convolve(f"{block.name}.spatial", inner, block.spatial)
            if block.shortcut:
                total = self._project(inner, block.widen, value, block.shortcut, levels)
            else:
                low, _, high = self._calibration[name := f"{block.name}.widen"]
                change = self._convolve(name, inner, block.widen, levels_for(balance, high, low))
                total = add_sum(self.graph, change, value, levels)
            value = self._result(block.name, total, levels)
        return value

    def average(self, value: Quantised) -> str:
        levels = self.graph.op("Cast", value.name, to=onnx.TensorProto.FLOAT)
        means = self.graph.op("ReduceMean", levels, np.array([2, 3]), keepdims=0)
        return self.graph.op("Mul", means, value.levels.steps)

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

    def _convolve(
        self, name: str, source: Quantised, layer: Convolution, levels: Levels | None = None
    ) -> Quantised:
        levels = levels or self._levels(name)
        value = add_convolution(
            self.graph, source, layer.weight, layer.bias, levels, **layer.geometry
        )
        return self._result(name, value, levels)

    def _levels(self, name: str) -> Levels:
        highs = self._calibration[name][_HIGH]
        return levels_for(balance_of(highs), highs)

    def _result(self, name: str, value: str, levels: Levels) -> Quantised:
        return Quantised(value, levels, self._calibration[name][_MEAN])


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
