"""A real server in a process of its own, for benchmarks and tests."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from sfumato.client import Client, JobError

KEY = "a-key-for-this-machine-only"


def wait_for(condition, timeout_s=300):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("The condition never held.")
        time.sleep(0.03)
    return value


def checked(response):
    """The JSON of a successful answer."""
    if not response.is_success:
        raise RuntimeError(f"{response.request.url.path}: {response.status_code} {response.text}")
    return response.json() if response.content else None


class Memory:
    def __init__(self):
        self.samples_mb = []

    @property
    def peak_mb(self):
        return max(self.samples_mb)

    @property
    def growth_mb(self):
        return self.peak_mb - self.samples_mb[0]


class Worker:
    """Keyword arguments are settings."""

    arguments = ("worker",)
    greeting_lines = 1

    def __init__(self, folder, *, environment=None, **settings):
        self.data_dir = Path(folder) / "data"
        self.log_path = Path(folder) / "server.log"
        self.key = KEY
        settings = {"data_dir": self.data_dir, "api_key": KEY, "device": "cpu"} | settings
        # Whatever points at the developer's own database or bucket must not reach this server.
        harmless = ("SFUMATO_CACHE_DIR", "SFUMATO_JOB_NICENESS")
        self.environment = {
            **{k: v for k, v in os.environ.items() if k in harmless or "SFUMATO_" not in k},
            **{f"SFUMATO_{name.upper()}": str(value) for name, value in settings.items()},
            **(environment or {}),
        }

    def start(self):
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "sfumato", *self.arguments],
                env=self.environment,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        with self.process.stdout as output:
            self.greeting = "".join(output.readline() for _ in range(self.greeting_lines))
        if not self.greeting:
            self.process.wait()
            raise RuntimeError(f"The server did not start:\n{self.log}")
        return self

    def stop(self, signal_number=signal.SIGTERM):
        self.process.send_signal(signal_number)
        return self.process.wait(120)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        return self.log_path.read_text()

    @contextmanager
    def watching_memory(self, *, jobs=False):
        """Samples the resident memory of the server, or of its jobs, while the block runs."""
        server, done, memory = psutil.Process(self.process.pid), threading.Event(), Memory()

        def sample():
            with suppress(psutil.Error):
                watched = server.children(recursive=True) if jobs else [server]
                memory.samples_mb.append(sum(one.memory_info().rss for one in watched) >> 20)

        def keep_sampling():
            while not done.wait(0.05):
                sample()

        sample()
        with ThreadPoolExecutor() as pool:
            pool.submit(keep_sampling)
            try:
                yield memory
            finally:
                done.set()

    def job_processes(self):
        with suppress(psutil.Error):
            children = psutil.Process(self.process.pid).children()
            return [child for child in children if "sfumato.lifecycle.child" in child.cmdline()]
        return []

    def freeze_job(self):
        """The running job's process, held still so that it is surely running for what follows."""
        (child,) = wait_for(self.job_processes)
        child.suspend()
        return child


class Server(Worker):
    """A worker that also answers calls. `api` is the Python client, `http` a bare admin one."""

    arguments = ("serve", "--port", "0")
    greeting_lines = 6

    def start(self):
        """Returns once it answers; `resnet-50` may still be loading."""
        super().start()
        self.url = re.search(r"listening on (http://[\d.]+:\d+)", self.greeting)[1]
        self.http = self.client(self.key)
        self.api = Client(self.url, self.key)
        checked(self.http.get("/healthz"))
        return self

    def stop(self, signal_number=signal.SIGTERM):
        exit_code = super().stop(signal_number)
        self.http.close()
        self.api.close()
        return exit_code

    def client(self, key=None):
        headers = {"APIKey": key} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=600, trust_env=False)

    def pending_calls(self):
        metrics = self.http.get("/metrics").text
        return float(re.search(r"^sfumato_pending_calls (.*)", metrics, re.M)[1])

    def create_key(self, name, role="infer", models=()):
        return self.api.keys.create(name, role=role, models=list(models))["secret"]

    def upload(self, dataset, files, **options):
        """`files` maps names to bytes or open files."""
        return self.api.datasets.put(dataset, *files.items(), table=options)

    def submit(self, task, dataset, model, options=None, **more):
        job = self.api.jobs.submit(task, dataset=dataset, model=model, options=options, **more)
        return job["id"]

    def job(self, job_id):
        return self.api.jobs.get(job_id)

    def finished(self, job_id, timeout_s=7200):
        try:
            return self.api.jobs.wait(job_id, timeout_s=timeout_s)
        except JobError as error:
            return error.job

    def train(self, task, dataset, model, options=None, deploy=True):
        return self.api.jobs.wait(self.submit(task, dataset, model, options, deploy=deploy))


class Replica(Server):
    arguments = (*Server.arguments, "--no-worker")


@contextmanager
def running_server(**settings):
    """A server on an empty data folder."""
    with tempfile.TemporaryDirectory() as folder, Server(folder, **settings) as server:
        yield server
