"""Five times as many calls as the replicas can serve. Bare sockets keep the callers cheap."""

import asyncio
import re
import time
from collections import Counter
from contextlib import ExitStack, closing
from itertools import cycle
from random import Random

import pytest
import uvloop

from benchmarks.server import wait_for
from sfumato.settings import Settings
from tests.faults.cluster import PATIENCE_S, wait_until_ready
from tests.samples import FLOWER, as_bytes

pytestmark = pytest.mark.external

OVERLOAD = 5
PEAK_CLIENTS = 8
SLOW_S = 3
QUEUE_LENGTH = Settings.model_fields["max_pending_calls"].default
MANNERS = {"prompt": 88, "slow": 4, "leaves while sending": 4, "leaves while waiting": 4}


class Callers:
    """Calls the replicas in turn, and keeps connections for reuse as a load balancer does."""

    def __init__(self, replicas):
        self.outcomes = Counter()
        self.served_at = []
        self._targets = cycle([(one.http.base_url, request_to(one), []) for one in replicas])
        self._connections = ExitStack()

    def close(self):
        self._connections.close()

    async def call(self, manner="prompt"):
        try:
            outcome = await self._call(manner)
        except (OSError, EOFError) as error:
            outcome = repr(error)
        self.outcomes[outcome] += 1
        if outcome == 200:
            self.served_at.append(time.monotonic())

    async def _call(self, manner):
        url, request, idle = next(self._targets)
        reader, writer = idle.pop(0) if idle else await self._connect(url)
        if manner == "leaves while sending":
            writer.write(request[:1000])
            writer.transport.abort()
            return "left"
        if manner == "slow":
            writer.write(request[:1000])
            await asyncio.sleep(SLOW_S)
        writer.write(request[1000:] if manner == "slow" else request)
        if manner == "leaves while waiting":
            await asyncio.sleep(0.2)
            writer.close()
            return "left"
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        idle.append((reader, writer))
        return int(head.split()[1])

    async def _connect(self, url):
        reader, writer = await asyncio.open_connection(url.host, url.port)
        self._connections.callback(writer.close)
        return reader, writer


def request_to(replica):
    return as_bytes(
        replica.http.build_request("POST", "/v1/images/classify", files={"files": FLOWER})
    )


async def peak_rate(replicas, duration_s):
    async def keep_calling():
        while time.monotonic() < start + duration_s:
            await callers.call()

    with closing(Callers(replicas)) as callers:
        start = time.monotonic()
        await asyncio.gather(*(keep_calling() for _ in range(PEAK_CLIENTS)))
    assert callers.outcomes.keys() == {200}
    return callers.outcomes[200] / (time.monotonic() - start)


async def overload(replicas, offered_rate, duration_s):
    """The outcomes and the rate served, of calls that arrive however late the answers are."""
    rng = Random(8)
    with closing(Callers(replicas)) as callers:
        start = time.monotonic()
        async with asyncio.TaskGroup() as calls:
            for number in range(round(offered_rate * duration_s)):
                await asyncio.sleep(start + number / offered_rate - time.monotonic())
                (manner,) = rng.choices(list(MANNERS), list(MANNERS.values()))
                calls.create_task(callers.call(manner))
    served = sum(moment < start + duration_s for moment in callers.served_at)
    return callers.outcomes, served / duration_s


def test_past_their_capacity_replicas_refuse_and_keep_up_their_rate(cluster, size):
    for replica in cluster.replicas:
        wait_until_ready(replica)
    peak = uvloop.run(peak_rate(cluster.replicas, size.overload_s / 3))
    # The short form may have met a busy machine, and still has to fill the queues.
    offered = max(OVERLOAD * peak, 4 * QUEUE_LENGTH / size.overload_s)
    outcomes, served = uvloop.run(overload(cluster.replicas, offered, size.overload_s))
    print(
        f"At {offered / peak:.1f} times the peak of {peak:.1f} calls a second, {served:.1f} were "
        f"served: {served / peak:.0%}. The outcomes were {dict(outcomes)}."
    )
    assert outcomes.keys() == {200, 503, "left"}
    assert served >= 0.9 * peak or not size.asserts_on_time
    for replica in cluster.replicas:
        wait_for(lambda: replica.pending_calls() == 0, PATIENCE_S)  # noqa: B023
