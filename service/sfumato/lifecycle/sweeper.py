"""Frees the space of blobs that no dataset, feedback, job or version uses."""

from datetime import timedelta

import sqlalchemy as sa

from sfumato.storage.blobs import Blobs
from sfumato.storage.database import Database
from sfumato.storage.tables import UNFINISHED, BlobRef, Dataset, Example, Job, Version

# Blobs pass from datasets and feedback to jobs, so reading in this order misses none on its way.
_USERS = (
    sa.select(Dataset.uploads),
    sa.select(Example.files),
    sa.select(Job.uploads).where(Job.status.in_(UNFINISHED)),
    sa.select(Job.results),
    sa.select(Job.feedback_files).where(Job.status.in_(UNFINISHED)),
    sa.select(Version.files),
)


def blobs_in_use(database: Database) -> dict[str, BlobRef]:
    """By hash. These are also the blobs that a backup holds."""
    with database.read() as session:
        held = (blobs for query in _USERS for blobs in session.scalars(query))
        return {blob["sha256"]: blob for blobs in held for blob in blobs}


def sweep(database: Database, blobs: Blobs, grace: timedelta) -> None:
    blobs.sweep(blobs_in_use(database), grace)
