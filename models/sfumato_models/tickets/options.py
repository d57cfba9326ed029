"""The options of the tasks that learn from tickets and texts. It imports nothing heavy."""

from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from sfumato_models.dataset import DatasetSummary
from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import find_name, match_name, name_key
from sfumato_models.task import ColumnName, TaskOptions
from sfumato_models.training.options import SearchOptions

MAX_COLUMNS = 50
DEFAULT_TARGET_ACCURACY = 0.95

Encoder = Literal["minilm-en", "minilm-multilingual"]
Accuracy = Annotated[float, Field(gt=0, lt=1)]
TargetAccuracy = Annotated[
    Annotated[Accuracy, Tag("all")] | Annotated[dict[str, Accuracy], Tag("each")],
    Discriminator(lambda value: "each" if isinstance(value, dict) else "all"),
]


class EncoderOptions(TaskOptions):
    encoder: Encoder | None = Field(
        None, description="By default the multilingual one, once 3% of the texts are not English."
    )


class TicketOptions(EncoderOptions):
    inputs: list[ColumnName] = Field(
        min_length=1, max_length=MAX_COLUMNS, description="The columns that hold a ticket's text."
    )
    outputs: list[ColumnName] = Field(
        min_length=1, max_length=MAX_COLUMNS, description="The columns that answers hold."
    )

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for role, names in (("inputs", self.inputs), ("outputs", self.outputs)):
            if len(set(map(name_key, names))) < len(names):
                raise ValueError(f"{role} names a column twice")
        return self


class TextOptions(EncoderOptions, SearchOptions):
    pass


class ClassificationOptions(TicketOptions, SearchOptions):
    date_column: ColumnName | None = Field(
        None, description="Test on the latest tickets by this column, not on a random part."
    )
    target_accuracy: TargetAccuracy = Field(
        DEFAULT_TARGET_ACCURACY,
        description="How often answers that need no review must be right: for all outputs, or "
        "by output.",
    )
    out_of_scope_share: float = Field(
        0.05,
        ge=0,
        le=0.5,
        description="The share of ordinary tickets that may be sent to review as out of scope. "
        "More catches more strays; 0 turns the check off.",
    )
    min_class_size: int = Field(3, ge=2, description="Classes with fewer tickets are set aside.")
    keep_tickets: bool = Field(
        True, description="Keep the start of past tickets in the model, for explanations to show."
    )

    @model_validator(mode="after")
    def _outputs_are_not_inputs(self) -> Self:
        for name in self.outputs:
            if match_name(name, self.inputs) is not None:
                raise ValueError(f"{name!r} is an output, so it cannot be an input too")
        return self


def targets_by_output(target: TargetAccuracy, outputs: list[str]) -> dict[str, float]:
    """The targets that were given, under the outputs' own spelling."""
    if isinstance(target, dict):
        return {find_name(name, outputs, "output"): value for name, value in target.items()}
    return dict.fromkeys(outputs, target)


def check_columns(summary: DatasetSummary, options: TicketOptions) -> None:
    if summary.kind != "tables":
        raise InputError(f"This task trains on a table, and the dataset holds {summary.kind}.")
    for name in (*options.inputs, *options.outputs):
        find_name(name, summary.columns)
