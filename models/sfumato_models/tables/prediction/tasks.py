"""The tasks `table-classification` and `table-regression`."""

from sfumato_models.dataset import Dataset
from sfumato_models.tables.options import ClassificationOptions, RegressionOptions, check_prediction
from sfumato_models.task import Task, Trained, TrainingContext


def _train(dataset: Dataset, options: RegressionOptions, context: TrainingContext) -> Trained:
    from sfumato_models.tables.prediction.training import train

    return train(dataset, options, context)


CLASSIFICATION = Task(ClassificationOptions, check_prediction, _train)
REGRESSION = Task(RegressionOptions, check_prediction, _train)
