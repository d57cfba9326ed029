"""The second format."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("installation", sa.Column("revision", sa.String(), nullable=True))
    op.add_column("jobs", sa.Column("results", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("jobs", sa.Column("owner", sa.String(), nullable=True))
    op.create_table(
        "workers",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("beat", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "registrations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("dataset", sa.String(), nullable=False),
        sa.Column("scales", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    _add_monitoring()
    _add_feedback()


def _add_monitoring() -> None:
    op.add_column("models", sa.Column("candidate_version", sa.Integer(), nullable=True))
    op.add_column("models", sa.Column("candidate_share", sa.Double(), nullable=True))
    op.add_column("models", sa.Column("candidate_since", sa.DateTime(), nullable=True))
    op.create_table(
        "traffic",
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("step_s", sa.Integer(), nullable=False),
        sa.Column("start", sa.DateTime(), nullable=False),
        sa.Column("counts", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "version"], ["versions.model", "versions.version"], ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model", "version", "step_s", "start"),
    )


def _add_feedback() -> None:
    for name, kind, default in (
        ("feedback", sa.Boolean(), sa.false()),
        ("feedback_examples", sa.Integer(), "0"),
        ("feedback_files", sa.JSON(), "[]"),
    ):
        op.add_column("jobs", sa.Column(name, kind, nullable=False, server_default=default))
    op.create_table(
        "feedback",
        sa.Column("model", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("inputs", sa.JSON(), nullable=False),
        sa.Column("answers", sa.JSON(), nullable=False),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["model"], ["models.name"]),
        sa.PrimaryKeyConstraint("model", "id"),
    )
