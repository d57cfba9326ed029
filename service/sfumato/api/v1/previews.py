"""The content of datasets, a few items at a time. Tables are read whole, so calls take turns."""

from typing import Annotated

from fastapi import Query

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import Listing, ModelName, VersionNumber
from sfumato.api.v1.datasets import Name
from sfumato.storage.tables import Json
from sfumato_models.previews import Item, named_items, sample_items

router = guarded_router("admin", prefix="/v1")


# A dataset's name may hold slashes, so nothing can follow it in a path.
@router.get(
    "/previews/{name:path}",
    summary="Preview a dataset",
    tags=["Datasets"],
    response_model_exclude_none=True,
)
async def preview_dataset(
    call: Call, name: Name, limit: Annotated[int, Query(ge=1, le=100)] = 20
) -> Listing[Item]:
    """The first rows of each table, or photos or documents of each label in turn."""
    datasets = call.services.datasets

    def read() -> Listing[Item]:
        dataset = datasets.get(name)
        items = sample_items(datasets.open(dataset.uploads), dataset.summary["kind"], limit)
        return Listing(items=items, total=dataset.summary["rows"])

    return await call.services.scheduler.run_huge("preview", read)


@router.get(
    "/models/{name}/versions/{version}/mistakes",
    summary="Show the items that a report lists as mistakes",
    tags=["Models"],
    response_model_exclude_none=True,
)
async def show_mistakes(call: Call, name: ModelName, version: VersionNumber) -> Listing[Item]:
    """A version keeps none of them, so this works until its dataset is replaced or deleted."""
    registry, datasets = call.services.registry, call.services.datasets

    def read() -> Listing[Item]:
        dataset = datasets.behind(registry.version(name, version))
        names = _mistaken(registry.report(name, version))
        items = named_items(datasets.open(dataset.uploads), dataset.summary["kind"], names)
        return Listing(items=items, total=len(items))

    return await call.services.scheduler.run_huge("preview", read)


def _mistaken(report: Json) -> set[str]:
    parts = [report, *report.get("outputs", {}).values()]
    return {mistake["name"] for part in parts for mistake in part.get("mistakes", [])}
