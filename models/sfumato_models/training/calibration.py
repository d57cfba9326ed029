"""Temperature scaling (Guo et al. 2017): scores that mean what they say."""

import numpy as np

from sfumato_models.runtime.numpy import softmax
from sfumato_models.runtime.tensors import Floats
from sfumato_models.training.keys import Indices

_LOWEST, _HIGHEST = 1e-3, 1e3
_HALVINGS = 16


def fit_temperature(logits: Floats, classes: Indices) -> float:
    """The divisor of held-out logits that gives the lowest cross-entropy.

    As in Platt scaling, the truth is believed only to (n + 1) / (n + 2), and the doubt falls on
    the runner-up. So ten right answers out of ten give scores near 0.92, not certainty.
    """
    truth = (np.arange(len(classes)), classes)
    rivals = logits.copy()
    rivals[truth] = -np.inf
    doubt = 1 / (len(classes) + 2)
    target = (1 - doubt) * logits[truth] + doubt * rivals.max(axis=1)
    relative = logits - target[:, None]
    low, high = _LOWEST, _HIGHEST
    for _ in range(_HALVINGS):
        middle = (low * high) ** 0.5
        too_sure = np.vdot(softmax(relative / np.float32(middle)), relative) > 0
        low, high = (middle, high) if too_sure else (low, middle)
    return float((low * high) ** 0.5)
