"""Alembic's entry point. `Database.migrate` supplies the connection and the transaction."""

from alembic import context

from sfumato.storage.tables import Record

context.configure(
    connection=context.config.attributes["connection"], target_metadata=Record.metadata
)
context.run_migrations()
