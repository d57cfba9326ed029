"""From the text of a model that LightGBM has just trained to the arrays of a `Forest`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sfumato_models.tables.columns import LARGEST, Doubles
from sfumato_models.tables.prediction.layout import Arrays
from sfumato_models.training.keys import Indices

_DEFAULT_LEFT = 0b10
_LEARNED_EMPTY_CELLS = 0b1000
# A forest has at least one split. This one adds nothing.
_IDLE_TREE = {
    "split_feature": "0",
    "threshold": "0",
    "decision_type": "0",
    "left_child": "-1",
    "right_child": "-2",
    "leaf_value": "0 0",
    "leaf_count": "1 1",
}

_Tree = dict[str, str]


def arrays_of_trees(text: str, outputs: int, typical: Doubles) -> Arrays:
    """An input that was never empty in training counts, when it is, as its `typical` value."""
    bias, trees, outputs_of_trees = np.zeros(outputs), [], []
    for number, block in enumerate(text.partition("end of trees")[0].split("\nTree=")[1:]):
        tree = dict(line.split("=") for line in block.splitlines() if "=" in line)
        if tree["num_leaves"] == "1":
            bias[number % outputs] += float(tree["leaf_value"])
        else:
            trees.append(tree)
            outputs_of_trees.append(number % outputs)
    trees = trees or [_IDLE_TREE]
    roots, children = _numbered(trees)
    inputs, decisions = (
        _joined(trees, key, np.int32) for key in ("split_feature", "decision_type")
    )
    thresholds = _joined(trees, "threshold", np.float64).clip(-2 * LARGEST, 2 * LARGEST)
    return {
        "bias": bias,
        "roots": roots.astype(np.int32),
        "outputs": np.array(outputs_of_trees or [0], np.int32),
        "inputs": inputs,
        "thresholds": thresholds,
        "empty_goes_left": np.where(
            decisions & _LEARNED_EMPTY_CELLS,
            decisions & _DEFAULT_LEFT > 0,
            typical[inputs] <= thresholds,
        ),
        "children": children.astype(np.int32),
        "values": _expected_values(trees, children),
    }


def _joined(trees: list[_Tree], key: str, dtype: type) -> NDArray[Any]:
    return np.array(" ".join(tree[key] for tree in trees).split(), dtype)


def _numbered(trees: list[_Tree]) -> tuple[Indices, Indices]:
    """The roots and the children. LightGBM counts within a tree, and gives leaf n as ~n."""
    sizes = np.array([tree["threshold"].count(" ") + 1 for tree in trees])
    roots = sizes.cumsum() - sizes
    first_leaves = sizes.sum() + roots + np.arange(len(trees))
    own = np.stack([_joined(trees, key, np.int64) for key in ("left_child", "right_child")])
    children = np.where(own >= 0, roots.repeat(sizes) + own, first_leaves.repeat(sizes) + ~own)
    return roots, np.ascontiguousarray(children.T)


def _expected_values(trees: list[_Tree], children: Indices) -> Doubles:
    """For each node, the mean leaf value of the training rows that reach it."""
    leaf_counts = _joined(trees, "leaf_count", np.float64).clip(1)
    values = [0.0] * len(children) + _joined(trees, "leaf_value", np.float64).tolist()
    counts = [0.0] * len(children) + leaf_counts.tolist()
    for node, (left, right) in reversed(list(enumerate(children.tolist()))):
        counts[node] = counts[left] + counts[right]
        values[node] = (values[left] * counts[left] + values[right] * counts[right]) / counts[node]
    return np.array(values)
