"""Decides whether rows of different calls may share a batch. When in doubt, they may not.

A trial alone cannot tell: made-up rows may never reach the threshold at which a neighbour
matters. So the graph's structure has to show that no row's data reaches another row:

1. every operator that touches the data is one that is known here, and
2. every tensor that holds data has one entry a row, at two batch sizes and two sizes of any other
   free axis, which rules out reducing, joining, splitting and transposing the batch axis, and
3. no operator that keeps its shape, such as Softmax or MatMul, works along that axis.

A trial then shows that the number of rows and their order do not matter either.
"""

import math
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from sfumato_models.custom.probes import has_free_axes, probe
from sfumato_models.files import StoredFile
from sfumato_models.runtime.onnx import OnnxGraph, load_graph
from sfumato_models.runtime.tensors import Tensors, TensorSpec

Shapes = Mapping[str, tuple[int, ...]]

_FEW, _MANY = 2, 3

_RESHAPING = {"Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}
_ELEMENTWISE = """
    Abs Add And BiasGelu Binarizer CastLike CategoryMapper Ceil Celu Clip Cos DequantizeLinear Div
    Elu Equal Erf Exp FastGelu Floor Gelu Greater GreaterOrEqual HardSigmoid HardSwish Imputer
    IsInf IsNaN LabelEncoder LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mod Mul Neg Not
    OneHotEncoder Or Pow PRelu QLinearAdd QLinearLeakyRelu QLinearMul QLinearSigmoid QuantizeLinear
    QuickGelu Reciprocal Relu Round Scaler Selu Sigmoid Sign Sin Softplus Softsign Sqrt Sub Sum
    Tanh ThresholdedRelu Where Xor
"""
_CLEARED_BY_SHAPES = """
    ArgMax ArgMin AveragePool BatchNormalization Concat Conv ConvInteger ConvTranspose Dropout
    Expand FeatureVectorizer FusedConv FusedGemm FusedMatMul Gemm GlobalAveragePool GlobalMaxPool
    GroupNormalization InstanceNormalization LinearClassifier LinearRegressor LRN MatMul
    MatMulInteger MaxPool Pad QGemm QLinearAveragePool QLinearConcat QLinearConv
    QLinearGlobalAveragePool QLinearMatMul ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax
    ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare Slice Split SVMClassifier SVMRegressor
    Tile Transpose TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor
"""
_DEFAULT_AXIS = {
    **dict.fromkeys(["ArrayFeatureExtractor", "Hardmax", "LayerNormalization", "LogSoftmax"], -1),
    **dict.fromkeys(["LpNormalization", "Normalizer", "Softmax", "TopK"], -1),
    **dict.fromkeys(["Gather", "GatherElements"], 0),
}
_KNOWN = {*_RESHAPING, *_ELEMENTWISE.split(), *_CLEARED_BY_SHAPES.split(), *_DEFAULT_AXIS}


def rows_are_independent(
    file: StoredFile, outline: onnx.ModelProto, inputs: Sequence[TensorSpec], free_size: int
) -> bool:
    """The graph is known to run with `free_size` on its other free axes."""
    if not inputs or any(spec.shape[:1] != (-1,) for spec in inputs) or outline.functions:
        return False
    outputs = [value.name for value in outline.graph.output]
    nodes, data = _trace(outline.graph, [spec.name for spec in inputs]) or ([], set())
    operands = {name for node in nodes for name in _never_negative_operand(node)}
    if not data.issuperset(outputs) or not data.isdisjoint(operands):
        return False

    def holds_at(graph: OnnxGraph, size: int) -> bool:
        feeds = probe(inputs, _FEW, size)
        runs = [graph.run(feeds), graph.run(probe(inputs, _MANY, size))]
        few, many = (_shapes(run, data) for run in runs)
        return (
            all(_grows_by_rows(few[name], many[name]) for name in data)
            and all(few[name][0] == _FEW for name in outputs)
            and all(_stays_within_rows(node, few) for node in nodes)
            and all((run[f"{name} value"] >= 0).all() for run in runs for name in operands)
            and _alone_gives(graph, feeds, {name: runs[0][name] for name in outputs})
        )

    # At one size, reshaping to (-1, size) keeps the rows apart by coincidence.
    sizes = (free_size, 2 * free_size) if has_free_axes(inputs) else (free_size,)
    try:
        graph = _instrumented(file, shapes_of=data, values_of=operands)
        return all(holds_at(graph, size) for size in sizes)
    except Exception:  # a graph that cannot be measured is served one call at a time
        return False


def _trace(
    graph: onnx.GraphProto, inputs: Iterable[str]
) -> tuple[list[onnx.NodeProto], set[str]] | None:
    """The nodes that touch the callers' data and the tensors that hold it, if all are known."""
    nodes, data = [], set(inputs)
    made = {"", *data, *(tensor.name for tensor in graph.initializer)}
    for node in graph.node:
        has_subgraph = any(attribute.HasField("g") for attribute in node.attribute)
        if has_subgraph or not made.issuperset(node.input):  # both hide where data flows
            return None
        made.update(node.output)
        if node.op_type == "Shape" or data.isdisjoint(node.input):
            continue
        if node.op_type not in _KNOWN or _may_move_rows(node):
            return None
        nodes.append(node)
        data.update(filter(None, node.output))
    return nodes, data


def _may_move_rows(node: onnx.NodeProto) -> bool:
    attributes = {attribute.name: attribute.ints for attribute in node.attribute}
    if node.op_type == "Squeeze":  # without axes, what it drops depends on the caller's shape
        return "axes" not in attributes and not any(node.input[1:])
    return min(attributes.get("pads", ()), default=0) < 0


def _never_negative_operand(node: onnx.NodeProto) -> list[str]:
    """A negative pad shifts rows, and a negative step reverses them."""
    position = {"Pad": 1, "Slice": 4}.get(node.op_type, len(node.input))
    return [name for name in node.input[position : position + 1] if name]


def _instrumented(
    file: StoredFile, shapes_of: Iterable[str], values_of: Iterable[str]
) -> OnnxGraph:
    """The graph, giving out real shapes and operands too. Shape inference knows too little."""
    int64 = onnx.TensorProto.INT64
    nodes = [helper.make_node("Shape", [name], [f"{name} shape"]) for name in shapes_of]
    nodes += [helper.make_node("Cast", [name], [f"{name} value"], to=int64) for name in values_of]
    outputs = [helper.make_tensor_value_info(node.output[0], int64, None) for node in nodes]
    extra = onnx.ModelProto(graph=onnx.GraphProto(node=nodes, output=outputs))
    with TemporaryDirectory(dir=file.path.parent) as folder:
        path = shutil.copyfile(file.path, Path(folder, "shapes.onnx"))
        with path.open("ab") as stream:  # protobuf merges messages that follow each other
            stream.write(extra.SerializeToString())
        return load_graph(StoredFile.at(path), "cpu")


def _shapes(results: Tensors, names: Iterable[str]) -> Shapes:
    return {name: tuple(results[f"{name} shape"].tolist()) for name in names}


def _grows_by_rows(few: tuple[int, ...], many: tuple[int, ...]) -> bool:
    """Axes of one may come first, as ArrayFeatureExtractor puts them: rows still lie in order."""
    axis = next((axis for axis, size in enumerate(few) if size != 1), None)
    if axis is None or few[axis] != _FEW or math.prod(few) == 0:
        return False
    return many == (*few[:axis], _MANY, *few[axis + 1 :])


def _stays_within_rows(node: onnx.NodeProto, shapes: Shapes) -> bool:
    operands = [shapes[name] for name in node.input if name in shapes]
    if node.op_type not in _RESHAPING and any(shape[0] != _FEW for shape in operands):
        return False
    if "MatMul" in node.op_type or "Gemm" in node.op_type:
        # A product sums over the first axis of a matrix on its right.
        right = node.input[3 if node.op_type in ("QGemm", "QLinearMatMul") else 1]
        return right not in shapes or len(shapes[right]) > 2
    if node.op_type not in _DEFAULT_AXIS or node.input[0] not in shapes:
        return True
    given = (attribute.i for attribute in node.attribute if attribute.name == "axis")
    return bool(next(given, _DEFAULT_AXIS[node.op_type]) % len(operands[0]) != 0)


def _alone_gives(graph: OnnxGraph, feeds: Tensors, batched: Tensors) -> bool:
    for row in range(_FEW):
        alone = graph.run({name: feed[row : row + 1] for name, feed in feeds.items()})
        if not all(_same(alone[name], batched[name][row : row + 1]) for name in batched):
            return False
    return True


def _same(alone: NDArray[Any], batched: NDArray[Any]) -> bool:
    if alone.dtype.kind != "f" or alone.shape != batched.shape:
        return np.array_equal(alone, batched)
    rounding = max(1e-4, 4 * float(np.finfo(alone.dtype).eps)) * np.abs(alone).max()
    return bool(np.abs(alone - batched).max() <= rounding)
