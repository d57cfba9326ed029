"""Groups points of length 1 by their direction.

Groups are first found among the leading singular vectors (latent semantic analysis), where noise
is low and restarts are cheap, and then settled among the full points.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.cluster import kmeans_plusplus
from sklearn.utils.extmath import randomized_svd

from sfumato_models.topics.model import Floats

Labels = NDArray[np.intp]

MAX_FOUND_GROUPS = 40

_SAMPLE_SIZE, _SAMPLE_PER_GROUP = 4000, 40
_MAX_DIMENSIONS = 200
_MAX_RESTARTS, _RESTARTED_GROUPS = 10, 200
_LATENT_ROUNDS, _FULL_ROUNDS = 15, 6
_SETTLED_SHARE = 0.002
# Of two or three texts, any that share a word would otherwise be closer than chance.
_SELF_SIMILARITY = 0.25
_TINY = 1e-6


def find_centres(points: csr_array, count: int, seed: int) -> Floats:
    """(n_features, count), in columns of length 1. No point may be zero."""
    sample = _sample(points, max(_SAMPLE_SIZE, _SAMPLE_PER_GROUP * count), seed)
    restarts = int(np.clip(_RESTARTED_GROUPS // count, 1, _MAX_RESTARTS))
    labels = _group(sample, count, min(2 * count, _MAX_DIMENSIONS), restarts, seed)
    if sample is not points:
        centres = _unit(_sums(sample, labels, count), axis=0)
        labels = _settle(points, (points @ centres).argmax(axis=1), count, _FULL_ROUNDS)
    return _unit(_sums(points, labels, count), axis=0)


def choose_count(points: csr_array, seed: int) -> int:
    """Split too finely, then merge groups for as long as two are more alike than chance has it.

    Chance is that of modularity (Newman and Girvan 2004), on the graph of all cosines.
    """
    sample = _sample(points, _SAMPLE_SIZE, seed)
    count = min(MAX_FOUND_GROUPS, sample.shape[0])
    labels = _group(sample, count, dimensions=count, restarts=1, seed=seed)
    sums = _sums(sample, labels, count).astype(np.float64)
    sizes = np.bincount(labels, minlength=count).astype(np.float64)
    links = sums.T @ sums - np.diag((1 - _SELF_SIMILARITY) * sizes)
    degrees = links.sum(axis=0)
    excess = links - np.outer(degrees, degrees) / degrees.sum()
    while len(sizes) > 1:
        gains = np.triu(excess / np.outer(sizes, sizes), k=1)
        kept, merged = np.unravel_index(gains.argmax(), gains.shape)
        if gains[kept, merged] <= 0:
            break
        merge = np.eye(len(sizes))
        merge[kept, merged] = 1
        merge = np.delete(merge, merged, axis=0)
        excess, sizes = merge @ excess @ merge.T, merge @ sizes
    return len(sizes)


def _sample(points: csr_array, size: int, seed: int) -> csr_array:
    if points.shape[0] <= size:
        return points
    return points[np.sort(np.random.default_rng(seed).choice(points.shape[0], size, replace=False))]


def _group(points: csr_array, count: int, dimensions: int, restarts: int, seed: int) -> Labels:
    if count in (1, points.shape[0]):
        return np.arange(points.shape[0]) % count
    random = np.random.RandomState(seed)
    left, values, _ = randomized_svd(points, dimensions, n_iter=3, random_state=random)
    latent = _unit(left * values, axis=1)
    latent = _unit(latent - latent.mean(axis=0), axis=1)
    best = max(
        (_k_means(latent, count, random) for _ in range(restarts)),
        key=lambda labels: np.linalg.norm(_sums(latent, labels, count), axis=0).sum(),
    )
    return _settle(points, best, count, _FULL_ROUNDS)


def _k_means(latent: Floats, count: int, random: np.random.RandomState) -> Labels:
    with config_context(assume_finite=True, skip_parameter_validation=True):
        centres, _ = kmeans_plusplus(latent.astype(np.float64), count, random_state=random)
    return _settle(latent, (latent @ centres.T).argmax(axis=1), count, _LATENT_ROUNDS)


def _settle(points: csr_array | Floats, labels: Labels, count: int, rounds: int) -> Labels:
    """Spherical k-means in which a point does not vote for its own group, and none is left empty.

    Among thousands of terms a text resembles itself so much that it would never move.
    """
    rows = np.arange(len(labels))
    for _ in range(rounds):
        sums = _sums(points, labels, count)
        products, squares = points @ sums, np.einsum("ij,ij->j", sums, sums)
        own = products[rows, labels]
        rest = squares[labels] - 2 * own + 1
        # A text that is a group by itself fits it perfectly.
        fit = np.where(rest > 0.01, (own - 1) / np.sqrt(np.maximum(rest, _TINY)), 1)
        cosines = products / np.sqrt(squares + _TINY)
        cosines[rows, labels] = fit + 1e-4
        previous, labels = labels, cosines.argmax(axis=1)
        _fill_empty_groups(labels, fit, count)
        if np.mean(labels != previous) <= _SETTLED_SHARE:
            break
    return labels


def _fill_empty_groups(labels: Labels, fit: Floats, count: int) -> None:
    """Each gets the point that fits worst, from a group that can spare it."""
    for empty in np.flatnonzero(np.bincount(labels, minlength=count) == 0):
        can_go = np.bincount(labels)[labels] > 1
        labels[np.where(can_go, fit, np.inf).argmin()] = empty


def _sums(points: csr_array | Floats, labels: Labels, count: int) -> Floats:
    """(n_features, count): the sum of each group's points."""
    sums: Floats = points.T @ np.eye(count, dtype=np.float32)[labels]
    return sums


def _unit(matrix: Floats, axis: int) -> Floats:
    unit: Floats = matrix / np.maximum(np.linalg.norm(matrix, axis=axis, keepdims=True), _TINY)
    return unit
