"""A text table's bytes as the parsers want them."""

from sfumato_models.errors import InputError, UnsupportedFileError
from sfumato_models.inputs.tables.sheet import Source


def read_utf8(source: Source) -> bytes:
    """UTF-8 without a byte order mark, with `\\n` at the end of each line."""
    data = _decode(source).encode(errors="replace").removeprefix(b"\xef\xbb\xbf")
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").removesuffix(b"\x1a")
    source.check_size(data.count(b"\n"), 0)
    return data


def _decode(source: Source) -> str:
    encoding = source.options.encoding
    try:
        return source.file.text() if encoding is None else source.file.read().decode(encoding)
    except UnsupportedFileError as error:
        raise UnsupportedFileError(f"{error} Name its `encoding` as an upload option.") from error
    except UnicodeError as error:
        raise InputError(f"{source.name} is not text in the `encoding` {encoding!r}.") from error
    except (LookupError, ValueError) as error:
        raise InputError(f"There is no `encoding` {encoding!r}. One is `cp1250`.") from error
