"""Finds the clusters of a table, and reports on them."""

import logging

import numpy as np
from threadpoolctl import threadpool_limits

from sfumato_models.dataset import Dataset
from sfumato_models.drift.reference import Column
from sfumato_models.drift.rows import write_row_reference
from sfumato_models.files import files_in
from sfumato_models.tables.clusters.centres import Candidate, Search, choose
from sfumato_models.tables.clusters.model import CLUSTERS, Cluster, Clusters
from sfumato_models.tables.clusters.profiles import describe
from sfumato_models.tables.clusters.space import assign, fit_space, place, smooth_axes
from sfumato_models.tables.preparation import PREPARATION
from sfumato_models.tables.unlabelled.rows import Rows
from sfumato_models.tables.unlabelled.tasks import ClusteringOptions
from sfumato_models.task import Trained, TrainingContext

logger = logging.getLogger(__name__)

_MAX_COORDINATES = 10_000_000
_CLEAR_SILHOUETTE = 0.5


def train(dataset: Dataset, options: ClusteringOptions, context: TrainingContext) -> Trained:
    # The steps are too small to gain from threads, whose number would change the last digits.
    with threadpool_limits(1):
        return _train(dataset, options, context)


def _train(dataset: Dataset, options: ClusteringOptions, context: TrainingContext) -> Trained:
    context.progress(0, "Reading the table")
    rows = Rows.read(dataset, options)
    space = fit_space(rows.sample, rows.sizes)
    sample = rows.sample[: _MAX_COORDINATES // sum(axes.width for axes in space)]
    points = place(space, sample)
    search = Search(points, smooth_axes(space, sample), options.seed)
    tried = []
    if options.clusters is None:
        tried = search.candidates(lambda done: context.progress(0.3 + done / 2, "Trying numbers"))
    centres = search.centres(options.clusters or choose(tried))

    context.progress(0.8, "Describing the clusters")
    labels, _ = assign(space, centres, rows.features)
    sizes = np.bincount(labels)
    largest_first = np.argsort(-sizes, kind="stable")
    centres = centres[largest_first[: np.count_nonzero(sizes)]]
    labels = largest_first.argsort()[labels]
    profiles = describe(rows.preparation.columns, space, rows.features, labels)
    found = search.judge(assign(space, centres, sample)[0])
    logger.info("Found %d clusters, with a silhouette of %.2f.", len(centres), found.silhouette)

    clusters = [
        Cluster(name=one.name, traits=[trait.text for trait in one.traits], centre=centre)
        for one, centre in zip(profiles, centres.tolist(), strict=True)
    ]
    Clusters(space=space, clusters=clusters).save(context.output_dir / CLUSTERS)
    rows.preparation.save(context.output_dir / PREPARATION)
    assigned = Column("cluster", labels, [str(number) for number in range(len(centres))])
    write_row_reference(context.output_dir, rows.preparation, rows.features, assigned)
    report = rows.report | {
        "verdict": _verdict(found),
        "clusters": [profile.model_dump(exclude_none=True) for profile in profiles],
        "tried": [{"clusters": one.clusters, "silhouette": one.silhouette} for one in tried],
        "weights": dict(zip(rows.preparation.names, (one.weight for one in space), strict=True)),
    }
    metrics = {"clusters": len(centres), "silhouette": found.silhouette}
    return Trained(files_in(context.output_dir), metrics, report)


def _verdict(found: Candidate) -> str:
    if found.separated:
        return "Gaps part each cluster from every other, so these are natural groups."
    if found.silhouette >= _CLEAR_SILHOUETTE:
        return "Most rows are clearly nearer to their own cluster than to another."
    return (
        "The clusters overlap. They are one useful way to divide the rows, and another number of "
        "clusters may serve as well."
    )
