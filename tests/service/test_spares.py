import os
import signal
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from benchmarks.server import wait_for
from sfumato.errors import ChildError
from sfumato.serving.spares import Spares
from sfumato_models.errors import LimitError
from sfumato_models.runtime.interruption import run_until


def process_id(order):
    if order == "refuse":
        raise LimitError("Too much.")
    if order == "linger":
        signal.pause()
    if order == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    return os.getpid()


@pytest.fixture
def spares():
    with closing(Spares()) as spares:
        yield spares


@pytest.fixture
def busy(spares, monkeypatch, pytestconfig):
    """The spares, while another call is under way."""
    paths = [str(pytestconfig.rootpath), str(pytestconfig.rootpath / "tests" / "service")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([*paths, os.environ.get("PYTHONPATH", "")]))
    began, may_end = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        pool.submit(spares.run, lambda _: began.set() or may_end.wait(), None)
        began.wait()
        yield spares
        may_end.set()


def test_a_lone_call_starts_no_process(spares):
    assert spares.run(process_id, None) == os.getpid()


def test_a_spare_hands_on_an_error_serves_again_and_ends_with_the_server(busy):
    spare = busy.run(process_id, None)
    with pytest.raises(LimitError, match="Too much"):
        busy.run(process_id, "refuse")
    assert busy.run(process_id, None) == spare != os.getpid()
    busy.close()
    assert not psutil.pid_exists(spare)


def test_a_killed_spare_fails_only_the_call_that_it_held(busy):
    with pytest.raises(ChildError, match="was killed"):
        busy.run(process_id, "die")
    idle = psutil.Process(busy.run(process_id, None))
    idle.kill()
    wait_for(lambda: idle.status() == psutil.STATUS_ZOMBIE and idle.num_threads() == 1)
    assert busy.run(process_id, None) != idle.pid


def test_a_spare_ends_once_its_caller_has_left(busy):
    spare, abandoned = busy.run(process_id, None), threading.Event()
    abandoned.set()
    with pytest.raises(CancelledError):
        run_until(abandoned, lambda: busy.run(process_id, "linger"))
    assert not psutil.pid_exists(spare)
