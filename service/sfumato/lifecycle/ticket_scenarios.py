"""What a ticket model is for, as SAP's calls describe it, and what its data holds."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from sfumato.errors import refusing_invalid
from sfumato.storage.tables import Json
from sfumato_models.dataset import Upload
from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import find_name
from sfumato_models.inputs.folders import label_key
from sfumato_models.text.language import LANGUAGES
from sfumato_models.tickets.options import MAX_COLUMNS, ClassificationOptions, TicketOptions
from sfumato_models.tickets.overrides import KeywordRule

ModelType = Literal["classification", "recommendation", "clustering"]

NAME_PREFIX = "sti-"
_PLAIN_NAME = re.compile(r"[a-z0-9_.-]{1,60}")


def _language_code(language: str) -> str:
    code = re.split("[-_]", language.strip().lower())[0]
    if code not in LANGUAGES:
        raise ValueError("Give a two-letter language code, such as en or de")
    return code


LanguageCode = Annotated[str, AfterValidator(_language_code)]
BusinessObject = Annotated[str, Field(min_length=1, max_length=100, examples=["ticket"])]


def model_name(type: ModelType, language: str, business_object: str) -> str:
    """The native model whose default version is the active one for these three."""
    name = business_object.strip().casefold()
    if not _PLAIN_NAME.fullmatch(name):
        digest = hashlib.sha256(name.encode()).hexdigest()[:8]
        name = f"{re.sub('[^a-z0-9]+', '_', name)[:50]}.{digest}"
    return f"{NAME_PREFIX}{type}-{language}-{name}"


class Scenario(BaseModel):
    model_config = ConfigDict(extra="forbid")

    desc: str = Field("", max_length=1000, examples=["Help desk"])
    type: ModelType = "classification"
    language: LanguageCode = "en"
    business_object: BusinessObject = "ticket"

    @property
    def model_name(self) -> str:
        return model_name(self.type, self.language, self.business_object)


class ColumnMapping(BaseModel):
    model_config = ConfigDict(extra="forbid")

    input: list[str] = Field(min_length=1, max_length=MAX_COLUMNS, examples=[["subject", "body"]])
    output: list[str] = Field([], max_length=MAX_COLUMNS, examples=[["kind"]])
    priority: str | None = Field(None, description="The output that `keywords` set.")
    keywords: list[KeywordRule] = Field([], max_length=100)

    @model_validator(mode="after")
    def _rules_have_an_output(self) -> Self:
        if self.keywords and self.priority is None:
            if len(self.output) != 1:
                raise ValueError("`keywords` need `priority`, the output that they set")
            self.priority = self.output[0]
        return self

    def task_options(self, type: ModelType) -> TicketOptions:
        if self.priority is not None:
            if type != "classification":
                raise InputError(f"`priority` and `keywords` are not supported for {type}.")
            find_name(self.priority, self.output, "output")
        schema = ClassificationOptions if type == "classification" else TicketOptions
        outputs = self.output or (self.input if type == "clustering" else [])
        with refusing_invalid("mapping"):
            return schema(inputs=self.input, outputs=outputs)


class OutputClasses(BaseModel):
    counts: dict[str, int]
    set_aside: list[str]

    def among(self, labels: Iterable[str]) -> list[str]:
        """These classes as they are spelled now: more tickets can change the commonest case."""
        keys = set(map(label_key, labels))
        return [label for label in self.counts if label_key(label) in keys]


class Blueprint(BaseModel):
    """Kept in the annotations of the dataset, and from there of the job and the version."""

    id: str
    scenario: Scenario
    mapping: ColumnMapping
    uploaded_at: datetime
    complete: bool = True
    """False while more chunks are to come."""
    earlier_classes: dict[str, list[str]] | None = None
    """For an increment, the classes of the model that it adds to."""
    disabled: dict[str, list[str]] = {}
    records: int = 0
    classes: dict[str, OutputClasses] = {}

    @classmethod
    def of(cls, annotations: Json) -> Self | None:
        return cls.model_validate(annotations["sti"]) if "sti" in annotations else None

    @property
    def annotations(self) -> Json:
        return {"sti": self.model_dump(mode="json")}

    @property
    def options(self) -> TicketOptions:
        return self.mapping.task_options(self.scenario.type)

    def counted(self, uploads: Sequence[Upload], *, for_training: bool = False) -> Self:
        """With the records and classes of this data, which is checked against the mapping."""
        from sfumato_models.tickets.data import read_tickets
        from sfumato_models.tickets.labels import Labels

        options = self.options
        tickets = read_tickets(uploads, options)
        for rule in self.mapping.keywords:
            for column in rule.columns:
                tickets.table.find(column)
        if not isinstance(options, ClassificationOptions):
            return self.model_copy(update={"records": len(tickets)})
        classes, used = {}, set()
        for name, values in tickets.fields.items():
            labels = Labels.of(values, options.min_class_size)
            if for_training:
                labels.check(name, options.min_class_size)
            classes[name] = OutputClasses(counts=labels.counts, set_aside=list(labels.set_aside))
            used.update(labels.rows.tolist())
        disabled = {name: classes[name].among(labels) for name, labels in self.disabled.items()}
        changes = {"records": len(used), "classes": classes, "disabled": disabled}
        return self.model_copy(update=changes)

    def switched(self, output: str, labels: Sequence[str], *, enabled: bool) -> Self:
        """With these classes of one output enabled or disabled."""
        if self.scenario.type != "classification":
            raise InputError(f"A model for {self.scenario.type} has no categories.")
        output = find_name(output, self.classes, "output")
        known = self.classes[output].counts
        named = {find_name(label, known, "category value") for label in labels}
        disabled = set(self.disabled.get(output, ()))
        disabled = disabled - named if enabled else disabled | named
        if disabled and disabled >= known.keys():
            raise InputError(f"At least one category of {output!r} must stay enabled.")
        return self.model_copy(update={"disabled": self.disabled | {output: sorted(disabled)}})
