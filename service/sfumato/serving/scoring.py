"""Submits a batch scoring, with what only a loaded model can check."""

from dataclasses import replace

from sfumato.errors import refusing_invalid
from sfumato.lifecycle.datasets import Datasets
from sfumato.lifecycle.jobs import Jobs, NewJob
from sfumato.serving.pool import ModelPool
from sfumato.storage.tables import Job, Version
from sfumato_models.dataset import DatasetSummary
from sfumato_models.errors import InputError
from sfumato_models.scoring.task import TASK


def submit_scoring(
    jobs: Jobs, datasets: Datasets, pool: ModelPool, new: NewJob, version: Version
) -> Job:
    """The job keeps to `version`, whatever is deployed by the time that it runs."""
    from sfumato_models.scoring.sources import check_fit

    with refusing_invalid("options"):
        options = TASK.options.model_validate(new.options)
    if options.version not in (None, version.version):
        raise InputError(
            f"To choose a version, set `model` to '{version.model}:{options.version}'."
        )
    summary = DatasetSummary.model_validate(datasets.get(new.dataset).summary)
    TASK.check(summary, options)
    text = check_fit(pool.load(version).result(), summary, options)
    pinned = new.options | {"version": version.version, "text": text}
    return jobs.submit(replace(new, model=version.model, options=pinned))
