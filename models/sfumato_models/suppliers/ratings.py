"""Excellent, Good or Non-Performing for each order line: by rules, learned, or clustered."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import list_names, name_key
from sfumato_models.suppliers.arrays import Codes, Labels, Numbers, mean_by
from sfumato_models.suppliers.judging import Judged
from sfumato_models.suppliers.measures import DEVIATIONS
from sfumato_models.suppliers.options import RATINGS, Rating, SupplierOptions

if TYPE_CHECKING:
    from sklearn.tree import DecisionTreeClassifier

UNRATED, NON_PERFORMING, GOOD, EXCELLENT = -1, 0, 1, 2

_SPELLINGS: dict[str, Rating] = {
    **{name_key(rating): rating for rating in RATINGS},
    "a": "Excellent",
    "b": "Good",
    "c": "Non-Performing",
    "poor": "Non-Performing",
    "bad": "Non-Performing",
}
_SEVERE_SCORE = 0.25
_LARGEST_SAMPLE = 100_000
_TREE_DEPTH = 5
_FEWEST_FOR_CHECK = 40


@dataclass(frozen=True, slots=True)
class LineRatings:
    source: Literal["rules", "learned", "clustering"]
    codes: Codes
    """Indices into RATINGS, or UNRATED."""
    details: dict[str, Any]


def rate_lines(given: Labels, judged: Judged, options: SupplierOptions) -> LineRatings:
    if options.ratings == "auto" and given.codes.any():
        return _learned(_read_ratings(given, options), judged, options.seed)
    if options.ratings == "clustering":
        return _clustered(judged, options.seed)
    return LineRatings("rules", _by_rules(judged), {})


def cluster_bounds(scores: Numbers, seed: int) -> tuple[float, float] | None:
    """The two scores at which three clusters of suppliers meet."""
    centres = _three_centres(scores[:, None], seed)
    if centres is None:
        return None
    low, middle, high = centres[:, 0].tolist()
    return (low + middle) / 2, (middle + high) / 2


def _by_rules(judged: Judged) -> Codes:
    misses = judged.misses
    criteria_missed = misses[:, :3].sum(axis=1) + misses[:, 3:].any(axis=1)
    is_bad = (criteria_missed > 1) | (judged.scores <= _SEVERE_SCORE).any(axis=1)
    conditions = [~judged.is_judged, is_bad, criteria_missed > 0]
    return np.select(conditions, [UNRATED, NON_PERFORMING, GOOD], EXCELLENT)


def _read_ratings(given: Labels, options: SupplierOptions) -> Codes:
    given = given.sorted()
    meanings = _SPELLINGS | {name_key(text): to for text, to in options.rating_labels.items()}
    if unknown := [text for text in given.values[1:] if name_key(text) not in meanings]:
        raise InputError(
            f"The rating column holds {list_names(unknown)}. Map each to Excellent, Good or "
            'Non-Performing in the option `rating_labels`, or set `ratings` to "rules".'
        )
    return given.map(lambda text: RATINGS.index(meanings[name_key(text)]) if text else UNRATED)


def _learned(given: Codes, judged: Judged, seed: int) -> LineRatings:
    """A small decision tree, so that the buyer can read what was learned. Given ratings stand."""
    examples = np.flatnonzero((given != UNRATED) & judged.is_judged)
    if not len(examples):
        return LineRatings("rules", np.where(given == UNRATED, _by_rules(judged), given), {})
    examples = examples[np.argsort(-judged.age[examples], kind="stable")][-_LARGEST_SAMPLE:]
    features = np.nan_to_num(judged.deviations)
    details: dict[str, Any] = {"rated_by_user": int((given != UNRATED).sum())}
    if len(examples) >= _FEWEST_FOR_CHECK:
        earlier, latest = np.split(examples, [len(examples) * 3 // 4])
        guessed = _tree(features[earlier], given[earlier], seed).predict(features[latest])
        details["accuracy_on_latest_quarter"] = float((guessed == given[latest]).mean())
        details["commonest_rating_share"] = float(np.bincount(given[latest]).max() / len(latest))
    tree = _tree(features[examples], given[examples], seed)
    details["rules"] = list(_describe(tree, 0, ()))
    guessed = np.where(judged.is_judged, tree.predict(features), UNRATED)
    return LineRatings("learned", np.where(given == UNRATED, guessed, given), details)


def _tree(features: Numbers, ratings: Codes, seed: int) -> "DecisionTreeClassifier":
    from sklearn.tree import DecisionTreeClassifier

    # A split must put right about one line in 500, and more than a lone one.
    gain = max(0.002, min(0.02, 2 / len(ratings)))
    tree = DecisionTreeClassifier(
        max_depth=_TREE_DEPTH, min_impurity_decrease=gain, random_state=seed
    )
    return tree.fit(features, ratings)


def _describe(tree: "DecisionTreeClassifier", node: int, path: tuple[str, ...]) -> Iterator[str]:
    nodes = tree.tree_
    if nodes.children_left[node] < 0:
        rating = RATINGS[tree.classes_[nodes.value[node].argmax()]]
        yield f"{' and '.join(path) or 'always'}: {rating} ({nodes.n_node_samples[node]} lines)"
        return
    name, bound = DEVIATIONS[nodes.feature[node]], nodes.threshold[node]
    yield from _describe(tree, nodes.children_left[node], (*path, f"{name} <= {bound:.3g}"))
    yield from _describe(tree, nodes.children_right[node], (*path, f"{name} > {bound:.3g}"))


def _clustered(judged: Judged, seed: int) -> LineRatings:
    measures = np.flatnonzero(~np.isnan(judged.scores).all(axis=0))
    cells = np.ix_(np.flatnonzero(judged.is_judged), measures)
    scores = judged.scores[cells]
    points = np.where(np.isnan(scores), np.nanmean(scores, axis=0), scores)
    centres = _three_centres(points, seed)
    if centres is None:
        note = "The lines are too alike to form three clusters, so the rules were used."
        return LineRatings("rules", _by_rules(judged), {"note": note})
    nearest = np.argmin([((points - centre) ** 2).sum(axis=1) for centre in centres], axis=0)
    codes = np.full(len(judged.scores), UNRATED)
    codes[judged.is_judged] = nearest
    means = np.nan_to_num([mean_by(nearest, column, 3) for column in judged.deviations[cells].T])
    names = [DEVIATIONS[measure] for measure in measures]
    clusters = {
        rating: dict(zip(names, cluster, strict=True))
        for rating, cluster in zip(RATINGS, means.T.round(4).tolist(), strict=True)
    }
    return LineRatings("clustering", codes, {"cluster_means": clusters})


def _three_centres(points: Numbers, seed: int) -> Numbers | None:
    """Worst first."""
    from sklearn.cluster import KMeans

    sample = np.random.default_rng(seed).permutation(points)[:_LARGEST_SAMPLE]
    distinct, counts = np.unique(sample.round(3), axis=0, return_counts=True)
    if len(distinct) < len(RATINGS):
        return None
    clusters = KMeans(len(RATINGS), n_init=5, random_state=seed).fit(distinct, sample_weight=counts)
    centres: Numbers = clusters.cluster_centers_
    return centres[np.argsort(centres.sum(axis=1))]
