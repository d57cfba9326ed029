"""Each test runs in a short form, or with `--full` at the size that docs/operations.md states."""

from dataclasses import dataclass

import pytest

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


SHORT = Size(5, 3, 4, 20, 4, 0, 3, asserts_on_time=False)
FULL = Size(50, 30, 20, 100, 60, 30 * 60, 30, asserts_on_time=True)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the fault tests at their full size")
    parser.addoption("--soak-rate", type=float, default=10, help="mixed calls a second")


@pytest.fixture(scope="session")
def size(request):
    return FULL if request.config.getoption("--full", False) else SHORT


@pytest.fixture(scope="session")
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
