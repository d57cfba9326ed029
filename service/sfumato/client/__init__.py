"""The Python client of the native API.

with Client() as client:
    answer = client.images.classify("photo.jpg")
"""

from typing import Self, cast

from sfumato.client import inference, lifecycle, monitoring, shapes
from sfumato.client.connection import Connection
from sfumato.client.errors import ApiError, ClientError, JobError, NoKeyError, UnreachableError
from sfumato_models.errors import InputError, SfumatoError

__all__ = [
    "ApiError",
    "Client",
    "ClientError",
    "InputError",
    "JobError",
    "NoKeyError",
    "SfumatoError",
    "UnreachableError",
    "shapes",
]

DEFAULT_TIMEOUT_S = 900


class Client:
    """One server. Threads may share a client.

    `url` and `key` default to SFUMATO_URL and SFUMATO_KEY, and then to the server that runs on
    this machine's data folder, with its admin key. `timeout_s` bounds each silence of the server.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout_s: float | None = DEFAULT_TIMEOUT_S,
    ) -> None:
        self._http = http = Connection(url, key, timeout_s)
        self.url = http.url
        self.datasets = lifecycle.Datasets(http)
        self.jobs = lifecycle.Jobs(http)
        self.models = lifecycle.Models(http)
        self.keys = lifecycle.Keys(http)
        self.images = inference.Images(http)
        self.texts = inference.Texts(http)
        self.similarity = inference.Similarity(http)
        self.tickets = inference.Tickets(http)
        self.suppliers = inference.Suppliers(http)
        self.tables = inference.Tables(http)
        self.series = inference.Series(http)
        self.monitoring = monitoring.Monitoring(http)
        self.feedback = monitoring.Feedback(http)

    def whoami(self) -> shapes.Caller:
        """The key's name and role, and the deployed models that it reaches."""
        return cast(shapes.Caller, self._http.get("/v1/whoami"))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self.url!r})"
