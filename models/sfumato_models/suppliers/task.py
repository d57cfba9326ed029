"""The task `supplier-ranking`."""

from sfumato_models.dataset import Dataset, DatasetSummary
from sfumato_models.errors import InputError
from sfumato_models.suppliers.options import SupplierOptions
from sfumato_models.suppliers.roles import sort_tables
from sfumato_models.task import Task, Trained, TrainingContext


def _check(summary: DatasetSummary, options: SupplierOptions) -> None:
    if summary.kind != "tables":
        raise InputError(f"Supplier ranking needs a table of order lines, not {summary.kind}.")
    sort_tables([[column.name for column in table.columns] for table in summary.tables], options)


def _train(dataset: Dataset, options: SupplierOptions, context: TrainingContext) -> Trained:
    from sfumato_models.suppliers.training import train

    return train(dataset, options, context)


TASK = Task(SupplierOptions, _check, _train)
