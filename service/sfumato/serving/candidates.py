"""A candidate is a version that answers a share of the calls that name no version."""

import random

from sfumato.errors import ConflictError
from sfumato.lifecycle.registry import Registry
from sfumato.serving.pool import ModelPool
from sfumato.storage.tables import Version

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


def default_or_candidate(pool: ModelPool, default: Version) -> Version:
    """No call waits for a candidate to load here, or fails because it cannot."""
    route = pool.routes.get(default.model)
    if route is None or not (share := route.model.candidate_share) or random.random() >= share:
        return default
    candidate = route.versions[route.model.candidate_version or 0]
    loading = pool.load(candidate)
    return candidate if loading.done() and not loading.exception() else default
