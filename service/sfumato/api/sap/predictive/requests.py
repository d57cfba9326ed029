"""The three services' requests, and the jobs that they stand for."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from sfumato.api.sap.predictive.shapes import MAX_ID, Request, Scale
from sfumato.storage.tables import Json
from sfumato_models.analyses.tasks import MAX_OUTLIERS
from sfumato_models.dataset import ColumnSummary
from sfumato_models.inputs.column_names import find_name
from sfumato_models.series.limits import MAX_HORIZON

Columns = dict[str, ColumnSummary]

_MAX_OTHER_KEYS = 50


class VariableDescription(Request):
    variable: str
    position: int | None = Field(None, ge=0, le=MAX_ID)
    storage: str | None = None
    value: Scale | None = None
    key: int | None = Field(None, ge=0, le=MAX_ID, description="Above 0, it is an id, and skipped.")
    missing: str | None = Field(None, description="A value that stands for none, such as `99999`.")


class Analysis(Request, ABC):
    model_config = ConfigDict(extra="allow")

    __pydantic_extra__: dict[str, str | int | float | bool | list[str]]

    task: ClassVar[str]

    dataset_id: int = Field(ge=0, le=MAX_ID, examples=[1])
    target_column: str = Field(examples=["revenue"])
    variable_description: list[VariableDescription] = Field(
        [], description="Overrides the registration."
    )

    @model_validator(mode="after")
    def _refuse_weights(self) -> Self:
        """Other keys tune how SAP found its answer, while weights would ask another question."""
        others = self.model_extra or {}
        if any(key.startswith("weight") and value for key, value in others.items()):
            raise ValueError("Weights are not supported: each row counts once")
        if len(others) > _MAX_OTHER_KEYS:
            raise ValueError(f"There are {len(others):,} unknown keys")
        return self

    @abstractmethod
    def options(self, columns: Columns, scales: dict[str, Scale]) -> Json:
        """Those of the job. `scales` is what the registration says of some columns."""

    def echo(self) -> Json:
        return self.model_dump(mode="json", exclude_unset=True)

    def notes(self) -> list[str]:
        return [
            f"`{key[:50]}` is not known here, and had no effect." for key in self.model_extra or {}
        ]

    def _described(self, columns: Columns) -> dict[str, VariableDescription]:
        return {find_name(one.variable, columns): one for one in self.variable_description}

    def _common_options(self, columns: Columns) -> Json:
        described = self._described(columns).items()
        missing = {name: one.missing for name, one in described if one.missing}
        return {"target": find_name(self.target_column, columns), "missing": missing}


class TargetAnalysis(Analysis):
    target_key: int | float | bool | str | None = Field(None, description="The class of interest.")
    skipped_variables: list[str] = Field([], description="Columns not to use.")

    def options(self, columns: Columns, scales: dict[str, Scale]) -> Json:
        options, described = self._common_options(columns), self._described(columns)
        scales = scales | {name: one.value for name, one in described.items() if one.value}
        types = {name: _type(columns[name], scales[name]) for name in scales if name in columns}
        skipped = {find_name(name, columns) for name in self.skipped_variables}
        skipped |= {name for name, one in described.items() if one.key}
        return options | {
            "ignore": sorted(skipped - {options["target"]}),
            "types": {name: kind for name, kind in types.items() if kind},
            "positive": None if self.target_key is None else str(self.target_key),
        }


class InfluencerRequest(TargetAnalysis):
    task = "table-influencers"

    number_of_influencers: int = Field(0, ge=0, le=MAX_ID, description="0 for all.")
    auto_selection: bool = Field(True, description="Leave out those that contribute under 1%.")


class OutlierRequest(TargetAnalysis):
    task = "table-misses"

    number_of_outliers: int = Field(
        1000, ge=0, le=MAX_ID, description=f"0 for all, up to {MAX_OUTLIERS:,}."
    )
    number_of_reasons: int = Field(3, ge=0, le=MAX_ID)

    def options(self, columns: Columns, scales: dict[str, Scale]) -> Json:
        count = min(self.number_of_outliers or MAX_OUTLIERS, MAX_OUTLIERS)
        own = {"outliers": count, "reasons": self.number_of_reasons}
        return super().options(columns, scales) | own


class ForecastRequest(Analysis):
    task = "table-forecast"

    date_column: str = Field(examples=["day"])
    number_of_forecasts: int = Field(1, ge=1, le=MAX_HORIZON, examples=[10])
    reference_date: str | None = Field(None, description="By default, that of the last value.")
    aggregate: Literal["sum", "mean"] | None = Field(
        None, description="Not SAP's: how to join the rows of one date."
    )

    def options(self, columns: Columns, scales: dict[str, Scale]) -> Json:
        return self._common_options(columns) | {
            "date_column": self.date_column,
            "horizon": self.number_of_forecasts,
            "after": self.reference_date,
            "aggregate": self.aggregate,
        }


def _type(column: ColumnSummary, scale: Scale) -> Any:
    """Ordinal texts have no order that we could know, so they are left to be detected."""
    if scale == "nominal":
        return "category"
    if column.type == "text":
        return "number" if scale == "continuous" else None
    return column.type
