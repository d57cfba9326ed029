"""Where forecasts and change points run, for every dialect."""

from collections.abc import Callable
from typing import TypeVar

from sfumato.serving.scheduler import Scheduler

R = TypeVar("R")

_LONG = 1_000


async def run_on_series(scheduler: Scheduler, value_count: int, work: Callable[[], R]) -> R:
    """Beside all other calls. Long series take seconds, so short ones do not queue behind them."""
    return await scheduler.run_huge("long series" if value_count > _LONG else "series", work)
