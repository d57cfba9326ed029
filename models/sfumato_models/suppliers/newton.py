"""Logistic regression on sparse indicators, by Newton's method with conjugate gradients.

One indicator covers three lines and the next a million. That slows the general solver in
`training` severalfold, whereas here the Hessian's diagonal preconditions it away.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit, logit

from sfumato_models.suppliers.arrays import Mask, Numbers

_MAX_STEPS, _MAX_HALVINGS, _MAX_INNER_STEPS = 30, 10, 50
_INNER_TOLERANCE = 0.1
_SETTLED = 1e-5


def fit_effects(
    features: sparse.csr_array, truth: Mask, weights: Numbers, spreads: Numbers
) -> Numbers:
    """The most probable effects, under independent normal priors. Column 0 is the bias."""
    weights, precision = weights.astype(np.float32), (spreads**-2.0).astype(np.float32)
    squares, signs = features.power(2).T, np.where(truth, -1, 1).astype(np.float32)

    def loss(effects: Numbers) -> tuple[float, Numbers]:
        logits = features @ effects
        misfit = (weights * np.logaddexp(0, signs * logits)).sum(dtype=float)
        return float(misfit + precision @ effects**2 / 2), logits

    effects: Numbers = np.zeros(len(spreads), np.float32)
    effects[0] = logit((weights @ truth + 0.5) / (weights.sum() + 1))
    current, logits = loss(effects)
    for _ in range(_MAX_STEPS):
        chances = expit(logits)
        gradient = features.T @ (weights * (chances - truth)) + precision * effects
        curvature = weights * chances * (1 - chances)
        step = _solve(features, curvature, precision, squares @ curvature, gradient)
        previous = current
        for _ in range(_MAX_HALVINGS):
            current, logits = loss(effects - step)
            if current <= previous:
                effects = effects - step
                break
            step /= 2
        if previous - current < _SETTLED * previous:
            break
    return effects


def _solve(
    features: sparse.csr_array,
    curvature: Numbers,
    precision: Numbers,
    diagonal: Numbers,
    gradient: Numbers,
) -> Numbers:
    shape, transposed = (len(gradient), len(gradient)), features.T
    hessian = LinearOperator(
        shape, lambda v: transposed @ (curvature * (features @ v)) + precision * v, dtype=np.float32
    )
    scaling = LinearOperator(shape, lambda v: v / (diagonal + precision), dtype=np.float32)
    step: Numbers = cg(
        hessian, gradient, rtol=_INNER_TOLERANCE, maxiter=_MAX_INNER_STEPS, M=scaling
    )[0]
    return step
