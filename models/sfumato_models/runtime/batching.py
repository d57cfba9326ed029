"""Runs many calls to one tensor model in as few steps as its results allow."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from sfumato_models.errors import InvalidModelError
from sfumato_models.runtime.tensors import TensorModel, Tensors

# ONNX Runtime keeps the memory of its largest step, so a step takes a bounded number of values.
_VALUES_A_STEP = 1 << 19
_COST_OF_AN_INDEX = 64  # a wide integer mostly stands for a whole embedding


def run_calls(model: TensorModel, calls: Sequence[Tensors]) -> list[Tensors]:
    """Each call's outputs, as if it had run alone. Its inputs have passed `check_feeds`."""
    if len(calls) == 1 and _cost(calls[0]) <= _VALUES_A_STEP:
        return [model.run(calls[0])]
    groups: dict[Hashable, list[int]] = defaultdict(list)
    results: dict[int, Tensors] = {}
    for index, feeds in enumerate(calls):
        if model.batchable and _rows(feeds):
            groups[tuple(feeds[spec.name].shape[1:] for spec in model.inputs)].append(index)
        else:
            results[index] = model.run(feeds)
    for indices in groups.values():
        alike = [calls[index] for index in indices]
        outputs = _run_in_steps(model, _stack(alike))
        bounds = pairwise(accumulate(map(_rows, alike), initial=0))
        for index, (start, stop) in zip(indices, bounds, strict=True):
            results[index] = _slice(outputs, start, stop)
    return [results[index] for index in range(len(calls))]


def _run_in_steps(model: TensorModel, feeds: Tensors) -> Tensors:
    rows = _rows(feeds)
    step = max(1, rows * _VALUES_A_STEP // max(1, _cost(feeds)))
    outputs = _stack([model.run(_slice(feeds, row, row + step)) for row in range(0, rows, step)])
    if _rows(outputs) != rows:
        raise InvalidModelError(f"The model did not give one result for each of {rows} rows.")
    return outputs


def _cost(feeds: Tensors) -> int:
    return sum(
        feed.size * (_COST_OF_AN_INDEX if feed.dtype.kind == "i" and feed.itemsize > 2 else 1)
        for feed in feeds.values()
    )


def _rows(tensors: Tensors) -> int:
    """The length of the first axis, or 0 when the tensors have none in common."""
    lengths = {len(tensor) if tensor.ndim else 0 for tensor in tensors.values()}
    return lengths.pop() if len(lengths) == 1 else 0


def _stack(parts: Sequence[Tensors]) -> Tensors:
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _slice(tensors: Tensors, start: int, stop: int) -> Tensors:
    return {name: tensor[start:stop] for name, tensor in tensors.items()}
