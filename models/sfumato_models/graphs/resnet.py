"""ResNet with bottleneck blocks (He et al. 2016, with the stride on the 3x3 convolution)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import onnx

from sfumato_models.graphs.builder import GraphBuilder
from sfumato_models.runtime.tensors import Floats

SIDE = 224
MEAN_COLOUR = np.array([0.485, 0.456, 0.406], np.float32) * 255
_COLOUR_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255
_BATCH_NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class Convolution:
    weight: Floats
    """Shape (n_outputs, n_inputs, side, side), with the batch normalisation folded in."""
    bias: Floats
    stride: int = 1

    @classmethod
    def read(cls, weights: Mapping[str, Floats], prefix: str, stride: int = 1) -> Self:
        gain, shift, mean, variance = (
            weights[f"{prefix}.normalization.{name}"]
            for name in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + _BATCH_NORM_EPSILON)
        weight = weights[f"{prefix}.convolution.weight"] * scale.reshape(-1, 1, 1, 1)
        return cls(weight, shift - mean * scale, stride)

    @property
    def geometry(self) -> dict[str, list[int]]:
        return {"strides": [self.stride] * 2, "pads": [self.weight.shape[-1] // 2] * 4}


@dataclass(frozen=True)
class Block:
    name: str
    narrow: Convolution
    spatial: Convolution
    widen: Convolution
    shortcut: Convolution | None
    """Only the first block of a stage has one; the others add their input as it is."""

    @classmethod
    def read(cls, weights: Mapping[str, Floats], stage: int, index: int) -> Self:
        prefix = f"resnet.encoder.stages.{stage}.layers.{index}"
        stride = 2 if stage > 0 and index == 0 else 1
        return cls(
            f"block_{stage}_{index}",
            Convolution.read(weights, f"{prefix}.layer.0"),
            Convolution.read(weights, f"{prefix}.layer.1", stride),
            Convolution.read(weights, f"{prefix}.layer.2"),
            Convolution.read(weights, f"{prefix}.shortcut", stride) if index == 0 else None,
        )


@dataclass(frozen=True)
class ResNet:
    stem: Convolution
    """Takes pixels from 0 to 255, less `MEAN_COLOUR`."""
    stages: Sequence[Sequence[Block]]
    classifier_weight: Floats
    classifier_bias: Floats

    @classmethod
    def read(cls, weights: Mapping[str, Floats], depths: Sequence[int]) -> Self:
        """From the weights of `transformers`' ResNetForImageClassification."""
        stem = Convolution.read(weights, "resnet.embedder.embedder")
        return cls(
            Convolution(stem.weight / _COLOUR_SPREAD.reshape(3, 1, 1), stem.bias, stride=2),
            [
                [Block.read(weights, stage, index) for index in range(depth)]
                for stage, depth in enumerate(depths)
            ],
            weights["classifier.1.weight"],
            weights["classifier.1.bias"],
        )


def float_graph(network: ResNet, *, with_activations: bool = False) -> onnx.ModelProto:
    """`with_activations` adds every inner result as an output, for calibration."""
    graph = GraphBuilder("resnet")
    pixels = graph.op("Transpose", add_pixels(graph), perm=[0, 3, 1, 2])
    pixels = graph.op("Cast", pixels, to=onnx.TensorProto.FLOAT)
    centred = graph.op("Sub", pixels, MEAN_COLOUR.reshape(3, 1, 1))
    value = add_pooling(graph, graph.op("Relu", _convolve(graph, centred, network.stem)))
    activations = {"stem": value}
    for block in (block for stage in network.stages for block in stage):
        activations |= _add_block(graph, value, block, with_activations)
        value = activations[block.name]
    add_outputs(graph, graph.op("Flatten", graph.op("GlobalAveragePool", value)), network)
    if with_activations:
        for name, activation in activations.items():
            graph.output(name, activation, np.float32, ["images", "", "", ""])
    return graph.model()


def add_pixels(graph: GraphBuilder) -> str:
    return graph.input("pixels", np.uint8, ["images", SIDE, SIDE, 3])


def add_pooling(graph: GraphBuilder, value: str) -> str:
    return graph.op("MaxPool", value, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)


def add_outputs(graph: GraphBuilder, vector: str, network: ResNet) -> None:
    n_labels, dimensions = network.classifier_weight.shape
    logits = graph.op("Gemm", vector, network.classifier_weight, network.classifier_bias, transB=1)
    graph.output("vector", vector, np.float32, ["images", dimensions])
    graph.output("probabilities", graph.op("Softmax", logits), np.float32, ["images", n_labels])


def _add_block(graph: GraphBuilder, value: str, block: Block, with_change: bool) -> dict[str, str]:
    narrow = graph.op("Relu", _convolve(graph, value, block.narrow))
    spatial = graph.op("Relu", _convolve(graph, narrow, block.spatial))
    widen = _convolve(graph, spatial, block.widen)
    carried = _convolve(graph, value, block.shortcut) if block.shortcut else value
    result = graph.op("Relu", graph.op("Add", widen, carried))
    activations = {f"{block.name}.narrow": narrow, f"{block.name}.spatial": spatial}
    if with_change and not block.shortcut:
        activations[f"{block.name}.change"] = graph.op("Sub", result, value)
    return activations | {block.name: result}


def _convolve(graph: GraphBuilder, value: str, layer: Convolution) -> str:
    return graph.op("Conv", value, layer.weight, layer.bias, **layer.geometry)
