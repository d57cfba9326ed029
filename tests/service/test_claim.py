import threading

import pytest

from sfumato.errors import OutageError, StorageError
from sfumato.lifecycle.claim import Claim
from sfumato.lifecycle.jobs import NewJob
from sfumato.services import open_lifecycle
from sfumato.settings import Settings
from sfumato_models.dataset import Upload
from sfumato_models.inputs.file import InputFile
from tests.every_task import ORDERS


@pytest.fixture
def jobs(tmp_path):
    """With one job, which nothing runs."""
    with open_lifecycle(Settings(data_dir=tmp_path, database_url=None, blob_url=None)) as parts:
        parts.datasets.put("orders", [Upload(InputFile.from_bytes("orders.csv", ORDERS))])
        parts.jobs.submit(NewJob("supplier-ranking", "orders", "ranks", time_limit_s=0.5, id="one"))
        yield parts.jobs


@pytest.fixture
def claim(jobs):
    claim = Claim(jobs, "one", threading.Event())
    claim.take()
    return claim


def test_a_job_waits_for_the_blob_store_no_longer_than_its_time_limit(jobs, claim):
    def refused():
        raise OutageError("Access denied.")

    with pytest.raises(StorageError, match=r"Access denied\. The job waited 0\.5 s"):
        claim.patiently(refused)
    assert jobs.get("one").stage == "Waiting. Access denied."


def test_a_log_holds_no_nul_since_postgresql_would_refuse_it(jobs, claim):
    claim.update(["Learning a\0b"])
    assert jobs.log("one").items[0].text == "Learning a\ufffdb"
