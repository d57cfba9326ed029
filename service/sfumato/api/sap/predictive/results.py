"""The analyses' answers in SAP's shapes."""

from typing import Any, Self

from pydantic import Field

from sfumato.api.sap.predictive.requests import Analysis, InfluencerRequest
from sfumato.api.sap.predictive.shapes import Shape
from sfumato_models.analyses import answers

_LEAST_CONTRIBUTION = 0.01
_TRUSTED_CONFIDENCE = 0.95


class ServiceResult(Shape):
    parameters: dict[str, Any] = Field(description="The request.")
    notes: list[str] = Field(description="Not SAP's: what was done to the input.")


class Performance(Shape):
    predictive_power: float
    prediction_confidence: float
    quality_rating: int
    confidence_indicator: int


class Excluded(Shape):
    variable: str
    reason: str


class TargetResult(ServiceResult):
    model_performance: Performance
    excluded_variables: list[Excluded]
    target_key: str | None = Field(description="Not SAP's: the class that figures are about.")


class GroupDefinition(Shape):
    categories: list[str] | None = None
    lower_bound: float | str | None = None
    lower_bound_included: int | None = None
    higher_bound: float | str | None = None
    higher_bound_included: int | None = None
    kxmissing_included: int = 0


class InfluencerGroup(Shape):
    group: str
    group_definition: GroupDefinition
    frequency: float
    target_mean: float
    normal_profit: float
    significance: float


class KeyInfluencer(Shape):
    variable: str
    contribution: float
    groups: list[InfluencerGroup]


class InfluencerResult(TargetResult):
    influencers: list[KeyInfluencer]

    @classmethod
    def of(cls, stored: bytes, request: InfluencerRequest) -> Self:
        answer = answers.Influencers.model_validate_json(stored)
        least = _LEAST_CONTRIBUTION if request.auto_selection else 0
        influencers = [
            KeyInfluencer(
                variable=one.column,
                contribution=one.importance,
                groups=[_group(group, one.type, answer.excess) for group in one.groups],
            )
            for one in answer.influencers[: request.number_of_influencers or None]
            if one.importance >= least or request.number_of_influencers
        ]
        return cls(**_target_fields(answer, request), influencers=influencers)


class OutlierReason(Shape):
    variable: str
    value: str


class Outlier(Shape):
    data_point: dict[str, Any]
    predicted_value: float
    real_value: str
    error_bar: float
    reasons: list[OutlierReason]


class OutlierResult(TargetResult):
    number_of_outliers: int = Field(description="All that were found, listed or not.")
    outliers: list[Outlier]

    @classmethod
    def of(cls, stored: bytes, request: Analysis) -> Self:
        answer = answers.Outliers.model_validate_json(stored)
        outliers = [
            Outlier(
                data_point=one.cells,
                predicted_value=one.predicted,
                real_value=one.value,
                error_bar=one.error_bar,
                reasons=[OutlierReason(variable=k, value=v) for k, v in one.reasons.items()],
            )
            for one in answer.outliers
        ]
        fields = _target_fields(answer, request)
        return cls(**fields, number_of_outliers=answer.count, outliers=outliers)


class ForecastStep(Shape):
    date: str
    forecast_value: float
    error_bar_lower_bound: float
    error_bar_higher_bound: float
    real_value: float | None = Field(None, exclude_if=lambda value: value is None)


class ForecastPerformance(Shape):
    mape: float | None = Field(description="Null if the series is too short for a back-test.")
    quality_rating: int


class ForecastResult(ServiceResult):
    forecasts: list[ForecastStep]
    model_performance: ForecastPerformance

    @classmethod
    def of(cls, stored: bytes, request: Analysis) -> Self:
        answer = answers.Forecast.model_validate_json(stored)
        steps = [
            ForecastStep(
                date=step.date,
                forecast_value=step.value,
                error_bar_lower_bound=step.lower,
                error_bar_higher_bound=step.upper,
                real_value=step.actual,
            )
            for step in answer.steps
        ]
        rating = 0 if answer.mape is None else _rating(1 - answer.mape)
        return cls(
            parameters=request.echo(),
            notes=request.notes() + answer.notes,
            forecasts=steps,
            model_performance=ForecastPerformance(mape=answer.mape, quality_rating=rating),
        )


def _target_fields(answer: answers.TargetAnswer, request: Analysis) -> dict[str, Any]:
    confidence = 1 - answer.quality.margin
    return {
        "parameters": request.echo(),
        "notes": request.notes() + answer.notes,
        "model_performance": Performance(
            predictive_power=round(answer.quality.power, 4),
            prediction_confidence=round(confidence, 4),
            quality_rating=_rating(answer.quality.power),
            confidence_indicator=int(confidence >= _TRUSTED_CONFIDENCE),
        ),
        "excluded_variables": [Excluded(variable=k, reason=v) for k, v in answer.left_out.items()],
        "target_key": answer.positive,
    }


def _rating(goodness: float) -> int:
    """From 0 to 5, a step for each fifth. That fits the figures in SAP's published answers."""
    return min(int(5 * goodness) + 1, 5) if goodness > 0 else 0


def _group(group: answers.Group, column_type: str, excess: float) -> InfluencerGroup:
    if group.missing:
        name, definition = "{KxMissing}", GroupDefinition(categories=[], kxmissing_included=1)
    elif column_type == "category" or group.word:
        categories = [group.word] if group.word else group.categories or ["KxOther"]
        name, definition = f"{{{';'.join(categories)}}}", GroupDefinition(categories=categories)
    else:
        name = f"]{_bound(group.lower, '-inf')} ; {_bound(group.upper, '+inf')}]"
        definition = GroupDefinition(
            lower_bound=group.lower,
            lower_bound_included=0,
            higher_bound=group.upper,
            higher_bound_included=int(group.upper is not None),
        )
    return InfluencerGroup(
        group=name,
        group_definition=definition,
        frequency=group.share,
        target_mean=group.target_mean,
        normal_profit=group.effect,
        significance=group.share * group.effect / excess,
    )


def _bound(bound: float | str | None, otherwise: str) -> str:
    return f"{bound:.10g}" if isinstance(bound, float) else bound or otherwise
