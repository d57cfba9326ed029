"""Lets long work stop once nobody waits for its result."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextvars import ContextVar
from typing import TypeVar

R = TypeVar("R")

_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


def run_until(abandoned: threading.Event, work: Callable[[], R]) -> R:
    """Once `abandoned` is set, `work` raises at its next `stop_if_abandoned`."""
    token = _abandoned.set(abandoned)
    try:
        return work()
    finally:
        _abandoned.reset(token)


def stop_if_abandoned() -> None:
    abandoned = _abandoned.get()
    if abandoned and abandoned.is_set():
        raise CancelledError
