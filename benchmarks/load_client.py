"""HTTP clients that cost little, since they share the cores with the server that they time."""

import asyncio
import time
from typing import NamedTuple
from urllib.parse import urlsplit

import httptools
import httpx
import uvloop

from benchmarks.server import KEY


class Timing(NamedTuple):
    seconds: float
    call_seconds: list[float]


def request(path, **body):
    """A POST as bytes, made before the clock starts. It takes httpx's `json`, `files` and so on."""
    built = httpx.Request("POST", f"http://127.0.0.1{path}", **body)
    content = built.read()
    headers = {**built.headers, "apikey": KEY}
    lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", ""]).encode() + content


def send_all(url, requests, clients):
    """Each client sends the next request once it has its answer. A failure ends the run."""
    return uvloop.run(_send_all(urlsplit(url), iter(requests), clients))


async def _send_all(url, unsent, clients):
    connect = asyncio.get_running_loop().create_connection
    connections = [(await connect(_Connection, url.hostname, url.port))[1] for _ in range(clients)]
    call_seconds = []

    async def keep_sending(connection):
        for one in unsent:
            sent = time.perf_counter()
            await connection.exchange(one)
            call_seconds.append(time.perf_counter() - sent)
        connection.transport.close()

    start = time.perf_counter()
    await asyncio.gather(*map(keep_sending, connections))
    return Timing(time.perf_counter() - start, call_seconds)


class _Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport
        self._parser = httptools.HttpResponseParser(self)
        self._answered = None

    def exchange(self, request):
        self._answered, self._chunks = asyncio.get_running_loop().create_future(), []
        self.transport.write(request)
        return self._answered

    def data_received(self, data):
        self._parser.feed_data(data)

    def on_body(self, chunk):
        self._chunks.append(chunk)

    def on_message_complete(self):
        status, body = self._parser.get_status_code(), b"".join(self._chunks)
        if status == 200 and b'"error":"' not in body:
            self._answered.set_result(None)
        else:
            self._answered.set_exception(RuntimeError(f"{status}: {body[:500]}"))

    def connection_lost(self, error):
        if self._answered and not self._answered.done():
            self._answered.set_exception(ConnectionError("The server hung up."))
