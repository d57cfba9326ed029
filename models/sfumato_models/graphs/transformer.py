"""The layers that BERT and ViT share. Every value is a matrix with one row a token."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sfumato_models.catalog.precisions import Precision
from sfumato_models.graphs.builder import GraphBuilder
from sfumato_models.runtime.tensors import Floats

Weights = Mapping[str, Floats]

_GELU_MINIMUM = -0.17
_ONE = np.float32(1)


@dataclass(frozen=True)
class Affine:
    """A linear layer, its weight shaped (outputs, inputs), or a norm's gain and shift."""

    weight: Floats
    bias: Floats

    @classmethod
    def named(cls, weights: Weights, name: str) -> Self:
        return cls(weights[f"{name}.weight"], weights[f"{name}.bias"])

    def scaled(self, gains: Floats) -> Self:
        """This linear layer with each output multiplied by its gain."""
        return type(self)(self.weight * gains[:, None], self.bias * gains)


@dataclass(frozen=True)
class Normed:
    """Rows that come out of a layer norm, which tells how large each column tends to be."""

    rows: str
    column_sizes: Floats


class FloatLayers:
    def __init__(self, graph: GraphBuilder, *, heads: int, epsilon: float) -> None:
        self._graph = graph
        self._heads = heads
        self._epsilon = epsilon

    def norm(self, rows: str, layer: Affine) -> Normed:
        normed = self._graph.op(
            "LayerNormalization", rows, layer.weight, layer.bias, epsilon=self._epsilon
        )
        return Normed(normed, np.hypot(layer.weight, layer.bias))

    def attend(self, query_key_value: Sequence[str], mask: str = "") -> str:
        """Takes three tensors shaped (n_sequences, n_tokens, width), and gives rows."""
        mixed = self._graph.op(
            "MultiHeadAttention",
            *query_key_value,
            "",
            mask,
            num_heads=self._heads,
            domain="com.microsoft",
        )
        return self._graph.op("Flatten", mixed, axis=2)

    def feed_forward(self, normed: Normed, widen: Affine, narrow: Affine) -> str:
        wide = self._graph.op("Gelu", self.project(normed, widen))
        return self.linear(wide, narrow, minimum=_GELU_MINIMUM)

    def project(self, normed: Normed, layer: Affine) -> str:
        return self.linear(normed.rows, layer)

    def linear(self, rows: str, layer: Affine, *, minimum: float | None = None) -> str:
        """`minimum` is a small negative bound on the rows' values, where one is known."""
        return self._graph.op("Gemm", rows, layer.weight.T, layer.bias)


class Int8Layers(FloatLayers):
    """Multiplies in 8 bits. Each token has its own scale, so no result depends on the batch."""

    def project(self, normed: Normed, layer: Affine) -> str:
        # A few columns are far larger than the rest and would set every token's scale. Their
        # size is shared out between the rows and the weights (SmoothQuant, Xiao et al. 2023).
        relative = layer.weight / np.linalg.norm(layer.weight, axis=1, keepdims=True)
        balance = np.sqrt(np.linalg.norm(relative, axis=0) / normed.column_sizes)
        balanced = self._graph.op("Mul", normed.rows, balance)
        return self.linear(balanced, Affine(layer.weight / balance, layer.bias))

    def linear(self, rows: str, layer: Affine, *, minimum: float | None = None) -> str:
        graph = self._graph
        if minimum is None:
            zero, smallest_step, sizes = np.uint8(128), 1e-12, graph.op("Abs", rows)
        else:
            zero, smallest_step, sizes = np.uint8(16), -minimum / 16, rows
        steps = graph.op("Div", graph.op("ReduceMax", sizes, ints(1)), np.float32(255 - zero))
        steps = graph.op("Max", steps, np.float32(smallest_step))
        levels = graph.op("QuantizeLinear", graph.op("Div", rows, steps), _ONE, zero)
        weight, weight_steps = _in_bytes(layer.weight.T)
        product = graph.op(
            "MatMulIntegerToFloat", levels, weight, _ONE, weight_steps, zero, domain="com.microsoft"
        )
        return graph.op("Add", graph.op("Mul", product, steps), layer.bias)


def _in_bytes(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """A matrix shaped (inputs, outputs) as whole numbers, and the step of each column.

    Without VNNI, x86 adds each two neighbouring products in 16 bits. That cannot saturate while
    the two weights together stay within 128.
    """
    peaks = np.abs(np.concatenate([weight, weight[::2] + weight[1::2]])).max(axis=0)
    steps = np.maximum(peaks / 127, 1e-12)
    return np.rint(weight / steps).astype(np.int8), steps


LAYERS: dict[Precision, type[FloatLayers]] = {"float32": FloatLayers, "int8": Int8Layers}


def blocks(weights: Weights, prefix: str) -> list[str]:
    """The names of a checkpoint's numbered blocks, in order."""
    inside = (name.removeprefix(f"{prefix}.") for name in weights if name.startswith(prefix))
    numbers = {int(name.partition(".")[0]) for name in inside}
    return [f"{prefix}.{number}" for number in sorted(numbers)]


def ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)
