"""`sfumato train` and `sfumato tasks`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sfumato.cli import datasets, output
from sfumato.cli.arguments import Paths, Reading, json_or_text, nested
from sfumato.cli.choosing import Options, choose
from sfumato.cli.exits import UsageError
from sfumato.cli.jobs import show_outcome
from sfumato.cli.progress import watch_own
from sfumato.cli.session import Session, remote
from sfumato.lifecycle.names import check_name
from sfumato_models.errors import SfumatoError

if TYPE_CHECKING:
    from sfumato.client import Client
    from sfumato.client.shapes import Dataset, Task, Version

commands = typer.Typer()


def _column(flag: str, description: str) -> Any:
    return typer.Option(flag, metavar="COLUMN", help=description)


@commands.command()
@remote
def train(
    session: Session,
    model: Annotated[str, typer.Option("--model", "-m", help="It gets a new version.")],
    paths: Paths = None,
    target: Annotated[str | None, _column("--target", "For a table: what to predict.")] = None,
    ignore: Annotated[list[str] | None, _column("--ignore", "For a table: leave it out.")] = None,
    inputs: Annotated[list[str] | None, _column("--input", "For tickets: their text.")] = None,
    outputs: Annotated[list[str] | None, _column("--output", "For tickets: the answer.")] = None,
    task: Annotated[str | None, typer.Option(help="By default, the obvious one.")] = None,
    option: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="One of those that `sfumato tasks TASK` lists."),
    ] = None,
    deploy: Annotated[bool, typer.Option("--deploy", help="Serve the new version.")] = False,
    feedback: Annotated[
        bool, typer.Option("--feedback", help="Also learn from the model's feedback.")
    ] = False,
    dataset: Annotated[
        str | None, typer.Option(help="Train on this dataset, or upload the files under this name.")
    ] = None,
    replace: datasets.Replace = False,
    read: Reading = None,
    time_limit: Annotated[float | None, typer.Option(metavar="SECONDS")] = None,
    wait: Annotated[bool, typer.Option(help="Ctrl-C cancels a job that is waited for.")] = True,
) -> None:
    """Upload data, train a model and print its report.

    \b
    sfumato train ./photos --model parts --deploy
    sfumato train customers.csv --model churn --target left
    sfumato train tickets.csv --model helpdesk --input subject --input body --output team
    sfumato train orders.csv --model suppliers
    """
    named = {"target": target, "ignore": ignore, "inputs": inputs, "outputs": outputs}
    given: Options = nested(option, json_or_text)
    given |= {name: value for name, value in named.items() if value}
    check_name(model, "model")  # before the upload, which may be long
    client = session.client
    latest = _latest_version(client, model)
    data = _data(client, model, paths, dataset, read, replace)
    for text in datasets.describe(data):
        output.say(text)
    try:
        task, options = choose(client, data, latest, task, given)
        job = client.jobs.submit(
            task,
            dataset=data["name"],
            model=model,
            options=options,
            deploy=deploy,
            feedback=feedback,
            time_limit_s=time_limit,
        )
    except SfumatoError as error:
        if paths:
            error.add_note(f"To save uploading again, pass --dataset {data['name']} and no files.")
        raise
    is_like_latest = latest and len(options) > len(given)
    like = ", with the options of its newest version" if is_like_latest else ""
    output.say(f"Job {job['id']} trains {model} for {task}{like}.")
    if wait:
        show_outcome(session, watch_own(client, job["id"]))
    else:
        session.show(job, lambda job: output.line(job["id"]))


@commands.command()
@remote
def tasks(session: Session, name: Annotated[str, typer.Argument(metavar="[TASK]")] = "") -> None:
    """List what can be trained, or one task's options."""
    known = {task["name"]: task for task in session.client.jobs.tasks()}
    if not name:
        session.show(list(known.values()), _show_tasks)
    elif name in known:
        session.show(known[name], _show_options)
    else:
        raise UsageError(f"There is no task {name!r}. The tasks are {', '.join(known)}.")


def _latest_version(client: "Client", model: str) -> "Version | None":
    return client.models.versions(model)[-1] if client.models.find(model) else None


def _data(
    client: "Client",
    model: str,
    paths: Sequence[Path] | None,
    name: str | None,
    read: Sequence[str] | None,
    replace: bool,
) -> "Dataset":
    if paths and name:
        return datasets.upload(client, name, paths, read, replace=replace)
    if paths:
        return datasets.upload_for(client, model, paths, read)
    if name and not read:
        return client.datasets.get(name)
    if name:
        raise UsageError("--read applies while files are uploaded, so name them too.")
    raise UsageError("Name the files or folders to train on, or an uploaded --dataset.")


def _show_tasks(tasks: Sequence["Task"]) -> None:
    rows = [(task["name"], task["dataset_kind"], task["options"].get("required")) for task in tasks]
    output.table(("task", "trains on", "needs"), rows)


def _show_options(task: "Task") -> None:
    def choices(schema: dict[str, Any]) -> list[object]:
        return [value for one in schema.get("anyOf", [schema]) for value in one.get("enum", ())]

    rows = [
        {"option": name, **schema, "choices": choices(schema)}
        for name, schema in task["options"]["properties"].items()
    ]
    output.records(rows, "option", "default", "choices", "description")
