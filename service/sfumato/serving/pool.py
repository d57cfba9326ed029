"""The models that this process has loaded. It follows the registry's deployments."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from sfumato.errors import ForbiddenError, NotFoundError
from sfumato.lifecycle.registry import Registry
from sfumato.storage import tables
from sfumato.storage.tables import Deployment, Job, Json, Key, Version
from sfumato_models.errors import InputError, InvalidModelError, ModelUnavailableError, SfumatoError
from sfumato_models.runtime.onnx import Device
from sfumato_models.task import Model
from sfumato_models.tasks import load_model

logger = logging.getLogger(__name__)

T = TypeVar("T")

# A graph is held by two sessions, one for load and one for a lone call.
_MEMORY_PER_FILE_BYTE = 2
_LOADERS = 4
# How long the old default goes on answering while the new one loads. After that, calls wait for it.
_HANDOVER_S = 1


@dataclass(frozen=True, slots=True)
class Served(Generic[T]):
    """A call holds this while it runs, so an undeploy or an eviction cannot fail it."""

    name: str
    version: int
    model: T
    record: Version


@dataclass(frozen=True)
class Route:
    """A model with its deployed versions."""

    model: tables.Model
    versions: dict[int, Version] = field(default_factory=dict)


@dataclass
class _Slot:
    loading: Future[Model] = field(default_factory=Future)
    file_sizes: Mapping[str, int] = field(default_factory=dict)
    last_used: float = field(default_factory=time.monotonic)
    was_deployed: bool = False


def reaches(key: Key, name: str, route: Route | None) -> bool:
    return key.role == "admin" or name in key.models or bool(route and route.model.pretrained)


class ModelPool:
    def __init__(self, registry: Registry, device: Device, memory_budget: int) -> None:
        self.routes: Mapping[str, Route] = {}
        """Every model that has a deployed version. Reading it costs no query."""
        self._registry = registry
        self._device = device
        self._memory_budget = memory_budget
        self._slots: dict[tuple[str, int], _Slot] = {}
        self._has_loaded: set[str] = set()
        self._failures: dict[str, str] = {}
        self._lock = threading.Lock()
        self._refreshing = threading.Lock()
        self._loaders = ThreadPoolExecutor(_LOADERS, thread_name_prefix="load")
        registry.on_change.append(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        """Take up the registry's present deployments, and unload what has been undeployed."""
        with self._refreshing:
            routes: dict[str, Route] = {}
            for model, version in self._registry.deployed():
                routes.setdefault(model.name, Route(model)).versions[version.version] = version
            wait(list(map(self.load, self._successors(routes))), _HANDOVER_S)
            self.routes = routes
            with self._lock:
                for (name, number), slot in list(self._slots.items()):
                    if self._is_deployed(name, number):
                        slot.was_deployed = True
                    elif slot.was_deployed:
                        del self._slots[name, number]

    def resolve(self, reference: str, key: Key | None = None) -> Version:
        """The deployed version that `name` or `name:version` means, if the key reaches it."""
        name, has_version, number = reference.partition(":")
        route = self.routes.get(name)
        if key and not reaches(key, name, route):  # the same whether or not the model exists
            raise ForbiddenError(f"The key {key.name!r} does not reach a model named {name!r}.")
        if route is None:
            raise NotFoundError(
                f"No model named {name!r} is deployed. GET /v1/models lists the models, and "
                "PUT /v1/models/<name>/deployment deploys one."
            )
        wanted = number if has_version else str(route.model.default_version)
        for version in route.versions.values():
            if str(version.version) == wanted:
                return version
        problem = f"no deployed version {number!r}" if has_version else "no default version"
        deployed = ", ".join(map(str, sorted(route.versions)))
        raise NotFoundError(f"{name!r} has {problem}. Its deployed versions are {deployed}.")

    async def get(self, version: Version, kind: Callable[..., T]) -> Served[T]:
        """The version as a model of the given class or protocol, loaded if need be."""
        loading = self.load(version)
        if not loading.done():  # shielded: other calls wait for the same load
            await asyncio.shield(asyncio.wrap_future(loading))
        model: Any = loading.result()
        if not isinstance(model, kind):  # type: ignore[arg-type]
            raise _wrong_kind(version)
        return Served(version.model, version.version, model, version)

    def deploy(
        self,
        name: str,
        number: int,
        *,
        as_default: bool = True,
        annotations: Json | None = None,
        job: Job | None = None,
    ) -> Deployment:
        """Load and warm a version, then route calls to it. One that fails changes nothing."""
        self.load(self._registry.version(name, number)).result()
        return self._registry.deploy(
            name, number, as_default=as_default, annotations=annotations, job=job
        )

    def load(self, version: Version) -> Future[Model]:
        with self._lock:
            slot = self._slots.get((version.model, version.version))
            if slot is None:
                slot = _Slot(was_deployed=self._is_deployed(version.model, version.version))
                self._slots[version.model, version.version] = slot
                slot.loading = self._loaders.submit(self._load, version, slot)
            slot.last_used = time.monotonic()
            return slot.loading

    def check_ready(self, name: str) -> None:
        """Raise the reason unless a model has loaded at least once. Asking starts the load."""
        if name not in self._has_loaded:
            self.load(self.resolve(name))
            raise ModelUnavailableError(self._failures.get(name, f"{name} is still loading."))

    def loaded(self) -> dict[tuple[str, int], Model]:
        with self._lock:
            return {
                place: slot.loading.result()
                for place, slot in self._slots.items()
                if slot.loading.done()
            }

    def close(self) -> None:
        self._loaders.shutdown(wait=False, cancel_futures=True)

    def _successors(self, routes: Mapping[str, Route]) -> Iterator[Version]:
        """The new defaults of the models whose present default is in use here."""
        for name, route in routes.items():
            old = self.routes[name].model.default_version if name in self.routes else None
            new = route.model.default_version
            if new and new != old and (name, old) in self._slots:
                yield route.versions[new]

    def _is_deployed(self, name: str, number: int) -> bool:
        route = self.routes.get(name)
        return route is not None and number in route.versions

    def _load(self, version: Version, slot: _Slot) -> Model:
        label = f"{version.model}:{version.version}"
        try:
            files = self._registry.files(version)
            model = load_model(version.task, files, self._device)
            slot.file_sizes = {file.sha256: file.path.stat().st_size for file in files.values()}
        except Exception as error:
            with self._lock:  # the next call tries again
                self._slots.pop((version.model, version.version), None)
            self._failures[version.model] = str(error)
            is_expected = isinstance(error, SfumatoError)
            logger.error("%s cannot be loaded: %s", label, error, exc_info=not is_expected)
            if is_expected:
                raise
            raise InvalidModelError(f"{label} cannot be loaded: {error}") from error
        logger.info("Loaded %s (%s on %s)", label, model.precision, model.provider)
        self._has_loaded.add(version.model)
        self._evict_for(slot)
        return model

    def _evict_for(self, newcomer: _Slot) -> None:
        with self._lock:
            for place, slot in sorted(self._slots.items(), key=lambda item: item[1].last_used):
                if self._memory_in_use() <= self._memory_budget:
                    return
                if slot is not newcomer and slot.loading.done():
                    del self._slots[place]
                    logger.info("Unloaded %s:%d to stay within the memory budget", *place)

    def _memory_in_use(self) -> int:
        """Models that share a backbone count it once."""
        sizes = {h: size for slot in self._slots.values() for h, size in slot.file_sizes.items()}
        return _MEMORY_PER_FILE_BYTE * sum(sizes.values())


def _wrong_kind(version: Version) -> InputError:
    if version.task != "custom":
        return InputError(f"{version.model!r} is a model for {version.task}, not for this call.")
    return InputError(
        f"{version.model!r} takes tensors, at /v2/models/{version.model}/infer. To classify "
        "images, its package needs a manifest.json with `labels` and `preprocessing`."
    )
