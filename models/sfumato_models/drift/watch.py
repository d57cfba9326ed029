"""Counts what a loaded model is asked and what it answers. Only counts ever leave it."""

import threading
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from sfumato_models.drift.reference import REFERENCE, read_reference
from sfumato_models.drift.signals import Signal, Values, class_signals, measure
from sfumato_models.files import ModelFiles

Counts = defaultdict[str, Counter[str]]
"""By signal, then by bin."""

TOTALS, ITEMS = "totals", "items"

_ITEMS_AT_ONCE = 512


def no_counts() -> Counts:
    return defaultdict(Counter)


def add_counts(total: Counts, more: Mapping[str, Mapping[str, int]]) -> None:
    for key, counts in more.items():
        total[key].update(counts)


class Watch:
    """Many threads may record. Binning one item would cost a call dearly, so they are gathered."""

    def __init__(self, files: ModelFiles, classes: Mapping[str, Sequence[str]] | None = None):
        """With each output's `classes`, answers are counted even where there is no reference."""
        self.is_on = False
        """A server turns it on. Warming up, tests in a job and batch scoring are no traffic."""
        self._signals = _signals_of(files, classes or {})
        self._waiting: list[tuple[Values, ...]] = []
        self._waiting_items = 0
        self._counts = no_counts()
        self._lock = threading.Lock()

    def record(self, inputs: Values, *answers: Values) -> None:
        """`inputs` is (n_items, n_columns). The arrays must not be changed afterwards."""
        if not self.is_on:
            return
        with self._lock:
            self._waiting.append((inputs, *answers))
            self._waiting_items += len(inputs)
        if self._waiting_items >= _ITEMS_AT_ONCE:
            self._count_waiting()

    def drain(self) -> Counts:
        """All that was recorded since the last time."""
        self._count_waiting()
        with self._lock:
            counts, self._counts = self._counts, no_counts()
        return counts

    def _count_waiting(self) -> None:
        with self._lock:
            waiting, self._waiting, self._waiting_items = self._waiting, [], 0
        if waiting:
            counts = self._count(*map(np.concatenate, zip(*waiting, strict=True)))
            with self._lock:
                add_counts(self._counts, counts)

    def _count(self, inputs: Values, *answers: Values) -> Counts:
        counts = no_counts()
        counts[TOTALS][ITEMS] = len(inputs)
        for signal in self._signals:
            sources = inputs.T if signal.kind == "input" else answers
            if signal.source >= len(sources):  # an uploaded reference need not fit its model
                continue
            values = measure(signal.kind, sources[signal.source])
            counts[signal.key] = signal.count(values)
            if signal.kind == "confidence":
                counts[TOTALS][signal.key] = round(float(np.nansum(values, dtype=np.float64)))
        return counts


def _signals_of(files: ModelFiles, classes: Mapping[str, Sequence[str]]) -> list[Signal]:
    if REFERENCE in files:
        return read_reference(files[REFERENCE])
    return [
        signal
        for source, (name, labels) in enumerate(classes.items())
        for signal in class_signals(name, list(labels), source)
    ]
