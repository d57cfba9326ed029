"""The layers that BERT and ViT share. Every value is a matrix with one row a token."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sfumato_models.graphs.builder import GraphBuilder
from sfumato_models.runtime.tensors import Floats

Weights = Mapping[str, Floats]


@dataclass(frozen=True)
class Affine:
    """A linear layer, its weight shaped (outputs, inputs), or a norm's gain and shift."""

    weight: Floats
    bias: Floats

    @classmethod
    def named(cls, weights: Weights, *names: str) -> Self:
        """One layer of a checkpoint, or several with their outputs side by side."""
        return cls(
            np.concatenate([weights[f"{name}.weight"] for name in names]),
            np.concatenate([weights[f"{name}.bias"] for name in names]),
        )

    def scaled(self, gains: Floats) -> Self:
        """This linear layer with each output multiplied by its gain."""
        return type(self)(self.weight * gains[:, None], self.bias * gains)


class Transformer:
    def __init__(self, graph: GraphBuilder, *, heads: int, epsilon: float) -> None:
        self._graph = graph
        self._heads = heads
        self._epsilon = epsilon

    def norm(self, rows: str, layer: Affine) -> str:
        return self._graph.op(
            "LayerNormalization", rows, layer.weight, layer.bias, epsilon=self._epsilon
        )

    def linear(self, rows: str, layer: Affine) -> str:
        return self._graph.op("Gemm", rows, layer.weight.T, layer.bias)

    def feed_forward(self, rows: str, widen: Affine, narrow: Affine) -> str:
        return self.linear(self._graph.op("Gelu", self.linear(rows, widen)), narrow)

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


def blocks(weights: Weights, prefix: str) -> list[str]:
    """The names of a checkpoint's numbered blocks, in order."""
    inside = (name.removeprefix(f"{prefix}.") for name in weights if name.startswith(prefix))
    numbers = {int(name.partition(".")[0]) for name in inside}
    return [f"{prefix}.{number}" for number in sorted(numbers)]


def ints(*values: int) -> NDArray[np.int64]:
    return np.array(values, np.int64)
