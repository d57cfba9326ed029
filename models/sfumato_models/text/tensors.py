"""A text model for callers who bring their own token ids."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sfumato_models.errors import InputError, LimitError
from sfumato_models.runtime.onnx import OnnxGraph
from sfumato_models.runtime.tensors import Tensors, TensorSpec

MAX_ROW_TOKENS = 512
MAX_TOKENS = 1_000_000


class TokenTensors:
    batchable = True

    def __init__(self, graph: OnnxGraph, vocabulary_size: int, tokens_a_run: int) -> None:
        self.inputs: Sequence[TensorSpec] = graph.inputs
        self.outputs: Sequence[TensorSpec] = graph.outputs
        self._graph = graph
        self._vocabulary_size = vocabulary_size
        self._tokens_a_run = tokens_a_run

    def run(self, feeds: Tensors) -> Tensors:
        ids = feeds["input_ids"]
        self._check(ids, feeds["attention_mask"])
        rows = max(1, self._tokens_a_run // ids.shape[1])
        parts = [
            self._graph.run({name: feed[start : start + rows] for name, feed in feeds.items()})
            for start in range(0, len(ids), rows)
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _check(self, ids: NDArray[np.int64], mask: NDArray[np.int64]) -> None:
        if ids.shape != mask.shape or not ids.size:
            raise InputError("input_ids and attention_mask must have one shape, and not be empty.")
        if ids.shape[1] > MAX_ROW_TOKENS or ids.size > MAX_TOKENS:
            raise LimitError(f"A call takes {MAX_TOKENS:,} tokens, in rows of {MAX_ROW_TOKENS}.")
        if ids.min() < 0 or ids.max() >= self._vocabulary_size:
            raise InputError(f"input_ids must lie between 0 and {self._vocabulary_size - 1}.")
        # The graph packs the real tokens of all rows, so any other mask would reach into another.
        if not (np.isin(mask, (0, 1)).all() and mask[:, 0].all()):
            raise InputError("attention_mask must hold only 0 and 1, and begin each row with 1.")
