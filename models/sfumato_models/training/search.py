"""Hyperparameter search: a quick walk, a grid, or random and Bayesian search through Optuna."""

import itertools
import logging
import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from sfumato_models.training.options import SearchOptions

logger = logging.getLogger(__name__)

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    likely: Sequence[float]
    """What the quick search walks along, the cheapest first, until the loss stops falling."""
    log: bool = True
    integer: bool = False

    def grid(self, points: int) -> list[float]:
        values = (np.geomspace if self.log else np.linspace)(self.low, self.high, points)
        rounded = (round(value) if self.integer else float(f"{value:.3g}") for value in values)
        return list(dict.fromkeys(rounded))


@dataclass(frozen=True)
class Choice:
    likely: Sequence[str | float | bool]

    def grid(self, points: int) -> Sequence[str | float | bool]:
        return self.likely


Space = Mapping[str, Range | Choice]


class Trial(BaseModel):
    settings: dict[str, Any]
    loss: float = Field(description="On validation data. The lowest wins.")
    metrics: dict[str, float]


Evaluate = Callable[[Settings], tuple[float, Mapping[str, float]]]
"""Takes settings, and returns their validation loss and any figures worth reporting."""


def search(
    space: Space,
    evaluate: Evaluate,
    options: SearchOptions,
    progress: Callable[[float], None] = lambda share: None,
    budget_s: float = math.inf,
) -> list[Trial]:
    """The trials in the order tried. No trial but the first starts after `budget_s`."""
    likely = sum(len(dimension.likely) - 1 for dimension in space.values()) + 1
    planned = likely if options.search == "quick" else options.trials
    trials: list[Trial] = []
    deadline = time.monotonic() + budget_s

    def loss_of(settings: Settings) -> float:
        if earlier := next((trial for trial in trials if trial.settings == settings), None):
            return earlier.loss
        if trials and time.monotonic() > deadline:
            raise _OutOfTimeError
        loss, metrics = evaluate(settings)
        trials.append(Trial(settings=dict(settings), loss=loss, metrics=dict(metrics)))
        logger.info("Trial %d with %s: validation loss %.4f", len(trials), dict(settings), loss)
        progress(len(trials) / planned)
        return loss

    with suppress(_OutOfTimeError):
        if options.search == "quick":
            _walk(space, loss_of)
        elif options.search == "grid":
            _try_grid(space, loss_of, options)
        else:
            _sample(space, loss_of, options)
    return trials


def best_of(trials: Sequence[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.loss)


class _OutOfTimeError(Exception):
    pass


def _first_guess(space: Space) -> dict[str, Any]:
    return {name: dimension.likely[0] for name, dimension in space.items()}


def _walk(space: Space, loss_of: Callable[[Settings], float]) -> None:
    """Improve one setting at a time."""
    best = _first_guess(space)
    lowest = loss_of(best)
    for name, dimension in space.items():
        for value in dimension.likely[1:]:
            candidate = {**best, name: value}
            if (loss := loss_of(candidate)) < lowest:
                best, lowest = candidate, loss
            elif isinstance(dimension, Range):
                break


def _try_grid(space: Space, loss_of: Callable[[Settings], float], options: SearchOptions) -> None:
    """The finest even grid that fits the number of trials, or a sample of the coarsest."""
    for points in range(options.trials, 1, -1):
        axes = [dimension.grid(points) for dimension in space.values()]
        if math.prod(map(len, axes)) <= options.trials:
            break
    grid = list(itertools.product(*axes))
    chosen = np.random.default_rng(options.seed).permutation(len(grid))[: options.trials]
    for index in sorted(chosen):
        loss_of(dict(zip(space, grid[index], strict=True)))


def _sample(space: Space, loss_of: Callable[[Settings], float], options: SearchOptions) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = (
        optuna.samplers.RandomSampler(options.seed)
        if options.search == "random"
        else optuna.samplers.TPESampler(
            seed=options.seed, n_startup_trials=max(2, options.trials // 3)
        )
    )
    study = optuna.create_study(sampler=sampler)
    study.enqueue_trial(_first_guess(space))
    for _ in range(options.trials):
        trial = study.ask()
        study.tell(trial, loss_of({name: _suggest(trial, name, space[name]) for name in space}))


def _suggest(trial: Any, name: str, dimension: Range | Choice) -> Any:
    if isinstance(dimension, Choice):
        return trial.suggest_categorical(name, dimension.likely)
    suggest = trial.suggest_int if dimension.integer else trial.suggest_float
    return suggest(name, dimension.low, dimension.high, log=dimension.log)
