"""Upload, train, judge, activate and delete models."""

import base64
from collections import defaultdict
from typing import Annotated, Any, NoReturn

from fastapi import Query
from pydantic import Field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.sap.sti import views
from sfumato.api.sap.sti.shapes import EncodedFile, FileOptions, Request
from sfumato.api.sap.sti.views import Accuracy, Done, ModelList, ModelView
from sfumato.errors import NotFoundError
from sfumato.lifecycle.ticket_scenarios import ColumnMapping, Scenario
from sfumato_models.dataset import Upload
from sfumato_models.errors import InputError

router = guarded_router("admin", prefix="/training")

_EXAMPLE_ID = "0f3c8a5e9b7d4c21a6e4d2b8c1f09a73"
_WITHOUT_NULLS: dict[str, Any] = {"response_model_exclude_none": True}

_EXAMPLE_FILE = base64.b64encode(b"body,kind\nNo password works,login\n").decode()
ModelId = Annotated[str, Query(examples=[_EXAMPLE_ID])]


class UploadOptions(FileOptions):
    bulk_file_upload: bool = Field(False, description="More chunks will follow.")
    bulk_file_upload_complete: bool | None = Field(None, description="This chunk is the last.")

    @property
    def complete(self) -> bool:
        given = self.bulk_file_upload_complete
        return not self.bulk_file_upload if given is None else given


class DataRequest(Request):
    unsupported = {  # noqa: RUF012
        "odata": "Export the tickets, and send them as `training.file`",
        "tabulating": "A model of the type `clustering` gives the topics in a column",
    }

    training: EncodedFile | None = Field(None, examples=[{"file": _EXAMPLE_FILE}])
    options: UploadOptions = UploadOptions()

    def upload(self, call: Call) -> Upload:
        if self.training is None:
            raise InputError("Send the tickets as `training.file`: a CSV file in base64.")
        return self.training.upload("training", self.options, call.services.settings.dataset_rules)


class UploadRequest(DataRequest):
    scenario: Scenario | None = Field(None, examples=[{"type": "classification", "language": "en"}])
    mapping: ColumnMapping | None = Field(None, examples=[{"input": ["body"], "output": ["kind"]}])
    bulk_file_upload_reference_model_id: str | None = Field(
        None, description="For each chunk after the first."
    )
    bulk_file_upload_complete: bool | None = None


class IncrementRequest(DataRequest):
    reference_model_id: str = Field(examples=[_EXAMPLE_ID])


class ModelRequest(Request):
    model_id: str = Field(examples=[_EXAMPLE_ID])


class FieldCategories(Request):
    field: str = Field(examples=["kind"])
    category_class: list[str] = Field(max_length=10_000, examples=[["billing"]])


class CategoryRequest(ModelRequest):
    contents: list[FieldCategories] = Field(min_length=1, max_length=100)

    @property
    def classes(self) -> list[tuple[str, list[str]]]:
        return [(one.field, one.category_class) for one in self.contents]


class ModelFilter(Request):
    model_status: str | None = Field(None, examples=["ACTIVE"])
    model_language: str | None = Field(None, examples=["en"])
    model_business_object: str | None = Field(None, examples=["ticket"])


@router.post(
    "/model", summary="Upload tickets as a new model, or a chunk of them", **_WITHOUT_NULLS
)
def upload(call: Call, request: UploadRequest) -> ModelView:
    """This does not start the training."""
    models, complete = call.services.ticket_models, request.bulk_file_upload_complete
    if reference := request.bulk_file_upload_reference_model_id:
        first = models.get(reference).blueprint
        if request.scenario not in (None, first.scenario) or request.mapping not in (
            None,
            first.mapping,
        ):
            raise InputError("A later chunk cannot change `scenario` or `mapping`.")
        last = bool(complete or request.options.bulk_file_upload_complete)
        chunk = None if last and request.training is None else request.upload(call)
        state = models.add_chunk(reference, chunk, last=last)
    elif request.mapping is None:
        raise InputError("Name the columns as `mapping.input` and `mapping.output`.")
    else:
        state = models.create(
            request.scenario or Scenario(),
            request.mapping,
            request.upload(call),
            complete=request.options.complete if complete is None else complete,
        )
    return views.model_view(state, call.services.registry)


