import socket
import stat
import subprocess
import sys

import pytest

from benchmarks.server import Server, wait_for
from tests.samples import TEMPLE


@pytest.fixture(scope="module")
def offline(tmp_path_factory):
    """A first start with no key, an empty cache, and a hub that refuses."""
    folder = tmp_path_factory.mktemp("offline")
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        hub = f"http://127.0.0.1:{never_listening.getsockname()[1]}"
        environment = {"HF_ENDPOINT": hub, "HF_HUB_CACHE": str(folder / "hub"), "NO_PROXY": "*"}
        with Server(folder, environment=environment, cache_dir=folder, api_key="") as server:
            server.http.headers["APIKey"] = (server.data_dir / "admin.key").read_text().strip()
            yield server


def test_the_first_key_is_private_and_stays_out_of_the_output(offline):
    key_file = offline.data_dir / "admin.key"
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert str(key_file) in offline.greeting
    assert key_file.read_text().strip() not in offline.greeting + offline.log


def test_without_the_hub_the_server_starts_and_says_why_it_cannot_classify(offline):
    response = offline.http.post("/v1/images/classify", files={"files": TEMPLE})
    assert response.status_code == 503
    assert "cannot be fetched from the model hub" in response.json()["detail"]
    wait_for(lambda: "model hub" in offline.http.get("/readyz").json()["detail"], timeout_s=60)


def test_a_second_server_cannot_share_the_data_folder(offline):
    with pytest.raises(RuntimeError, match="Another Sfumato server is using"):
        Server(offline.data_dir.parent).start()


def test_cuda_that_is_not_in_effect_stops_the_start(tmp_path):
    with pytest.raises(RuntimeError, match=r"Error: .*CUDA"):
        Server(tmp_path, device="cuda", environment={"CUDA_VISIBLE_DEVICES": ""}).start()


def test_a_wrong_setting_is_named(tmp_path):
    with pytest.raises(RuntimeError, match="Error: SFUMATO_MAX_FILES"):
        Server(tmp_path, max_files="many").start()


def test_a_server_imports_no_training_library_until_it_needs_one():
    heavy = {"alembic", "dbos", "onnx", "optuna", "pyarrow", "scipy", "sklearn"}
    script = "import sys, sfumato.server; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "sfumato.app" in loaded.split()
    assert not heavy.intersection(loaded.split())
