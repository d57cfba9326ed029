"""Datasets, jobs, models and keys. Nearly all of these calls need an admin key."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

from sfumato.client import shapes
from sfumato.client.connection import Connection, given, route
from sfumato.client.errors import ApiError, JobError, UnreachableError
from sfumato.client.files import OnProgress, Source, packed
from sfumato.client.shapes import (
    Dataset,
    Deployment,
    Job,
    Json,
    Key,
    Model,
    TableOptions,
    Version,
    VersionDetail,
)

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.1, 1.0
_OUTAGE_S = 60
_PASSING_STATUSES = (502, 503, 504)


class Calls:
    def __init__(self, connection: Connection) -> None:
        self._http = connection


class Datasets(Calls):
    def put(
        self,
        name: str,
        *sources: Source,
        table: TableOptions | None = None,
        on_progress: OnProgress | None = None,
    ) -> Dataset:
        """Create a dataset, or replace the one of that name."""
        return self._upload("PUT", name, sources, table, on_progress)

    def append(
        self,
        name: str,
        *sources: Source,
        table: TableOptions | None = None,
        on_progress: OnProgress | None = None,
    ) -> Dataset:
        return self._upload("POST", name, sources, table, on_progress)

    def get(self, name: str) -> Dataset:
        return cast(Dataset, self._http.get(route("/v1/datasets/{}", name)))

    def find(self, name: str) -> Dataset | None:
        return _unless_missing(lambda: self.get(name))

    def preview(self, name: str) -> Sequence[Json]:
        """Its first rows, or some photos or documents of each label."""
        return cast(list[Json], self._http.get(route("/v1/previews/{}", name))["items"])

    def list(self) -> Sequence[Dataset]:
        return cast(list[Dataset], self._http.items("/v1/datasets"))

    def delete(self, name: str) -> None:
        self._http.delete(route("/v1/datasets/{}", name))

    def _upload(
        self,
        method: str,
        name: str,
        sources: Sequence[Source],
        table: TableOptions | None,
        on_progress: OnProgress | None,
    ) -> Dataset:
        path, parts = route("/v1/datasets/{}", name), packed(sources, on_progress)
        return cast(Dataset, self._http.upload(method, path, parts, dict(table or {})))


class Jobs(Calls):
    def submit(
        self,
        task: str,
        *,
        dataset: str,
        model: str,
        options: Json | None = None,
        deploy: bool = False,
        feedback: bool = False,
        time_limit_s: float | None = None,
    ) -> Job:
        """With `feedback`, the job also learns from the corrections sent to the model."""
        request = {"task": task, "dataset": dataset, "model": model, "options": options}
        more = {"deploy": deploy, "feedback": feedback or None, "time_limit_s": time_limit_s}
        return cast(Job, self._http.send("POST", "/v1/jobs", request | more))

    def score(
        self,
        dataset: str,
        *,
        model: str,
        file_format: str = "csv",
        top_k: int | None = None,
        keep: Sequence[str] | None = None,
    ) -> Job:
        """Start to predict for a whole dataset, as `csv` or `parquet`. `download` saves it."""
        options = given({"format": file_format, "top_k": top_k, "keep": keep})
        return self.submit("batch-scoring", dataset=dataset, model=model, options=options)

    def download(
        self, job_id: str, target: str | os.PathLike[str], *, on_progress: OnProgress | None = None
    ) -> None:
        self._http.download(route("/v1/jobs/{}/result", job_id), Path(target), on_progress)

    def wait(
        self,
        job_id: str,
        *,
        timeout_s: float | None = None,
        on_update: Callable[[Job], None] | None = None,
    ) -> Job:
        """The job, once it has succeeded. A restart of the server does not end the wait.

        Raises `JobError` if it ends otherwise, and `TimeoutError`, which leaves it running.
        """
        started = time.monotonic()
        job = self.get(job_id)
        while True:
            if on_update:
                on_update(job)
            if job["status"] == "succeeded":
                return job
            if job["finished_at"]:
                raise JobError(job)
            if timeout_s is not None and time.monotonic() - started > timeout_s:
                raise TimeoutError(f"The job {job_id} is still {job['status']}.")
            time.sleep(min(_FIRST_PAUSE_S + (time.monotonic() - started) / 100, _LONGEST_PAUSE_S))
            job = self._get_despite_outage(job_id)

    def get(self, job_id: str) -> Job:
        return cast(Job, self._http.get(route("/v1/jobs/{}", job_id)))

    def list(
        self,
        *,
        status: shapes.JobStatus | None = None,
        model: str | None = None,
        limit: int | None = None,
    ) -> Sequence[Job]:
        """Newest first."""
        return cast(
            list[Job], self._http.items("/v1/jobs", status=status, model=model, limit=limit)
        )

    def log(self, job_id: str, *, offset: int = 0) -> Sequence[shapes.LogLine]:
        path = route("/v1/jobs/{}/log", job_id)
        return cast(list[shapes.LogLine], self._http.items(path, offset=offset))

    def cancel(self, job_id: str) -> Job:
        return cast(Job, self._http.send("POST", route("/v1/jobs/{}/cancel", job_id), {}))

    def delete(self, job_id: str) -> None:
        self._http.delete(route("/v1/jobs/{}", job_id))

    def tasks(self) -> Sequence[shapes.Task]:
        """What can be trained, each with the JSON Schema of its options."""
        return cast(list[shapes.Task], self._http.get("/v1/tasks")["items"])

    def _get_despite_outage(self, job_id: str) -> Job:
        deadline = time.monotonic() + _OUTAGE_S
        while True:
            try:
                return self.get(job_id)
            except (ApiError, UnreachableError) as error:
                is_passing = not isinstance(error, ApiError) or error.status in _PASSING_STATUSES
                if not is_passing or time.monotonic() > deadline:
                    raise
            time.sleep(_LONGEST_PAUSE_S)


class Models(Calls):
    def get(self, name: str) -> Model:
        return cast(Model, self._http.get(route("/v1/models/{}", name)))

    def find(self, name: str) -> Model | None:
        return _unless_missing(lambda: self.get(name))

    def list(self, *, task: str | None = None) -> Sequence[Model]:
        return cast(list[Model], self._http.items("/v1/models", task=task))

    def versions(self, name: str) -> Sequence[Version]:
        """Oldest first."""
        return cast(list[Version], self._http.items(route("/v1/models/{}/versions", name)))

    def version(self, name: str, version: int) -> VersionDetail:
        """With its report."""
        path = route("/v1/models/{}/versions/{}", name, version)
        return cast(VersionDetail, self._http.get(path))

    def inputs(self, model: str) -> Sequence[shapes.InputField]:
        """The columns that a deployed model reads. Any key that reaches it may ask."""
        path = route("/v1/models/{}/inputs", model)
        return cast(list[shapes.InputField], self._http.get(path)["items"])

    def deploy(self, name: str, version: int, *, default: bool = True) -> Deployment:
        """Returns once the version answers. Deploying an earlier one rolls back."""
        path, request = route("/v1/models/{}/deployment", name), {"version": version}
        return cast(Deployment, self._http.send("PUT", path, request | {"default": default}))

    def undeploy(self, name: str, version: int | None = None) -> None:
        """One version, or all."""
        self._http.delete(f"{_model_or_version(name, version)}/deployment")

    def delete(self, name: str, version: int | None = None) -> None:
        """One version, or all. Refused while they are deployed."""
        self._http.delete(_model_or_version(name, version))

    def upload(
        self, name: str, source: Source, *, on_progress: OnProgress | None = None
    ) -> Version:
        """An `.onnx` file, a package, or a package's folder, as the model's next version."""
        path, parts = route("/v1/models/{}/versions", name), packed([source], on_progress)
        return cast(Version, self._http.upload("POST", path, parts, {}, field="file"))

    def download(
        self,
        name: str,
        version: int,
        target: str | os.PathLike[str],
        *,
        on_progress: OnProgress | None = None,
    ) -> None:
        """Save a version as a package, which answers the same on any server."""
        path = route("/v1/models/{}/versions/{}/package", name, version)
        self._http.download(path, Path(target), on_progress)


class Keys(Calls):
    def create(
        self, name: str, *, role: shapes.Role = "infer", models: Sequence[str] = ()
    ) -> shapes.NewKey:
        """The answer is the only one that holds the secret."""
        request = {"name": name, "role": role, "models": models}
        return cast(shapes.NewKey, self._http.send("POST", "/v1/keys", request))

    def get(self, name: str) -> Key:
        return cast(Key, self._http.get(route("/v1/keys/{}", name)))

    def list(self) -> Sequence[Key]:
        return cast(list[Key], self._http.items("/v1/keys"))

    def revoke(self, name: str) -> None:
        self._http.delete(route("/v1/keys/{}", name))


def _model_or_version(name: str, version: int | None) -> str:
    if version is None:
        return route("/v1/models/{}", name)
    return route("/v1/models/{}/versions/{}", name, version)


def _unless_missing(get: Callable[[], shapes.T]) -> shapes.T | None:
    try:
        return get()
    except ApiError as error:
        if error.status == 404:
            return None
        raise