@router.post("/increment", summary="Make a model from another's tickets and more", **_WITHOUT_NULLS)
def increment(call: Call, request: IncrementRequest) -> ModelView:
    state = call.services.ticket_models.increment(
        request.reference_model_id, request.upload(call), complete=request.options.complete
    )
    return views.model_view(state, call.services.registry)


@router.get("/model", summary="List models, in groups")
def list_models(call: Call, wanted: Annotated[ModelFilter, Query()]) -> ModelList:
    groups: dict[tuple[Any, ...], list[str]] = defaultdict(list)
    filters = (wanted.model_status, wanted.model_language, wanted.model_business_object)
    for state in call.services.ticket_models.all():
        scenario = state.blueprint.scenario
        values = (state.status, scenario.language, scenario.business_object)
        if all(not f or f.casefold() == v.casefold() for f, v in zip(filters, values, strict=True)):
            key = (scenario.business_object, scenario.language, scenario.type)
            groups[key].append(state.blueprint.id)
    return ModelList(
        results=[
            views.ModelGroup(business_object=name, language=language, type=type, model_id=ids)
            for (name, language, type), ids in groups.items()
        ]
    )


@router.get("/model/status", summary="Get a model", **_WITHOUT_NULLS)
def get_model(call: Call, model_id: ModelId) -> ModelView:
    return views.model_view(call.services.ticket_models.get(model_id), call.services.registry)


@router.post("/model/train", summary="Start the training")
def train(call: Call, request: ModelRequest) -> Done:
    blueprint = call.services.ticket_models.train(request.model_id)
    return Done(model_id=blueprint.id, language=blueprint.scenario.language)


@router.get("/model/accuracy", summary="Get a model's accuracy", **_WITHOUT_NULLS)
def accuracy(
    call: Call, model_id: ModelId, threshold: Annotated[float, Query(ge=0, le=1)] = 0
) -> Accuracy:
    """Measured on tickets that were held out of the training."""
    from sfumato_models.tickets.held_out import above_threshold

    state, registry = call.services.ticket_models.get(model_id), call.services.registry
    version, scenario = state.trained("judged"), state.blueprint.scenario
    if scenario.type == "clustering":
        raise InputError("A model for clustering has no accuracy.")
    if scenario.type == "recommendation":
        if threshold:
            raise InputError("`threshold` is not supported for recommendation.")
        return Accuracy(**views.recall(version, scenario.language, registry))
    files = registry.files(version)
    answer = Accuracy(validation_results=views.validations(above_threshold(files, 0)))
    if threshold:
        answer.validation_results_at_thresholds = views.AtThreshold(
            threshold=threshold,
            validation_results=views.validations(above_threshold(files, threshold)),
        )
    return answer


@router.put("/model/activate", summary="Activate a model", **_WITHOUT_NULLS)
def activate(call: Call, request: ModelRequest) -> Done:
    """It displaces the one of the same type, language and business object, and answers at once."""
    call.services.ticket_models.activate(request.model_id)
    return Done(model_id=request.model_id)


@router.put("/model/deactivate", summary="Deactivate a model", **_WITHOUT_NULLS)
def deactivate(call: Call, request: ModelRequest) -> Done:
    call.services.ticket_models.deactivate(request.model_id)
    return Done(model_id=request.model_id)


@router.delete("/model", summary="Delete a model with its tickets", **_WITHOUT_NULLS)
def delete(call: Call, model_id: ModelId) -> Done:
    call.services.ticket_models.delete(model_id)
    return Done(model_id=model_id)


@router.put("/model/disable/category", summary="Stop answering with some classes", **_WITHOUT_NULLS)
def disable_categories(call: Call, request: CategoryRequest) -> Done:
    call.services.ticket_models.switch_categories(request.model_id, request.classes, enabled=False)
    return Done(model_id=request.model_id)


@router.put("/model/enable/category", summary="Answer with some classes again", **_WITHOUT_NULLS)
def enable_categories(call: Call, request: CategoryRequest) -> Done:
    call.services.ticket_models.switch_categories(request.model_id, request.classes, enabled=True)
    return Done(model_id=request.model_id)


@router.get("/topic/tabulate", include_in_schema=False, response_model=None)
def tabulate() -> NoReturn:
    raise NotFoundError("Topic tables are not supported. POST /sti/text/cluster gives topics.")
