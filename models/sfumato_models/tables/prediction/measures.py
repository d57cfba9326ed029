"""How good the outputs for held-out rows are: AUC, R², and what taking the top rows gains."""

from dataclasses import dataclass

import numpy as np

from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.prediction.report.fields import Gain
from sfumato_models.tables.prediction.target import Target
from sfumato_models.training.keys import Indices
from sfumato_models.training.metrics import auc


@dataclass(frozen=True)
class HeldOut:
    """The outputs of models that had not trained on these rows."""

    rows: Indices
    outputs: Doubles

    def __add__(self, other: "HeldOut") -> "HeldOut":
        return HeldOut(
            np.append(self.rows, other.rows), np.concatenate([self.outputs, other.outputs])
        )

    def __getitem__(self, places: Indices) -> "HeldOut":
        return HeldOut(self.rows[places], self.outputs[places])

    def amounts(self, target: Target) -> Doubles:
        """The predictions of `target.amounts`."""
        return self.outputs[:, target.positive] if target.labels else self.outputs


def metrics_of(held_out: HeldOut, target: Target) -> dict[str, float]:
    """Without those that the rows leave undefined, such as the AUC of one class."""
    truth, outputs = target.values[held_out.rows], held_out.outputs
    metrics: dict[str, float | None]
    if target.labels:
        places = range(len(target.labels) == 2, len(target.labels))
        each = [auc(outputs[:, place], truth == place) for place in places]
        known = [one for one in each if one is not None]
        metrics = {
            "accuracy": np.mean(outputs.argmax(axis=1) == truth),
            "auc": sum(known) / len(known) if known else None,
        }
    else:
        squared = np.mean((outputs - truth) ** 2)
        metrics = {
            "r2": 1 - squared / truth.var() if np.ptp(truth) and truth.var() else None,
            "rmse": squared**0.5,
            "mae": np.abs(outputs - truth).mean(),
        }
    metrics["target_mean"] = target.amounts[held_out.rows].mean()
    metrics["predicted_mean"] = held_out.amounts(target).mean()
    return {name: float(value) for name, value in metrics.items() if value is not None}


def gains(scores: Doubles, amounts: Doubles) -> list[Gain]:
    """Shares of the total mean nothing where amounts can be negative."""
    order = np.argsort(-scores, kind="stable")
    scores, totals = scores[order], amounts[order].cumsum()
    has_shares = totals[-1] > 0 and amounts.min() >= 0
    points = []
    for percent in range(1, 101):
        threshold = scores[-(-percent * len(scores) // 100) - 1]
        taken = int(np.searchsorted(-scores, -threshold, side="right"))
        selected = taken / len(scores)
        captured = totals[taken - 1] / totals[-1] if has_shares else None
        points.append(
            Gain(
                percent=percent,
                threshold=threshold,
                selected=selected,
                captured=captured,
                target_mean=totals[taken - 1] / taken,
                lift=None if captured is None else captured / selected,
            )
        )
    return points
