"""Corrected examples, posted to a model for its next job."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, File, Form, Path, Query, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import Listing, ModelName, Paging, Strict
from sfumato.api.v1.tickets import Cell
from sfumato.storage.tables import Example, Version
from sfumato_models.errors import InputError, LimitError
from sfumato_models.feedback.checking import Correctable, check_task, known_label
from sfumato_models.feedback.corrections import LABEL, Correction, Value
from sfumato_models.images.protocols import ImageClassifier
from sfumato_models.inputs.images import Preprocessing, read_image

MAX_EXAMPLES = 1_000

_PHOTO_TASK = "image-classification"
_THUMBNAIL = Preprocessing(width=32, height=32)
_NEW_LABELS = "Accept labels that the model does not have."

_posting = guarded_router("infer")
_posting_photos = guarded_router("infer", body="images")
# Examples are other callers' content, which a key that may sit in a browser must not read.
_keeping = guarded_router("admin")

ExampleId = Annotated[str, Path(examples=["5f0c2d9e8a7b4c1d9e3f6a2b7c8d1e4f"])]
PostedBy = Annotated[str | None, Query(description="Only what the key of this name posted.")]


class FeedbackRequest(Strict):
    examples: list[dict[str, Cell]] = Field(
        min_length=1,
        max_length=MAX_EXAMPLES,
        description="Each as a row of the dataset: the inputs, and the right answer. A text has "
        "`text` and `label`.",
        examples=[[{"subject": "Locked out", "body": "My password fails.", "category": "Access"}]],
    )
    new_labels: bool = Field(False, description=_NEW_LABELS)


class PhotoView(BaseModel):
    name: str = Field(examples=["flower.jpg"])
    size: int


class ExampleView(BaseModel):
    id: str
    inputs: dict[str, Value]
    answers: dict[str, Value] = Field(examples=[{"label": "daisy"}])
    file: PhotoView | None
    key: str = Field(description="The name of the key that posted it.")
    created_at: datetime


@_posting.post("/feedback", summary="Post corrected texts, tickets or rows", status_code=201)
async def post_examples(
    call: Call, name: ModelName, request: FeedbackRequest
) -> Listing[ExampleView]:
    """One example that the model cannot read refuses them all."""
    version = await _corrected_version(call, name)
    if version.task == _PHOTO_TASK:
        raise InputError(f"Post photos as a form to /v1/models/{version.model}/feedback/images.")
    model = (await call.services.pool.get(version, Correctable)).model
    corrections = await call.services.scheduler.run_long(_read_examples, model, request)
    return await _store(call, version, corrections)


@_posting_photos.post("/feedback/images", summary="Post corrected photos", status_code=201)
async def post_photos(
    call: Call,
    name: ModelName,
    files: Annotated[list[UploadFile], File(description="Photos, or archives of them.")],
    label: Annotated[str, Form(description="The right label of them all.", examples=["daisy"])],
    new_labels: Annotated[bool, Form(description=_NEW_LABELS)] = False,
) -> Listing[ExampleView]:
    """One file that is not a readable image refuses them all."""
    version = await _corrected_version(call, name)
    if version.task != _PHOTO_TASK:
        raise InputError(f"Post examples as JSON to /v1/models/{version.model}/feedback.")
    model = (await call.services.pool.get(version, ImageClassifier)).model
    answers = {LABEL: known_label(label, model.labels, new_labels)}
    async with call.unpacked(files, call.services.settings.image_rules) as photos:
        if len(photos) > MAX_EXAMPLES:
            raise LimitError(f"A call takes up to {MAX_EXAMPLES:,} photos.")
        for photo in photos:
            await call.services.scheduler.run_huge("image", partial(read_image, photo, _THUMBNAIL))
        return await _store(call, version, [Correction({}, answers, photo) for photo in photos])


@_keeping.get("/feedback", summary="List a model's feedback, newest first")
def list_examples(
    call: Call, name: ModelName, window: Paging, key: PostedBy = None
) -> Listing[ExampleView]:
    call.services.registry.model(name)
    page = call.services.feedback.page(name, window, key)
    return Listing(items=[_view(example) for example in page.items], total=page.total)


@_keeping.get(
    "/feedback/{example_id}/file",
    summary="Download an example's photo",
    response_class=FileResponse,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def get_photo(call: Call, name: ModelName, example_id: ExampleId) -> FileResponse:
    path = call.services.feedback.photo(name, example_id)
    return FileResponse(path, media_type="application/octet-stream", filename=example_id)


@_keeping.delete("/feedback/{example_id}", summary="Delete an example", status_code=204)
def delete_example(call: Call, name: ModelName, example_id: ExampleId) -> None:
    call.services.feedback.delete(name, example_id)


@_keeping.delete("/feedback", summary="Delete a model's feedback", status_code=204)
def delete_examples(call: Call, name: ModelName, key: PostedBy = None) -> None:
    """Jobs that were already submitted keep what they pinned."""
    if call.scope["raw_path"].endswith(b"/"):  # a script's empty id must not delete them all
        raise InputError("The example's id is empty. To delete all, leave out the last slash.")
    call.services.registry.model(name)
    call.services.feedback.clear(name, key)


async def _corrected_version(call: Call, name: str) -> Version:
    version = await call.version(name)
    check_task(version.task)
    return version


def _read_examples(model: Correctable, request: FeedbackRequest) -> list[Correction]:
    corrections = []
    for number, example in enumerate(request.examples, 1):
        try:
            corrections.append(model.read_example(example, request.new_labels))
        except InputError as error:
            raise type(error)(f"Example {number}: {error}") from error
    return corrections


async def _store(
    call: Call, version: Version, corrections: Sequence[Correction]
) -> Listing[ExampleView]:
    examples = await run_in_threadpool(call.services.feedback.add, version, call.key, corrections)
    # A key may be shared by many callers, so each is shown only what it has just sent.
    views = [
        _view(example).model_copy(update={"answers": dict(correction.answers)})
        for example, correction in zip(examples, corrections, strict=True)
    ]
    return Listing(items=views, total=len(views))


def _view(example: Example) -> ExampleView:
    return ExampleView(**vars(example), file=next(iter(example.files), None))


router = APIRouter(prefix="/v1/models/{name}", tags=["Feedback"])
for part in (_posting, _posting_photos, _keeping):
    router.include_router(part)
