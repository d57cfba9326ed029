"""Whether recent counts differ from those of training by more than chance, and by enough."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from sfumato_models.drift.shifts import describe_shift, largest_gap
from sfumato_models.drift.signals import Kind, Ranges, Signal, Values

FEWEST_ITEMS = 30
LIMIT = 0.1
"""The distance from which a shift matters, as is customary for the population stability index."""

_LEAP = 0.1
_FALSE_ALARMS = 0.01
_DRAWS = 400
_MOST_DEALT = 10**8


@dataclass(frozen=True)
class Bin:
    label: str
    training: float
    recent: float


@dataclass(frozen=True)
class Finding:
    name: str
    kind: Kind
    drifted: bool
    distance: float
    """From 0 to 4, less what chance alone gives samples of these sizes."""
    message: str | None
    bins: list[Bin]


def compare(signals: Sequence[Signal], recent: Mapping[str, Mapping[str, int]]) -> list[Finding]:
    """Drifted signals first, the furthest first. The chance of a false alarm is for all at once."""
    clear_from = NormalDist().inv_cdf(1 - _FALSE_ALARMS / max(len(signals), 1))
    findings = [_compare(signal, recent.get(signal.key, {}), clear_from) for signal in signals]
    return sorted(findings, key=lambda finding: -finding.distance if finding.drifted else 0)


def _compare(signal: Signal, counts: Mapping[str, int], clear_from: float) -> Finding:
    labels = list(dict.fromkeys(signal.bins.labels))
    training, recent = (
        np.array([side.get(label, 0) for label in labels]) for side in (signal.training, counts)
    )
    then, now = (side / max(side.sum(), 1) for side in (training, recent))
    distance, clearness = _beyond_chance(training, recent)
    drifted = (
        int(recent.sum()) >= FEWEST_ITEMS
        and (distance >= LIMIT or _has_leapt(signal, then, now))
        and clearness >= clear_from
        and _is_a_worry(signal, then, now)
    )
    return Finding(
        signal.name,
        signal.kind,
        drifted,
        round(distance, 3),
        describe_shift(signal, labels, then, now) if drifted else None,
        [
            Bin(label, was, share)
            for label, was, share in zip(labels, then.tolist(), now.tolist(), strict=True)
            if was or share
        ],
    )


def _beyond_chance(training: Values, recent: Values) -> tuple[float, float]:
    """By how much, and by how many standard deviations, the distance exceeds that of chance.

    Bins are often too thin for the chi-squared table, so chance deals the same items out afresh.
    The cube root makes such a distance nearly normal (Wilson and Hilferty 1931).
    """
    training, recent = (side // (side.sum() // _MOST_DEALT + 1) for side in (training, recent))
    pooled = (training + recent)[training + recent > 0]
    if not training.any() or not recent.any() or len(pooled) < 2:
        return 0, 0
    dealt = np.random.default_rng(0).multivariate_hypergeometric(pooled, recent.sum(), _DRAWS)
    chance = _distance(dealt, pooled - dealt)
    found, roots = _distance(training, recent), np.cbrt(chance)
    clearness = (np.cbrt(found) - roots.mean()) / max(roots.std(), 1e-9)
    return max(float(found - chance.mean()), 0), float(clearness)


def _distance(first: Values, second: Values) -> Values:
    """The symmetric chi-squared distance: like the stability index, but finite for empty bins."""
    one, other = (counts / counts.sum(axis=-1, keepdims=True) for counts in (first, second))
    distance: Values = (2 * (one - other) ** 2 / np.maximum(one + other, 1e-12)).sum(axis=-1)
    return distance


def _has_leapt(signal: Signal, then: Values, now: Values) -> bool:
    """A class that gains or loses a tenth of all answers matters, though the distance be small."""
    return signal.kind == "prediction" and bool(np.abs(now - then).max() >= _LEAP)


def _is_a_worry(signal: Signal, then: Values, now: Values) -> bool:
    if signal.worry == "either" or not isinstance(signal.bins, Ranges):
        return True
    _, has_risen = largest_gap(then, now)
    return has_risen == (signal.worry == "rise")
