"""A tensor's values as the protocol spells them: in JSON, or as little-endian bytes."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sfumato_models.errors import InputError

_LENGTH_BYTES = 4
_JSON_TYPES: dict[str, set[type]] = {
    "b": {bool},
    "i": {int},
    "u": {int},
    "f": {float, int, type(None)},  # null is a missing value, as JSON has no NaN
    "O": {str},
}


def from_json(data: list[Any], dtype: np.dtype[Any], shape: Sequence[int]) -> NDArray[Any]:
    """`data` is flat, or nested as `shape` says. Raises `ValueError` with the reason."""
    values, types, depth = data, set(map(type, data)), 0
    while list in types:
        depth += 1
        if len(types) > 1 or set(map(len, values)) != set(shape[depth : depth + 1]):
            raise ValueError(f"its data is neither flat nor nested as {list(shape)}")
        values = list(chain.from_iterable(values))
        types = set(map(type, values))
    _check_count(len(values), shape)
    if dtype.kind in "iu" and types <= {int, float} and all(value % 1 == 0 for value in values):
        types = {int}
    if not types <= _JSON_TYPES[dtype.kind]:
        raise ValueError("it has a value that is not of its datatype")
    try:
        with np.errstate(over="raise"):
            return np.array(values, dtype).reshape(shape)
    except (OverflowError, FloatingPointError) as error:
        raise ValueError("it has a value beyond the range of its datatype") from error


def from_bytes(raw: memoryview, dtype: np.dtype[Any], shape: Sequence[int]) -> NDArray[Any]:
    """Raises `ValueError` with the reason."""
    if dtype.hasobject:
        return np.array(_texts(raw, math.prod(shape)), dtype).reshape(shape)
    if len(raw) != (size := math.prod(shape) * dtype.itemsize):
        raise ValueError(f"its shape and datatype take {size:,} bytes, not {len(raw):,}")
    if dtype.kind == "b":
        return np.frombuffer(raw, np.uint8).astype(bool).reshape(shape)
    # The values follow a header of any length, and kernels need them aligned.
    return np.require(np.frombuffer(raw, dtype), requirements="A").reshape(shape)


def to_json(name: str, tensor: NDArray[Any]) -> NDArray[Any] | list[str]:
    """A flat array that orjson writes without a Python object a value."""
    if tensor.dtype.hasobject:
        return list(tensor.flat)
    if tensor.dtype.kind == "f" and not np.isfinite(tensor).all():
        raise InputError(
            f"For this input, the output {name!r} holds NaN or infinity, which JSON cannot carry. "
            "Check the input, or ask for binary data."
        )
    return tensor.ravel()


def to_bytes(tensor: NDArray[Any]) -> bytes:
    if not tensor.dtype.hasobject:
        return tensor.tobytes()
    texts = (text.encode() for text in tensor.flat)
    return b"".join(len(text).to_bytes(_LENGTH_BYTES, "little") + text for text in texts)


def top_classes(scores: NDArray[Any], count: int, labels: Sequence[str]) -> NDArray[Any]:
    """The classification extension: `score:index:label` for the best along the last axis."""
    if scores.ndim == 0 or scores.size == 0 or scores.dtype.kind not in "fiu":
        raise InputError("Only an output of scores can be asked for as a classification.")
    rows = scores.reshape(-1, scores.shape[-1])
    suffixes = [f":{label}" for label in labels] if len(labels) == rows.shape[1] else None
    best = np.argsort(-rows.astype(float), kind="stable")[:, :count]
    texts = [
        f"{row[index]!s}:{index}{suffixes[index] if suffixes else ''}"
        for row, indices in zip(rows, best, strict=True)
        for index in indices
    ]
    return np.array(texts, object).reshape(*scores.shape[:-1], -1)


def _texts(raw: memoryview, count: int) -> list[str]:
    texts: list[str] = []
    end = 0
    while end < len(raw) and len(texts) < count:
        start = end + _LENGTH_BYTES
        end = start + int.from_bytes(raw[end:start], "little")
        try:
            texts.append(str(raw[start:end], "utf-8"))
        except UnicodeDecodeError as error:
            raise ValueError("it has a value that is not UTF-8 text") from error
    if end != len(raw) or len(texts) != count:
        raise ValueError(f"its bytes are not {count:,} values, each with its length in front")
    return texts


def _check_count(count: int, shape: Sequence[int]) -> None:
    if count != math.prod(shape):
        raise ValueError(f"its shape takes {math.prod(shape):,} values, not {count:,}")
