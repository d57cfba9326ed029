"""Real servers that pip does not install, on loopback: SeaweedFS's `weed` and PostgreSQL."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, suppress
from datetime import timedelta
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


class S3:
    """After a `stop`, a `start` serves the same objects at the same address."""

    def __init__(self, folder):
        self._folder = folder
        keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
        identity = {"name": "tests", "credentials": keys, "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        parts = ("s3", "master", "volume", "filer")
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.port = self._ports["s3.port"]
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.bucket = S3Store(
            "data",
            endpoint=self.endpoint,
            region="eu-central-1",
            access_key_id=ACCESS_KEY,
            secret_access_key=SECRET_KEY,
            client_options={"allow_http": True},
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
        )

    def start(self):
        command = (
            "weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false "
            "-master.peers=none -master.volumeSizeLimitMB=64 -volume.max=50 "
            "-master.electionTimeout=1s -s3 -s3.config=s3.json -s3.iam=false "
            "-s3.port.iceberg=0"
        )
        arguments = [*command.split(), *(f"-{name}={port}" for name, port in self._ports.items())]
        with (self._folder / "weed.log").open("a") as log:
            self._process = subprocess.Popen(arguments, cwd=self._folder, stdout=log, stderr=log)
        wait_for(self._is_writable, timeout_s=120)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _is_writable(self):
        with suppress(BaseError, OSError):  # the first write makes the bucket
            return obstore.put(self.bucket, "dummy", b"0")


class Postgres:
    """Debian keeps its programs off the PATH, and it refuses to run as root."""

    def __init__(self, folder):
        debian = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
        search_path = os.pathsep.join([*debian, os.environ["PATH"]])
        self._programs = Path(shutil.which("initdb", path=search_path)).parent
        self._folder = folder
        self._user = "nobody" if os.geteuid() == 0 else os.geteuid()
        (self.port,) = free_ports(1)
        self._address = ["-h", "127.0.0.1", "-p", str(self.port)]
        shutil.chown(folder, self._user)
        assert self._run("initdb", "-U", "sfumato", "-E", "UTF8", "-N", ".").wait() == 0

    def start(self):
        self._process = self._run("postgres", "-D", ".", "-k", "", *self._address)
        wait_for(lambda: self._run("pg_isready", *self._address).wait() == 0, timeout_s=120)

    def stop(self):
        """As in a crash: connections break, and the next start recovers from the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        assert self._run("createdb", *self._address, "-U", "sfumato", name).wait() == 0
        return f"postgresql://sfumato@127.0.0.1:{self.port}/{name}"

    def _run(self, program, *arguments):
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        command = [self._programs / program, *arguments]
        return subprocess.Popen(command, user=self._user, cwd=self._folder, **quiet)


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with ExitStack() as stack:
        s3 = S3(tmp_path_factory.mktemp("s3"))
        stack.callback(s3.stop)
        s3.start()
        yield s3


@pytest.fixture(scope="session")
def postgres():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        postgres = Postgres(folder)
        stack.callback(postgres.stop)
        postgres.start()
        yield postgres


@pytest.fixture(scope="session")
def endpoint(s3):
    return s3.endpoint


@pytest.fixture(scope="session")
def bucket(s3):
    return s3.bucket


@pytest.fixture(scope="session")
def remote_storage(postgres, s3):
    """Gives a `Server`'s arguments for an empty database and an empty prefix of the bucket."""

    def arguments():
        return {
            "database_url": postgres.new_database(),
            "blob_url": f"s3://data/blobs-{uuid.uuid4().hex}",
            "environment": {
                "AWS_ENDPOINT_URL": s3.endpoint,
                "AWS_ALLOW_HTTP": "true",
                "AWS_ACCESS_KEY_ID": ACCESS_KEY,
                "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            },
        }

    return arguments
