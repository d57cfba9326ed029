"""What a buyer can set when training."""

from datetime import date
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

from sfumato_models.task import ColumnName, TaskOptions

Criterion = Literal["delivery", "quantity", "quality", "price"]
CRITERIA: tuple[Criterion, ...] = get_args(Criterion)

Rating = Literal["Non-Performing", "Good", "Excellent"]
RATINGS: tuple[Rating, ...] = get_args(Rating)

Role = Literal[
    "order_id",
    "item",
    "schedule_line",
    "supplier",
    "supplier_name",
    "material_group",
    "material",
    "order_date",
    "due_date",
    "delivery_date",
    "ordered_quantity",
    "received_quantity",
    "rejected_quantity",
    "unit_price",
    "invoiced_price",
    "price_per",
    "currency",
    "unit",
    "deleted",
    "delivery_complete",
    "return_item",
    "rating",
]

ROLES: tuple[Role, ...] = get_args(Role)

Weight = Annotated[float, Field(ge=0, le=1e6)]
Share = Annotated[float, Field(ge=0, le=1)]
Days = Annotated[int, Field(ge=0, le=3650)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Weights(Strict):
    """Only the ratios matter. A criterion that is not named has no weight."""

    delivery: Weight = 0
    quantity: Weight = 0
    quality: Weight = 0
    price: Weight = 0

    @model_validator(mode="after")
    def _not_all_zero(self) -> Self:
        if not any(getattr(self, criterion) for criterion in CRITERIA):
            raise ValueError(f"Give a weight above 0 to one of {', '.join(CRITERIA)}.")
        return self


class Tolerances(Strict):
    """How far a line may be off and still count as met. A share of 0.05 is 5%."""

    late_days: Days = 0
    early_days: Days | None = Field(None, description="By default, early is on time.")
    under_delivery: Share = 0.01
    over_delivery: Share = 0.1
    rejected: Share = 0
    invoice: Share = Field(0.01, description="Above the order price.")
    price: Share = Field(0.05, description="Above other suppliers; used to rate a line.")


class SupplierOptions(TaskOptions):
    columns: dict[Role, ColumnName] = Field({}, description="Role to column name.")
    context: list[ColumnName] = Field(
        [], max_length=20, description="Further columns, known when ordering, that bear on delay."
    )
    weights: Weights = Weights(delivery=0.35, quantity=0.15, quality=0.3, price=0.2)
    tolerances: Tolerances = Tolerances()
    today: date | None = Field(None, description="By default the latest order or receipt date.")
    exchange_rates: dict[str, Annotated[float, Field(ge=1e-9, le=1e9)]] = Field(
        {}, description="The value of one unit of each currency in a common one."
    )
    half_life_days: float | None = Field(
        None,
        ge=7,
        le=36_500,
        description="The age at which a line counts half in the scores. By default it is learned.",
    )
    ratings: Literal["auto", "rules", "clustering"] = Field(
        "auto", description="`auto` learns from a `rating` column, and without one uses rules."
    )
    rating_labels: dict[str, Rating] = Field(
        {}, description="What the values of the `rating` column stand for."
    )
