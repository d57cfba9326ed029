"""One thread a core, shared fairly: calls take turns, a batch at a time."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, ParamSpec, TypeVar, get_args
from weakref import WeakKeyDictionary

from sfumato.errors import OverloadedError
from sfumato.serving.spares import Spares
from sfumato_models.runtime.cores import sharing_cores
from sfumato_models.runtime.interruption import run_until

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")
Huge = Literal["image", "text", "documents", "series", "long series", "analysis", "preview"]

# Up to this many items cost the event loop less than a hop to another thread does.
FEW = 16
# Work of this length costs little more than the hop to a thread and back.
_QUICK_S = 0.0005
# A size says too little of a larger call's cost: one long cell weighs as much as many rows.
_MAX_QUICK_SIZE = 16_384
# Where values decide the cost, a call can stall the event loop. Its model then stays off for long.
_STALL_S, _REST_PER_STALL = 0.05, 1000


@dataclass(eq=False, slots=True)
class _Call:
    work: Callable[[Sequence[Any]], Any]
    items: Sequence[Any]
    batch_size: int
    done: asyncio.Future[None]
    taken: int = 0
    cpu_s: float = 0
    results: dict[int, Any] = field(default_factory=dict)


@dataclass(slots=True)
class _Pace:
    """What a model's calls have shown of their cost."""

    quick_size: int = 0
    rests_until: float = 0

    def is_quick(self, size: int) -> bool:
        return size < self.quick_size and time.monotonic() >= self.rests_until

    def note(self, size: int, cpu_s: float) -> None:
        if cpu_s < _QUICK_S:
            self.quick_size = max(self.quick_size, min(2 * size, _MAX_QUICK_SIZE))
        else:
            self.quick_size = min(self.quick_size, size)

    @contextmanager
    def timing_here(self, size: int) -> Iterator[None]:
        began = time.thread_time()
        try:
            yield
        finally:
            self.note(size, cpu_s := time.thread_time() - began)
            if cpu_s > _STALL_S:
                self.rests_until = time.monotonic() + _REST_PER_STALL * cpu_s


_Share = tuple[_Call, range]


