"""The best few labels of a vector of scores."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray


class ScoredLabel(TypedDict):
    label: str
    score: float


def best_labels(labels: Sequence[str], scores: NDArray[Any], top_k: int) -> list[ScoredLabel]:
    """Best first; equal scores keep the order of their labels."""
    order = np.argsort(-scores, kind="stable")[:top_k].tolist()
    return [{"label": labels[index], "score": float(scores[index])} for index in order]
