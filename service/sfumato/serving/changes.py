"""Keeps this process's keys and deployments in step with what other processes change."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TypeVar

from sfumato.chores import every
from sfumato.errors import ForbiddenError, NotFoundError, UnauthenticatedError
from sfumato.storage.database import Database

T = TypeVar("T")

_POLL_S = 0.25
_MIN_PAUSE_S = 0.01  # however many wrong keys arrive, they cause at most 100 queries a second
_PATIENCE_S = 1.5


class Changes:
    """Ask it only while it is `following`."""

    _look_now: Callable[[], None]

    def __init__(self, database: Database, refreshers: Sequence[Callable[[], None]]) -> None:
        self._database = database
        self._refreshers = refreshers
        self._revision: str | None = None
        self._next_look: Future[None] = Future()

    @contextmanager
    def following(self) -> Iterator[None]:
        with every(_POLL_S, self._look) as self._look_now:
            yield

    async def catch_up(self) -> None:
        """Wait until all that has been acknowledged holds here, unless the database is away."""
        look = asyncio.wrap_future(self._next_look)
        self._look_now()
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(look), _PATIENCE_S)

    async def find(self, look_up: Callable[[], T]) -> T:
        """Something from memory. What is missing may just have been made through another."""
        try:
            return look_up()
        except (UnauthenticatedError, ForbiddenError, NotFoundError):
            await self.catch_up()
        return look_up()

    def _look(self) -> None:
        look, self._next_look = self._next_look, Future()
        try:
            revision = self._database.revision()
            if revision != self._revision:
                for refresh in self._refreshers:
                    refresh()
                self._revision = revision
        finally:
            look.set_result(None)
            time.sleep(_MIN_PAUSE_S)
