"""HTTP: which server and key, and answers turned into values or errors."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import httpx
import orjson

from sfumato import __version__
from sfumato.client.errors import ApiError, NoKeyError, UnreachableError
from sfumato.client.files import OnProgress, Part
from sfumato.client.shapes import Json
from sfumato_models.errors import InputError

if TYPE_CHECKING:
    from sfumato.client.local import LocalServer

_CONNECT_TIMEOUT_S = 10
_PAGE_SIZE = 1000
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|::1")


class Connection:
    def __init__(self, url: str | None, key: str | None, timeout_s: float | None) -> None:
        url, key = url or os.environ.get("SFUMATO_URL"), key or os.environ.get("SFUMATO_KEY")
        self._local: LocalServer | None = None
        self.url, key = (_tidy(url), key) if url and key else self._complete(url, key)
        if not (key.strip().isascii() and key.strip().isprintable()):
            raise NoKeyError("A key is one line of plain ASCII, and this one is not.")
        is_here = self._local or _LOOPBACK.fullmatch(httpx.URL(self.url).host)
        self._http = httpx.Client(
            base_url=self.url,
            headers={
                "Authorization": f"Bearer {key.strip()}",
                "User-Agent": f"sfumato/{__version__}",
            },
            timeout=httpx.Timeout(timeout_s, connect=_CONNECT_TIMEOUT_S),
            trust_env=not (is_here and self.url.startswith("http:")),  # a proxy would see the key
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: object) -> Any:
        return self._call("GET", path, params=given(query))

    def delete(self, path: str) -> None:
        self._call("DELETE", path)

    def send(self, method: str, path: str, body: Mapping[str, object]) -> Any:
        """Dates, decimals and arrays are written as JSON too, and NaN as null."""
        try:
            content = orjson.dumps(given(body), option=orjson.OPT_SERIALIZE_NUMPY, default=_plain)
        except orjson.JSONEncodeError as error:
            raise InputError(f"A value cannot be sent: {error}.") from error
        headers = {"Content-Type": "application/json"}
        return self._call(method, path, content=content, headers=headers)

    def upload(
        self, method: str, path: str, parts: list[Part], fields: Json, field: str = "files"
    ) -> Any:
        files = [(field, (part.name, part)) for part in parts]
        try:
            return self._call(method, path, files=files, data=given(fields))
        finally:
            for part in parts:
                part.close()

    def items(
        self, path: str, *, offset: int = 0, limit: int | None = None, **query: object
    ) -> Any:
        """A list, however many pages it takes."""
        items: list[Any] = []
        while wanted := _PAGE_SIZE if limit is None else min(_PAGE_SIZE, limit - len(items)):
            page = self.get(path, offset=offset + len(items), limit=wanted, **query)["items"]
            items += page
            if len(page) < wanted:
                break
        return items

    def download(self, path: str, target: Path, on_progress: OnProgress | None = None) -> None:
        """The file appears only once it is whole."""
        with (
            tempfile.TemporaryDirectory(dir=target.parent, prefix=".sfumato-") as staging,
            self._response("GET", path) as response,
        ):
            partial, size = Path(staging, "partial"), response.headers.get("Content-Length")
            with partial.open("wb") as stream:
                for chunk in response.iter_bytes():
                    stream.write(chunk)
                    if on_progress:
                        on_progress(stream.tell(), int(size) if size else None)
            partial.replace(target)

    def _complete(self, url: str | None, key: str | None) -> tuple[str, str]:
        """Take what is missing from this machine's installation."""
        from sfumato.client.local import LocalServer

        self._local = LocalServer()
        url = _tidy(url).replace("//localhost:", "//127.0.0.1:") if url else self._local.find().url
        if not key and not self._local.is_at(url):
            raise NoKeyError(
                f"{url} is not the running server of this machine's data folder, so it needs a "
                "key. Set SFUMATO_KEY."
            )
        return url, key or self._local.admin_key()

    def _check_still_local(self, event: str, _: object) -> None:
        """Before each new connection: the server may have stopped, and left its port to another."""
        if (
            event.endswith("connect_tcp.started")
            and self._local
            and not self._local.is_at(self.url)
        ):
            raise UnreachableError(f"The server at {self.url} has stopped.")

    def _call(self, method: str, path: str, **request: Any) -> Any:
        with self._response(method, path, **request) as response:
            content = response.read()
        try:
            return orjson.loads(content) if content else None
        except orjson.JSONDecodeError as error:
            raise UnreachableError(f"What answers at {self.url} is not Sfumato.") from error

    @contextmanager
    def _response(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        extensions = {"trace": self._check_still_local}
        try:
            with self._http.stream(method, path, extensions=extensions, **request) as response:
                if not response.is_success:
                    raise _refusal(response)
                yield response
        except httpx.RequestError as error:
            reason = str(error).rstrip(".") or type(error).__name__
            raise UnreachableError(f"There is no answer from {self.url}: {reason}.") from error


def route(template: str, *names: object) -> str:
    """A path with names in place of each `{}`. No name can lead to another call."""
    for name in map(str, names):
        # The server also reads an escaped slash as a step of the path.
        steps = name.split("/") if template.startswith(("/v1/datasets", "/v1/previews")) else [name]
        if any(step in ("", ".", "..") or "/" in step for step in steps):
            raise InputError(f"{name!r} cannot be a name.")
    return template.format(*(quote(str(name), errors="replace") for name in names))


def given(values: Mapping[str, object]) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def _plain(value: Any) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, range) or hasattr(value, "tolist"):  # a column of NumPy's or pandas'
        return list(value)
    if isoformat := getattr(value, "isoformat", None):  # orjson takes no subclass of datetime
        return isoformat()
    raise TypeError


def _tidy(url: str) -> str:
    with suppress(httpx.InvalidURL):
        parsed = httpx.URL(url.strip())
        if parsed.scheme in ("http", "https") and parsed.host and not parsed.userinfo:
            return str(parsed).rstrip("/")
    raise InputError("A server's address looks like https://ml.example.com or http://host:8000.")


def _refusal(response: httpx.Response) -> ApiError:
    message = f"{response.url} answered {response.status_code} {response.reason_phrase}."
    if response.has_redirect_location:  # not followed, so that the key goes nowhere else
        message += f" It points to {response.headers['Location']}."
    with suppress(orjson.JSONDecodeError, KeyError, TypeError):
        message = str(orjson.loads(response.read())["detail"])
    return ApiError(message, response.status_code, response.headers.get("X-Request-Id"))
