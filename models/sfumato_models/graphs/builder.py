"""Writes an ONNX graph one operator at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import helper, numpy_helper

Shape = Sequence[int | str]

_OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
_IR_VERSION = 10


class GraphBuilder:
    """Values are names. An array given as an operand becomes a constant; "" skips an operand."""

    def __init__(self, name: str) -> None:
        self._graph = onnx.GraphProto(name=name)

    def input(self, name: str, dtype: DTypeLike, shape: Shape) -> str:
        self._graph.input.append(_value_info(name, dtype, shape))
        return name

    def output(self, name: str, value: str, dtype: DTypeLike, shape: Shape) -> None:
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(_value_info(name, dtype, shape))

    def constant(self, array: NDArray[Any] | np.generic) -> str:
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(array), name))
        return name

    def op(self, op_type: str, *operands: str | NDArray[Any] | np.generic, **attrs: Any) -> str:
        """Add an operator with one result. A `domain` attribute picks another operator set."""
        inputs = [item if isinstance(item, str) else self.constant(item) for item in operands]
        result = f"{op_type.lower()}_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(op_type, inputs, [result], **attrs))
        return result

    def model(self) -> onnx.ModelProto:
        return helper.make_model(self._graph, opset_imports=_OPSETS, ir_version=_IR_VERSION)


def _value_info(name: str, dtype: DTypeLike, shape: Shape) -> onnx.ValueInfoProto:
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, element, shape)
