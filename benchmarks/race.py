"""Times Sfumato beside LitServe: in turns, in one run, on inputs that neither has seen."""

import json
import os
import socket
import statistics
import subprocess
import venv
from collections.abc import Callable
from contextlib import contextmanager, suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil

from benchmarks.load_client import send_all
from benchmarks.server import wait_for
from sfumato_models.runtime.cores import available_cores

ROUNDS = 3

_ROOT = Path(__file__).parents[1]
_SHARED_LIBRARIES = (
    "httptools lightgbm numpy onnxruntime pandas pillow python-multipart scikit-learn scipy "
    "tokenizers uvloop"
)


class Runner(NamedTuple):
    url: str
    request: Callable
    """Turns one input into what `load_client.request` gives."""


def race(work, runners, fresh, aim, clients=(1, 16), rounds=ROUNDS):
    """Print each runner's calls a second. `fresh(clients)` gives one round's inputs."""
    for count in clients:
        measures = {name: partial(_calls_a_second, one, count) for name, one in runners.items()}
        in_turns(measures, lambda count=count: fresh(count)[: 2 * count], rounds=1)  # warms them
        figures = in_turns(measures, partial(fresh, count), rounds)
        report(f"{work}, {count} at a time (calls a second)", figures, aim)


def _calls_a_second(runner, clients, inputs):
    return len(inputs) / send_all(runner.url, list(map(runner.request, inputs)), clients).seconds


def in_turns(measures, make_input, rounds=ROUNDS):
    """Each measure's median. A round gives all of them the same input, in a changing order."""
    names = list(measures)
    figures = {name: [] for name in names}
    for number in range(rounds):
        work = make_input()
        first = number % len(names)
        for name in names[first:] + names[:first]:
            figures[name].append(measures[name](work))
    return {name: statistics.median(values) for name, values in figures.items()}


def report(work, rates, aim):
    """The ratio is of the first rate to the best of those whose name begins with `peer`."""
    ours = next(iter(rates.values()))
    best = max(rate for name, rate in rates.items() if name.startswith("peer"))
    listed = ", ".join(f"{name} {rate:.4g}" for name, rate in rates.items())
    print(f"{work}: {listed}; ratio {ours / best:.2f} (aim {aim})", flush=True)


@cache
def peer_python():
    folder = _ROOT / ".venv-peer"
    python = folder / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    requirements = _ROOT / "benchmarks" / "peers" / "requirements.txt"
    shared = [f"{name}=={version(name)}" for name in _SHARED_LIBRARIES.split()]
    install = [python, "-m", "pip", "install", "-q", "--disable-pip-version-check"]
    subprocess.run([*install, "-r", requirements, *shared], check=True)
    return python


@contextmanager
def running_peer(module, *, workers=None, fast_queue=True, **arguments):
    """The URL of `benchmarks.peers.<module>`, whose class gets the arguments."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    workers = workers or available_cores()
    setup = json.dumps([port, workers, fast_queue, arguments], default=os.fspath)
    threads = str(max(1, available_cores() // workers))
    process = psutil.Popen(
        [peer_python(), "-m", f"benchmarks.peers.{module}", setup],
        cwd=_ROOT,
        env=os.environ | {"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads},
        stdout=subprocess.DEVNULL,
    )
    url = f"http://127.0.0.1:{port}"

    def is_ready():
        if process.poll() is not None:
            raise RuntimeError("The peer did not start.")
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health", trust_env=False).is_success

    try:
        wait_for(is_ready)
        yield url
    finally:
        for member in [*process.children(recursive=True), process]:
            member.kill()
        process.wait()
