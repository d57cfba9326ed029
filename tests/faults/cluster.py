"""Two replicas and two workers, each with a data folder and a link to the database of its own."""

import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import sqlalchemy as sa

from benchmarks.server import Replica, Worker, checked, wait_for
from tests.brought_models import onnx_file
from tests.every_task import ORDERS
from tests.faults.relay import Relay

JOB_MEMORY_MB = 400
PATIENCE_S = 180


def orders(rows):
    return {"orders.csv": b"".join(ORDERS.splitlines(keepends=True)[: rows + 1])}


def multiplier(factor):
    """A model whose answer tells which one it is."""
    body = f"k = Constant<value_float = {factor}.0>() y = Mul(x, k)"
    return onnx_file(f"g (float[n] x) => (float[n] y) {{ {body} }}")


def multiply_one(http, model, version=None):
    path = f"/v2/models/{model}{f'/versions/{version}' if version else ''}/infer"
    inputs = [{"name": "x", "shape": [1], "datatype": "FP32", "data": [1]}]
    return http.post(path, json={"inputs": inputs})


def factor_of(response):
    return checked(response)["outputs"][0]["data"][0]


def wait_until_ready(server):
    wait_for(lambda: server.http.get("/readyz").is_success, PATIENCE_S)


class Cluster:
    def __init__(self, folder, storage, **settings):
        self.storage = storage
        self.links = {}
        settings = storage | settings | {"job_memory_mb": JOB_MEMORY_MB}
        self.replicas = [self._member(Replica, folder / f"replica-{n}", settings) for n in "ab"]
        self.workers = [self._member(Worker, folder / f"worker-{n}", settings) for n in "ab"]
        self.members = [*self.replicas, *self.workers]

    def __enter__(self):
        try:
            self._start(self.members)  # at once, on an empty database
            self.replicas[0].upload("orders", orders(60))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for member, link in self.links.items():
            if hasattr(member, "process"):
                member.stop(signal.SIGKILL)
            link.close()

    def replace_the_dead(self):
        """As on another machine, which has nothing but the settings."""
        dead = [member for member in self.members if member.process.poll() is not None]
        for member in dead:
            shutil.rmtree(member.data_dir, ignore_errors=True)
        self._start(dead)

    def thaw(self):
        for member, link in self.links.items():
            link.mend()
            member.process.send_signal(signal.SIGCONT)
            for child in member.job_processes():
                with suppress(psutil.Error):
                    child.resume()

    def submit(self, model, replica=0, dataset="orders"):
        return self.replicas[replica].submit("supplier-ranking", dataset, model, deploy=True)

    def begin_job(self, model):
        """A job, the worker that has taken it, and its frozen process."""
        job_id = self.submit(model)
        (worker,) = wait_for(lambda: list(filter(Worker.job_processes, self.workers)), PATIENCE_S)
        return job_id, worker, worker.freeze_job()

    def finished(self, job_id):
        return self.replicas[1].finished(job_id, PATIENCE_S)

    def versions(self, model):
        """The id of the job that made each version."""
        listed = checked(self.replicas[1].http.get(f"/v1/models/{model}/versions"))["items"]
        return {version["version"]: version["job_id"] for version in listed}

    def assert_one_version(self, job_id):
        """The job has succeeded, and each replica answers with the only version of its model."""
        job = self.finished(job_id)
        assert (job["status"], job["error"], job["version"]) == ("succeeded", None, 1)
        assert self.versions(job["model"]) == {1: job_id}
        for replica in self.replicas:
            answer = checked(replica.http.post("/v1/suppliers/rank", json={"model": job["model"]}))
            assert answer["version"] == 1

    def assert_both_workers_train(self, model):
        """A worker runs one job at a time, so this also shows that both are done with the last."""
        wait_for(lambda: not any(map(Worker.job_processes, self.workers)), PATIENCE_S)
        first, _, held = self.begin_job(model)
        second = self.finished(self.submit(model))
        held.resume()
        assert [second["status"], self.finished(first)["status"]] == ["succeeded"] * 2

    def other_worker(self, worker):
        return next(other for other in self.workers if other is not worker)

    def _member(self, kind, folder, settings):
        folder.mkdir()
        url = sa.make_url(settings["database_url"])
        link = Relay(url.port)
        member = kind(folder, **settings | {"database_url": url.set(port=link.port)})
        self.links[member] = link
        return member

    def _start(self, members):
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda member: member.start(), members))
