"""`sfumato models`, `deploy` and `undeploy`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sfumato.cli import output
from sfumato.cli.arguments import (
    Force,
    ModelName,
    Reference,
    Yes,
    check_target,
    confirm,
    nonempty_path,
    split_reference,
)
from sfumato.cli.exits import UsageError
from sfumato.cli.progress import transfer
from sfumato.cli.reports import show_version
from sfumato.cli.session import Session, group, remote

if TYPE_CHECKING:
    from sfumato.client.shapes import Model, Version

commands = group("models", "List, show, upload, download and delete models.")
deploying = typer.Typer()

_METRICS_SHOWN = 4


@deploying.command()
@remote
def deploy(
    session: Session,
    reference: Reference,
    default: Annotated[
        bool, typer.Option(help="If not, only calls that name the version get it.")
    ] = True,
    share: Annotated[
        float | None,
        typer.Option(help="Try it as a candidate, on this share of the calls, such as 0.1."),
    ] = None,
) -> None:
    """Serve a version, by default the newest. An earlier one rolls back."""
    name, version = _or_newest(session, reference)
    if share is not None:
        trial = session.client.monitoring.start_trial(name, version, share=share)
        news = f"{name}:{version} gets {share * 100:g}% of the calls. See: sfumato candidate {name}"
        return session.show(trial, lambda _: output.line(news))
    deployment = session.client.models.deploy(name, version, default=default)
    how = "as the default" if deployment["default"] else "for calls that name it"
    return session.show(deployment, lambda _: output.line(f"{name}:{version} is deployed {how}."))


@deploying.command()
@remote
def undeploy(session: Session, reference: Reference) -> None:
    """Stop serving one version, or all of a model's."""
    session.client.models.undeploy(*split_reference(reference))
    session.show({"undeployed": reference}, lambda _: output.line(f"Undeployed {reference}."))


@commands.command("list")
@remote
def list_models(session: Session, task: str | None = None) -> None:
    """List the models."""
    session.show(session.client.models.list(task=task), _show_models)


@commands.command()
@remote
def show(session: Session, reference: Reference) -> None:
    """Show a model's versions, or one version's report."""
    name, version = split_reference(reference)
    if version is None:
        session.show(session.client.models.versions(name), _show_versions)
    else:
        session.show(session.client.models.version(name, version), show_version)


@commands.command()
@remote
def upload(
    session: Session,
    name: ModelName,
    path: Annotated[
        Path,
        typer.Argument(
            parser=nonempty_path, help="An .onnx file, a package, or a package's folder."
        ),
    ],
) -> None:
    """Add a model of your own as the next version."""
    session.client.models.find(name)  # a wrong key shows before the file is on its way
    with transfer("Uploading") as on_progress:
        version = session.client.models.upload(name, path, on_progress=on_progress)
    reference = f"{name}:{version['version']}"
    news = f"Saved {reference}. To serve it: sfumato deploy {reference}"
    session.show(version, lambda _: output.line(news))


@commands.command()
@remote
def download(session: Session, reference: Reference, file: Path, force: Force = False) -> None:
    """Save a version as a package; by default, the newest."""
    check_target(file, force)
    name, version = _or_newest(session, reference)
    with transfer("Downloading") as on_progress:
        session.client.models.download(name, version, file, on_progress=on_progress)
    saved = {"model": name, "version": version, "file": str(file)}
    session.show(saved, lambda _: output.line(f"Saved {name}:{version} as {file}."))


@commands.command()
@remote
def delete(session: Session, reference: Reference, yes: Yes = False) -> None:
    """Delete one version, or a model with all of them. Undeploy them first."""
    name, version = split_reference(reference)
    session.client.models.get(name)
    confirm(f"Delete {reference if version is not None else f'all versions of {name}'}?", yes)
    session.client.models.delete(name, version)
    session.show({"deleted": reference}, lambda _: output.line(f"Deleted {reference}."))


def _or_newest(session: Session, reference: str) -> tuple[str, int]:
    name, version = split_reference(reference)
    if version is not None:
        return name, version
    newest = session.client.models.versions(name)[-1]
    if newest["source"] == "pretrained":  # each gives other vectors, and none is an improvement
        raise UsageError(f"Name the version of a pretrained model. See: sfumato models {name}")
    return name, newest["version"]


def _show_models(models: Sequence["Model"]) -> None:
    rows = [
        {**model, "default": model["default_version"], "deployed": model["deployed_versions"]}
        for model in sorted(models, key=lambda model: model["pretrained"])
    ]
    output.records(rows, "name", "task", "default", "deployed", "candidate_version", "pretrained")


def _show_versions(versions: Sequence["Version"]) -> None:
    rows = [
        {
            **version["metrics"],
            **version,
            "state": "default" if version["default"] else "deployed" if version["deployed"] else "",
            "created": output.local_time(version["created_at"]),
        }
        for version in versions
    ]
    metrics = list(versions[-1]["metrics"])[:_METRICS_SHOWN]
    output.records(rows, "version", "state", "precision", *metrics, "dataset", "created")
