"""The requests and answers of classification and recommendation."""

from pydantic import BaseModel, Field

from sfumato.api.sap.sti.shapes import Outcome, Request
from sfumato.lifecycle.ticket_scenarios import BusinessObject

MAX_MESSAGES = 1_000

MessageId = int | float | str | None


class Content(Request):
    field: str = Field(examples=["body"])
    value: str = Field("", examples=["I cannot sign in."])


class Message(Request):
    id: MessageId = Field(None, examples=[7])
    contents: list[Content] = Field([], max_length=200)

    @property
    def ticket(self) -> dict[str, str]:
        """A field that comes twice holds both texts."""
        ticket: dict[str, str] = {}
        for content in self.contents:
            ticket[content.field] = f"{ticket.get(content.field, '')}\n{content.value}".strip()
        return ticket


class MessageRequest(Request):
    business_object: BusinessObject | None = None
    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES)


class Services(Request):
    detect_category: bool = False
    detect_language: bool = False
    detect_sentiment: bool = Field(False, description="For English only.")


class FieldThreshold(Request):
    field: str = Field(examples=["kind"])
    value: float = Field(ge=0, le=1, examples=[0.5])
    low_confidence_label: str = Field(examples=["unsure"])


class ClassifyOptions(Request):
    services: Services | None = Field(None, description="By default, category and language.")
    classification_top_k: int = Field(1, ge=1, le=20)
    classification_keyword_top_k: int = Field(0, ge=0, le=10)
    thresholds: list[FieldThreshold] = Field([], max_length=100)

    @property
    def wanted(self) -> Services:
        if self.services is None or not self.services.model_fields_set:
            return Services(detect_category=True, detect_language=True)
        return self.services


class ClassifyRequest(MessageRequest):
    options: ClassifyOptions = ClassifyOptions()


class ScoreThreshold(Request):
    value: float = Field(ge=0, le=1, examples=[0.8])
    high_confidence_label: str = "high"
    low_confidence_label: str = "low"

    def label(self, score: float) -> str:
        return self.high_confidence_label if score >= self.value else self.low_confidence_label


class RecommendOptions(Request):
    recommendation_top_k: int = Field(5, ge=1, le=100)
    threshold: ScoreThreshold | None = None


class RecommendRequest(MessageRequest):
    options: RecommendOptions = RecommendOptions()


class Result(Outcome):
    id: MessageId = Field(examples=[7])
    detected_language: str | None = Field(None, examples=["en"])


class Classification(BaseModel):
    field: str = Field(examples=["kind"])
    value: str = Field(examples=["login"])
    confidence: float = Field(examples=[0.93])
    keywords: list[tuple[str, float]] | None = None


class Sentiment(BaseModel):
    overall_score: float = Field(description="From -1 to 1.", examples=[-0.4])


class ClassifyResult(Result):
    classification: list[Classification] | None = None
    sentiment: Sentiment | None = None


class ClassifyAnswer(BaseModel):
    results: list[ClassifyResult]


class Recommendation(BaseModel):
    score: float = Field(examples=[0.42])
    solutions: list[Content]
    confidence_label: str | None = Field(None, description="Only with `threshold`.")


class RecommendResult(Result):
    recommendation: list[Recommendation] | None = None


class RecommendAnswer(BaseModel):
    results: list[RecommendResult]
