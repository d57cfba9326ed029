import asyncio
import threading
import time
from contextlib import closing, suppress

import pytest

from sfumato.errors import OverloadedError
from sfumato.serving.scheduler import Scheduler
from sfumato_models.runtime.interruption import stop_if_abandoned


class Doubler:
    """Records its batches, and holds the first until the test has queued the rest."""

    def __init__(self):
        self.batches = []
        self.began, self.may_go = threading.Event(), threading.Event()

    def double(self, items):
        self.began.set()
        self.may_go.wait()
        self.batches.append(list(items))
        if "bad" in items:
            raise ValueError("bad item")
        return [2 * item for item in items]


def run_calls(*calls, batch_size=1, cancel=None):
    """Queues the later calls while the first one's first batch runs."""
    doubler = Doubler()

    async def main(scheduler):
        tasks = []
        for items in calls:
            tasks.append(asyncio.create_task(scheduler.map(doubler.double, items, batch_size)))
            await asyncio.to_thread(doubler.began.wait)
        if cancel is not None:
            tasks[cancel].cancel()
        doubler.may_go.set()
        return await asyncio.gather(*tasks, return_exceptions=True)

    with closing(Scheduler(cores=1, max_pending_calls=9)) as scheduler:
        return asyncio.run(main(scheduler)), doubler.batches


def test_a_large_call_does_not_starve_a_small_one():
    results, batches = run_calls(range(5000), [-1])
    assert batches.index([-1]) <= 2
    assert results == [[2 * item for item in range(5000)], [-2]]


def test_waiting_calls_share_a_batch_and_each_gets_its_own_rows():
    results, batches = run_calls([0], [1, 2], [3], [4, 5], batch_size=4)
    assert batches == [[0], [1, 2, 3, 4], [5]]
    assert results == [[0], [2, 4], [6], [8, 10]]


def test_a_bad_item_fails_only_its_own_call():
    (_, good, bad), _ = run_calls([0], [1], ["bad"], batch_size=4)
    assert good == [2]
    assert isinstance(bad, ValueError)


def test_the_work_of_a_cancelled_call_is_dropped():
    _, batches = run_calls([0], [1, 2], [3], cancel=1)
    assert batches == [[0], [3]]


def test_huge_work_holds_up_no_long_work():
    may_go = threading.Event()

    async def main(scheduler):
        huge = asyncio.create_task(scheduler.run_huge("text", lambda: may_go.wait(30)))
        await asyncio.sleep(0)
        await scheduler.run_long(may_go.set)
        return await huge

    with closing(Scheduler(cores=1, max_pending_calls=9)) as scheduler:
        assert asyncio.run(main(scheduler))


def test_huge_work_stops_when_its_call_is_cancelled():
    began, may_go, finished = threading.Event(), threading.Event(), threading.Event()

    def work():
        began.set()
        may_go.wait(30)
        stop_if_abandoned()
        finished.set()

    async def main(scheduler):
        call = asyncio.create_task(scheduler.run_huge("text", work))
        await asyncio.to_thread(began.wait)
        call.cancel()
        await asyncio.gather(call, return_exceptions=True)
        may_go.set()

    with closing(Scheduler(cores=1, max_pending_calls=9)) as scheduler:
        asyncio.run(main(scheduler))
    assert not finished.is_set()


def test_admission_is_bounded_and_places_are_given_back():
    with closing(Scheduler(cores=1, max_pending_calls=1)) as scheduler:
        with scheduler.admit(), pytest.raises(OverloadedError), scheduler.admit():
            pass
        assert scheduler.pending_calls == 0


def test_only_work_that_has_proved_quick_at_its_size_stays_on_the_event_loop():
    def thread_after(counts):
        sum(range(counts[0]))
        return [threading.current_thread()]

    async def main(scheduler, model):
        async def stays(count, size):
            (thread,) = await scheduler.map_or_here(
                thread_after, [count], 1, model=model, size=size
            )
            return thread is threading.current_thread()

        assert not await stays(0, size=100)
        assert any([await stays(0, size=100) for _ in range(10)])
        assert not await stays(10**6, size=1000)
        for _ in range(10):
            assert not await stays(0, size=10**6)  # a few long cells vouch for no mass of rows
        await stays(10**6, size=100)
        assert not await stays(10**6, size=100)

    with closing(Scheduler(1, 10)) as scheduler:
        asyncio.run(main(scheduler, Doubler()))


@pytest.mark.parametrize("fails", [False, True])
def test_a_model_that_has_stalled_the_event_loop_stays_off_it(fails):
    def thread_after(seconds):
        end = time.thread_time() + seconds[0]
        while time.thread_time() < end:
            pass
        if fails and seconds[0]:
            raise ValueError
        return [threading.current_thread()]

    async def main(scheduler, model):
        async def stays(seconds):
            (thread,) = await scheduler.map_or_here(thread_after, [seconds], 1, model=model, size=9)
            return thread is threading.current_thread()

        while not await stays(0):
            pass
        with suppress(ValueError):
            await stays(0.06)
        assert not any([await stays(0) for _ in range(10)])

    with closing(Scheduler(1, 10)) as scheduler:
        asyncio.run(main(scheduler, Doubler()))
