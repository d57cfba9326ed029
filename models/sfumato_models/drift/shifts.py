"""Says in plain words how a signal has moved. `then` and `now` are the shares of its bins."""

from collections.abc import Sequence

import numpy as np

from sfumato_models.drift.signals import EMPTY, OTHER, UNSEEN, Ranges, Signal, Values

_SUBJECTS = {
    "input": "The input {!r}",
    "prediction": "The prediction of {!r}",
    "confidence": "Confidence in {!r}",
}
_SPECIAL_BINS = {OTHER: "rare values", UNSEEN: "values unseen in training", EMPTY: "no value"}
_BINS_NAMED = 3


def describe_shift(signal: Signal, labels: Sequence[str], then: Values, now: Values) -> str:
    subject = _SUBJECTS[signal.kind].format(signal.name)
    if isinstance(signal.bins, Ranges):
        edge, has_risen = largest_gap(then, now)
        side = slice(edge + 1, -1) if has_risen else slice(edge + 1)
        was, share = then[side].sum(), now[side].sum()
        if share - was > abs(now[-1] - then[-1]):
            value = signal.bins.spell(signal.bins.edges[edge])
            how, where = ("risen", f"over {value}") if has_risen else ("fallen", f"{value} or less")
            return f"{subject} has {how}: it is {where} {_against(share, was)}."
        return f"{subject} is empty {_against(now[-1], then[-1])}."
    changes = np.abs(now - then)
    largest = np.argsort(-changes, kind="stable")[:_BINS_NAMED]
    parts = [
        f"{_SPECIAL_BINS.get(labels[at], repr(labels[at]))} {_against(now[at], then[at])}"
        for at in largest
        if changes[at] >= changes.max() / 3
    ]
    return f"{subject} has another mix: {'; '.join(parts)}."


def largest_gap(then: Values, now: Values) -> tuple[int, bool]:
    """The edge that most items have crossed, and whether upwards. The last bin is the empty one."""
    was, share = (np.cumsum(side[:-2]) / max(side[:-1].sum(), 1e-12) for side in (then, now))
    edge = int(np.abs(was - share).argmax())
    return edge, bool(share[edge] < was[edge])


def _against(share: float, was: float) -> str:
    return f"for {share:.0%} of items, against {was:.0%} in training"
