"""Tells which workers are alive, with no clock: a dead one's row stops changing."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa

from sfumato.chores import every
from sfumato.errors import OutageError
from sfumato.storage.database import Database
from sfumato.storage.tables import Worker

_BEATS_PER_TIMEOUT = 6


class Heartbeat:
    """Silence is counted in this worker's own beats, so a database outage counts against no one."""

    def __init__(self, database: Database) -> None:
        self.worker_id = uuid.uuid4().hex
        self._database = database
        self._silences: dict[str, int] = {}

    @contextmanager
    def beating(self, timeout_s: float) -> Iterator[None]:
        self.beat()
        try:
            with every(timeout_s / _BEATS_PER_TIMEOUT, self.beat):
                yield
        finally:
            with suppress(OutageError), self._database.write() as session:
                session.execute(sa.delete(Worker).filter_by(id=self.worker_id))

    def beat(self) -> None:
        """Say that this worker is alive, and strike off those that have been silent too long."""
        with self._database.write() as session:
            session.merge(Worker(id=self.worker_id, beat=uuid.uuid4().hex))
            beats = session.scalars(sa.select(Worker.beat))
            silences = {beat: self._silences.get(beat, -1) + 1 for beat in beats}
            last_beats = [beat for beat, count in silences.items() if count >= _BEATS_PER_TIMEOUT]
            session.execute(sa.delete(Worker).where(Worker.beat.in_(last_beats)))
        self._silences = silences

    def alive(self) -> set[str]:
        with self._database.read() as session:
            return set(session.scalars(sa.select(Worker.id)))
