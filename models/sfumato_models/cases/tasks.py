"""The tasks `ticket-recommendation` and `ticket-clustering`."""

from pydantic import Field

from sfumato_models.dataset import Dataset
from sfumato_models.task import ColumnName, Task, Trained, TrainingContext
from sfumato_models.tickets.options import MAX_COLUMNS, TicketOptions, check_columns
from sfumato_models.topics.limits import MAX_TOPICS


class ClusteringOptions(TicketOptions):
    outputs: list[ColumnName] = Field(
        [], max_length=MAX_COLUMNS, description="The columns to keep of each group's tickets."
    )
    clusters: int | None = Field(
        None, ge=1, le=MAX_TOPICS, description="How many groups. By default the data decides."
    )


def _index(dataset: Dataset, options: TicketOptions, context: TrainingContext) -> Trained:
    from sfumato_models.cases.training import train_recommender

    return train_recommender(dataset, options, context)


def _group(dataset: Dataset, options: ClusteringOptions, context: TrainingContext) -> Trained:
    from sfumato_models.cases.training import train_clusters

    return train_clusters(dataset, options, context)


RECOMMENDATION = Task(TicketOptions, check_columns, _index)
CLUSTERING = Task(ClusteringOptions, check_columns, _group)
