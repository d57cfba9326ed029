"""Decides whether rows of different calls may share a batch. When in doubt, they may not.

A trial alone cannot tell: made-up rows may never reach the threshold at which a neighbour
matters. So the graph's structure has to show that no row's data reaches another row:

1. every operator that touches the data is one that is known here, and
2. every tensor that holds data has one entry a row, at two batch sizes, which rules out
   reducing, joining, splitting and transposing the batch axis, and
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
from onnx import helper, numpy_helper

from sfumato_models.custom.probes import probe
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
# A negative pad shifts rows, and a negative step reverses them.
_NEVER_NEGATIVE_OPERAND = {"Pad": 1, "Slice": 4}


def rows_are_independent(
    file: StoredFile, outline: onnx.ModelProto, inputs: Sequence[TensorSpec], free_size: int
) -> bool:
    """The graph is known to run with `free_size` on its other free axes."""
    if not inputs or any(spec.shape[:1] != (-1,) for spec in inputs) or outline.functions:
        return False
    outputs = [value.name for value in outline.graph.output]
    nodes, data = _trace(outline.graph, [spec.name for spec in inputs]) or ([], set())
    if not data.issuperset(outputs):
        return False
    try:
        graph = _with_shapes(file, data)
        feeds = probe(inputs, _FEW, free_size)
        batched = graph.run(feeds)
        few = _shapes(batched, data)
        many = _shapes(graph.run(probe(inputs, _MANY, free_size)), data)
        return (
            all(_grows_by_rows(few[name], many[name]) for name in data)
            and all(few[name][0] == _FEW for name in outputs)
            and all(_stays_within_rows(node, few) for node in nodes)
            and _alone_gives(graph, feeds, {name: batched[name] for name in outputs})
        )
    except Exception:  # a graph that cannot be measured is served one call at a time
        return False


def _trace(
    graph: onnx.GraphProto, inputs: Iterable[str]
) -> tuple[list[onnx.NodeProto], set[str]] | None:
    """The nodes that touch the callers' data and the tensors that hold it, if all are known."""
    constants = {tensor.name: tensor for tensor in graph.initializer} | {
        node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"
    }
    nodes, data, made = [], set(inputs), {"", *inputs, *constants}
    for node in graph.node:
        has_subgraph = any(attribute.HasField("g") for attribute in node.attribute)
        if has_subgraph or not made.issuperset(node.input):  # both hide where data flows
            return None
        made.update(node.output)
        if node.op_type == "Shape" or data.isdisjoint(node.input):
            continue
        if node.op_type not in _KNOWN or _may_move_rows(node, constants):
            return None
        nodes.append(node)
        data.update(filter(None, node.output))
    return nodes, data


def _may_move_rows(node: onnx.NodeProto, constants: Mapping[str, onnx.TensorProto]) -> bool:
    position = _NEVER_NEGATIVE_OPERAND.get(node.op_type, len(node.input))
    if position >= len(node.input) or not node.input[position]:
        pads = (attribute.ints for attribute in node.attribute if attribute.name == "pads")
        return min(next(pads, ()), default=0) < 0
    operand = constants.get(node.input[position])
    return not (operand and operand.data_type) or bool((numpy_helper.to_array(operand) < 0).any())


def _with_shapes(file: StoredFile, names: Iterable[str]) -> OnnxGraph:
    """The graph, giving out its tensors' real shapes too. Shape inference knows too little."""
    extra = onnx.ModelProto()
    for name in names:
        extra.graph.node.append(helper.make_node("Shape", [name], [f"{name} shape"]))
        extra.graph.output.append(
            helper.make_tensor_value_info(f"{name} shape", onnx.TensorProto.INT64, None)
        )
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
