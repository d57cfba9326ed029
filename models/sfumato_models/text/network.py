"""A tokenizer and a transformer graph that read any number of texts, each to its end."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from tokenizers import Tokenizer

from sfumato_models.errors import DeviceError, InvalidModelError, LimitError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.cores import available_cores, map_on_cores, threads_for_this_call
from sfumato_models.runtime.interruption import stop_if_abandoned
from sfumato_models.runtime.onnx import Device, load_graph
from sfumato_models.runtime.tensors import Floats
from sfumato_models.text.tensors import MAX_ROW_TOKENS, TokenTensors

GRAPH, TOKENIZER, SETTINGS = "model.onnx", "tokenizer.json", "text.json"
MAX_CHARACTERS = 1_000_000

_TOKENS_A_RUN: dict[Device, int] = {"cpu": 512, "cuda": 16_384}
_PIECE = re.compile(r".{1,2000}[^ \n]*", re.DOTALL)
_PIECES_TOKENIZED_AT_ONCE = 128
_PAD_TO_MULTIPLE = 16
_KNOWN_TEXT = "The parcel came on Monday."
_KNOWN_TOLERANCE = 0.02


class TextSettings(BaseModel):
    precision: str
    window: int = Field(
        ge=16, le=MAX_ROW_TOKENS, description="Tokens read at once, with the two marks."
    )
    start_id: int = Field(ge=0)
    end_id: int = Field(ge=0)
    labels: list[str] = []
    known_output: list[float] = Field(min_length=1)
    """How the float graph's answer to the known text begins."""

    def save(self, folder: Path) -> None:
        (folder / SETTINGS).write_text(self.model_dump_json())


class _Window(NamedTuple):
    text: int
    ids: NDArray[np.int32]


class TextNetwork:
    """The base of the pretrained text models."""

    batch_size = 64
    """How many short texts keep a core busy."""

    def __init__(self, files: ModelFiles, device: Device) -> None:
        try:
            self._settings = TextSettings.model_validate_json(files[SETTINGS].path.read_bytes())
            self._tokenizer = Tokenizer.from_file(str(files[TOKENIZER].path))
            graph = files[GRAPH]
        except Exception as error:  # tokenizers raises nothing narrower
            raise InvalidModelError(f"The text model's files cannot be read: {error}") from error
        # Set once: changing a tokenizer that other threads are using fails.
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        self.precision = self._settings.precision
        if self.precision == "int8":
            device = "cpu"  # the CUDA provider lacks its operators
        self._graph = load_graph(graph, device)
        self._tokens_a_run = _TOKENS_A_RUN[device]
        self.provider = self._graph.provider
        self.tensors = TokenTensors(
            self._graph, self._tokenizer.get_vocab_size(), self._tokens_a_run
        )
        self._width = self._warm_up()

    def _read(self, texts: Sequence[str]) -> Floats:
        """The graph's output for each text, averaged over the text's windows."""
        for number, text in enumerate(texts, 1):
            check_length(text, f"Text {number}")
        windows = list(self._windows(texts))
        batches = list(self._batches(windows))
        spread = threads_for_this_call() > 1 and len(batches) >= 2 * available_cores()
        outputs = map_on_cores(self._run, batches) if spread else map(self._run, batches)
        means = np.zeros((len(texts), self._width), np.float32)
        for batch, rows in zip(batches, outputs, strict=True):
            stop_if_abandoned()
            np.add.at(means, [window.text for window in batch], rows)
        means /= np.bincount([window.text for window in windows], minlength=len(texts))[:, None]
        return means

    def _windows(self, texts: Sequence[str]) -> Iterator[_Window]:
        """Each text in the fewest windows that hold it, all about equally long."""
        for index, ids in enumerate(self._token_ids(texts)):
            count = math.ceil(len(ids) / (self._settings.window - 2))
            for part in np.array_split(ids, count) if count > 1 else [ids]:
                yield _Window(index, part)

    def _token_ids(self, texts: Sequence[str]) -> Iterator[NDArray[np.int32]]:
        parts: list[list[NDArray[np.int32]]] = [[] for _ in texts]
        pieces = ((index, piece) for index, text in enumerate(texts) for piece in _pieces(text))
        while some := list(islice(pieces, _PIECES_TOKENIZED_AT_ONCE)):
            indices, strings = zip(*some, strict=True)
            encodings = self._tokenizer.encode_batch_fast(strings, add_special_tokens=False)
            for index, encoding in zip(indices, encodings, strict=True):
                parts[index].append(np.array(encoding.ids, np.int32))
        return map(np.concatenate, parts)

    def _batches(self, windows: Sequence[_Window]) -> Iterator[list[_Window]]:
        """A window's padding follows from its own length, so neighbours cannot even round it."""
        by_length = defaultdict(list)
        for window in windows:
            by_length[_padded_length(window)].append(window)
        for length, alike in sorted(by_length.items(), reverse=True):
            size = max(1, self._tokens_a_run // length)
            for start in range(0, len(alike), size):
                yield alike[start : start + size]

    def _run(self, batch: Sequence[_Window]) -> Floats:
        ids = np.full((len(batch), _padded_length(batch[0])), self._settings.end_id, np.int64)
        ids[:, 0] = self._settings.start_id
        mask = np.zeros_like(ids)
        for row, (_, tokens) in enumerate(batch):
            ids[row, 1 : len(tokens) + 1] = tokens
            mask[row, : len(tokens) + 2] = 1
        (output,) = self._graph.run({"input_ids": ids, "attention_mask": mask}).values()
        return output

    def _warm_up(self) -> int:
        """Check that the graph fits its tokenizer and computes rightly here; return its width."""
        known = self._settings.known_output
        extreme = np.full(self._settings.window - 2, self._tokenizer.get_vocab_size() - 1, np.int32)
        try:
            self._run([_Window(0, extreme)])
            (answer,) = self._run(list(self._windows([_KNOWN_TEXT])))
            deviation = np.abs(answer[: len(known)] - known).max()
        except Exception as error:  # an uploaded graph can fail in any way
            raise InvalidModelError(f"{GRAPH} does not fit {SETTINGS}: {error}") from error
        if not deviation <= _KNOWN_TOLERANCE:
            raise DeviceError(
                f"The {self.precision} graph gives a wrong answer to a known text on this "
                f"machine's {self.provider}. Deploy another version of the model."
            )
        return len(answer)


def check_length(text: str, name: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"{name} has {len(text):,} characters. The limit is {MAX_CHARACTERS:,}.")


def _pieces(text: str) -> list[str]:
    """The text cut between words, as the tokenizer takes hundreds of bytes a character."""
    well_formed = text.encode(errors="replace").decode()  # a `str` can hold half an emoji
    pieces: list[str] = _PIECE.findall(well_formed) or [""]
    # The tokenizer spells out ligatures, and one of them stands for 18 characters.
    if len(unicodedata.normalize("NFKC", max(pieces, key=len))) > 2 * MAX_CHARACTERS:
        raise LimitError(f"A text has a word that spells out to {2 * MAX_CHARACTERS:,} characters.")
    return pieces


def _padded_length(window: _Window) -> int:
    return math.ceil((len(window.ids) + 2) / _PAD_TO_MULTIPLE) * _PAD_TO_MULTIPLE
