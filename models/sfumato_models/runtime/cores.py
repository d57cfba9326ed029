"""The one thread budget that models, BLAS and training share."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_cores_are_shared: ContextVar[bool] = ContextVar("cores_are_shared", default=False)


@cache
def available_cores() -> int:
    """The lower of the CPU affinity and the container's quota; ONNX Runtime looks at neither."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = cpu_quota(Path("/sys/fs/cgroup"))
    return max(1, math.ceil(min(cores or 1, quota)))


def cpu_quota(cgroup: Path) -> float:
    """The cores' worth of time that a control group allows, in version 2 or version 1."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError):
            quota, period = " ".join((cgroup / name).read_text() for name in names).split()
            return int(quota) / int(period) if quota.isdigit() else math.inf
    return math.inf


def threads_for_this_call() -> int:
    """One thread a call suits load; all cores suit a lone call."""
    return 1 if _cores_are_shared.get() else available_cores()


@contextmanager
def sharing_cores(shared: bool = True) -> Iterator[None]:
    """Tell the models run inside whether other work is using the other cores."""
    token = _cores_are_shared.set(shared)
    try:
        yield
    finally:
        _cores_are_shared.reset(token)


def map_on_cores(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Run `work` on one item a core, yield results in order, and read only a little ahead."""
    cores = available_cores()
    running: deque[Future[R]] = deque()
    with ThreadPoolExecutor(cores, initializer=_cores_are_shared.set, initargs=(True,)) as pool:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * cores:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
