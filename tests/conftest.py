import pytest

import sfumato_models.runtime  # noqa: F401 - turns telemetry off before any test imports onnxruntime
from benchmarks.server import Server
from sfumato.settings import Settings
from sfumato_models.catalog import CATALOG
from sfumato_models.catalog.cache import pretrained_files

pytest_plugins = ["tests.outside"]


@pytest.fixture(scope="session")
def pretrained():
    """Gives a pretrained model's files, by default in the version that a CPU starts with."""

    def files(name, version=None):
        model = CATALOG[name]
        return pretrained_files(model, version or model.first_default["cpu"], Settings().cache_dir)

    return files


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared by all tests, so each names its datasets, models and keys after itself."""
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="session")
def http(server):
    return server.http
