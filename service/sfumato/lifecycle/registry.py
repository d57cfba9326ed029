"""Models, their immutable versions, and which of those are deployed."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from sfumato.errors import ConflictError, JobLostError, NotFoundError
from sfumato.lifecycle.names import check_name
from sfumato.storage.blobs import Blobs
from sfumato.storage.database import EVERYTHING, Database, Page, Window
from sfumato.storage.tables import Deployment, Example, Job, Json, Model, Source, Version, now
from sfumato_models.catalog import CATALOG
from sfumato_models.catalog.cache import pretrained_files
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.onnx import Device

FORMAT_VERSION = 2
_MAX_VERSION = 2**31 - 1
_HAS_VERSIONS = sa.exists().where(Version.model == Model.name)


@dataclass(frozen=True)
class NewVersion:
    task: str
    source: Source
    files: ModelFiles
    options: Json = field(default_factory=dict)
    metrics: Json = field(default_factory=dict)
    report: Json = field(default_factory=dict)
    dataset: str | None = None
    dataset_sha256: str | None = None
    annotations: Json = field(default_factory=dict)


class Registry:
    def __init__(self, database: Database, blobs: Blobs, cache_dir: Path) -> None:
        self._database = database
        self._blobs = blobs
        self._cache_dir = cache_dir
        self.on_change: list[Callable[[], None]] = []

    def add_pretrained(self, device: Device) -> None:
        """Enter what is new in the catalog. A model keeps the default version it began with."""
        with self._change() as session:
            for entry in CATALOG.values():
                model = session.get(Model, entry.name) or _new_model(entry.name, entry.task)
                if model.last_version == 0:
                    model.pretrained, model.default_version = True, entry.first_default[device]
                    session.add(model)
                new = [number for number in sorted(entry.versions) if number > model.last_version]
                for number in new if model.pretrained else ():
                    model.last_version = number
                    options = {"precision": entry.versions[number].precision}
                    _insert_version(session, model, source="pretrained", files=[], options=options)
                    session.add(_new_deployment(model.name, number))

    def check_target(self, name: str, task: str) -> None:
        """Refuse early what `add_version` would refuse."""
        with self._database.read() as session:
            _target(session, name, task)

    def add_version(self, name: str, new: NewVersion, job: Job | None = None) -> Version:
        """Store a version. One that a job made is entered only by the job's owner, and once."""
        self.check_target(name, new.task)
        blobs = self._blobs.put_files(new.files)
        with self._change() as session:
            job = job and _still_owned(session, job)
            if job and job.version:
                return _version(session, name, job.version)
            model = _target(session, name, new.task)
            model.task = new.task
            model.last_version += 1
            session.add(model)
            if job:
                job.version, job.metrics = model.last_version, new.metrics
            columns = vars(new) | {"files": blobs, "job_id": job and job.id}
            return _insert_version(session, model, **columns)

    def files(self, version: Version) -> ModelFiles:
        """A version's files on this machine. A pretrained one is fetched and built if need be."""
        if version.source == "pretrained":
            return pretrained_files(CATALOG[version.model], version.version, self._cache_dir)
        return {blob["name"]: self._blobs.local(blob) for blob in version.files}

    def model(self, name: str) -> Model:
        with self._database.read() as session:
            return _model(session, name)

    def models(self, window: Window = EVERYTHING, task: str | None = None) -> Page[Model]:
        query = sa.select(Model).where(_HAS_VERSIONS).order_by(Model.name)
        return self._database.page(query.filter_by(task=task) if task else query, window)

    def version(self, name: str, number: int) -> Version:
        with self._database.read() as session:
            return _version(session, name, number)

    def report(self, name: str, number: int) -> Json:
        with self._database.read() as session:
            return _version(session, name, number).report

    def versions(self, name: str, window: Window = EVERYTHING) -> Page[Version]:
        self.model(name)
        query = sa.select(Version).filter_by(model=name).order_by(Version.version)
        return self._database.page(query, window)

    def deployment(self, deployment_id: str) -> Deployment:
        with self._database.read() as session:
            if deployment := session.get(Deployment, deployment_id):
                return deployment
        raise NotFoundError(f"There is no deployment {deployment_id!r}.")

    def deployment_of(self, name: str, number: int) -> Deployment:
        with self._database.read() as session:
            return _required_deployment(session, name, number)

    def deployments(self, window: Window = EVERYTHING, name: str | None = None) -> Page[Deployment]:
        query = sa.select(Deployment).order_by(Deployment.model, Deployment.version)
        return self._database.page(query.filter_by(model=name) if name else query, window)

    def deployed(self) -> Sequence[tuple[Model, Version]]:
        """Every deployed version with its model, as of one moment."""
        query = sa.select(Model, Version).select_from(Deployment).join(Version).join(Model)
        with self._database.read() as session:
            return [(model, version) for model, version in session.execute(query)]

    def deploy(
        self,
        name: str,
        number: int,
        *,
        as_default: bool,
        annotations: Json | None = None,
        job: Job | None = None,
    ) -> Deployment:
        """Record a deployment. `ModelPool.deploy` proves first that the version loads."""
        with self._change() as session:
            if job:
                _still_owned(session, job)
            model = _model(session, name)
            _version(session, name, number)
            deployment = _deployment_of(session, name, number) or _new_deployment(name, number)
            deployment.annotations = deployment.annotations | (annotations or {})
            session.add(deployment)
            if as_default and model.default_version != number:
                model.default_version = number
                _drop_candidate(model)
            return deployment

    def set_candidate(self, name: str, number: int, share: float) -> None:
        """Deploy a version and give it a share of the calls, until it or the default changes."""
        with self._change() as session:
            model = _model(session, name)
            _version(session, name, number)
            if model.default_version is None:
                raise ConflictError(f"{name!r} has no default version. Deploy one first.")
            if model.default_version == number:
                raise ConflictError(f"Version {number} is the default. Choose another one.")
            session.add(_deployment_of(session, name, number) or _new_deployment(name, number))
            if model.candidate_version != number:
                model.candidate_version, model.candidate_since = number, now()
            model.candidate_share = share

    def drop_candidate(self, name: str) -> None:
        with self._change() as session:
            _drop_candidate(_model(session, name))

    def undeploy(self, name: str, number: int | None = None) -> None:
        """One version, or all. Without its default a model has none: no other is chosen for it."""
        with self._change() as session:
            model = _model(session, name)
            if number in (None, model.default_version, model.candidate_version):
                _drop_candidate(model)
            if number in (None, model.default_version):
                if model.pretrained:
                    raise ConflictError(f"{name!r} needs a default. Deploy another version first.")
                model.default_version = None
            if number is None:
                session.execute(sa.delete(Deployment).filter_by(model=name))
            else:
                session.delete(_required_deployment(session, name, number))

    def annotate_version(self, name: str, number: int, annotations: Json) -> None:
        with self._change() as session:
            version = _version(session, name, number)
            version.annotations = version.annotations | annotations

    def delete_version(self, name: str, number: int) -> None:
        with self._change() as session:
            model = _model(session, name)
            _delete(session, model, _version(session, name, number))

    def delete_model(self, name: str) -> None:
        with self._change() as session:
            model = _model(session, name)
            for version in session.scalars(sa.select(Version).filter_by(model=name)).all():
                _delete(session, model, version)
            model.annotations = {}

    @contextmanager
    def _change(self) -> Iterator[Session]:
        with self._database.change() as session:
            yield session
        for listener in self.on_change:
            listener()


