"""A model and its accuracy, as SAP's clients read them."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, Field, PlainSerializer

from sfumato.api.sap.sti.shapes import Outcome
from sfumato.lifecycle.registry import Registry
from sfumato.lifecycle.ticket_models import Status, TicketModelState
from sfumato.lifecycle.ticket_scenarios import Blueprint, ModelType
from sfumato.storage.tables import Version

if TYPE_CHECKING:
    from sfumato_models.tickets.held_out import ThresholdReport

Timestamp = Annotated[datetime, PlainSerializer(lambda at: f"{at:%Y-%m-%d %H:%M:%S} UTC", str)]


class Done(Outcome):
    model_id: str
    language: str | None = None


class ModelGroup(BaseModel):
    business_object: str
    language: str
    type: ModelType
    model_id: list[str]


class ModelList(Outcome):
    results: list[ModelGroup]


class Input(BaseModel):
    field: str
    type: str = "str"


class ClassSize(BaseModel):
    value: str
    count: int


class Output(BaseModel):
    field: str
    distribution: list[ClassSize] | None = None


class Categories(BaseModel):
    field: str
    category_class: list[str]
    reason: str | None = None


class LanguageRecall(BaseModel):
    language: str
    recall_rate: float


class Recall(BaseModel):
    """Of a trained recommendation model, in percent."""

    recall_at_10: float | None = Field(None, serialization_alias="Recall@10")
    recall: list[LanguageRecall] | None = Field(None, serialization_alias="Recall")
    language_mix: list[str] | None = None


class ModelView(Recall, Outcome):
    model_id: str
    model_status: Status
    model_name: str = Field(description="The native model, which an `infer` key must name.")
    error_message: str | None = Field(None, description="Why the training failed.")
    type: ModelType
    desc: str
    language: str
    business_object: str
    records_count: int
    tabulations_count: int = 0
    incremental: bool
    incremental_possible: bool
    combined_accuracy: float | None = None
    file_upload_timestamp: Timestamp
    training_submit_timestamp: Timestamp | None = None
    training_start_timestamp: Timestamp | None = None
    training_finish_timestamp: Timestamp | None = None
    extracted_input: list[Input]
    extracted_output: list[Output]
    enabled_category_class: list[Categories] = []
    disabled_category_class: list[Categories] = []
    new_category_class: list[Categories] = []
    excluded_category_class: list[Categories] | None = None


class ConfusionMatrix(BaseModel):
    labels: list[str]
    values: list[list[int]] = Field(description="Rows are predicted classes, columns true ones.")


class Validation(BaseModel):
    field: str
    accuracy: float
    average_f1_score: float
    average_precision: float
    average_recall: float
    probability_of_exceeding_threshold: float
    confusion_matrix: ConfusionMatrix


class AtThreshold(BaseModel):
    threshold: float
    validation_results: list[Validation]


class Accuracy(Recall, Outcome):
    validation_results: list[Validation] = []
    validation_results_at_thresholds: AtThreshold | None = None


def model_view(state: TicketModelState, registry: Registry) -> ModelView:
    blueprint, job, version = state.blueprint, state.job, state.version
    particulars: dict[str, Any] = {
        "extracted_output": [Output(field=name) for name in blueprint.options.outputs]
    }
    if blueprint.scenario.type == "classification":
        particulars = _categories(blueprint)
        particulars["combined_accuracy"] = version.metrics["accuracy"] if version else 0.0
    elif blueprint.scenario.type == "recommendation" and version:
        particulars |= recall(version, blueprint.scenario.language, registry)
    failure = job and (job.error or "The training was cancelled.")
    return ModelView(
        model_id=blueprint.id,
        model_status=state.status,
        model_name=blueprint.scenario.model_name,
        error_message=failure if state.status == "FAILED" else None,
        records_count=blueprint.records,
        incremental=blueprint.earlier_classes is not None,
        incremental_possible=blueprint.complete and state.dataset is not None,
        file_upload_timestamp=blueprint.uploaded_at,
        training_submit_timestamp=job and job.created_at,
        training_start_timestamp=job and job.started_at,
        training_finish_timestamp=job and job.finished_at,
        extracted_input=[Input(field=name) for name in blueprint.mapping.input],
        **blueprint.scenario.model_dump(),
        **particulars,
    )


def recall(version: Version, language: str, registry: Registry) -> dict[str, Any]:
    """Recall cannot be measured when no two tickets share a solution, and is then left out."""
    languages = registry.report(version.model, version.version)["languages"]
    figures: dict[str, Any] = {"language_mix": list(languages)}
    if "recall_at_10" in version.metrics:
        percent = round(100 * version.metrics["recall_at_10"], 2)
        by_language = [LanguageRecall(language=language, recall_rate=percent)]
        figures |= {"recall_at_10": percent, "recall": by_language}
    return figures


def validations(reports: "dict[str, ThresholdReport]") -> list[Validation]:
    return [
        Validation(
            field=output,
            accuracy=report.accuracy,
            average_f1_score=report.f1,
            average_precision=report.precision,
            average_recall=report.recall,
            probability_of_exceeding_threshold=report.share,
            confusion_matrix=ConfusionMatrix(
                labels=report.labels, values=list(map(list, zip(*report.confusion, strict=True)))
            ),
        )
        for output, report in reports.items()
    ]


def _categories(blueprint: Blueprint) -> dict[str, Any]:
    classes, earlier = blueprint.classes, blueprint.earlier_classes

    def listed(
        labels: Callable[[str], Iterable[str]], reason: str | None = None
    ) -> list[Categories]:
        return [
            Categories(field=name, category_class=sorted(labels(name)), reason=reason)
            for name in classes
        ]

    def disabled(name: str) -> list[str]:
        return blueprint.disabled.get(name, [])

    return {
        "extracted_output": [
            Output(
                field=name,
                distribution=[
                    ClassSize(value=label, count=count)
                    for label, count in sorted(one.counts.items(), key=lambda item: -item[1])
                ],
            )
            for name, one in classes.items()
        ],
        "enabled_category_class": listed(lambda name: classes[name].counts.keys() - disabled(name)),
        "disabled_category_class": listed(disabled),
        "new_category_class": listed(
            lambda name: (
                classes[name].counts.keys() - classes[name].among(earlier[name]) if earlier else ()
            )
        ),
        "excluded_category_class": listed(
            lambda name: classes[name].set_aside, "Not enough samples for training"
        ),
    }
