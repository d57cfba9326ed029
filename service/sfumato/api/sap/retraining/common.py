"""What the retraining calls share."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, ConfigDict, PlainSerializer
from pydantic.alias_generators import to_camel

from sfumato.api.guard import guarded_router

TASKS = {
    "/api/v2/image/retraining": "image-classification",
    "/api/v2/text/retraining": "text-classification",
}


def retraining_router() -> APIRouter:
    return guarded_router("admin", tags=["SAP: retraining"])


async def _task(request: Request) -> str:
    return next(task for prefix, task in TASKS.items() if prefix in request.scope["path"])


Task = Annotated[str, Depends(_task)]
"""The task that the path stands for. Each kind sees only its own jobs, models and deployments."""


def _with_milliseconds(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


Time = Annotated[datetime, PlainSerializer(_with_milliseconds)]


class Body(BaseModel):
    """SAP's clients send numbers as strings and strings as numbers."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )


class Accepted(Body):
    id: str
