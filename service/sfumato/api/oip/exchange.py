"""From the bytes of an inference request to the bytes of its response."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson
from numpy.typing import NDArray
from pydantic import ValidationError

from sfumato.api.oip import tensors
from sfumato.api.oip.messages import (
    InferenceRequest,
    OutputParameters,
    RequestInput,
    RequestOutput,
)
from sfumato.errors import explain_invalid
from sfumato_models.errors import InputError, LimitError, UnsupportedFileError
from sfumato_models.runtime.batching import run_calls
from sfumato_models.runtime.tensors import (
    DATATYPES,
    TensorModel,
    Tensors,
    check_feeds,
    datatype_of,
)

HEADER_LENGTH = "Inference-Header-Content-Length"

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
_NO_PARAMETERS = OutputParameters()


class Message(NamedTuple):
    """A JSON document, and with a `header_length`, binary tensors after that many bytes."""

    body: bytes
    header_length: int | None


@dataclass(frozen=True, slots=True)
class Answerer:
    """Equal for the same loaded version, which is how the scheduler knows calls that may meet."""

    name: str
    version: int
    model: TensorModel
    labels: Sequence[str] = field(compare=False)

    def __call__(self, messages: Sequence[Message]) -> list[Message]:
        requests, calls = zip(*map(self._read, messages), strict=True)
        return list(map(self._write, requests, run_calls(self.model, calls)))

    def _read(self, message: Message) -> tuple[InferenceRequest, Tensors]:
        body = memoryview(message.body)
        header_length = len(body) if message.header_length is None else message.header_length
        request = _parse(body[:header_length])
        feeds = _feeds(request.inputs, body[header_length:])
        check_feeds(self.model.inputs, feeds)
        if request.outputs:
            _check_outputs(request.outputs, [spec.name for spec in self.model.outputs])
        return request, feeds

    def _write(self, request: InferenceRequest, results: Tensors) -> Message:
        all_binary = bool(request.parameters and request.parameters.binary_data_output)
        wanted = {output.name: output.parameters for output in request.outputs or ()}
        outputs: list[dict[str, Any]] = []
        binaries = []
        for name in wanted or results:
            tensor, parameters = results[name], wanted.get(name) or _NO_PARAMETERS
            if parameters.classification:
                tensor = tensors.top_classes(tensor, parameters.classification, self.labels)
            output: dict[str, Any] = {
                "name": name,
                "datatype": datatype_of(tensor.dtype),
                "shape": tensor.shape,
            }
            if all_binary if parameters.binary_data is None else parameters.binary_data:
                binaries.append(tensors.to_bytes(tensor))
                outputs.append(output | {"parameters": {"binary_data_size": len(binaries[-1])}})
            else:
                outputs.append(output | {"data": tensors.to_json(name, tensor)})
        response: dict[str, Any] = {"model_name": self.name, "model_version": str(self.version)}
        if request.id is not None:
            response["id"] = request.id
        header = orjson.dumps(response | {"outputs": outputs}, option=orjson.OPT_SERIALIZE_NUMPY)
        return Message(b"".join([header, *binaries]), len(header) if binaries else None)


def decompressed(body: bytes, encoding: str, max_bytes: int) -> bytes:
    if encoding not in ("gzip", "deflate"):
        raise UnsupportedFileError("The Content-Encoding must be gzip or deflate.")
    stream = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        plain = stream.decompress(body, max_bytes + 1)
    except zlib.error as error:
        raise InputError(f"The body is not {encoding} data.") from error
    if len(plain) > max_bytes:
        raise LimitError(f"The body unpacks to more than the limit of {max_bytes >> 20:,} MB.")
    if not stream.eof:
        raise InputError(f"The {encoding} body is cut short.")
    return plain


def _parse(document: memoryview) -> InferenceRequest:
    try:
        return InferenceRequest.model_validate(orjson.loads(document))
    except orjson.JSONDecodeError as error:
        raise InputError(
            f"The request is not valid JSON: {error}. JSON has no NaN: write null. Binary tensors "
            f"need the {HEADER_LENGTH} header."
        ) from error
    except ValidationError as error:
        raise InputError(explain_invalid(error.errors(include_input=False))) from error


def _feeds(inputs: Sequence[RequestInput], binary: memoryview) -> Tensors:
    feeds = {}
    for item in inputs:
        if item.name in feeds:
            raise InputError(f"The input {item.name!r} is given twice.")
        size = item.parameters.binary_data_size if item.parameters else None
        try:
            feeds[item.name] = _tensor(item, None if size is None else binary[:size])
        except ValueError as error:
            raise InputError(f"The input {item.name!r} cannot be read: {error}.") from error
        binary = binary[size or 0 :]
    if binary:
        raise InputError(f"The body ends with {len(binary):,} bytes that belong to no input.")
    return feeds


def _tensor(item: RequestInput, raw: memoryview | None) -> NDArray[Any]:
    if item.datatype not in DATATYPES:
        raise ValueError(f"its datatype is not one of {', '.join(DATATYPES)}")
    if raw is not None:
        return tensors.from_bytes(raw, DATATYPES[item.datatype], item.shape)
    if item.data is None:
        raise ValueError("it has neither data nor a binary_data_size")
    data = item.data if isinstance(item.data, list) else [item.data]
    return tensors.from_json(data, DATATYPES[item.datatype], item.shape)


def _check_outputs(wanted: Sequence[RequestOutput], names: Sequence[str]) -> None:
    for output in wanted:
        if output.name not in names:
            raise InputError(f"The model has the outputs {list(names)}, not {output.name!r}.")
