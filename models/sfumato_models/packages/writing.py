"""Streams a package, with no copy on disk and flat memory."""

import json
from collections.abc import Iterator

from sfumato_models.files import ModelFiles
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.zipping import stream_zip
from sfumato_models.packages.manifest import MANIFEST_NAME, Manifest


def write_package(manifest: Manifest, files: ModelFiles) -> Iterator[bytes]:
    """The same version always gives the same bytes."""
    description = json.dumps(manifest.model_dump(), indent=2).encode()
    members = [InputFile.from_path(name, file.path) for name, file in sorted(files.items())]
    return stream_zip([InputFile.from_bytes(MANIFEST_NAME, description), *members])
