"""What the analyses answer. It imports nothing heavy."""

from pydantic import BaseModel

Cell = int | float | str | None


class Quality(BaseModel):
    power: float
    """On held-out rows, from 0 for chance to 1 for a perfect order. For classes, 2 AUC - 1."""
    margin: float
    """Of error in `power`, at 95%."""


class Group(BaseModel):
    categories: list[str] | None
    """`None` for a range, and for all categories that have no group of their own."""
    lower: float | str | None
    """Not included."""
    upper: float | str | None
    word: str | None
    missing: bool
    share: float
    target_mean: float
    effect: float
    """`target_mean` minus that of all rows."""


class Influencer(BaseModel):
    column: str
    type: str
    importance: float
    groups: list[Group]


class TargetAnswer(BaseModel):
    positive: str | None
    """For classes, the one whose share is the target."""
    quality: Quality
    left_out: dict[str, str]
    """Columns that were not asked to be ignored, each with why."""
    notes: list[str]


class Influencers(TargetAnswer):
    influencers: list[Influencer]
    excess: float
    """The mean of how far the target lies above its mean, which bounds any share * effect."""


class Outlier(BaseModel):
    cells: dict[str, Cell]
    value: str
    predicted: float
    error_bar: float
    reasons: dict[str, str]
    """The cells that led the prediction furthest from the value, by column."""


class Outliers(TargetAnswer):
    count: int
    outliers: list[Outlier]


class Step(BaseModel):
    date: str
    value: float
    lower: float
    upper: float
    actual: float | None


class Forecast(BaseModel):
    steps: list[Step]
    mape: float | None
    notes: list[str]
