"""What the client raises."""

from sfumato.client.shapes import Job
from sfumato_models.errors import SfumatoError


class ClientError(SfumatoError):
    """The root of the client's errors."""


class UnreachableError(ClientError):
    """There is no server to call, or it did not answer."""


class NoKeyError(ClientError):
    """No key was given, and this machine has none for that server."""


class ApiError(ClientError):
    """The server refused a call. The message is the server's own."""

    def __init__(self, message: str, status: int, request_id: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.request_id = request_id


class JobError(ClientError):
    """A job failed, or was cancelled."""

    def __init__(self, job: Job) -> None:
        cancelled = job["status"] == "cancelled"
        super().__init__(
            "The job was cancelled." if cancelled else f"The job failed: {job['error']}"
        )
        self.job = job
