"""Frees the space of blobs that no dataset, feedback, job or version uses."""

from datetime import timedelta

import sqlalchemy as sa

from sfumato.storage.blobs import Blobs
from sfumato.storage.database import Database
from sfumato.storage.tables import UNFINISHED, Dataset, Example, Job, Version

# Blobs pass from datasets and feedback to jobs, so reading in this order misses none on its way.
_USERS = (
    sa.select(Dataset.uploads),
    sa.select(Example.files),
    sa.select(Job.uploads).where(Job.status.in_(UNFINISHED)),
    sa.select(Job.results),
    sa.select(Job.feedback_files).where(Job.status.in_(UNFINISHED)),
    sa.select(Version.files),
)


def sweep(database: Database, blobs: Blobs, grace: timedelta) -> None:
    with database.read() as session:
        in_use = {
            blob["sha256"] for query in _USERS for held in session.scalars(query) for blob in held
        }
    blobs.sweep(in_use, grace)
