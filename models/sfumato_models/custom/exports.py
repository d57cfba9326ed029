"""Makes an ONNX graph, as exporters write it, into one with plain tensors in and out."""

import math
import sys
from collections import Counter
from pathlib import Path

import onnx
from onnx import TensorProto, helper

from sfumato_models.errors import InvalidModelError
from sfumato_models.runtime.tensors import DATATYPES

_SERVABLE = {helper.np_dtype_to_tensor_dtype(dtype) for dtype in DATATYPES.values()}
_KEEP_VALUES = {"Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"}
_KEEP_VALUES |= {"QuantizeLinear", "DequantizeLinear"}
_PRECISIONS: dict[int, str] = {
    TensorProto.DOUBLE: "float64",
    TensorProto.FLOAT16: "float16",
    TensorProto.INT8: "int8",
    TensorProto.UINT8: "int8",
}
_MAX_OUTLINE_VALUES = 64


def make_servable(path: Path) -> tuple[onnx.ModelProto, list[str]]:
    """Mend a vetted file in place. Gives the model without its weights, and any labels it has."""
    model = onnx.load(path, load_external_data=False)
    labels = _unzip_maps(model.graph)
    if _name_locales(model.graph) or labels:
        path.write_bytes(model.SerializeToString())
    _require_plain_tensors(model.graph)
    for tensor in model.graph.initializer:
        if math.prod(tensor.dims) > _MAX_OUTLINE_VALUES:
            tensor.ClearField("raw_data")
    # Only a fresh message gives the memory of a cleared field back.
    return onnx.load_model_from_string(model.SerializeToString()), labels


def _unzip_maps(graph: onnx.GraphProto) -> list[str]:
    """Give out the matrix that skl2onnx's ZipMap makes dictionaries of, and return their keys."""
    labels: list[str] = []
    for output in graph.output:
        node = producer(graph, output.name)
        if node is None or node.op_type != "ZipMap":
            continue
        labels = [
            str(key)
            for attribute in node.attribute
            for key in [
                *attribute.ints,
                *(text.decode(errors="replace") for text in attribute.strings),
            ]
        ]
        # An export from a float64 sample hands ZipMap doubles, though it promises floats.
        node.CopyFrom(helper.make_node("Cast", node.input, node.output, to=TensorProto.FLOAT))
        output.type.CopyFrom(helper.make_tensor_type_proto(TensorProto.FLOAT, [None, len(labels)]))
        graph.ClearField("value_info")
    return labels


def _name_locales(graph: onnx.GraphProto) -> bool:
    """ONNX Runtime lowers text in en_US unless told otherwise, which most Linux servers lack."""
    unnamed = [
        node
        for node in graph.node
        if sys.platform == "linux"
        and node.op_type == "StringNormalizer"
        and all(attribute.name != "locale" for attribute in node.attribute)
    ]
    for node in unnamed:
        node.attribute.append(helper.make_attribute("locale", "C.UTF-8"))
    return bool(unnamed)


def _require_plain_tensors(graph: onnx.GraphProto) -> None:
    constants = {tensor.name for tensor in graph.initializer}
    for value in [*graph.input, *graph.output]:
        is_servable = value.type.tensor_type.elem_type in _SERVABLE or not value.HasField("type")
        if value.name not in constants and not is_servable:
            raise InvalidModelError(
                f"The model's inputs and outputs must be tensors of {', '.join(DATATYPES)}, "
                f"but {value.name!r} is not."
            )


def producer(graph: onnx.GraphProto, name: str) -> onnx.NodeProto | None:
    """The node that computes a value, looking past those that only pass it on."""
    for node in reversed(graph.node):
        if name in node.output:
            if node.op_type not in _KEEP_VALUES:
                return node
            name = node.input[0]
    return None


def precision_of(graph: onnx.GraphProto) -> str:
    """The type in which most of the weights are kept."""
    values: Counter[int] = Counter()
    for tensor in graph.initializer:
        if len(tensor.dims) > 1:
            values[tensor.data_type] += math.prod(tensor.dims)
    commonest = max(values, key=values.__getitem__, default=TensorProto.FLOAT)
    return _PRECISIONS.get(commonest, "float32")
