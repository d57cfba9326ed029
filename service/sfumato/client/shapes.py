"""The server's answers. They are plain dictionaries, so a newer server may add to them."""

from typing import Any, Generic, Literal, NotRequired, TypedDict, TypeVar

T = TypeVar("T")

Json = dict[str, Any]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Role = Literal["infer", "admin"]


class TableOptions(TypedDict, total=False):
    """For what a table's file leaves open."""

    header: int
    sheet: str
    decimal: str
    date_order: str
    encoding: str
    delimiter: str
    ragged: str


class Skipped(TypedDict):
    name: str
    reason: str


class Column(TypedDict):
    name: str
    type: Literal["text", "number", "date"]
    empty: int
    distinct: int
    ambiguity: str | None


class Table(TypedDict):
    files: list[str]
    rows: int
    columns: list[Column]


class Dataset(TypedDict):
    name: str
    kind: Literal["images", "texts", "tables"]
    rows: int
    columns: list[str]
    tables: list[Table]
    classes: dict[str, int]
    splits: dict[str, int]
    skipped: list[Skipped]
    skipped_count: int
    sha256: str
    size: int
    created_at: str
    updated_at: str


class Job(TypedDict):
    id: str
    status: JobStatus
    progress: float
    stage: str | None
    estimated_seconds_left: int | None
    task: str
    dataset: str
    model: str
    options: Json
    deploy: bool
    version: int | None
    metrics: Json | None
    note: str | None
    error: str | None
    result: Json | None
    created_at: str
    started_at: str | None
    finished_at: str | None


class LogLine(TypedDict):
    time: str
    text: str


class Task(TypedDict):
    name: str
    dataset_kind: str
    options: Json


class Model(TypedDict):
    name: str
    task: str
    pretrained: bool
    description: str | None
    default_version: int | None
    deployed_versions: list[int]
    candidate_version: int | None
    created_at: str


class Version(TypedDict):
    model: str
    version: int
    task: str
    source: Literal["pretrained", "trained", "uploaded"]
    deployed: bool
    default: bool
    precision: str | None
    metrics: Json
    options: Json
    dataset: str | None
    job_id: str | None
    created_at: str


class VersionDetail(Version):
    report: Json


class Deployment(TypedDict):
    id: str
    model: str
    version: int
    default: bool
    created_at: str


class Key(TypedDict):
    name: str
    role: Role
    models: list[str]
    created_at: str


class NewKey(Key):
    secret: str


class Answer(TypedDict, Generic[T]):
    model: str
    version: int
    predictions: list[T]


class Prediction(TypedDict, total=False):
    """An item that cannot be read has only its `name` and an `error`."""

    name: str
    error: str


class Label(TypedDict):
    label: str
    score: float


class Labelled(Prediction):
    results: list[Label]


class Vector(Prediction):
    vector: list[float]


class Language(TypedDict):
    language: str
    name: str
    score: float


class Match(TypedDict):
    id: str | int
    score: float


class Matches(TypedDict):
    id: str | int
    matches: list[Match]


class Topic(TypedDict):
    id: int
    keywords: list[str]
    share: float
    size: int


class DocumentTopics(Prediction):
    topics: list[Match]


class Topics(Answer[DocumentTopics]):
    topics: list[Topic]


class ClassifiedTicket(Prediction):
    id: Any
    fields: dict[str, list[Label]]
    needs_review: list[str]
    out_of_scope: bool
    explanation: NotRequired[Json]


class PastTicket(TypedDict):
    score: float
    fields: dict[str, str]


class MatchedTicket(Prediction):
    id: Any
    matches: list[PastTicket]


class NearCluster(TypedDict):
    id: int
    score: float
    keywords: list[str]


class ClusteredTicket(Prediction):
    id: Any
    clusters: list[NearCluster]


class Order(TypedDict, total=False):
    material_group: str
    material: str
    quantity: float
    unit: str
    order_date: str
    due_date: str
    context: Json


class RankedSupplier(TypedDict):
    supplier: str
    supplier_name: str | None
    rank: int
    score: float
    interval: list[float]
    rating: str
    late_probability: float | None
    criteria: dict[str, Json]
    line_count: int
    reasons: list[str]


class Ranking(Answer[RankedSupplier]):
    candidate_count: int
    notes: list[str]


class SupplierHealth(Prediction):
    supplier: str
    score: float
    trend: str
    reasons: list[str]


class PredictedRow(Prediction):
    value: Any
    results: NotRequired[list[Label]]
    explanation: NotRequired[Json]


class ForecastPoint(TypedDict):
    value: float
    lower: float
    upper: float
    date: NotRequired[str]


class Forecast(Answer[ForecastPoint]):
    period: int | None
    level: float
    method: str
    backtest: Json | None
    notes: list[str]


class ChangePoint(TypedDict):
    index: int
    date: NotRequired[str]
    kind: str
    before: float
    after: float
    score: float


class ChangePoints(Answer[ChangePoint]):
    period: int | None
    notes: list[str]


class Traffic(TypedDict):
    model: str
    since: str
    versions: list[Json]


class Drift(TypedDict):
    model: str
    version: int
    status: Literal["drifted", "steady", "too_few_items", "no_reference"]
    summary: str
    items: int
    signals: list[Json]


class Trial(TypedDict):
    model: str
    version: int
    share: float
    since: str
    default: Json
    candidate: Json


class Example(TypedDict):
    id: str
    inputs: Json
    answers: Json
    file: Json | None
    key: str
    created_at: str


class InputField(TypedDict):
    name: str
    type: Literal["text", "category", "number", "date"]
    choices: list[str]


class ReachedModel(TypedDict):
    name: str
    task: str
    default_version: int | None
    deployed_versions: list[int]


class Caller(TypedDict):
    name: str
    role: Role
    models: list[ReachedModel]
