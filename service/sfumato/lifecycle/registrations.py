"""Numbers by which SAP's predictive services know datasets.

Clients keep the number, so it names whatever was last uploaded under the dataset's name.
"""

from collections.abc import Mapping

import sqlalchemy as sa
from sqlalchemy.orm import Session

from sfumato.errors import NotFoundError
from sfumato.storage.database import Database
from sfumato.storage.tables import Dataset, Registration
from sfumato_models.inputs.column_names import match_name


class Registrations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, dataset: Dataset) -> Registration:
        registration = Registration(dataset=dataset.name, scales={})
        with self._database.write() as session:
            session.add(registration)
        return registration

    def locate(self, schema: str, table: str) -> str:
        """The name of the uploaded dataset that a database's table stands for."""
        with self._database.read() as session:
            names = session.scalars(sa.select(Dataset.name).order_by(Dataset.name)).all()
        choices = [f"{schema}/{table}", f"{schema}.{table}", table] if schema else [table]
        if name := next(filter(None, (match_name(choice, names) for choice in choices)), None):
            return name
        raise NotFoundError(
            f"There is no dataset {choices[0]!r}{f' or {table!r}' if schema else ''}. "
            f"Upload the table with PUT /v1/datasets/{choices[0]}."
        )

    def get(self, number: int) -> Registration:
        with self._database.read() as session:
            return _find(session, number)

    def all(self) -> list[tuple[Registration, Dataset]]:
        """Oldest first, without those whose dataset is deleted."""
        query = sa.select(Registration, Dataset).join(Dataset, Dataset.name == Registration.dataset)
        with self._database.read() as session:
            return [(one, its) for one, its in session.execute(query.order_by(Registration.id))]

    def set_scales(self, number: int, scales: Mapping[str, str]) -> Registration:
        with self._database.write() as session:
            registration = _find(session, number)
            registration.scales = {**registration.scales, **scales}
            return registration

    def delete(self, number: int) -> None:
        """The dataset stays."""
        with self._database.write() as session:
            session.delete(_find(session, number))


def _find(session: Session, number: int) -> Registration:
    if registration := session.get(Registration, number):
        return registration
    raise NotFoundError(f"There is no registered dataset with the ID {number}.")
