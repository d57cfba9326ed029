"""Each test installs the project as a user would, which takes minutes and a package index."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.server import Server, checked
from tests.samples import TEMPLE

pytestmark = pytest.mark.external

REPOSITORY = Path(__file__).parent.parent


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, REPOSITORY], check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{REPOSITORY.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installation_classifies_from_another_folder(source, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    programs = tmp_path / "venv" / "bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", source(tmp_path)], check=True)
    # With an empty cache, the graph is built from the files that were installed.
    monkeypatch.setenv("SFUMATO_CACHE_DIR", str(tmp_path / "cache"))
    subprocess.run([programs / "sfumato", "pull", "resnet-50"], check=True)
    monkeypatch.setattr(sys, "executable", str(programs / "python"))
    with Server(tmp_path) as server:
        answer = checked(server.http.post("/v1/images/classify", files={"files": TEMPLE}))
        assert all(server.http.get(path).is_success for path in ("/", "/console/pages/home.js"))
    assert answer["predictions"][0]["results"][0]["label"] == "palace"
