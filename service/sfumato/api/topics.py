"""What the topic calls of both dialects share."""

from collections.abc import Sequence

from fastapi import UploadFile

from sfumato.api.call import Call
from sfumato.serving.topics import read_collection
from sfumato_models.errors import InputError


async def sent_documents(
    call: Call, uploads: Sequence[UploadFile], texts: Sequence[str]
) -> tuple[list[str], list[str | InputError]]:
    """The names and texts of a call's documents: its files, archives opened, then its texts."""
    if not uploads:
        return await read_collection(call.services.scheduler, [], texts)
    async with call.unpacked(uploads, call.services.settings.document_rules) as files:
        return await read_collection(call.services.scheduler, files, texts)
