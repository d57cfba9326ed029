"""Counts each version's calls in memory, and adds them to the database in the background."""

import math
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from sfumato.chores import every
from sfumato.errors import StorageError
from sfumato.storage.database import Database
from sfumato.storage.tables import TrafficCounts, Version, now
from sfumato_models.drift.watch import Counts, Watch, add_counts, no_counts

RETENTION = {60: timedelta(hours=3), 3600: timedelta(days=30)}
"""For each length of step in seconds, how long its counts are kept."""

OUTCOMES, LATENCY = "outcomes", "latency"
LATENCY_BINS_AN_OCTAVE = 8

_SAVE_INTERVAL_S = 10
_PRUNE_INTERVAL_S = 3600


@dataclass(slots=True)
class Visit:
    """A call's use of a version, from when the version is chosen."""

    model: str
    version: int
    watch: Watch | None = None

    def watch_over(self, model: object) -> None:
        """Have the loaded version count its items too, if it can."""
        self.watch = getattr(model, "watch", None)
        if self.watch:
            self.watch.is_on = True


@dataclass
class _Unsaved:
    counts: Counts = field(default_factory=no_counts)
    watches: set[Watch] = field(default_factory=set)


class Traffic:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unsaved = defaultdict[tuple[str, int], _Unsaved](_Unsaved)
        self._lock = threading.Lock()
        self._saving = threading.Lock()

    def count(self, visit: Visit, status: int, duration_s: float) -> None:
        outcome = "answered" if status < 400 else "refused" if status < 500 else "errors"
        with self._lock:
            unsaved = self._unsaved[visit.model, visit.version]
            unsaved.counts[OUTCOMES][outcome] += 1
            if status < 400:
                latency_bin = round(LATENCY_BINS_AN_OCTAVE * math.log2(duration_s * 1e3))
                unsaved.counts[LATENCY][str(latency_bin)] += 1
            if visit.watch:
                unsaved.watches.add(visit.watch)

    @contextmanager
    def saving(self) -> Iterator[None]:
        with every(_SAVE_INTERVAL_S, self.save), every(_PRUNE_INTERVAL_S, self._prune):
            try:
                yield
            finally:
                with suppress(StorageError):
                    self.save()

    def save(self) -> None:
        """Counts that cannot be saved join the next ones, so an outage takes no more memory."""
        with self._saving:
            if not (taken := self._take()):
                return
            try:
                with self._database.write() as session:
                    for place, counts in taken.items():
                        _add(session, place, counts)
            except StorageError:
                with self._lock:
                    for place, counts in taken.items():
                        add_counts(self._unsaved[place].counts, counts)
                raise

    def steps(self, name: str, step_s: int, since: datetime) -> Sequence[TrafficCounts]:
        """A model's counts on all replicas. Those of this one are up to date."""
        with suppress(StorageError):
            self.save()
        query = sa.select(TrafficCounts).filter_by(model=name, step_s=step_s)
        with self._database.read() as session:
            return session.scalars(query.where(TrafficCounts.start >= since)).all()

    def _take(self) -> dict[tuple[str, int], Counts]:
        with self._lock:
            taken, self._unsaved = self._unsaved, defaultdict(_Unsaved)
        for unsaved in taken.values():
            for watch in unsaved.watches:
                add_counts(unsaved.counts, watch.drain())
        return {place: unsaved.counts for place, unsaved in taken.items()}

    def _prune(self) -> None:
        with self._database.write() as session:
            for step_s, kept_for in RETENTION.items():
                is_old = TrafficCounts.start < start_of_step(now() - kept_for, step_s)
                session.execute(sa.delete(TrafficCounts).filter_by(step_s=step_s).where(is_old))


def start_of_step(time: datetime, step_s: int) -> datetime:
    return datetime.fromtimestamp(time.timestamp() // step_s * step_s, UTC)


def _add(session: Session, place: tuple[str, int], counts: Counts) -> None:
    if session.get(Version, place) is None:  # deleted since
        return
    for step_s in RETENTION:
        key = {"model": place[0], "version": place[1], "step_s": step_s}
        key["start"] = start_of_step(now(), step_s)
        row = session.get(TrafficCounts, key) or TrafficCounts(**key, counts={})
        total = no_counts()
        add_counts(total, row.counts)
        add_counts(total, counts)
        row.counts = total
        session.add(row)
