"""The tasks `ticket-classification` and `text-classification`."""

from sfumato_models.dataset import Dataset, DatasetSummary
from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import find_name
from sfumato_models.task import Task, Trained, TrainingContext
from sfumato_models.tickets.options import (
    ClassificationOptions,
    TextOptions,
    check_columns,
    targets_by_output,
)
from sfumato_models.training.options import check_classes


def _check_tickets(summary: DatasetSummary, options: ClassificationOptions) -> None:
    check_columns(summary, options)
    targets_by_output(options.target_accuracy, options.outputs)
    if options.date_column is not None:
        find_name(options.date_column, summary.columns)


def _train_tickets(
    dataset: Dataset, options: ClassificationOptions, context: TrainingContext
) -> Trained:
    from sfumato_models.tickets.training import train_on_table

    return train_on_table(dataset, options, context)


def _check_texts(summary: DatasetSummary, options: TextOptions) -> None:
    if summary.kind != "texts":
        hint = " For a table, use ticket-classification." if summary.kind == "tables" else ""
        raise InputError(
            "This task trains on .txt documents in label folders, and the dataset holds "
            f"{summary.kind}.{hint}"
        )
    check_classes(summary.classes, "document")


def _train_texts(dataset: Dataset, options: TextOptions, context: TrainingContext) -> Trained:
    from sfumato_models.tickets.training import train_on_folders

    return train_on_folders(dataset, options, context)


CLASSIFICATION = Task(ClassificationOptions, _check_tickets, _train_tickets)
TEXTS = Task(TextOptions, _check_texts, _train_texts, dataset_kind="texts")
