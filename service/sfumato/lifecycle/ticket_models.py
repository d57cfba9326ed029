"""SAP's one ticket model, which is a dataset, a job and a version with the same id.

Models of one type, language and business object are versions of one native model, and the active
one is its default version. So a key that names that model keeps working across retraining.
"""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Literal

from sfumato.errors import ConflictError, NotFoundError
from sfumato.lifecycle.datasets import Datasets
from sfumato.lifecycle.jobs import Jobs, NewJob
from sfumato.lifecycle.registry import Registry
from sfumato.lifecycle.ticket_scenarios import NAME_PREFIX, Blueprint, ColumnMapping, Scenario
from sfumato.storage.database import Database
from sfumato.storage.tables import Dataset, Job, Version, now
from sfumato_models.dataset import Upload

Status = Literal["NEW", "PENDING_TRAINING", "IN_TRAINING", "READY", "ACTIVE", "FAILED"]


@dataclass(frozen=True)
class TicketModelState:
    """Any part may be missing: not made yet, or deleted through the native API."""

    blueprint: Blueprint
    dataset: Dataset | None
    job: Job | None
    version: Version | None
    is_default: bool

    @property
    def status(self) -> Status:
        if self.job and self.job.status in ("queued", "running"):
            return "PENDING_TRAINING" if self.job.status == "queued" else "IN_TRAINING"
        if self.version:
            return "ACTIVE" if self.is_default else "READY"
        return "FAILED" if self.job and self.job.status != "succeeded" else "NEW"

    def require(self, action: str, *statuses: Status) -> None:
        if self.status not in statuses:
            raise ConflictError(
                f"The model {self.blueprint.id} is {self.status}. To be {action} it must be "
                f"{' or '.join(statuses)}."
            )

    def trained(self, action: str) -> Version:
        self.require(action, "READY", "ACTIVE")
        assert self.version
        return self.version


