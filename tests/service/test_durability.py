import os
import signal
import sqlite3
import subprocess
from contextlib import closing

import psutil
import pytest

from benchmarks.server import Server, checked, wait_for
from tests.every_task import ORDERS
from tests.labelled_photos import photo, photos
from tests.samples import zip_of

COLOURS = {"colours.zip": zip_of(photos(range(5)))}


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_all_that_was_acknowledged_outlives_a_stop_and_a_kill(tmp_path):
    with Server(tmp_path) as server:
        secret = server.create_key("shop", models=["colours"])
        token = server.http.get("/oauth/token", auth=("shop", secret)).json()["access_token"]
        server.upload("colours", COLOURS)
        options = {"backbone": "resnet-50"}
        job_id = server.submit("image-classification", "colours", "colours", options, deploy=True)

        server.freeze_job()
        assert server.stop(signal.SIGTERM) == 0
        orphan = server.start().freeze_job()
        server.stop(signal.SIGKILL)
        orphan.resume()
        wait_for(lambda: is_gone(orphan))

        assert server.start().finished(job_id)["status"] == "succeeded"
        assert server.http.get("/v1/models/colours/versions").json()["total"] == 1
        with server.client(token) as shop:
            form = {"files": {"files": photo("blue", 9)}, "data": {"model": "colours"}}
            answer = checked(shop.post("/v1/images/classify", **form))
        assert answer["predictions"][0]["results"][0]["label"] == "blue"


@pytest.mark.external
def test_a_job_in_a_restored_backup_runs_again(tmp_path):
    with Server(tmp_path) as server:
        server.upload("orders", {"orders.csv": ORDERS})
        job_id = server.submit("supplier-ranking", "orders", "suppliers")
        database, backup = server.data_dir / "sfumato.db", tmp_path / "backup.db"
        with closing(sqlite3.connect(database)) as live, closing(sqlite3.connect(backup)) as copy:
            live.backup(copy)
        server.finished(job_id)
    backup.replace(database)
    with Server(tmp_path) as server:
        assert server.finished(job_id, timeout_s=120)["version"] == 1


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "data"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("Mounting a small disk needs privileges")
    yield disk
    subprocess.run(["umount", disk], check=True)


@pytest.mark.external
@pytest.mark.parametrize("megabytes", [7, 13], ids=["while storing", "while receiving"])
def test_a_full_disk_gives_a_clear_error_and_leaves_nothing_half_made(small_disk, megabytes):
    large = zip_of(photos(range(5)) | {"padding.bin": os.urandom(megabytes << 20)})
    with Server(small_disk.parent) as server:
        response = server.http.put("/v1/datasets/colours", files={"files": ("a.zip", large)})
        assert response.status_code == 507
        assert "disk is full" in response.json()["detail"]
        assert server.http.get("/v1/datasets").json()["total"] == 0
        assert [path.name for path in (small_disk / "blobs").iterdir()] == ["installation"]
        assert server.upload("colours", COLOURS)["rows"] == 15
