"""BERT (Devlin et al. 2019) and DistilBERT, as a sentence encoder or a classifier."""

from dataclasses import dataclass

import numpy as np
import onnx

from sfumato_models.catalog.precisions import Precision
from sfumato_models.graphs.builder import GraphBuilder
from sfumato_models.graphs.transformer import LAYERS, Affine, Normed, Weights, blocks, ints


@dataclass(frozen=True)
class _Names:
    """What a family of checkpoints calls its layers."""

    embeddings: str
    block: str
    query_key_value: tuple[str, str, str]
    attention_output: str
    attention_norm: str
    widen: str
    narrow: str
    output_norm: str


_BERT = _Names(
    embeddings="embeddings",
    block="encoder.layer",
    query_key_value=("attention.self.query", "attention.self.key", "attention.self.value"),
    attention_output="attention.output.dense",
    attention_norm="attention.output.LayerNorm",
    widen="intermediate.dense",
    narrow="output.dense",
    output_norm="output.LayerNorm",
)
_DISTILBERT = _Names(
    embeddings="distilbert.embeddings",
    block="distilbert.transformer.layer",
    query_key_value=("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    attention_output="attention.out_lin",
    attention_norm="sa_layer_norm",
    widen="ffn.lin1",
    narrow="ffn.lin2",
    output_norm="output_layer_norm",
)


def sentence_encoder(weights: Weights, *, heads: int, precision: Precision) -> onnx.ModelProto:
    """Token ids in; out, the mean of the tokens' states at unit length."""
    graph = GraphBuilder("sentence_encoder")
    bert = _Bert(graph, weights, _BERT, heads, precision)
    shares = graph.op("Unsqueeze", graph.op("Cast", bert.mask, to=onnx.TensorProto.FLOAT), ints(1))
    total = graph.op("Flatten", graph.op("MatMul", shares, bert.states()))
    width = len(weights["embeddings.LayerNorm.bias"])
    graph.output("vector", graph.op("LpNormalization", total), np.float32, ["texts", width])
    return graph.model()


def sequence_classifier(weights: Weights, *, heads: int, precision: Precision) -> onnx.ModelProto:
    """Token ids in; out, DistilBERT's probability for each class."""
    graph = GraphBuilder("sequence_classifier")
    bert = _Bert(graph, weights, _DISTILBERT, heads, precision)
    hidden, last = Affine.named(weights, "pre_classifier"), Affine.named(weights, "classifier")
    first_token = graph.op("Gather", bert.states(), np.int64(0), axis=1)
    summary = graph.op("Relu", graph.op("Gemm", first_token, hidden.weight.T, hidden.bias))
    scores = graph.op("Softmax", graph.op("Gemm", summary, last.weight.T, last.bias))
    graph.output("probabilities", scores, np.float32, ["texts", len(last.bias)])
    return graph.model()


class _Bert:
    """Only attention sees padding. All other layers work on the real tokens, packed into rows."""

    def __init__(
        self, graph: GraphBuilder, weights: Weights, names: _Names, heads: int, precision: Precision
    ) -> None:
        self._graph, self._weights, self._names = graph, weights, names
        self._layers = LAYERS[precision](graph, heads=heads, epsilon=1e-12)
        self._ids = graph.input("input_ids", np.int64, ["texts", "tokens"])
        mask = graph.input("attention_mask", np.int64, ["texts", "tokens"])
        self.mask = graph.op("Cast", mask, to=onnx.TensorProto.INT32)
        flat = graph.op("Reshape", mask, ints(-1))
        self._slot_of_row = graph.op("Reshape", graph.op("NonZero", flat), ints(-1))
        # A padding slot repeats the row before it, which the mask then hides.
        rows = graph.op("Sub", graph.op("CumSum", flat, np.int64(0)), np.int64(1))
        self._row_of_slot = graph.op("Reshape", rows, graph.op("Shape", mask))

    def states(self) -> str:
        """The last layer's output, shaped (n_texts, n_tokens, width)."""
        state = self._embed()
        for block in blocks(self._weights, self._names.block):
            state = self._block(state, block)
        return self._pad(state.rows)

    def _embed(self) -> Normed:
        graph, prefix = self._graph, self._names.embeddings
        # The vocabulary is most of a multilingual model, and half precision loses nothing of it.
        words = self._weights[f"{prefix}.word_embeddings.weight"].astype(np.float16)
        positions = self._weights[f"{prefix}.position_embeddings.weight"]
        if (segments := self._weights.get(f"{prefix}.token_type_embeddings.weight")) is not None:
            positions = positions + segments[0]
        ids = self._pack(graph.op("Reshape", self._ids, ints(-1)))
        offsets = graph.op("Mod", self._slot_of_row, graph.op("Shape", self._ids, start=1))
        meanings = graph.op("Cast", graph.op("Gather", words, ids), to=onnx.TensorProto.FLOAT)
        rows = graph.op("Add", meanings, graph.op("Gather", positions, offsets))
        return self._layers.norm(rows, Affine.named(self._weights, f"{prefix}.LayerNorm"))

    def _block(self, state: Normed, block: str) -> Normed:
        graph, layers, names = self._graph, self._layers, self._names

        def layer(name: str) -> Affine:
            return Affine.named(self._weights, f"{block}.{name}")

        projections = [layers.project(state, layer(name)) for name in names.query_key_value]
        mixed = self._pack(layers.attend([self._pad(rows) for rows in projections], self.mask))
        update = layers.linear(mixed, layer(names.attention_output))
        state = layers.norm(graph.op("Add", state.rows, update), layer(names.attention_norm))
        update = layers.feed_forward(state, layer(names.widen), layer(names.narrow))
        return layers.norm(graph.op("Add", state.rows, update), layer(names.output_norm))

    def _pack(self, slots: str) -> str:
        return self._graph.op("Gather", slots, self._slot_of_row)

    def _pad(self, rows: str) -> str:
        return self._graph.op("Gather", rows, self._row_of_slot)
