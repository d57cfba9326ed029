"""Any number of items as calls that stay within the server's limits, and one answer."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sfumato.client.connection import Connection
from sfumato.client.errors import ApiError
from sfumato.client.files import Source, as_parts, gather
from sfumato.client.shapes import Json, T
from sfumato_models.errors import InputError
from sfumato_models.inputs.file import InputFile

_FILES, _FILE_BYTES = 256, 32 << 20
_ITEMS = 10_000
_NONE_READABLE = 422


def ask_about_files(http: Connection, path: str, sources: Sequence[Source], fields: Json) -> Any:
    """A batch without one readable file fails the whole only if all others do too."""
    refusals: list[ApiError] = []

    def ask(files: Sequence[InputFile], model: Json) -> Any:
        try:
            return http.upload("POST", path, as_parts(files), fields | model)
        except ApiError as error:
            if error.status != _NONE_READABLE:
                raise
            refusals.append(error)
            return {"predictions": [{"name": file.name, "error": str(error)} for file in files]}

    answer = _joined(ask, _by_size(gather(sources)))
    if "model" not in answer:
        raise refusals[0]
    return answer


def ask_about_items(http: Connection, path: str, key: str, items: Sequence[Any], body: Json) -> Any:
    if isinstance(items, str | dict):
        raise InputError(f"`{key}` is a list, even of one.")
    batches = (items[start : start + _ITEMS] for start in range(0, len(items) or 1, _ITEMS))
    return _joined(
        lambda batch, model: http.send("POST", path, body | model | {key: batch}), batches
    )


def _joined(ask: Callable[[T, Json], Any], batches: Iterator[T]) -> Json:
    """The version that answers first answers all, whatever is deployed meanwhile."""
    answer: Json = {}
    predictions: list[Any] = []
    for batch in batches:
        model = {"model": f"{answer['model']}:{answer['version']}"} if "model" in answer else {}
        answer |= ask(batch, model)
        predictions += answer["predictions"]
    return answer | {"predictions": predictions}


def _by_size(files: Sequence[InputFile]) -> Iterator[list[InputFile]]:
    batch: list[InputFile] = []
    size = 0
    for file in files:
        if batch and (len(batch) == _FILES or size + file.size > _FILE_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += file.size
    yield batch
