"""`sfumato backup` and `sfumato restore`."""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sfumato.cli import output
from sfumato.cli.arguments import Force, check_target
from sfumato.cli.local import local_settings
from sfumato.cli.progress import transfer
from sfumato.cli.session import AsJson

if TYPE_CHECKING:
    from sfumato.backup.archive import Summary
    from sfumato.settings import Settings

commands = typer.Typer()


@commands.command()
def backup(
    file: Annotated[Path, typer.Argument(help="Such as sfumato-backup.zip.")],
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Save this installation as one file.

    It may be running. Run this with the server's own SFUMATO_* variables. The file holds secrets.
    """
    from sfumato.backup.saving import back_up

    _clean_up_when_terminated()
    with local_settings(as_json=as_json) as settings:
        check_target(file, force)
        with transfer(f"Saving {_place(settings)}") as on_progress:
            summary = back_up(settings, file, on_progress)
        _show(summary, f"Saved {file}. It holds secrets, so only you can read it.", as_json)


@commands.command()
def restore(
    file: Path,
    check: Annotated[bool, typer.Option("--check", help="Only verify the file.")] = False,
    as_json: AsJson = False,
) -> None:
    """Fill an empty installation from a backup.

    It goes where the SFUMATO_* variables point, so this also moves it to PostgreSQL and S3.
    """
    from sfumato.backup import restoring

    _clean_up_when_terminated()
    with local_settings(as_json=as_json) as settings:
        if check:
            with transfer("Verifying") as on_progress:
                summary = restoring.check(file, on_progress)
            return _show(summary, f"{file} is whole.", as_json)
        with transfer(f"Restoring into {_place(settings)}") as on_progress:
            summary = restoring.restore(settings, file, on_progress)
        return _show(summary, f"Restored {file}.", as_json)


def _clean_up_when_terminated() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _place(settings: "Settings") -> str:
    return "the PostgreSQL database" if settings.database_url else str(settings.data_dir)


def _show(summary: "Summary", news: str, as_json: bool) -> None:
    if as_json:
        return typer.echo(summary.model_dump_json())
    output.line(news)
    return output.facts(
        {
            "taken": output.local_time(summary.created_at.isoformat()),
            "release": summary.release,
            **{name: summary.rows.get(name) for name in ("datasets", "jobs", "versions", "keys")},
            "files": summary.files,
            "size": output.file_size(summary.size),
        }
    )