class TicketModels:
    def __init__(
        self,
        database: Database,
        datasets: Datasets,
        jobs: Jobs,
        registry: Registry,
        deploy: Callable[[str, int], object],
    ) -> None:
        self._database = database
        self._datasets = datasets
        self._jobs = jobs
        self._registry = registry
        self._deploy = deploy

    def get(self, model_id: str) -> TicketModelState:
        dataset = self._datasets.find(_dataset_name(model_id))
        if state := self._state(model_id, dataset, self._versions):
            return state
        raise NotFoundError(f"There is no model {model_id!r}.")

    def all(self) -> list[TicketModelState]:
        """Oldest first."""
        datasets = {
            dataset.annotations["sti"]["id"]: dataset
            for dataset in self._datasets.page().items
            if "sti" in dataset.annotations
        }
        versions = self._versions()
        states = (self._state(id, datasets.get(id), lambda: versions) for id in datasets | versions)
        return sorted(filter(None, states), key=lambda state: state.blueprint.uploaded_at)

    def create(
        self, scenario: Scenario, mapping: ColumnMapping, upload: Upload, *, complete: bool
    ) -> TicketModelState:
        blueprint = Blueprint(
            id=uuid.uuid4().hex,
            scenario=scenario,
            mapping=mapping,
            uploaded_at=now(),
            complete=complete,
        )
        return self._store(blueprint, [_as_part(upload, 1)])

    def add_chunk(self, model_id: str, upload: Upload | None, *, last: bool) -> TicketModelState:
        with self._changing(model_id) as state:
            if state.blueprint.complete:
                raise ConflictError(
                    f"The upload of {model_id} is complete. "
                    "POST /sti/training/increment adds to it."
                )
            uploads = self._uploads(state)
            added = [_as_part(upload, len(uploads) + 1)] if upload else []
            blueprint = state.blueprint.counted([*uploads, *added])
            if added:
                self._datasets.append(_dataset_name(model_id), added)
            self._annotate(state, blueprint.model_copy(update={"complete": last}))
            return self.get(model_id)

    def increment(self, model_id: str, upload: Upload, *, complete: bool) -> TicketModelState:
        """A new model with another one's data and more. Stored files and vectors are shared."""
        state = self.get(model_id)
        _require_complete(state.blueprint)
        uploads = self._uploads(state)
        earlier = {name: list(one.counts) for name, one in state.blueprint.classes.items()}
        changes = {"id": uuid.uuid4().hex, "uploaded_at": now(), "complete": complete}
        blueprint = state.blueprint.model_copy(update=changes | {"earlier_classes": earlier})
        return self._store(blueprint, [*uploads, _as_part(upload, len(uploads) + 1)])

    def train(self, model_id: str) -> Blueprint:
        with self._changing(model_id) as state:
            state.require("trained", "NEW", "FAILED")
            _require_complete(state.blueprint)
            blueprint = state.blueprint.counted(self._uploads(state), for_training=True)
            self._annotate(state, blueprint)
            if state.job:
                self._jobs.delete(model_id)
            self._jobs.submit(
                NewJob(
                    task=f"ticket-{blueprint.scenario.type}",
                    dataset=_dataset_name(model_id),
                    model=blueprint.scenario.model_name,
                    options=blueprint.options.model_dump(include={"inputs", "outputs"}),
                    id=model_id,
                    annotations=blueprint.annotations,
                )
            )
            return blueprint

    def activate(self, model_id: str) -> None:
        """The model that it displaces answers until this one is loaded."""
        with self._changing(model_id) as state:
            version = state.trained("activated")
            self._annotate(state, state.blueprint)  # categories may have changed while it trained
            # Two at once could each undeploy the other's, and leave none active.
            with self._database.turn(f"activation of {version.model}"):
                displaced = self._registry.model(version.model).default_version
                self._deploy(version.model, version.version)
                if displaced not in (None, version.version):
                    with suppress(NotFoundError):
                        self._registry.undeploy(version.model, displaced)

    def deactivate(self, model_id: str) -> None:
        version = self.get(model_id).trained("deactivated")
        with suppress(NotFoundError):
            self._registry.undeploy(version.model, version.version)

    def switch_categories(
        self, model_id: str, classes: Sequence[tuple[str, Sequence[str]]], *, enabled: bool
    ) -> None:
        with self._changing(model_id) as state:
            blueprint = state.blueprint
            for output, labels in classes:
                blueprint = blueprint.switched(output, labels, enabled=enabled)
            self._annotate(state, blueprint)

    def delete(self, model_id: str) -> None:
        with self._changing(model_id) as state:
            state.require("deleted", "NEW", "PENDING_TRAINING", "READY", "FAILED")
            if state.version:
                self._registry.delete_version(state.version.model, state.version.version)
            if state.job:
                self._jobs.delete(model_id)
            if state.dataset:
                self._datasets.delete(state.dataset.name)

    @contextmanager
    def _changing(self, model_id: str) -> Iterator[TicketModelState]:
        """Each change rewrites the whole blueprint, so two at once would lose one."""
        with self._database.turn(f"ticket model {model_id!r}"):
            yield self.get(model_id)

    def _store(self, blueprint: Blueprint, uploads: Sequence[Upload]) -> TicketModelState:
        blueprint = blueprint.counted(uploads)
        dataset = self._datasets.put(_dataset_name(blueprint.id), uploads, blueprint.annotations)
        return TicketModelState(blueprint, dataset, None, None, is_default=False)

    def _annotate(self, state: TicketModelState, blueprint: Blueprint) -> None:
        if state.dataset:
            self._datasets.annotate(state.dataset.name, blueprint.annotations)
        if version := state.version:
            self._registry.annotate_version(version.model, version.version, blueprint.annotations)

    def _uploads(self, state: TicketModelState) -> list[Upload]:
        if state.dataset is None:
            raise ConflictError(f"The data of {state.blueprint.id} has been deleted.")
        return self._datasets.open(state.dataset.uploads)

    def _state(
        self, model_id: str, dataset: Dataset | None, versions: Callable[[], dict[str, Version]]
    ) -> TicketModelState | None:
        job = None
        with suppress(NotFoundError):  # before the version, so that an ended job's is seen
            job = self._jobs.get(model_id)
        job = job if job and "sti" in job.annotations else None
        dataset = dataset if dataset and "sti" in dataset.annotations else None
        version = versions().get(model_id)
        holder = dataset or version or job
        blueprint = Blueprint.of(holder.annotations) if holder else None
        if blueprint is None:
            return None
        default = version and self._registry.model(version.model).default_version
        is_default = version is not None and version.version == default
        return TicketModelState(blueprint, dataset, job, version, is_default)

    def _versions(self) -> dict[str, Version]:
        return {
            version.annotations["sti"]["id"]: version
            for model in self._registry.models().items
            if model.name.startswith(NAME_PREFIX)
            for version in self._registry.versions(model.name).items
            if "sti" in version.annotations
        }


def _dataset_name(model_id: str) -> str:
    return f"{NAME_PREFIX}{model_id}"


def _as_part(upload: Upload, number: int) -> Upload:
    """SAP's files have no names, and a message about a line must say in which file."""
    return replace(upload, file=replace(upload.file, name=f"file-{number}.csv"))


def _require_complete(blueprint: Blueprint) -> None:
    if not blueprint.complete:
        raise ConflictError(
            f"The upload of {blueprint.id} is not complete. Send its last chunk with "
            "`bulk_file_upload_complete` set to true."
        )
