"""Multinomial logistic regression by L-BFGS (Nocedal and Wright, chapter 7), in float32.

It minimises what scikit-learn's `LogisticRegression` does, and is faster for three reasons.
Features are centred implicitly, which removes the worst-conditioned direction and leaves sparse
ones sparse. Logits are linear in the step, so the line search never touches the features.
And a fit can start from the head of a neighbouring `c`.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import saxpy

from sfumato_models.runtime.tensors import Floats
from sfumato_models.training.head import LinearHead
from sfumato_models.training.keys import Indices
from sfumato_models.training.matrices import Matrix

_HISTORY_BYTES = 192 << 20
_STEPS_TO_JUDGE_PROGRESS = 3
_NEGLIGIBLE_LOSS = 0.1
_LINE_SEARCH_STEPS = 12
_FLAT_ENOUGH = 0.2
_LOWEST_LOGIT = -40  # smaller probabilities become subnormal numbers, which are slow


def fit_head(
    features: Matrix,
    classes: Indices,
    labels: Sequence[str],
    c: float,
    *,
    sample_weights: Floats | None = None,
    start: LinearHead | None = None,
    tolerance: float = 1e-3,
    max_iterations: int = 300,
) -> LinearHead:
    """Minimise `c * summed cross-entropy + |weights|² / 2`. `classes` index `labels`.

    It stops once three steps together lower the loss by less than the share `tolerance`.
    """
    problem = _Problem(features, classes, labels, c, sample_weights, start)
    pairs = int(np.clip(_HISTORY_BYTES // (2 * problem.point.nbytes), 3, 10))
    history: deque[_Pair] = deque(maxlen=pairs)
    losses = deque([problem.loss()], maxlen=_STEPS_TO_JUDGE_PROGRESS + 1)
    gradient = problem.gradient()
    for _ in range(max_iterations):
        step = _direction(gradient, history)
        if not problem.advance(step, slope=_dot(step, gradient)):
            break
        losses.append(problem.loss())
        stalled = losses[0] - losses[-1] < tolerance * max(losses[-1], _NEGLIGIBLE_LOSS)
        if stalled and len(losses) == losses.maxlen:
            break
        previous, gradient = gradient, problem.gradient()
        change = np.subtract(gradient, previous, out=previous)
        if (curvature := _dot(step, change)) > 0:
            history.append(_Pair(step, change, curvature))
    return problem.head()


class _Pair(NamedTuple):
    step: Floats
    change: Floats
    curvature: float


def _dot(left: Floats, right: Floats) -> float:
    return float(np.vdot(left, right))


def _add_scaled(target: Floats, factor: float, addend: Floats) -> None:
    saxpy(addend.reshape(-1), target.reshape(-1), a=factor)


def _direction(gradient: Floats, history: Sequence[_Pair]) -> Floats:
    """The two-loop recursion."""
    direction = -gradient
    shares = []
    for pair in reversed(history):
        shares.append(_dot(pair.step, direction) / pair.curvature)
        _add_scaled(direction, -shares[-1], pair.change)
    if history:
        direction *= history[-1].curvature / _dot(history[-1].change, history[-1].change)
    for pair, share in zip(history, reversed(shares), strict=True):
        _add_scaled(direction, share - _dot(pair.change, direction) / pair.curvature, pair.step)
    return direction


class _Problem:
    """The loss at `point`: the weights of the centred features, with the bias as a last row."""

    def __init__(
        self,
        features: Matrix,
        classes: Indices,
        labels: Sequence[str],
        c: float,
        sample_weights: Floats | None,
        start: LinearHead | None,
    ) -> None:
        self._features = features
        self._transposed = features.T
        self._labels = tuple(labels)
        self._truth = (np.arange(len(classes)), classes)
        weights = np.ones(len(classes)) if sample_weights is None else sample_weights
        self._shares = (weights / weights.sum()).astype(np.float32)
        self._penalty = 1 / (c * float(weights.sum()))
        self._bias_scale = self._typical_spread()
        self.point = np.zeros((features.shape[1] + 1, len(labels)), np.float32)
        if start is None:
            prior = np.bincount(classes, self._shares, len(labels)) + 1e-3 / len(classes)
            logits = np.tile(np.log(prior).astype(np.float32), (len(classes), 1))
        else:
            self.point[:-1] = start.weights
            logits = start.logits(features)
        self.point[-1] = self._shares @ logits / self._bias_scale
        self._move_to(logits)

    def loss(self) -> float:
        likelihoods = self._probabilities[self._truth]
        cross_entropy = -_dot(self._shares, np.log(likelihoods))
        return cross_entropy + self._penalty * _dot(self.point[:-1], self.point[:-1]) / 2

    def gradient(self) -> Floats:
        errors = self._probabilities.copy()
        errors[self._truth] -= 1
        mean_error = self._shares @ errors
        errors -= mean_error
        errors *= self._shares[:, None]
        gradient = np.empty_like(self.point)
        gradient[:-1] = self._transposed @ errors
        _add_scaled(gradient[:-1], self._penalty, self.point[:-1])
        gradient[-1] = mean_error * self._bias_scale
        return gradient

    def advance(self, step: Floats, slope: float) -> bool:
        """Scale `step` in place to near the lowest loss along it, and take it if it descends."""
        if slope > -1e-14:
            return False
        shift = self._centred(self._features @ step[:-1]) + step[-1] * self._bias_scale
        step *= self._search_line(step[:-1], shift, slope)
        self.point += step
        return True

    def head(self) -> LinearHead:
        weights = self.point[:-1]
        bias = self.point[-1] * self._bias_scale - self._shares @ (self._features @ weights)
        return LinearHead(self._labels, weights, bias.astype(np.float32))

    def _search_line(self, step: Floats, shift: Floats, first_slope: float) -> float:
        """Newton's method on the slope, kept inside a bracket. Leaves the logits at the result."""
        origin = self._logits
        penalty_slope = self._penalty * _dot(self.point[:-1], step)
        penalty_curvature = self._penalty * _dot(step, step)
        true_shift = _dot(self._shares, shift[self._truth])
        low, high, length = 0.0, np.inf, 1.0
        for attempts_left in reversed(range(_LINE_SEARCH_STEPS)):
            self._move_to(origin + np.float32(length) * shift)
            mean = np.einsum("ij,ij->i", self._probabilities, shift)
            slope = _dot(self._shares, mean) - true_shift
            slope += penalty_slope + length * penalty_curvature
            if abs(slope) <= -_FLAT_ENOUGH * first_slope or not attempts_left:
                break
            low, high = (length, high) if slope < 0 else (low, length)
            spread = np.einsum("ij,ij,ij->i", self._probabilities, shift, shift) - mean**2
            curvature = max(_dot(self._shares, spread), 0) + penalty_curvature + 1e-30
            newton = min(length - slope / curvature, 100 * length)
            length = newton if low < newton < high else low + (high - low) / 3
        return length

    def _move_to(self, logits: Floats) -> None:
        self._logits = logits
        powers = logits - logits.max(axis=1, keepdims=True)
        np.exp(np.maximum(powers, _LOWEST_LOGIT, out=powers), out=powers)
        powers /= powers.sum(axis=1, keepdims=True)
        self._probabilities: Floats = powers

    def _centred(self, products: Floats) -> Floats:
        centred: Floats = products - self._shares @ products
        return centred

    def _typical_spread(self) -> float:
        """The features' deviation along a telling direction. The bias gets a column as wide."""
        probe = np.random.default_rng(0).standard_normal((len(self._shares), 1), np.float32)
        direction = self._transposed @ (self._centred(probe) * self._shares[:, None])
        projected = self._centred(self._features @ direction)[:, 0]
        variance = _dot(self._shares, projected**2) / max(_dot(direction, direction), 1e-30)
        return max(float(np.sqrt(variance)), 1e-3)
