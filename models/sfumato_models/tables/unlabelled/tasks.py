"""The tasks `table-clustering` and `table-outliers`. It imports nothing heavy."""

from pydantic import Field

from sfumato_models.dataset import Dataset, DatasetSummary
from sfumato_models.errors import InputError
from sfumato_models.tables.options import PreparationOptions, check_table
from sfumato_models.task import Task, Trained, TrainingContext


class ClusteringOptions(PreparationOptions):
    clusters: int | None = Field(
        None, ge=2, le=100, description="How many clusters. By default the number is found."
    )


class OutlierOptions(PreparationOptions):
    share: float | None = Field(
        None,
        gt=0,
        le=0.5,
        description="The share of the rows to call outliers, such as 0.01. By default, those "
        "that are odd enough, which may be none.",
    )


def _check_clustering(summary: DatasetSummary, options: ClusteringOptions) -> None:
    check_table(summary, options)
    if options.clusters and options.clusters > summary.rows:
        raise InputError(f"{summary.rows} rows are too few for {options.clusters} clusters.")


def _find_clusters(
    dataset: Dataset, options: ClusteringOptions, context: TrainingContext
) -> Trained:
    from sfumato_models.tables.clusters.training import train

    return train(dataset, options, context)


def _find_outliers(dataset: Dataset, options: OutlierOptions, context: TrainingContext) -> Trained:
    from sfumato_models.tables.outliers.training import train

    return train(dataset, options, context)


CLUSTERING = Task(ClusteringOptions, _check_clustering, _find_clusters)
OUTLIERS = Task(OutlierOptions, check_table, _find_outliers)
