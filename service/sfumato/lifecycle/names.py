"""What users may call things."""

import re

from sfumato_models.errors import InputError

_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}")
_MAX_DATASET_NAME = 200


def check_name(name: str, of: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name[:120]!r} cannot name a {of}. Use up to 100 letters, digits, '-', '_' and '.', "
            "beginning with a letter or digit."
        )


def check_dataset_name(name: str) -> None:
    """SAP's clients name a dataset by its folder, so slashes and spaces are allowed."""
    is_path_trick = any(part.strip() in ("", ".", "..") for part in name.split("/"))
    if is_path_trick or len(name) > _MAX_DATASET_NAME or not name.isprintable():
        raise InputError(
            f"{name[:120]!r} cannot name a dataset. Use up to {_MAX_DATASET_NAME} printable "
            "characters, with a name on both sides of each '/'."
        )
