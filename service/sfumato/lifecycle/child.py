"""The child's side of `children.run_in_child`: one request line in, lines of events out."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import orjson

from sfumato.errors import DiskFullError, is_disk_full
from sfumato_models.errors import SfumatoError

_JSON = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | orjson.OPT_APPEND_NEWLINE


def main() -> None:
    request = orjson.loads(sys.stdin.buffer.readline())
    _yield_to_the_server(request["niceness"])
    threading.Thread(target=_die_with_the_server, daemon=True).start()
    emit = open_channel()
    try:
        emit({"last": True, "result": resolve_name(request["function"])(request["argument"], emit)})
    except Exception as error:
        emit({"last": True, **describe_error(DiskFullError() if is_disk_full(error) else error)})


def open_channel() -> Callable[[dict[str, Any]], None]:
    """The function that sends the server an event."""
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not be taken for an event

    def emit(event: dict[str, Any]) -> None:
        channel.write(orjson.dumps(event, default=os.fspath, option=_JSON))
        channel.flush()

    return emit


def _yield_to_the_server(niceness: int) -> None:
    os.nice(niceness)
    with suppress(OSError):  # Linux alone has it
        Path("/proc/self/oom_score_adj").write_text("1000")
    for number in (signal.SIGINT, signal.SIGTERM):  # the server decides what a stop means
        signal.signal(number, signal.SIG_IGN)


def _die_with_the_server() -> None:
    os.read(0, 1)  # returns once the server's end of the pipe closes, even after kill -9
    os._exit(1)


def describe_error(error: Exception) -> dict[str, Any]:
    kind = type(error)
    if isinstance(error, SfumatoError):
        # A subclass from elsewhere may build its own message, so its nearest plain base travels.
        base = next(cls for cls in kind.__mro__ if cls.__module__.endswith(".errors"))
        arguments = [] if base is DiskFullError else [str(error)]
        return {"type": f"{base.__module__}:{base.__name__}", "arguments": arguments}
    reason = (
        "it ran out of memory" if isinstance(error, MemoryError) else f"{kind.__name__}: {error}"
    )
    return {"crash": reason, "traceback": traceback.format_exc()}


if __name__ == "__main__":
    main()
