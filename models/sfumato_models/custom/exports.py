"""Makes an ONNX graph, as exporters write it, into one with plain tensors in and out."""

import sys

import onnx
from onnx import TensorProto, helper

from sfumato_models.errors import InvalidModelError
from sfumato_models.runtime.tensors import DATATYPES

_SERVABLE = {helper.np_dtype_to_tensor_dtype(dtype) for dtype in DATATYPES.values()}
_KEEP_VALUES = {"Cast", "Flatten", "Identity", "Reshape", "Squeeze"}
_PRECISIONS: dict[int, str] = {
    TensorProto.DOUBLE: "float64",
    TensorProto.FLOAT16: "float16",
    TensorProto.INT8: "int8",
    TensorProto.UINT8: "int8",
}


def unzip_maps(graph: onnx.GraphProto) -> list[str]:
    """Give out the matrix that skl2onnx's ZipMap makes dictionaries of, and return their keys."""
    labels: list[str] = []
    for output in graph.output:
        node = producer(graph, output.name)
        if node is None or node.op_type != "ZipMap":
            continue
        labels = [
            str(key)
            for attribute in node.attribute
            for key in [*attribute.ints, *(text.decode() for text in attribute.strings)]
        ]
        node.CopyFrom(helper.make_node("Identity", node.input, node.output))
        output.type.CopyFrom(helper.make_tensor_type_proto(TensorProto.FLOAT, [None, len(labels)]))
        graph.ClearField("value_info")
    return labels


def name_locales(graph: onnx.GraphProto) -> None:
    """ONNX Runtime lowers text in en_US unless told otherwise, which most Linux servers lack."""
    for node in graph.node:
        is_unnamed = all(attribute.name != "locale" for attribute in node.attribute)
        if node.op_type == "StringNormalizer" and is_unnamed and sys.platform == "linux":
            node.attribute.append(helper.make_attribute("locale", "C.UTF-8"))


def require_plain_tensors(graph: onnx.GraphProto) -> None:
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
    values: dict[int, int] = {}
    for tensor in graph.initializer:
        if len(tensor.dims) > 1:
            values[tensor.data_type] = values.get(tensor.data_type, 0) + tensor.ByteSize()
    commonest = max(values, key=values.__getitem__, default=TensorProto.FLOAT)
    return _PRECISIONS.get(commonest, "float32")
