"""What became of each item of a call."""

from collections.abc import Callable, Sequence
from typing import Any

import orjson

from sfumato.serving.scheduler import Scheduler
from sfumato_models.errors import InputError
from sfumato_models.runtime.tensors import Floats

Outcome = orjson.Fragment | InputError
"""One item's result as finished JSON, so that a large answer is not encoded on the event loop."""


async def as_json(
    scheduler: Scheduler, results: Sequence[Floats | InputError], present: Callable[[Floats], Any]
) -> list[Outcome]:
    def encode() -> list[Outcome]:
        return [
            result
            if isinstance(result, InputError)
            else orjson.Fragment(orjson.dumps(present(result), option=orjson.OPT_SERIALIZE_NUMPY))
            for result in results
        ]

    return await scheduler.finish(len(results), encode)
