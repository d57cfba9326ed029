"""The commands that run a server, or prepare one."""

import json
from typing import Annotated

import typer

from sfumato.cli.local import local_settings
from sfumato_models.errors import InputError

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    worker: Annotated[bool, typer.Option(help="Whether this process also runs jobs.")] = True,
) -> None:
    """Start the server."""
    from sfumato import server

    with local_settings() as settings:
        server.serve(settings, host, port, with_worker=worker)


@commands.command()
def worker() -> None:
    """Run jobs for the servers that share this database and bucket."""
    from sfumato import server

    with local_settings() as settings:
        server.work(settings)


@commands.command()
def pull(
    names: Annotated[list[str] | None, typer.Argument(help="By default, all of them.")] = None,
) -> None:
    """Fetch and build pretrained models ahead, so that the server needs no network."""
    from sfumato_models.catalog import CATALOG
    from sfumato_models.catalog.cache import pretrained_files

    with local_settings() as settings:
        for name in names or CATALOG:
            if name not in CATALOG:
                raise InputError(f"There is no {name!r}. The models are {', '.join(CATALOG)}.")
            for version, recipe in CATALOG[name].versions.items():
                pretrained_files(CATALOG[name], version, settings.cache_dir)
                typer.echo(f"{name}:{version} ({recipe.precision}) is ready.")


@commands.command()
def service_key(
    url: Annotated[str, typer.Option(help="By default SFUMATO_PUBLIC_URL, or this machine.")] = "",
    name: Annotated[str, typer.Option(help="The key; any but admin needs its secret.")] = "admin",
    secret: Annotated[str, typer.Option(envvar="SFUMATO_SERVICE_KEY_SECRET")] = "",
    sti: Annotated[bool, typer.Option("--sti", help="For Service Ticket Intelligence.")] = False,
) -> None:
    """Print a service key for clients that were written for SAP."""
    from sfumato.api.sap.service_key import service_key
    from sfumato.api.sap.sti import sti_service_key
    from sfumato.auth import ADMIN, admin_secret

    with local_settings() as settings:
        if not secret and name != ADMIN:
            raise InputError(f"Only a hash of {name!r} is stored, so give its --secret.")
        base_url = (url or settings.public_url or "http://127.0.0.1:8000").rstrip("/")
        make = sti_service_key if sti else service_key
        typer.echo(json.dumps(make(base_url, name, secret or admin_secret(settings)), indent=2))