class Scheduler:
    def __init__(self, cores: int, max_pending_calls: int) -> None:
        self.pending_calls = 0
        self._max_pending_calls = max_pending_calls
        self._waiting: deque[_Call] = deque()
        self._wakeup = threading.Condition()
        self._paces: WeakKeyDictionary[object, _Pace] = WeakKeyDictionary()
        self._busy = 0
        self._closed = False
        self._long_work = ThreadPoolExecutor(cores, thread_name_prefix="long-work")
        self._spares = Spares()
        self._huge_work = {kind: ThreadPoolExecutor(1, f"huge-{kind}") for kind in get_args(Huge)}
        self._workers = [
            threading.Thread(target=self._serve, name=f"infer-{index}", daemon=True)
            for index in range(cores)
        ]
        for worker in self._workers:
            worker.start()

    @contextmanager
    def admit(self) -> Iterator[None]:
        """Hold one of the bounded places for an inference call. Only the event loop calls this."""
        if self.pending_calls >= self._max_pending_calls:
            raise OverloadedError(
                f"The server already has {self.pending_calls} calls in hand. Retry shortly."
            )
        self.pending_calls += 1
        try:
            yield
        finally:
            self.pending_calls -= 1

    async def map(
        self, work: Callable[[Sequence[T]], Any], items: Sequence[T], batch_size: int = 1
    ) -> list[Any]:
        """One result an item, in order. `work` takes a batch and returns one result for each.

        Waiting calls whose `work` is equal, such as the same method of the same model, share
        batches. Cancelling the call drops the items that have not begun.
        """
        if not items:
            return []
        return (await self._in_turns(work, items, batch_size))[0]

    async def map_or_here(
        self,
        work: Callable[[Sequence[T]], Any],
        items: Sequence[T],
        batch_size: int,
        *,
        model: object,
        size: int,
    ) -> list[Any]:
        """As `map`, but on the event loop while calls of this `size` to this model prove quick."""
        pace = self._paces.get(model) or self._paces.setdefault(model, _Pace())
        if pace.is_quick(size):
            with pace.timing_here(size), sharing_cores():
                return list(work(items))
        results, cpu_s = await self._in_turns(work, items, batch_size)
        pace.note(size, cpu_s)
        return results

    async def _in_turns(
        self, work: Callable[[Sequence[T]], Any], items: Sequence[T], batch_size: int
    ) -> tuple[list[Any], float]:
        call = _Call(work, items, batch_size, asyncio.get_running_loop().create_future())
        with self._wakeup:
            self._waiting.append(call)
            self._wakeup.notify()
        await call.done
        return [call.results[index] for index in range(len(items))], call.cpu_s

    async def run(self, work: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Take one turn, for work of a few milliseconds."""
        results: list[R] = await self.map(_call_each, [partial(work, *args, **kwargs)])
        return results[0]

    async def run_long(self, work: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Run work that cannot be cut into turns on other threads, where it holds up no turn."""
        return await _while_wanted(self._long_work, partial(work, *args, **kwargs))

    async def run_apart(self, work: Callable[[T], R], argument: T) -> R:
        """As `run_long`, for work that is mostly Python. See `Spares.run` for what it may be."""
        return await self.run_long(self._spares.run, work, argument)

    async def run_huge(self, kind: Huge, work: Callable[[], R]) -> R:
        """Run work that takes seconds and much memory: one of a kind at a time, beside all else."""
        return await _while_wanted(self._huge_work[kind], work)

    async def finish(self, item_count: int, work: Callable[[], R]) -> R:
        """Do light work on each of some items: here for a few, off the event loop for many."""
        return work() if item_count <= FEW else await asyncio.to_thread(work)

    def close(self) -> None:
        with self._wakeup:
            self._closed = True
            self._wakeup.notify_all()
        for threads in (self._long_work, *self._huge_work.values()):
            threads.shutdown(cancel_futures=True)
        self._spares.close()
        for worker in self._workers:
            worker.join()

    def _serve(self) -> None:
        while self._take_turn():
            pass

    def _take_turn(self) -> bool:
        with self._wakeup:
            while not self._closed and not (batch := self._next_batch()):
                self._wakeup.wait()
            if self._closed:
                return False
            has_company = bool(self._busy or self._waiting)
            self._busy += 1
            if self._waiting:
                self._wakeup.notify()
        began = time.thread_time()
        with sharing_cores(has_company):
            outcomes = _execute(batch)
        cpu_s = time.thread_time() - began
        with self._wakeup:
            self._busy -= 1
            for (call, indices), outcome in zip(batch, outcomes, strict=True):
                call.cpu_s += cpu_s / len(batch)
                _deliver(call, indices, outcome)
        return True

    def _next_batch(self) -> list[_Share]:
        batch: list[_Share] = []
        passed_over, unfinished = [], []
        room = 1
        while self._waiting and room:
            call = self._waiting.popleft()
            if call.done.done():
                continue
            if not batch:
                room = call.batch_size
            elif call.work != batch[0][0].work:
                passed_over.append(call)
                continue
            indices = range(call.taken, min(call.taken + room, len(call.items)))
            batch.append((call, indices))
            call.taken, room = indices.stop, room - len(indices)
            if call.taken < len(call.items):
                unfinished.append(call)
        self._waiting.extendleft(reversed(passed_over))
        self._waiting.extend(unfinished)
        return batch


async def _while_wanted(threads: ThreadPoolExecutor, work: Callable[[], R]) -> R:
    """Cancelling the call also stops work that has begun, if it calls `stop_if_abandoned`."""
    abandoned = threading.Event()
    try:
        return await asyncio.wrap_future(threads.submit(run_until, abandoned, work))
    finally:
        abandoned.set()


def _execute(batch: list[_Share]) -> list[Sequence[Any] | Exception]:
    items = [call.items[index] for call, indices in batch for index in indices]
    try:
        results = iter([result for _, result in zip(items, batch[0][0].work(items), strict=True)])
    except Exception as error:
        if len(batch) == 1:
            return [error]
        return [_execute([share])[0] for share in batch]  # one bad item fails only its own call
    return [[next(results) for _ in indices] for _, indices in batch]


def _deliver(call: _Call, indices: range, outcome: Sequence[Any] | Exception) -> None:
    if call.done.cancelled():  # at a stop, its event loop may be gone too
        return
    if isinstance(outcome, Exception):
        call.done.get_loop().call_soon_threadsafe(_settle, call.done, outcome)
        return
    call.results.update(zip(indices, outcome, strict=True))
    if len(call.results) == len(call.items):
        call.done.get_loop().call_soon_threadsafe(_settle, call.done, None)


def _settle(done: asyncio.Future[None], error: Exception | None) -> None:
    if done.done():
        return
    if error:
        done.set_exception(error)
    else:
        done.set_result(None)


def _call_each(functions: Sequence[Callable[[], R]]) -> list[R]:
    return [function() for function in functions]
