"""A candidate is a version that answers a share of the calls that name no version."""

import random
from collections.abc import Callable

from sfumato.errors import ConflictError
from sfumato.lifecycle.registry import Registry
from sfumato.serving.pool import ModelPool
from sfumato.storage.tables import Version
from sfumato_models.task import Model

# Clients store these and compare them later, which holds only within one version.
_BOUND_TO_A_VERSION = {
    "image-backbone": "vectors",
    "text-encoder": "vectors",
    "ticket-clustering": "cluster numbers",
    "table-clustering": "cluster numbers",
}


def set_candidate(
    registry: Registry, pool: ModelPool, name: str, number: int, share: float
) -> None:
    """Load and warm a version, then give it its share. One that fails changes nothing."""
    version = registry.version(name, number)
    if answers := _BOUND_TO_A_VERSION.get(version.task):
        raise ConflictError(
            f"The {answers} of two versions cannot be compared, so calls to {name!r} are never "
            f"split. To try the version, deploy it with `default: false` and call {name}:{number}."
        )
    pool.load(version).result()
    registry.set_candidate(name, number, share)


def default_or_candidate(
    pool: ModelPool, default: Version, kind: Callable[..., object], as_tensors: bool
) -> Version:
    """No call waits for a candidate to load here, or goes to one that cannot answer its kind."""
    route = pool.routes.get(default.model)
    if route is None or not (share := route.model.candidate_share) or random.random() >= share:
        return default
    candidate = route.versions[route.model.candidate_version or 0]
    model = _if_loaded(pool, candidate)
    if model is None or not isinstance(model, kind):  # type: ignore[arg-type]
        return default
    if as_tensors and _tensor_form(model) != _tensor_form(_if_loaded(pool, default)):
        return default
    return candidate


def _if_loaded(pool: ModelPool, version: Version) -> Model | None:
    loading = pool.load(version)
    return loading.result() if loading.done() and not loading.exception() else None


def _tensor_form(model: Model | None) -> object:
    """Clients read a tensor by position, with the labels that the default's metadata lists."""
    if model is None or model.tensors is None:
        return None
    return [*model.tensors.inputs], [*model.tensors.outputs], [*getattr(model, "labels", ())]
