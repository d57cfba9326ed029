"""k-means, and the choice of k.

Where gaps part all clusters from each other, the most such clusters are the obvious answer.
Elsewhere the silhouette (Rousseeuw 1987) decides, with a leaning to a handful.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.impute import KNNImputer
from sklearn.metrics import pairwise_distances, silhouette_score

from sfumato_models.errors import InputError
from sfumato_models.tables.clusters.space import nearest
from sfumato_models.tables.columns import Doubles
from sfumato_models.training.keys import Indices

MAX_FOUND = 20

_SEARCH_ROWS, _SILHOUETTE_ROWS = 5000, 2000
_RESTARTS, _FINAL_RESTARTS = 4, 10
_ALWAYS_TRIED, _PATIENCE = 10, 5
_SETTLING_ROUNDS = 10
_FEWEST_HANDY, _MOST_HANDY, _COST_OF_A_STEP = 3, 5, 0.015
_LEAST_SHARE, _LEAST_ROWS = 0.004, 3
# The halves of an even spread lie 1.73 of their deviations apart, and those of a bell 1.32.
_GAP = 2.0


@dataclass(frozen=True)
class Candidate:
    clusters: int
    silhouette: float
    separated: bool
    """Gaps in the numbers part each cluster from every other."""
    has_crumbs: bool
    """Some cluster has too few rows to be one."""

    @property
    def merit(self) -> float:
        steps = max(_FEWEST_HANDY - self.clusters, self.clusters - _MOST_HANDY, 0)
        return self.silhouette - _COST_OF_A_STEP * steps


class Search:
    """Works on the first points, so they must be in random order."""

    def __init__(self, points: Doubles, is_smooth: NDArray[np.bool_], seed: int) -> None:
        self._points = points
        self._sample = KNNImputer(n_neighbors=1, keep_empty_features=True).fit_transform(
            points[:_SEARCH_ROWS]
        )
        self._distances = pairwise_distances(self._sample[:_SILHOUETTE_ROWS])
        self._distinct = len(np.unique(self._sample.round(6), axis=0))
        self._is_smooth = is_smooth
        self._seed = seed

    def candidates(self, progress: Callable[[float], None]) -> list[Candidate]:
        most = min(MAX_FOUND, self._distinct, max(2, len(self._sample) // _LEAST_ROWS))
        found = []
        for count in range(2, max(most, 2) + 1):
            found.append(self.judge(self._k_means(count, _RESTARTS).labels_))
            progress(count / most)
            best = max(found, key=lambda one: one.merit)
            latest = max(one.clusters for one in found if one.separated or one is best)
            if count >= max(_ALWAYS_TRIED, latest + _PATIENCE):
                break
        return found

    def centres(self, count: int) -> Doubles:
        """(count, n_axes), settled on all points, with empty cells left out of the means."""
        centres: Doubles = self._k_means(count, _FINAL_RESTARTS).cluster_centers_
        is_known, known = ~np.isnan(self._points), np.nan_to_num(self._points)
        for _ in range(_SETTLING_ROUNDS):
            members = np.arange(count)[:, None] == nearest(self._points, centres)[0]
            counts = members.astype(np.float64) @ is_known
            centres = np.divide(members @ known, counts, out=centres, where=counts > 0)
        return centres

    def judge(self, labels: Indices) -> Candidate:
        labels = labels[: len(self._sample)]
        sizes = np.bincount(labels)
        shown = labels[:_SILHOUETTE_ROWS]
        is_defined = 1 < len(np.unique(shown)) < len(shown)
        silhouette = is_defined and silhouette_score(self._distances, shown, metric="precomputed")
        has_crumbs = sizes.min() < max(_LEAST_ROWS, _LEAST_SHARE * len(labels))
        smooth = self._sample[:, self._is_smooth]
        groups = [smooth[labels == label] for label in range(len(sizes))]
        separated = not has_crumbs and all(_has_gap(*pair) for pair in combinations(groups, 2))
        return Candidate(len(sizes), round(float(silhouette), 4), separated, bool(has_crumbs))

    def _k_means(self, count: int, restarts: int) -> KMeans:
        if count > self._distinct:
            raise InputError(
                f"The rows are too alike for {count} clusters: at most {self._distinct} differ."
            )
        return KMeans(count, n_init=restarts, random_state=self._seed).fit(self._sample)


def choose(candidates: list[Candidate]) -> int:
    sound = [one for one in candidates if not one.has_crumbs] or candidates
    best = max(sound, key=lambda one: one.merit)
    obvious = [
        one
        for one in sound
        if one.separated
        and one.silhouette > (0.5 if one.clusters > best.clusters else 0.8) * best.silhouette
    ]
    return (obvious[-1] if obvious else best).clusters


def _has_gap(first: Doubles, second: Doubles) -> bool:
    """Half of the rows give the line between two groups, and the other half is measured on it."""
    line = first[::2].mean(axis=0) - second[::2].mean(axis=0)
    one, other = first[1::2] @ line, second[1::2] @ line
    margin = 1 + 2 / np.sqrt(min(len(one), len(other)))
    spread = (first @ line).std() + (second @ line).std()
    return bool(one.mean() - other.mean() > _GAP * margin * spread)
