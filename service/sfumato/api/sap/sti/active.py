"""Finds the active models, which SAP's inference calls never name."""

from sfumato.api.call import Call
from sfumato.errors import ForbiddenError, NotFoundError
from sfumato.lifecycle.ticket_scenarios import NAME_PREFIX, ModelType, model_name
from sfumato.serving.pool import reaches
from sfumato_models.text.language import LANGUAGES


async def active_models(call: Call, type: ModelType, business_object: str | None) -> dict[str, str]:
    """Names by language. For a key, the models that it does not reach do not exist.

    Without a business object it is the only one that has active models, or else `ticket`.
    """
    return await call.services.changes.find(lambda: _active_here(call, type, business_object))


def _active_here(call: Call, type: ModelType, business_object: str | None) -> dict[str, str]:
    prefix = f"{NAME_PREFIX}{type}-"
    by_object: dict[str, dict[str, str]] = {}
    for name, route in sorted(call.services.pool.routes.items()):
        language, _, suffix = name.removeprefix(prefix).partition("-")
        is_active = name.startswith(prefix) and route.model.default_version is not None
        if is_active and language in LANGUAGES and reaches(call.key, name, route):
            by_object.setdefault(suffix, {})[language] = name
    if business_object is None and len(by_object) == 1:
        return by_object.popitem()[1]
    business_object = business_object or "ticket"
    example = model_name(type, "en", business_object)
    if models := by_object.get(example.removeprefix(f"{prefix}en-")):
        return models
    wanted = f"active {type} model for the business object {business_object!r}"
    if call.key.role == "admin":
        raise NotFoundError(f"There is no {wanted}.")
    raise ForbiddenError(
        f"The key {call.key.name!r} reaches no {wanted}. A key must name it, as in {example!r}."
    )
