"""A file that a user sent, on its own or inside an archive."""

import io
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from sfumato_models.inputs.text import DEFAULT_ENCODINGS, decode_text

# Tools leave copies in folders such as `.ipynb_checkpoints`, yet `.NET` and `.22 LR` are labels.
_HIDDEN = re.compile(r"(?:^|/)(?:\.[a-z_]|\.Trash|\.AppleDouble|@eaDir/)")


@dataclass(frozen=True, slots=True)
class ReadingRules:
    """How much a reader may take on. They travel with each file, so no reader can forget them."""

    max_files: int = 10_000
    max_unpacked_bytes: int = 1 << 30
    max_pixels: int = 128_000_000
    max_table_bytes: int = 1 << 30
    max_table_columns: int = 2_000
    max_table_lines: int = 20_000_000
    encodings: tuple[str, ...] = DEFAULT_ENCODINGS
    windows_zip_encoding: str = "cp850"


DEFAULT_RULES = ReadingRules()


@dataclass(frozen=True, slots=True)
class Skipped:
    name: str
    reason: str


@dataclass(frozen=True, slots=True)
class InputFile:
    """`name` is the user's text, with `/` between folders. It is never a path on our disk."""

    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    rules: ReadingRules = DEFAULT_RULES

    @classmethod
    def from_bytes(cls, name: str, data: bytes, rules: ReadingRules = DEFAULT_RULES) -> Self:
        return cls(name, len(data), lambda: io.BytesIO(data), rules)

    @classmethod
    def from_path(cls, name: str, path: Path, rules: ReadingRules = DEFAULT_RULES) -> Self:
        return cls(name, path.stat().st_size, lambda: path.open("rb"), rules)

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def text(self) -> str:
        return decode_text(self.read(), self.name, self.rules.encodings)


def is_hidden(name: str) -> bool:
    return bool(_HIDDEN.search(name))
