"""Each test runs in a short form, or with `--full` at the size that docs/operations.md states."""

from dataclasses import dataclass

import pytest

from sfumato.settings import Settings
from tests.faults.cluster import Cluster


@dataclass(frozen=True)
class Size:
    kills: int
    outage_s: float
    jobs_at_once: int
    version_changes: int
    overload_s: float
    soak_s: float
    worker_timeout_s: float
    asserts_on_time: bool
    """The short form shares the machine with other tests."""


SHORT = Size(
    kills=5,
    outage_s=3,
    jobs_at_once=4,
    version_changes=10,
    overload_s=4,
    soak_s=0,
    worker_timeout_s=3,
    asserts_on_time=False,
)
FULL = Size(
    kills=50,
    outage_s=30,
    jobs_at_once=20,
    version_changes=100,
    overload_s=60,
    soak_s=30 * 60,
    worker_timeout_s=Settings.model_fields["worker_timeout_s"].default,
    asserts_on_time=True,
)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the fault tests at their full size")
    parser.addoption("--soak-rate", type=float, help="the most mixed calls a second")


@pytest.fixture(scope="session")
def size(request):
    return FULL if request.config.getoption("--full", False) else SHORT


@pytest.fixture(scope="package")
def running_cluster(tmp_path_factory, remote_storage, size):
    folder = tmp_path_factory.mktemp("cluster")
    with Cluster(folder, remote_storage(), worker_timeout_s=size.worker_timeout_s) as cluster:
        yield cluster


@pytest.fixture
def cluster(running_cluster):
    """Shared by all tests, so each names its datasets and models after itself."""
    running_cluster.replace_the_dead()
    yield running_cluster
    running_cluster.thaw()
