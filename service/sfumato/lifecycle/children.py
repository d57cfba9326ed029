"""Runs a function in a child process, so that it cannot take the server down."""

import logging
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import orjson
import psutil

from sfumato.errors import ChildError, ChildLimitError
from sfumato_models.errors import SfumatoError
from sfumato_models.runtime.cores import available_cores

logger = logging.getLogger(__name__)

Event = dict[str, Any]

_POLL_S = 0.05
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


@dataclass(frozen=True)
class ChildLimits:
    time_s: float
    memory_mb: int
    niceness: int = 0


def run_in_child(
    function: str,
    argument: Any,
    limits: ChildLimits,
    *,
    what: str,
    on_events: Callable[[list[Event]], None] = lambda events: None,
) -> Any:
    """Return `function(argument, emit)`, where `function` is `module:name` and values are JSON.

    `on_events` gets what the child emitted, many times a second even if that is nothing, and ends
    the child by raising. The child's `SfumatoError` is raised here. `what` begins error messages.
    """
    request = {"function": function, "argument": argument, "niceness": limits.niceness}
    threads = dict.fromkeys(_THREAD_VARIABLES, str(available_cores()))
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "sfumato.lifecycle.child"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | threads | {"TMPDIR": tempfile.gettempdir()},
    ) as child:
        assert child.stdin
        assert child.stdout
        events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        reader = threading.Thread(target=_read, args=(child.stdout, events), daemon=True)
        reader.start()
        try:
            with suppress(BrokenPipeError):
                child.stdin.write(orjson.dumps(request, default=os.fspath) + b"\n")
                child.stdin.flush()
            last = _watch(psutil.Process(child.pid), events, limits, what, on_events)
        finally:
            child.kill()
            reader.join()
    if "result" in last:
        return last["result"]
    raise failure_of(last, child.returncode, what)


def _read(lines: Iterable[bytes], events: queue.SimpleQueue[Event]) -> None:
    with suppress(orjson.JSONDecodeError):  # a killed child leaves half a line
        for line in lines:
            events.put(orjson.loads(line))
    events.put({"last": True})


def _watch(
    child: psutil.Process,
    events: queue.SimpleQueue[Event],
    limits: ChildLimits,
    what: str,
    on_events: Callable[[list[Event]], None],
) -> Event:
    deadline = time.monotonic() + limits.time_s
    while time.monotonic() < deadline:
        time.sleep(_POLL_S)
        news = [events.get() for _ in range(events.qsize())]
        on_events([event for event in news if "last" not in event])
        if last := next((event for event in news if "last" in event), None):
            return last
        with suppress(psutil.NoSuchProcess):
            if child.memory_info().rss > limits.memory_mb << 20:
                raise ChildLimitError(
                    f"{what} needed more memory than the limit of {limits.memory_mb:,} MB."
                )
    raise ChildLimitError(f"{what} ran past its time limit of {limits.time_s:g} s.")


def failure_of(last: Event, exit_code: int, what: str) -> SfumatoError:
    if "type" in last:
        error: SfumatoError = resolve_name(last["type"])(*last["arguments"])
        return error
    if "crash" in last:
        logger.error("%s crashed:\n%s", what, last["traceback"])
        return ChildError(f"{what} failed unexpectedly: {last['crash']}")
    if exit_code == -signal.SIGKILL:
        return ChildError(f"{what} was killed, most likely because the machine ran out of memory.")
    return ChildError(f"{what} crashed with exit code {exit_code}.")
