"""Work that repeats in the background."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sfumato.errors import StorageError

logger = logging.getLogger(__name__)


@contextmanager
def every(interval_s: float, chore: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Do a chore at once, at intervals, and when the yielded function asks."""
    due, stopped = threading.Event(), threading.Event()

    def repeat() -> None:
        is_failing = False
        while not stopped.is_set():
            try:
                chore()
                is_failing = False
            except Exception as error:
                if not is_failing:  # an outage is logged once
                    is_expected = isinstance(error, StorageError)
                    logger.warning("A chore failed: %s", error, exc_info=not is_expected)
                is_failing = True
            due.wait(interval_s)
            due.clear()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield due.set
    finally:
        stopped.set()
        due.set()
        thread.join(timeout=10)  # it may be waiting for a database that is away
