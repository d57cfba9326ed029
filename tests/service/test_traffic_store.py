from datetime import timedelta

import pytest
import sqlalchemy as sa

from benchmarks.server import Replica, checked, wait_for
from sfumato.lifecycle.registry import Registry
from sfumato.serving.history import History
from sfumato.serving.traffic import Traffic, Visit
from sfumato.settings import Settings
from sfumato.storage.database import EVERYTHING
from sfumato.storage.folder import open_storage
from sfumato.storage.tables import TrafficCounts, now
from tests.brought_models import COLOUR_PACKAGE, deploy, plain_image, upload

VISIT = Visit("resnet-50", 1)


@pytest.fixture
def database(tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=None, blob_url=None)
    with open_storage(settings) as storage:
        Registry(*storage, settings.cache_dir).add_pretrained("cpu")
        yield storage[0]


def test_the_counts_and_latencies_of_several_processes_add_up(database):
    quick, slow = Traffic(database), Traffic(database)
    for _ in range(90):
        quick.count(VISIT, 200, 0.002)
    for status in [200] * 10 + [503, 422]:
        slow.count(VISIT, status, 0.3)
    slow.save()
    usage = History.read(quick, VISIT.model, timedelta(hours=1)).usage(VISIT.version)
    assert (usage.calls, usage.errors, usage.refused) == (102, 1, 1)
    assert (usage.latency_ms.p50, usage.latency_ms.p95) == pytest.approx((2, 300), rel=0.06)


def test_old_counts_are_deleted(database):
    ages = {60: [timedelta(hours=2), timedelta(hours=4)], 3600: [timedelta(29), timedelta(31)]}
    with database.write() as session:
        session.add_all(
            TrafficCounts(model=VISIT.model, version=1, step_s=step_s, start=now() - age, counts={})
            for step_s in ages
            for age in ages[step_s]
        )
    query = sa.select(TrafficCounts).order_by(TrafficCounts.step_s)
    with Traffic(database).saving():
        wait_for(lambda: database.page(query, EVERYTHING).total == 2)
    kept = [now() - row.start for row in database.page(query, EVERYTHING).items]
    assert kept == pytest.approx([ages[60][0], ages[3600][0]], abs=timedelta(minutes=30))


@pytest.mark.external
def test_replicas_share_a_candidate_and_lose_no_count_while_the_database_is_down(
    tmp_path_factory, postgres, remote_storage
):
    storage = remote_storage()
    first, second = (Replica(tmp_path_factory.mktemp("replica"), **storage) for _ in range(2))
    versions = []

    def classify(replica):
        form = {"files": {"files": ("red.png", plain_image("red"))}, "data": {"model": "colours"}}
        versions.append(checked(replica.http.post("/v1/images/classify", **form))["version"])
        return versions[-1]

    def counted():
        both = first.http.get("/v1/models/colours/candidate").json()
        return [both.get(side, {}).get("calls") for side in ("default", "candidate")]

    with first, second:
        deploy(first.http, "colours", COLOUR_PACKAGE)
        checked(upload(first.http, "colours", COLOUR_PACKAGE))
        checked(first.http.put("/v1/models/colours/candidate", json={"version": 2, "share": 0.5}))
        wait_for(lambda: classify(second) == 2 and classify(second) == 1)
        postgres.stop()
        try:
            for replica in [first, second] * 10:
                classify(replica)
            assert first.http.get("/v1/models/colours/traffic").status_code == 503
        finally:
            postgres.start()
        wait_for(lambda: counted() == [versions.count(1), versions.count(2)])