def _new_model(name: str, task: str) -> Model:
    return Model(name=name, task=task, pretrained=False, last_version=0)


def _new_deployment(name: str, number: int) -> Deployment:
    return Deployment(id=f"ms-{uuid.uuid4()}", model=name, version=number, annotations={})


def _drop_candidate(model: Model) -> None:
    model.candidate_version = model.candidate_share = model.candidate_since = None


def _insert_version(session: Session, model: Model, **columns: object) -> Version:
    session.flush()
    identity = {"model": model.name, "version": model.last_version, "task": model.task}
    version = Version(**columns | identity, format=FORMAT_VERSION)
    session.add(version)
    session.flush()
    return version


def _still_owned(session: Session, job: Job) -> Job:
    query = sa.select(Job).filter_by(id=job.id, owner=job.owner, status="running")
    if current := session.scalar(query):
        return current
    raise JobLostError


def _target(session: Session, name: str, task: str) -> Model:
    check_name(name, "model")
    model = session.get(Model, name) or _new_model(name, task)
    if model.pretrained:
        raise ConflictError(f"{name!r} is a pretrained model. Choose another name.")
    if model.task != task and session.scalar(sa.select(Version).filter_by(model=name).limit(1)):
        raise ConflictError(
            f"{name!r} is a model for {model.task}. Choose another name for {task}."
        )
    return model


def _model(session: Session, name: str) -> Model:
    query = sa.select(Model).where(Model.name == name, _HAS_VERSIONS)
    if model := session.scalar(query):
        return model
    raise NotFoundError(f"There is no model {name!r}.")


def _version(session: Session, name: str, number: int) -> Version:
    if 0 < number <= _MAX_VERSION and (version := session.get(Version, (name, number))):
        return version
    raise NotFoundError(f"{_model(session, name).name!r} has no version {number}.")


def _deployment_of(session: Session, name: str, number: int) -> Deployment | None:
    return session.scalar(sa.select(Deployment).filter_by(model=name, version=number))


def _required_deployment(session: Session, name: str, number: int) -> Deployment:
    if deployment := _deployment_of(session, name, _version(session, name, number).version):
        return deployment
    raise NotFoundError(f"Version {number} of {name!r} is not deployed.")


def _delete(session: Session, model: Model, version: Version) -> None:
    if model.pretrained:
        raise ConflictError(f"{model.name!r} is a pretrained model, and cannot be deleted.")
    if _deployment_of(session, model.name, version.version):
        raise ConflictError(
            f"Version {version.version} of {model.name!r} is deployed. Undeploy it first."
        )
    session.delete(version)
    if not session.scalar(sa.select(Version).filter_by(model=model.name).limit(1)):
        session.execute(sa.delete(Example).filter_by(model=model.name))
