"""Boosted trees, as they are stored and served.

They are kept as plain arrays, which can be checked whole before anything runs them, and ONNX
Runtime walks them twice as fast as LightGBM does. So a server never loads LightGBM.

Nodes are numbered over all trees: first the splits, then the leaves.
"""

import numpy as np

from sfumato_models.errors import InvalidModelError
from sfumato_models.runtime.onnx import OnnxGraph
from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.prediction.layout import Arrays, Layout, are_sound
from sfumato_models.training.keys import Indices

MOST_LEVELS = 24


class Forest:
    """A category reaches the trees as its row of `encodings`: what the target is like there."""

    def __init__(self, arrays: Arrays, layout: Layout, outputs: int) -> None:
        if not _has_sound_shapes(arrays, layout, outputs):
            raise InvalidModelError("The trees' arrays are missing or malformed.")
        self.arrays, self._layout = arrays, layout
        self._sources = sources_of(layout, arrays["encodings"].shape[1])
        if not _are_trees(arrays, len(self._sources), outputs):
            raise InvalidModelError("The model's nodes do not form trees over its columns.")
        roots = arrays["roots"]
        self.base: Doubles = arrays["bias"] + np.bincount(
            arrays["outputs"], arrays["values"][roots], outputs
        )
        self.cost_us = len(roots) / 20
        graph = _graph(arrays, len(self._sources), outputs)
        self._graph = OnnxGraph(graph, "cpu", one_thread=True)
        self.provider: str = self._graph.provider

    def margins(self, features: Doubles) -> Doubles:
        sums = self._graph.run({"inputs": self._inputs(features)})["sums"]
        margins: Doubles = sums + self.arrays["bias"]
        return margins

    def contributions(self, features: Doubles) -> Doubles:
        """Each step down a tree changes the expected margin, and the split's column gets that."""
        arrays, inputs = self.arrays, self._inputs(features)
        shape = (len(features), self._layout.width, len(self.base))
        totals = np.zeros(np.prod(shape))
        rows = np.repeat(np.arange(len(features)), len(arrays["roots"]))
        nodes, outputs = (np.tile(arrays[name], len(features)) for name in ("roots", "outputs"))
        while len(nodes):
            asked = arrays["inputs"][nodes]
            cells = inputs[rows, asked]
            is_low = cells <= arrays["thresholds"][nodes]
            goes_right = ~np.where(np.isnan(cells), arrays["empty_goes_left"][nodes], is_low)
            children = arrays["children"][nodes, goes_right.astype(np.intp)]
            places = (rows * shape[1] + self._sources[asked]) * shape[2] + outputs
            np.add.at(totals, places, arrays["values"][children] - arrays["values"][nodes])
            goes_on = children < len(arrays["inputs"])
            rows, nodes, outputs = rows[goes_on], children[goes_on], outputs[goes_on]
        return totals.reshape(shape)

    def _inputs(self, features: Doubles) -> Doubles:
        encoded = self.arrays["encodings"].take(self._layout.slots(features), axis=0)
        return inputs_of(features, self._layout, encoded)


def inputs_of(features: Doubles, layout: Layout, encoded: Doubles) -> Doubles:
    """What the trees split. `encoded` is (n_rows, n_coded, n_dimensions)."""
    flat = encoded.reshape(len(features), encoded.shape[1] * encoded.shape[2])
    return np.concatenate((features.take(layout.quantities, axis=1), flat), axis=1)


def sources_of(layout: Layout, dimensions: int) -> Indices:
    """The feature behind each input."""
    return np.concatenate((layout.quantities, layout.coded.repeat(dimensions)))


def _has_sound_shapes(arrays: Arrays, layout: Layout, outputs: int) -> bool:
    splits, trees = (np.size(arrays.get(name, ())) for name in ("inputs", "roots"))
    dimensions = (0, *np.shape(arrays.get("encodings", ())))[-1]
    return (
        trees > 0
        and 0 < dimensions <= outputs
        and are_sound(arrays, np.int32, inputs=(splits,), children=(splits, 2))
        and are_sound(arrays, np.int32, roots=(trees,), outputs=(trees,))
        and are_sound(arrays, np.bool_, empty_goes_left=(splits,))
        and are_sound(arrays, np.float64, thresholds=(splits,), values=(2 * splits + trees,))
        and are_sound(
            arrays, np.float64, bias=(outputs,), encodings=(layout.slot_count, dimensions)
        )
    )


def _are_trees(arrays: Arrays, input_count: int, outputs: int) -> bool:
    """Each node has one parent or is a root, and every one is reached within the limit."""
    splits, children, roots = len(arrays["inputs"]), arrays["children"], arrays["roots"]
    limits = (("inputs", input_count), ("outputs", outputs), ("roots", splits))
    if not all(((arrays[name] >= 0) & (arrays[name] < limit)).all() for name, limit in limits):
        return False
    if not np.array_equal(np.sort(np.append(children, roots)), np.arange(2 * splits + len(roots))):
        return False
    return bool((_outputs_of_nodes(arrays) >= 0).all())


def _outputs_of_nodes(arrays: Arrays) -> Indices:
    """The output of each node's tree, or -1 where no root leads."""
    outputs = np.full(len(arrays["values"]), -1)
    level = arrays["roots"]
    outputs[level] = arrays["outputs"]
    for _ in range(MOST_LEVELS):
        parents = level[level < len(arrays["inputs"])]
        level = arrays["children"][parents].ravel()
        outputs[level] = outputs[parents].repeat(2)
    return outputs


def _graph(arrays: Arrays, input_count: int, outputs: int) -> bytes:
    from onnx import helper, numpy_helper

    from sfumato_models.graphs.builder import GraphBuilder

    splits = len(arrays["inputs"])
    is_leaf = (arrays["children"] >= splits).astype(int)
    places = arrays["children"] - is_leaf * splits
    graph = GraphBuilder("forest")
    sums = graph.op(
        "TreeEnsemble",
        graph.input("inputs", np.float64, ["rows", input_count]),
        domain="ai.onnx.ml",
        n_targets=outputs,
        aggregate_function=1,  # the sum
        post_transform=0,
        tree_roots=arrays["roots"].tolist(),
        nodes_featureids=arrays["inputs"].tolist(),
        nodes_modes=numpy_helper.from_array(np.zeros(splits, np.uint8)),  # true up to the split
        nodes_splits=numpy_helper.from_array(arrays["thresholds"]),
        nodes_missing_value_tracks_true=arrays["empty_goes_left"].astype(int).tolist(),
        nodes_truenodeids=places[:, 0].tolist(),
        nodes_trueleafs=is_leaf[:, 0].tolist(),
        nodes_falsenodeids=places[:, 1].tolist(),
        nodes_falseleafs=is_leaf[:, 1].tolist(),
        leaf_targetids=_outputs_of_nodes(arrays)[splits:].tolist(),
        leaf_weights=numpy_helper.from_array(arrays["values"][splits:]),
    )
    graph.output("sums", sums, np.float64, ["rows", outputs])
    model = graph.model()
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 5))
    serialised: bytes = model.SerializeToString()
    return serialised
