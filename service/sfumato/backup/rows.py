"""Copies rows between SQLite and PostgreSQL. It knows no table, so it suits every schema."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import REGCLASS
from sqlalchemy.orm import Session

from sfumato.storage.database import Database
from sfumato.storage.tables import without_nul

_ROWS_AT_ONCE = 500
# What only the running processes have a use for, and the migrations' own record.
_NOT_COPIED = ("workers", "orphans", "alembic_version")
_SQLITE_COUNTERS = sa.table("sqlite_sequence", sa.column("name"), sa.column("seq"))


@contextmanager
def sqlite_file(path: Path) -> Iterator[Database]:
    """Once the block ends, the file holds all of it, with no log beside it."""
    with closing(Database(sa.URL.create("sqlite", database=str(path)))) as database:
        yield database


def tables_of(sqlite: Session) -> list[sa.Table]:
    """Each after those that it points to, in types that suit both kinds of database."""

    def make_portable(_: object, __: object, column: Any) -> None:
        is_json = isinstance(column["type"], sa.JSON)
        portable = (
            sa.JSON(none_as_null=column["nullable"]) if is_json else column["type"].as_generic()
        )
        column["type"] = portable

    metadata = sa.MetaData()
    sa.event.listen(metadata, "column_reflect", make_portable)
    metadata.reflect(sqlite.connection())
    return [table for table in metadata.sorted_tables if table.name not in _NOT_COPIED]


def copy_rows(tables: Sequence[sa.Table], source: Session, target: Session) -> None:
    """The target's own rows go. Its counters go on from the source's, so no id is used twice."""
    for table in reversed(tables):
        target.execute(sa.delete(table))
    clean = _without_nul if _is_postgres(target) else dict
    for table in tables:
        rows = source.execute(sa.select(table).execution_options(yield_per=_ROWS_AT_ONCE))
        for batch in rows.mappings().partitions():
            target.execute(sa.insert(table), [clean(row) for row in batch])
        if (column := table.autoincrement_column) is not None:
            highest = target.scalar(sa.select(sa.func.max(column))) or 0
            if last := max(highest, _last_id(source, column)):
                _set_last_id(target, column, last)


def count_rows(tables: Sequence[sa.Table], session: Session) -> dict[str, int]:
    count = sa.select(sa.func.count())
    return {table.name: session.scalar(count.select_from(table)) or 0 for table in tables}


def _without_nul(row: Any) -> dict[str, Any]:
    """SQLite stores a NUL in a text, as in a log line that quotes a cell. PostgreSQL refuses it."""
    return {
        name: without_nul(value) if isinstance(value, str) else value for name, value in row.items()
    }


def _last_id(session: Session, column: sa.Column[int]) -> int:
    if _is_postgres(session):
        return session.scalar(sa.select(sa.func.pg_sequence_last_value(_sequence(column)))) or 0
    if not _counts_in_sqlite(session):
        return 0
    counters = _SQLITE_COUNTERS.c
    return session.scalar(sa.select(counters.seq).where(counters.name == column.table.name)) or 0


def _set_last_id(session: Session, column: sa.Column[int], last: int) -> None:
    if _is_postgres(session):
        session.execute(sa.select(sa.func.setval(_sequence(column), last)))
    elif _counts_in_sqlite(session):
        name = column.table.name
        session.execute(sa.delete(_SQLITE_COUNTERS).where(_SQLITE_COUNTERS.c.name == name))
        session.execute(sa.insert(_SQLITE_COUNTERS).values(name=name, seq=last))


def _sequence(column: sa.Column[int]) -> sa.Cast[str]:
    return sa.cast(sa.func.pg_get_serial_sequence(column.table.name, column.name), REGCLASS)


def _counts_in_sqlite(session: Session) -> bool:
    return sa.inspect(session.connection()).has_table(_SQLITE_COUNTERS.name)


def _is_postgres(session: Session) -> bool:
    return session.get_bind().dialect.name == "postgresql"
