"""A request as a route sees it: with its key, the services, and a body that is already read."""

import asyncio
import io
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar

import orjson
from fastapi import Request, Response, UploadFile
from starlette.datastructures import FormData
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from sfumato.api.forms import BodyLimits, SpooledUpload, read_multipart, read_url_encoded
from sfumato.errors import SlowClientError
from sfumato.services import Services
from sfumato.serving.candidates import default_or_candidate
from sfumato.serving.pool import Served
from sfumato.serving.scheduler import FEW
from sfumato.serving.traffic import Visit
from sfumato.settings import MB
from sfumato.storage.tables import Key, Version
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.archives import is_archive, unpack
from sfumato_models.inputs.file import InputFile, ReadingRules
from sfumato_models.inputs.spool import Spool

T = TypeVar("T")

VISITS = "sfumato.visits"
"""Where a call's scope lists the versions that it used."""

_UNWATCHED_S = 0.01


class Call(Request):
    """Name it as the type of a route's parameter, and FastAPI passes it at no cost."""

    key: Key
    _fields: FormData | None = None
    _spool: Spool | None = None

    def __init__(self, scope: Scope, receive: Receive) -> None:
        super().__init__(scope, receive)
        self.services: Services = scope["app"].services
        self._header_values = dict(reversed(scope["headers"]))

    def header(self, name: str, default: str = "") -> str:
        """By its name in lower case. Much quicker than `headers` for one that is absent."""
        value: bytes | None = self._header_values.get(name.encode())
        return default if value is None else value.decode("latin-1")

    @property
    def public_url(self) -> str:
        """Where the client reaches this server, with no slash at the end."""
        return (self.services.settings.public_url or str(self.base_url)).rstrip("/")

    async def version(self, reference: str) -> Version:
        """The deployed `name` or `name:version`, if this key reaches it."""
        services = self.services
        return await services.changes.find(partial(services.pool.resolve, reference, self.key))

    async def model(
        self, reference: str, kind: Callable[..., T], *, as_tensors: bool = False
    ) -> Served[T]:
        """That version, loaded, if it is a `kind`. A POST is traffic, and may get the candidate."""
        pool, version = self.services.pool, await self.version(reference)
        if self.scope["method"] != "POST":
            return await pool.get(version, kind)
        if ":" not in reference:
            version = default_or_candidate(pool, version, kind, as_tensors)
        visit = Visit(version.model, version.version)
        self.scope.setdefault(VISITS, []).append(visit)
        served = await pool.get(version, kind)
        visit.watch_over(served.model)
        return served

    @staticmethod
    def inputs(uploads: Sequence[UploadFile], rules: ReadingRules) -> list[InputFile]:
        """The uploads as they came, archives unopened."""
        return [upload.as_input(rules) for upload in uploads if isinstance(upload, SpooledUpload)]

    @asynccontextmanager
    async def unpacked(
        self, uploads: Sequence[UploadFile], rules: ReadingRules
    ) -> AsyncIterator[list[InputFile]]:
        """The uploads with each archive replaced by its members."""
        files = self.inputs(uploads, rules)
        is_quick = len(files) <= FEW and not any(map(is_archive, files))
        with unpack(files) if is_quick else await asyncio.to_thread(unpack, files) as members:
            if not members.files:
                raise InputError("There are no files. Send one or more, or an archive, as `files`.")
            yield members.files

    async def read_body(self, limits: BodyLimits) -> None:
        content_type = self.header("content-type")
        if content_type.lower().startswith("multipart/form-data"):
            chunks, self._spool = self._chunks(limits.max_mb), Spool()
            self._fields = await read_multipart(content_type, chunks, self._spool, limits)
            self._body = b""
        else:
            body = io.BytesIO()  # gives up its bytes with no copy, where a join would make one
            async for chunk in self._chunks(min(limits.max_mb, limits.max_text_mb)):
                body.write(chunk)
            self._body = body.getvalue()

    async def _chunks(self, max_mb: int) -> AsyncIterator[bytes]:
        size, declared, has_more = 0, int(self.header("content-length", "0")), True
        timeout_s = self.services.settings.client_timeout_s
        while max(size, declared) <= max_mb * MB:
            if not has_more:
                return
            try:
                async with asyncio.timeout(timeout_s):
                    message = await self.receive()
            except TimeoutError:
                raise SlowClientError(f"The request stalled for {timeout_s:g} s.") from None
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            size, has_more = size + len(message["body"]), message["more_body"]
            yield message["body"]
        raise LimitError(f"The request is larger than the limit of {max_mb:,} MB.")

    async def unless_the_client_leaves(self, answer: Awaitable[T]) -> T:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        assert task
        leaving: list[asyncio.Task[None]] = []

        async def watch() -> None:
            await self.receive()  # with the body read, the only message left is a disconnect
            task.cancel()

        # Watching costs as much as a small call, so it begins once a call has proved slower.
        timer = loop.call_later(_UNWATCHED_S, lambda: leaving.append(loop.create_task(watch())))
        try:
            return await answer
        except asyncio.CancelledError:
            if leaving and leaving[0].done() and not task.uncancel():
                raise ClientDisconnect from None
            raise
        finally:
            timer.cancel()
            for watching in leaving:
                watching.cancel()

    def close_spool(self) -> None:
        if self._spool:
            self._spool.close()

    async def form(self, **_: Any) -> FormData:  # type: ignore[override]
        """The fields of a multipart or URL-encoded body."""
        if self._fields is None:
            is_form = "x-www-form-urlencoded" in self.header("content-type").lower()
            body = self._body if is_form else b""
            read = partial(read_url_encoded, body, self.services.settings.max_documents)
            self._fields = await self.services.scheduler.finish(len(body) // 1024, read)
        return self._fields

    async def json(self) -> Any:
        if not hasattr(self, "_json"):
            try:
                self._json = orjson.loads(self._body.removeprefix(b"\xef\xbb\xbf"))
            except orjson.JSONDecodeError as error:
                raise InputError(
                    f"The body is not JSON: {error.msg} at character {error.pos}."
                ) from error
        return self._json


class JsonResponse(Response):
    """Return it from a route to skip FastAPI's slow checks. It takes NumPy arrays as they are."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
