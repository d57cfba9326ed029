"""What a version that predicts a column tells about itself, beyond the common report."""

from typing import Literal

from pydantic import BaseModel, Field

from sfumato_models.tables.options import ColumnType
from sfumato_models.tables.survey import LeftOut
from sfumato_models.training.report import ClassificationReport, Procedure


class UsedColumn(BaseModel):
    name: str
    type: ColumnType
    empty: float = Field(description="The share of training rows without a value.")


class Group(BaseModel):
    """Rows that are alike in one column."""

    label: str
    categories: list[str] | None = None
    lower: float | str | None = Field(None, description="Not included; a date is ISO text.")
    upper: float | str | None = Field(None, description="Included.")
    word: str | None = Field(None, description="For a text: the rows that have this word.")
    missing: bool = Field(False, description="These are the rows without a value.")
    rows: int
    share: float


class GroupEffect(Group):
    target_mean: float = Field(description="For classes, the share of the `positive` one.")
    effect: float = Field(description="`target_mean` minus that of all rows.")
    contribution: float | None = Field(
        description="The part of the prediction that the model puts down to this column, on "
        "average. Null for a group that is too rare to tell."
    )


class Influencer(BaseModel):
    column: str
    type: ColumnType
    importance: float = Field(description="Its share of all contributions. These add up to 1.")
    groups: list[GroupEffect]


class Gain(BaseModel):
    percent: int = Field(description="Of the rows, taken from the top.")
    threshold: float = Field(description="Take the rows with at least this score or value.")
    selected: float = Field(description="The share that it takes, which equal scores can raise.")
    captured: float | None = Field(
        description="Their share of all positive rows, or of the target's total."
    )
    target_mean: float = Field(description="Among them. For classes, this is the precision.")
    lift: float | None = Field(description="How many times better than taking rows by chance.")


class GroupMetrics(Group):
    metrics: dict[str, float]


class Findings(BaseModel):
    target: str
    target_mean: float = Field(description="For classes, the share of the `positive` one.")
    model: Literal["linear", "lightgbm"]
    columns: list[UsedColumn] = Field(description="What a row must hold to be predicted.")
    left_out: list[LeftOut]
    influencers: list[Influencer] = Field(description="The most important first, up to 50.")
    gains: list[Gain] = Field(description="On held-out rows, for each percent from 1 to 100.")
    group_by: str | None
    groups: list[GroupMetrics] = Field(description="On held-out rows, by the column `group_by`.")


class ClassReport(Findings, ClassificationReport):
    positive: str = Field(description="The class that gains and influencers are about.")
    auc: float | None = Field(description="With more than two classes, the mean of each one's.")

    def headline(self) -> dict[str, float]:
        return ({} if self.auc is None else {"auc": self.auc}) | super().headline()


class Miss(BaseModel):
    name: str
    value: float
    predicted: float


class RegressionEvaluation(BaseModel):
    items: int
    r2: float | None = Field(description="1 is perfect, and 0 is as good as the mean.")
    rmse: float
    mae: float
    error_interval: tuple[float, float] = Field(
        description="For 80% of the rows, the value minus its prediction lay in this range."
    )
    mistakes: list[Miss] = Field(description="The largest ones.")


class RegressionReport(Findings, Procedure, RegressionEvaluation):
    def headline(self) -> dict[str, float]:
        return self.model_dump(include={"r2", "rmse", "mae"}, exclude_none=True)
