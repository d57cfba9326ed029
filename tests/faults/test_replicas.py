"""Replicas act as one service, while versions change and while they are replaced."""

import signal
import socket
import time
from functools import partial
from itertools import count

import httpx
import pytest

from benchmarks.server import checked, wait_for
from tests.brought_models import deploy
from tests.faults.cluster import (
    PATIENCE_S,
    factor_of,
    multiplier,
    multiply_one,
    orders,
    wait_until_ready,
)
from tests.faults.traffic import calling

pytestmark = pytest.mark.external


def test_what_is_made_through_one_replica_holds_on_the_other_at_once(cluster):
    here, there = cluster.replicas
    here.upload("shared", orders(9))
    assert checked(there.http.get("/v1/datasets/shared"))["rows"] == 9
    deploy(here.http, "shared", multiplier(3))
    secret = here.create_key("shared", models=["shared"])
    token = checked(here.http.get("/oauth/token", auth=("shared", secret)))["access_token"]
    for credential in (secret, token):
        with there.client(credential) as http:
            assert factor_of(multiply_one(http, "shared")) == 3


def test_what_is_changed_through_one_replica_holds_on_the_other_within_2_s(cluster, size):
    here, there = cluster.replicas
    deploy(here.http, "changed", multiplier(1))
    with there.client(here.create_key("changed", models=["changed"])) as http:

        def delay_until(holds):
            started = time.monotonic()
            wait_for(lambda: holds(multiply_one(http, "changed")), PATIENCE_S)
            return time.monotonic() - started

        assert factor_of(multiply_one(http, "changed")) == 1
        deploy(here.http, "changed", multiplier(2))
        delays_s = [delay_until(lambda response: factor_of(response) == 2)]
        checked(here.http.delete("/v1/models/changed/deployment"))
        delays_s.append(delay_until(lambda response: response.status_code == 404))
        checked(here.http.delete("/v1/keys/changed"))
        delays_s.append(delay_until(lambda response: response.status_code == 401))
    print(f"A new default, an undeploy and a revoked key held within {max(delays_s):.2f} s.")
    assert max(delays_s) < 2 or not size.asserts_on_time


def test_an_inference_call_waits_for_no_query(cluster):
    replica = cluster.replicas[0]
    deploy(replica.http, "hot", multiplier(5))
    secret = replica.create_key("hot", models=["hot"])
    token = checked(replica.http.get("/oauth/token", auth=("hot", secret)))["access_token"]
    wait_until_ready(replica)
    cluster.links[replica].cut()
    with replica.client(token) as http:
        assert {factor_of(multiply_one(http, "hot")) for _ in range(50)} == {5}
    assert replica.http.get("/readyz").is_success


def test_changes_of_version_fail_no_call(cluster, size):
    """Each change also undeploys the version before it, so that it has to be loaded again."""
    for factor in (1, 2, 3):
        deploy(cluster.replicas[0].http, "swapped", multiplier(factor))

    def ask(replica, version):
        response = multiply_one(replica.http, "swapped", version)
        assert factor_of(response) == int(response.json()["model_version"])
        return version, factor_of(response)

    asks = [partial(ask, one, version) for one in cluster.replicas for version in (None, None, 3)]
    with calling(*asks) as traffic:
        for change in range(size.version_changes):
            http, new = cluster.replicas[change // 2 % 2].http, 1 + change % 2
            checked(http.put("/v1/models/swapped/deployment", json={"version": new}))
            assert factor_of(multiply_one(http, "swapped")) == new
            checked(http.delete(f"/v1/models/swapped/versions/{3 - new}/deployment"))
            traffic.go_on()
    assert traffic.tally().keys() == {(None, 1), (None, 2), (None, 3), (3, 3)}
    print(f"{len(traffic.outcomes):,} calls, none failed, in {size.version_changes} changes.")


class Balancer:
    """Sends calls in turn to the replicas that are in service."""

    def __init__(self, replicas):
        self.in_service = list(replicas)
        self.chosen = {}
        """Each caller's latest replica."""
        self._turns = count()

    def ask(self, caller):
        replicas = self.in_service
        self.chosen[caller] = replica = replicas[next(self._turns) % len(replicas)]
        return factor_of(multiply_one(replica.http, "rolled"))

    def take_out(self, replica):
        self.in_service = [other for other in self.in_service if other is not replica]


def refuses_connections(replica):
    address = httpx.URL(replica.url)
    with socket.socket() as probe:
        return probe.connect_ex((address.host, address.port)) != 0


def stop_in_the_middle_of_a_call(replica):
    """The call's body is held back until the replica has begun to stop."""

    def body():
        yield b'{"inputs": [{"name": "x", "shape": [1], '
        wait_for(lambda: replica.pending_calls() == 1)
        replica.process.send_signal(signal.SIGTERM)
        wait_for(lambda: refuses_connections(replica), PATIENCE_S)
        yield b'"datatype": "FP32", "data": [1]}]}'

    with replica.client(replica.key) as http:
        assert factor_of(http.post("/v2/models/rolled/infer", content=body())) == 9
    replica.process.wait(PATIENCE_S)
    assert replica.stop() == 0


def test_a_rolling_restart_fails_no_call_and_no_job(cluster):
    deploy(cluster.replicas[0].http, "rolled", multiplier(9))
    job_id, busy_worker, _ = cluster.begin_job("trained-while-rolling")
    balancer = Balancer(cluster.replicas)
    workers = (busy_worker, cluster.other_worker(busy_worker))
    with calling(*(partial(balancer.ask, caller) for caller in range(4))) as traffic:
        for replica, worker in zip(cluster.replicas, workers, strict=True):
            balancer.take_out(replica)
            traffic.go_on()
            wait_for(lambda: replica not in balancer.chosen.values())  # noqa: B023
            stop_in_the_middle_of_a_call(replica)
            assert worker.stop() == 0
            cluster.replace_the_dead()
            wait_until_ready(replica)
            balancer.in_service = cluster.replicas
    assert traffic.tally().keys() == {9}
    cluster.assert_one_version(job_id)
    print(f"{len(traffic.outcomes):,} calls, none failed, while all four processes were replaced.")
