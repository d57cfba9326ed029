"""Real servers that pip does not install, on loopback: SeaweedFS's `weed` and PostgreSQL."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import obstore
import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

from benchmarks.server import wait_for

ACCESS_KEY, SECRET_KEY = "inbox", "a-secret-for-this-test-only"


def free_ports(count):
    with ExitStack() as stack:
        listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
        return [stack.enter_context(listener).getsockname()[1] for listener in listeners]


@pytest.fixture(scope="session")
def endpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s3")
    keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identity = {"name": "inbox", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("s3", "master", "volume", "filer")
    names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = (
        "weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false "
        "-master.volumeSizeLimitMB=64 -volume.max=50 -s3 -s3.config=s3.json -s3.iam=false "
        "-s3.port.iceberg=0"
    )
    arguments = [*command.split(), *(f"-{name}={port}" for name, port in ports.items())]
    with (
        (folder / "weed.log").open("w") as log,
        subprocess.Popen(arguments, cwd=folder, stdout=log, stderr=log) as weed,
    ):
        yield f"http://127.0.0.1:{ports['s3.port']}"
        weed.kill()


@pytest.fixture(scope="session")
def bucket(endpoint):
    store = S3Store(
        "data",
        endpoint=endpoint,
        region="eu-central-1",
        access_key_id=ACCESS_KEY,
        secret_access_key=SECRET_KEY,
        client_options={"allow_http": True},
    )

    def is_writable():  # the first write makes the bucket
        with suppress(BaseError, OSError):
            return obstore.put(store, "dummy", b"0")

    wait_for(is_writable, timeout_s=120)
    return store


@pytest.fixture(scope="session")
def postgres_url():
    """Debian keeps PostgreSQL's programs off the PATH, and PostgreSQL refuses to run as root."""
    debian = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    programs = Path(
        shutil.which("initdb", path=os.pathsep.join([*debian, os.environ["PATH"]]))
    ).parent
    user = "nobody" if os.geteuid() == 0 else os.geteuid()
    (port,) = free_ports(1)
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, user)
        quietly = {
            "user": user,
            "cwd": folder,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        subprocess.run(
            [programs / "initdb", "-U", "sfumato", "-E", "UTF8", "-N", "."], check=True, **quietly
        )
        address = ["-h", "127.0.0.1", "-p", str(port)]
        with subprocess.Popen(
            [programs / "postgres", "-D", ".", "-k", "", *address], **quietly
        ) as postgres:
            wait_for(
                lambda: (
                    not subprocess.run([programs / "pg_isready", *address], **quietly).returncode
                ),
                60,
            )
            yield f"postgresql://sfumato@127.0.0.1:{port}/postgres"
            postgres.send_signal(signal.SIGQUIT)
