import os
import signal
import time
from pathlib import Path

import psutil
import pytest
from threadpoolctl import threadpool_info

from sfumato.errors import ChildError, ChildLimitError
from sfumato.lifecycle.children import ChildLimits, run_in_child
from sfumato_models.errors import InputError
from sfumato_models.runtime.cores import available_cores


def act(what, emit):
    emit({"pid": os.getpid()})
    print("A library's chatter")
    if what == "hoard":
        hoard = b"x" * (400 << 20)
        time.sleep(len(hoard))
    elif what == "dawdle":
        time.sleep(600)
    elif what == "refuse":
        raise InputError("Add a class.")
    elif what == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    elif what == "count threads":
        import numpy  # noqa: F401 - loads BLAS

        return [pool["num_threads"] for pool in threadpool_info()]
    return os.nice(0)


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)

    def run(what, time_s=120, **more):
        limits = ChildLimits(time_s, memory_mb=300, niceness=1)
        return run_in_child("tests.service.test_children:act", what, limits, what="It", **more)

    return run


def test_a_child_runs_at_lower_priority_and_returns_its_result(run):
    assert run("return") == min(os.nice(0) + 1, 19)


def test_a_child_gets_the_thread_budget_whatever_its_parent_has(run, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    assert set(run("count threads")) == {available_cores()}


@pytest.mark.parametrize(
    ("what", "error", "words"),
    [
        ("hoard", ChildLimitError, "limit of 300 MB"),
        ("refuse", InputError, "Add a class"),
        ("die", ChildError, "ran out of memory"),
    ],
)
def test_a_failure_comes_with_its_reason(run, what, error, words):
    with pytest.raises(error, match=words):
        run(what)


def test_a_time_limit(run):
    with pytest.raises(ChildLimitError, match=r"time limit of 0\.2 s"):
        run("dawdle", time_s=0.2)


def test_the_watcher_can_end_the_child(run):
    def stop_once_it_runs(events):
        for event in events:
            raise InterruptedError(event["pid"])

    with pytest.raises(InterruptedError) as stop:
        run("dawdle", on_events=stop_once_it_runs)
    assert not psutil.pid_exists(stop.value.args[0])
