"""`sfumato datasets`, and uploads for the commands that make a dataset on their way."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sfumato.cli import output
from sfumato.cli.arguments import Paths, Reading, Yes, assignments, confirm
from sfumato.cli.exits import UsageError
from sfumato.cli.progress import transfer
from sfumato.cli.session import Session, group, remote

if TYPE_CHECKING:
    from sfumato.client import Client
    from sfumato.client.shapes import Dataset

commands = group("datasets", "List, show, upload and delete datasets.")

Name = Annotated[str, typer.Argument(metavar="DATASET")]
Replace = Annotated[bool, typer.Option("--replace", help="Replace the dataset if it exists.")]

_SKIPS_SHOWN = 5


@commands.command("list")
@remote
def list_datasets(session: Session) -> None:
    """List the datasets."""
    session.show(session.client.datasets.list(), _show_list)


@commands.command()
@remote
def show(session: Session, name: Name) -> None:
    """Show a dataset's classes or columns, and what was skipped."""
    session.show(session.client.datasets.get(name), _show_one)


@commands.command("upload")
@remote
def upload_dataset(
    session: Session,
    name: Name,
    paths: Paths = None,
    append: Annotated[bool, typer.Option("--append", help="Add to the dataset.")] = False,
    replace: Replace = False,
    read: Reading = None,
) -> None:
    """Upload files or folders as a dataset."""
    if append and replace:
        raise UsageError("Pass --append or --replace, not both.")
    dataset = upload(session.client, name, paths or [], read, append=append, replace=replace)
    session.show(dataset, _show_one)


@commands.command()
@remote
def delete(session: Session, name: Name, yes: Yes = False) -> None:
    """Delete a dataset. Models that were trained on it stay."""
    session.client.datasets.get(name)
    confirm(f"Delete the dataset {name}?", yes)
    session.client.datasets.delete(name)
    session.show({"deleted": name}, lambda _: output.line(f"Deleted {name}."))


def upload(
    client: "Client",
    name: str,
    paths: Sequence[Path],
    read: Sequence[str] | None,
    *,
    append: bool = False,
    replace: bool = False,
) -> "Dataset":
    # Asking first also shows a wrong key before the files are on their way.
    if client.datasets.find(name) and not (append or replace):
        raise UsageError(f"There is a dataset {name!r}. Choose another name, or pass --replace.")
    send = client.datasets.append if append else client.datasets.put
    with transfer("Uploading") as on_progress:
        return send(name, *paths, table=assignments(read), on_progress=on_progress)


def unused_name(model: str) -> str:
    return f"{model}-{secrets.token_hex(4)}"


def upload_for(
    client: "Client", model: str, paths: Sequence[Path], read: Sequence[str] | None
) -> "Dataset":
    """Under a new name, so that nothing is replaced. The same files again give no second one."""
    new = upload(client, unused_name(model), paths, read)
    alike = [
        dataset
        for dataset in client.datasets.list()
        if dataset["sha256"] == new["sha256"] and dataset["name"].rpartition("-")[0] == model
    ]
    first = min([new, *alike], key=lambda dataset: (dataset["created_at"], dataset["name"]))
    if first["name"] != new["name"]:
        client.datasets.delete(new["name"])
    return first


def describe(dataset: "Dataset") -> list[str]:
    """A line on what the dataset holds, and some on what was skipped."""
    what = {"images": "images", "texts": "documents", "tables": "rows"}[dataset["kind"]]
    held = f"{dataset['rows']:,} {what}"
    if dataset["classes"]:
        held += f" in {len(dataset['classes']):,} classes"
    if dataset["columns"]:
        held += f" and {len(dataset['columns']):,} columns"
    skips = dataset["skipped"][:_SKIPS_SHOWN]
    lines = [f"The dataset {dataset['name']} has {held}."]
    lines += [f"  Skipped {skip['name']}: {skip['reason']}" for skip in skips]
    if more := dataset["skipped_count"] - len(skips):
        lines.append(f"  Skipped {more:,} more.")
    return lines


def _show_list(datasets: Sequence["Dataset"]) -> None:
    if not datasets:
        return output.say("There are no datasets. `sfumato demo` loads some examples.")
    rows = [
        {
            **one,
            "size": output.file_size(one["size"]),
            "updated": output.local_time(one["updated_at"]),
        }
        for one in datasets
    ]
    return output.records(rows, "name", "kind", "rows", "size", "updated")


def _show_one(dataset: "Dataset") -> None:
    for text in describe(dataset):
        output.line(text)
    if dataset["classes"]:
        output.line()
        output.table(("class", "files"), dataset["classes"].items())
    for table in dataset["tables"]:
        output.heading(f"{output.shown(table['files'])}: {table['rows']:,} rows")
        output.records(table["columns"], "name", "type", "distinct", "empty", "ambiguity")
