import hashlib
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sfumato_models.catalog.cache import pretrained_files
from sfumato_models.catalog.entry import Pretrained, Recipe
from sfumato_models.errors import ModelUnavailableError

WEIGHTS = b"some weights"
REVISION = "a" * 40
# The hub client reads its variables once, so each fetch gets a process of its own.
_FETCH = f"""
from sfumato_models.catalog.cache import hub_files
from sfumato_models.catalog.entry import Pretrained
hashes = {{"weights": "{hashlib.sha256(WEIGHTS).hexdigest()}"}}
model = Pretrained("tiny", "", "", "", "owner/tiny", "{REVISION}", hashes, {{}}, {{}})
print(hub_files(model)["weights"].read_text())
"""


def model_built_by(build):
    return Pretrained("tiny", "", "", "", "", "", {}, {1: Recipe("float32", build)}, {"cpu": 1})


@pytest.fixture
def builds():
    return []


@pytest.fixture
def model(builds):
    return model_built_by(lambda _, folder: builds.append((folder / "graph").write_bytes(WEIGHTS)))


class _Mirror(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        self.send_header("ETag", '"weights"')
        self.send_header("X-Repo-Commit", REVISION)
        # As most mirrors do, it passes on the hub's offer of Xet, which it cannot serve.
        self.send_header("X-Xet-Hash", "b" * 64)
        self.send_header("X-Xet-Refresh-Route", f"http://127.0.0.1:{self.server.server_port}/xet")
        self.send_header("Content-Length", len(self.server.content))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)


@pytest.fixture
def mirror():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Mirror) as server:
        server.content = WEIGHTS
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def fetch(mirror, home):
    """The last line that a fetch from the mirror prints."""
    endpoint = f"http://127.0.0.1:{mirror.server_port}"
    environment = {name: value for name, value in os.environ.items() if "HF_" not in name}
    environment |= {"HF_ENDPOINT": endpoint, "HF_HOME": str(home), "NO_PROXY": "127.0.0.1"}
    done = subprocess.run(
        [sys.executable, "-c", _FETCH], env=environment, capture_output=True, text=True
    )
    return (done.stdout or done.stderr).splitlines()[-1]


def test_callers_share_one_build(model, builds, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: pretrained_files(model, 1, tmp_path), range(4)))
    assert len(builds) == 1
    assert [files["graph"].path.read_bytes() for files in results] == [WEIGHTS] * 4


def test_a_damaged_file_is_built_again(model, tmp_path):
    pretrained_files(model, 1, tmp_path)["graph"].path.write_bytes(b"some weighty")
    assert pretrained_files(model, 1, tmp_path)["graph"].path.read_bytes() == WEIGHTS


def test_a_broken_off_build_leaves_nothing_that_counts(model, tmp_path):
    def half_build(_, folder):
        (folder / "half").touch()
        raise OSError("No space left on device")

    with pytest.raises(ModelUnavailableError, match="No space left"):
        pretrained_files(model_built_by(half_build), 1, tmp_path)
    assert list(pretrained_files(model, 1, tmp_path)) == ["graph"]


def test_wrong_weights_are_refused_and_later_replaced(mirror, tmp_path):
    mirror.content = b"other weights"
    assert "does not have the pinned hash" in fetch(mirror, tmp_path)
    mirror.content = WEIGHTS
    assert fetch(mirror, tmp_path) == WEIGHTS.decode()


def test_without_the_hub_only_what_was_fetched_before_can_be_had(mirror, tmp_path):
    fetch(mirror, tmp_path / "warm")
    mirror.shutdown()
    mirror.server_close()
    assert fetch(mirror, tmp_path / "warm") == WEIGHTS.decode()
    assert "cannot be fetched from the model hub" in fetch(mirror, tmp_path / "cold")
