"""Refuses files that would make a runtime read other files, run foreign code or fill the memory."""

import math
import zipfile
from collections.abc import Iterator
from typing import IO

import numpy as np
import onnx
from google.protobuf.message import DecodeError, Message

from sfumato_models.errors import InvalidModelError, LimitError
from sfumato_models.inputs.file import InputFile
from sfumato_models.packages.formats import refuse_pickle

_BUILT_IN_DOMAINS = {"", "ai.onnx", "ai.onnx.ml", "com.microsoft"}
_CARRY_COMPILED_CODE = {"EPContext", "Snpe"}


def vet(file: InputFile, suffix: str) -> None:
    """Goes by content as well as by suffix: a model's own settings may name any file as a graph."""
    refuse_pickle(file)
    if suffix == ".npz" or file.read(4) == b"PK\x03\x04":
        _vet_arrays(file)
    elif (model := _parse_onnx(file)) is not None:
        _vet_graph(model, file.name)
    elif suffix == ".onnx":
        raise InvalidModelError(f"{file.name} is empty, cut or not an ONNX model.")


def _parse_onnx(file: InputFile) -> onnx.ModelProto | None:
    """From bytes, so that no external data is followed."""
    try:
        model = onnx.load_model_from_string(file.read())
    except DecodeError:
        return None
    return model if model.HasField("graph") else None


def _parts_of(message: Message) -> Iterator[Message]:
    """Every message inside another: subgraphs, functions, attributes and sparse tensors too."""
    yield message
    if isinstance(message, onnx.TensorProto):  # listing its fields would copy the weights
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if isinstance(value, Message) else value:
                yield from _parts_of(child)


def _vet_graph(model: onnx.ModelProto, name: str) -> None:
    functions = {(function.domain, function.name) for function in model.functions}
    for part in _parts_of(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise InvalidModelError(
                f"{name} keeps the tensor {part.name!r} as external data, which is refused because "
                "it could point at any file on the server. Save the model as one file: "
                '`onnx.save(onnx.load("model.onnx"), "whole.onnx")`, or give torch.onnx.export '
                "`external_data=False`."
            )
        if isinstance(part, onnx.NodeProto) and _is_custom(part, functions):
            raise InvalidModelError(
                f"{name} uses the custom operator {part.domain}.{part.op_type}, which is refused "
                "because it needs native code from outside ONNX Runtime. Export the model with "
                "standard operators."
            )


def _is_custom(node: onnx.NodeProto, functions: set[tuple[str, str]]) -> bool:
    if node.op_type in _CARRY_COMPILED_CODE:
        return True
    return node.domain not in _BUILT_IN_DOMAINS and (node.domain, node.op_type) not in functions


def _vet_arrays(file: InputFile) -> None:
    """Reads headers only, since NumPy reserves whatever memory a header asks for."""
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            size = 0
            for member in archive.infolist():
                with archive.open(member) as array:
                    size += max(member.file_size, _declared_bytes(array, file.name))
    except InvalidModelError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy's parser share no narrower base
        raise InvalidModelError(f"{file.name} is cut, damaged or not an .npz file.") from error
    if size > file.rules.max_unpacked_bytes:
        limit_mb = file.rules.max_unpacked_bytes >> 20
        raise LimitError(f"{file.name} unpacks to more than the limit of {limit_mb:,} MB.")


def _declared_bytes(array: IO[bytes], name: str) -> int:
    npy = np.lib.format
    is_first_format = npy.read_magic(array) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_format else npy.read_array_header_2_0
    shape, _, dtype = read_header(array)
    if dtype.hasobject:
        raise InvalidModelError(
            f"{name} holds Python objects as a pickle, which is refused because loading one can "
            "run any code. Save each matrix as a numeric array of its own."
        )
    return abs(math.prod(shape)) * int(dtype.itemsize)
