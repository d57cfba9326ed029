"""SAP's forecast and change-point calls, whose series and answers are numbers in a string."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated

import numpy as np
from fastapi import File, Form, Response, UploadFile
from pydantic import BaseModel, Field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.sap.envelopes import envelope
from sfumato.api.sap.requests import Options, parse_options, post_on
from sfumato.errors import refusing_invalid
from sfumato.serving.series import run_on_series
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.archives import unpack
from sfumato_models.inputs.documents import read_document
from sfumato_models.series.limits import MAX_HORIZON, MAX_PERIOD, MAX_VALUES
from sfumato_models.series.reading import Series, read_series

router = guarded_router("infer")

Files = Annotated[
    list[UploadFile], File(default_factory=list, description="In place of `texts`: one text file.")
]
Texts = Annotated[str, Form(description="The numbers.", examples=["3,4,3,4,3,9,8,9,9,8"])]

_MAX_SERIES = 10
_MAX_CHARACTERS = 40 * MAX_VALUES
_MISSING = ("", "na", "n/a", "null", "none")


class _Options(BaseModel):
    separator: str = Field(",", min_length=1)
    series_separator: str = Field(":", min_length=1)
    period: int | None = Field(None, ge=0, le=MAX_PERIOD)
    periods_to_forecast: int | None = Field(None, ge=1, le=MAX_HORIZON)


@post_on(router, "Forecast a series", "/ml/timeseriesforecast/inference_sync")
async def sap_forecast(
    call: Call, files: Files, texts: Texts = "", options: Options = ""
) -> Response:
    return await _answer(call, files, texts, options, _forecast)


@post_on(router, "Find where series change", "/ml/changepointdetection/inference_sync")
async def sap_change_points(
    call: Call, files: Files, texts: Texts = "", options: Options = ""
) -> Response:
    return await _answer(call, files, texts, options, _change_scores)


async def _answer(
    call: Call,
    files: list[UploadFile],
    texts: str,
    options: str,
    work: Callable[[Sequence[Series], _Options], str],
) -> Response:
    sent = parse_options(options)
    with refusing_invalid("options"):
        chosen = _Options.model_validate(sent)
    if bool(files) == bool(texts):
        raise InputError("Send the numbers as the form field `texts`, or as one file in `files`.")

    def respond() -> str:
        return work(_all_series(texts or _file_text(call, files), chosen), chosen)

    count = MAX_VALUES if files else texts.count(chosen.separator) + texts.count("\n")
    return envelope(
        call,
        [await run_on_series(call.services.scheduler, count, respond)],
        v1_keys=["response"],
        files=files,
        texts=[texts] if texts else [],
        options=sent,
    )


def _forecast(all_series: Sequence[Series], options: _Options) -> str:
    from sfumato_models.series.forecasting import forecast

    if len(all_series) > 1:
        raise InputError(f"A forecast takes one series, not {len(all_series)}.")
    horizon = options.periods_to_forecast or options.period or 1
    made = forecast(all_series[0], horizon, period=options.period or None)
    steps = zip(made.values, made.lower, made.upper, strict=True)
    return ",".join(":".join(f"{number:.10g}" for number in step) for step in steps)


def _change_scores(all_series: Sequence[Series], options: _Options) -> str:
    """For each value, whether any series changes between it and the next."""
    from sfumato_models.series.change_points import find_changes

    if len(lengths := {len(series.values) for series in all_series}) > 1:
        raise InputError(f"All series must be equally long, not {min(lengths)} and {max(lengths)}.")
    scores = [find_changes(series, period=options.period or None).scores for series in all_series]
    in_any = 1 - np.prod(1 - np.array(scores), axis=0)
    return ",".join(f"{score:.3f}" for score in [*in_any[1:], math.nan])


def _file_text(call: Call, files: list[UploadFile]) -> str:
    with unpack(call.inputs(files, call.services.settings.document_rules)) as unpacked:
        if len(unpacked.files) != 1:
            raise InputError(f"Send one file, not {len(unpacked.files):,}.")
        _check_size(unpacked.files[0].size, 0)
        return read_document(unpacked.files[0])


def _all_series(text: str, options: _Options) -> list[Series]:
    text, separator = text.strip(), options.separator
    _check_size(len(text), text.count(separator) + 1)
    parts = (
        [text] if separator == options.series_separator else text.split(options.series_separator)
    )
    if len(parts) > _MAX_SERIES:
        raise LimitError(f"There are {len(parts):,} series. The limit is {_MAX_SERIES}.")
    return [read_series(_numbers(part.strip(), separator)) for part in parts]


def _numbers(text: str, separator: str) -> list[float]:
    """Without the separator anywhere, a column of numbers is meant."""
    cells = text.removesuffix(separator).split(separator) if separator in text else text.split()
    numbers = []
    for place, cell in enumerate(map(str.strip, cells), 1):
        try:
            numbers.append(math.nan if cell.lower() in _MISSING else float(cell))
        except ValueError:
            raise InputError(
                f"Value {place:,}, {cell[:40]!r}, is not a number such as 1234.5. "
                f"The option `separator` is {separator[:10]!r}."
            ) from None
    return numbers


def _check_size(characters: int, values: int) -> None:
    if characters > _MAX_CHARACTERS or values > MAX_VALUES:
        raise LimitError(
            f"The limit is {MAX_VALUES:,} values in all, in {_MAX_CHARACTERS:,} characters."
        )
