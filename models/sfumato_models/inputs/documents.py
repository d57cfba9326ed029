"""The one reader of plain-text documents."""

from sfumato_models.errors import UnsupportedFileError
from sfumato_models.inputs.file import InputFile

# These can consist of text alone, but their words are not the document's.
_MARKUP_SIGNATURES = ("%PDF-", "%!PS", "{\\rtf")


def read_document(file: InputFile) -> str:
    """A document is known by its content: its name may end in anything."""
    text = file.text()
    if "\0" in text or text.startswith(_MARKUP_SIGNATURES):
        raise UnsupportedFileError(f"{file.name} is not plain text. Save it as a .txt file.")
    return text
