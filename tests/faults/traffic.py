"""Callers that go on calling while a test breaks things."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from benchmarks.server import wait_for
from tests.faults.cluster import PATIENCE_S


class Traffic:
    def __init__(self):
        self.outcomes = []
        self.done = threading.Event()

    def go_on(self, calls=20):
        """Wait for some more calls."""
        goal = len(self.outcomes) + calls
        wait_for(lambda: len(self.outcomes) >= goal, PATIENCE_S)

    def tally(self):
        return Counter(self.outcomes)

    def keep_calling(self, call):
        while not self.done.wait(0.005):
            try:
                self.outcomes.append(call())
            except Exception as error:
                self.outcomes.append(repr(error))


@contextmanager
def calling(*calls):
    """Repeats each call in a thread. What it returns is its outcome, or else the error's text."""
    traffic = Traffic()
    with ThreadPoolExecutor(len(calls)) as pool:
        for call in calls:
            pool.submit(traffic.keep_calling, call)
        try:
            traffic.go_on()
            yield traffic
            traffic.go_on()
        finally:
            traffic.done.set()
