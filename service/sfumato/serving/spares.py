"""Spare processes for long work in Python, of which one process runs only one piece at a time.

A lone call runs in the server. Spares start once calls overlap, and end when they have long been
idle. A request and its answer are a line of JSON each.
"""

import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait
from pkgutil import resolve_name
from typing import Any, TypeVar

import orjson

from sfumato.lifecycle.child import describe_error, open_channel
from sfumato.lifecycle.children import failure_of
from sfumato_models.runtime.interruption import stop_if_abandoned

T = TypeVar("T")
R = TypeVar("R")

_IDLE_S = 60
_POLL_S = 0.1

_Process = subprocess.Popen[bytes]


class Spares:
    """There are never more spares than threads that call `run`."""

    def __init__(self) -> None:
        self._idle: dict[_Process, threading.Timer] = {}
        self._running = 0
        self._lock = threading.Lock()

    def run(self, work: Callable[[T], R], argument: T) -> R:
        """`work` is a function of a module, and takes and returns plain JSON values."""
        with self._lock:
            is_alone = not self._running
            self._running += 1
        try:
            spare = self._take()
            if spare is None and is_alone:
                return work(argument)
            result: R = self._ask(spare or _start(), f"{work.__module__}:{work.__name__}", argument)
            return result
        finally:
            with self._lock:
                self._running -= 1

    def close(self) -> None:
        while spare := self._take():
            _end(spare)

    def _ask(self, spare: _Process, function: str, argument: Any) -> Any:
        assert spare.stdin
        assert spare.stdout
        try:
            spare.stdin.write(orjson.dumps([function, argument], option=orjson.OPT_APPEND_NEWLINE))
            spare.stdin.flush()
            while not wait([spare.stdout.fileno()], _POLL_S):
                stop_if_abandoned()
            answer = orjson.loads(spare.stdout.readline())
        except (BrokenPipeError, orjson.JSONDecodeError):
            raise failure_of({}, _end(spare), "The call's process") from None
        except BaseException:
            _end(spare)
            raise
        self._give_back(spare)
        if "result" not in answer:
            raise failure_of(answer, 0, "The call")
        return answer["result"]

    def _take(self) -> _Process | None:
        with self._lock:
            while self._idle:
                spare, timer = self._idle.popitem()
                timer.cancel()
                if spare.poll() is None:
                    return spare
                _end(spare)
        return None

    def _give_back(self, spare: _Process) -> None:
        def expire() -> None:
            with self._lock:
                if self._idle.pop(spare, None):
                    _end(spare)

        with self._lock:
            timer = self._idle[spare] = threading.Timer(_IDLE_S, expire)
            timer.daemon = True
            timer.start()


def _start() -> _Process:
    command = [sys.executable, "-P", "-m", __name__]
    # In a group of its own, so that Ctrl-C leaves it to finish the server's last calls.
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0)


def _end(spare: _Process) -> int:
    with suppress(BrokenPipeError), spare:
        spare.kill()
    return spare.wait()


def _serve() -> None:
    """Ends when the server's end of the pipe closes, even after kill -9."""
    emit = open_channel()
    for line in sys.stdin.buffer:
        function, argument = orjson.loads(line)
        try:
            emit({"result": resolve_name(function)(argument)})
        except Exception as error:
            emit(describe_error(error))


if __name__ == "__main__":
    _serve()
