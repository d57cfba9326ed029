"""What Prometheus can read about this process."""

from functools import cache

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from sfumato.serving.pool import ModelPool
from sfumato.serving.scheduler import Scheduler

_BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, scheduler: Scheduler, pool: ModelPool) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        calls = Counter(
            "sfumato_requests", "Calls answered.", ["method", "route", "status"], registry=registry
        )
        durations = Histogram(
            "sfumato_request_duration_seconds",
            "Time from a call's first byte to its answer's last.",
            ["route"],
            buckets=_BUCKETS_S,
            registry=registry,
        )
        model_calls = Counter(
            "sfumato_model_requests", "Calls by model.", ["model", "version"], registry=registry
        )
        # Finding a series by its labels takes longer than counting in it.
        self._calls, self._durations = cache(calls.labels), cache(durations.labels)
        self._model_calls = cache(model_calls.labels)
        pending = Gauge("sfumato_pending_calls", "Inference calls in hand.", registry=registry)
        pending.set_function(lambda: scheduler.pending_calls)
        loaded = Gauge("sfumato_loaded_models", "Model versions in memory.", registry=registry)
        loaded.set_function(lambda: len(pool.loaded()))

    def count_call(self, method: str, route: str, status: int, duration_s: float) -> None:
        self._calls(method, route, status).inc()
        self._durations(route).observe(duration_s)

    def count_model_call(self, name: str, version: int) -> None:
        self._model_calls(name, version).inc()

    def render(self) -> bytes:
        return generate_latest(self._registry)
