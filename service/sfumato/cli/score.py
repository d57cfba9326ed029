"""`sfumato score`: predictions for a large file, as a job."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from sfumato.cli import datasets, output
from sfumato.cli.arguments import Force, Paths, Reading, TopK, check_target, split_reference
from sfumato.cli.exits import Exit, UsageError
from sfumato.cli.progress import transfer, watch_own
from sfumato.cli.session import Session, remote
from sfumato_models.errors import SfumatoError

commands = typer.Typer()


@commands.command()
@remote
def score(
    session: Session,
    model: Annotated[str, typer.Option("--model", "-m", help="name or name:version.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="A .csv or .parquet file.")],
    paths: Paths = None,
    dataset: Annotated[str | None, typer.Option(help="An uploaded one, in place of files.")] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy only these columns.")
    ] = None,
    top_k: TopK = None,
    read: Reading = None,
    force: Force = False,
) -> None:
    """Predict for a whole table or folder, into a file."""
    client, file_format = session.client, out.suffix.lower().removeprefix(".")
    if bool(paths) == bool(dataset):
        raise UsageError("Name either the files to score, or an uploaded --dataset.")
    if file_format not in ("csv", "parquet"):
        raise UsageError("--out names a .csv or a .parquet file.")
    check_target(out, force)
    client.models.get(name := split_reference(model)[0])
    dataset = (
        dataset or datasets.upload(client, datasets.unused_name(name), paths or [], read)["name"]
    )
    try:
        job = client.jobs.score(
            dataset, model=model, file_format=file_format, top_k=top_k, keep=keep
        )
    finally:
        with suppress(SfumatoError):
            if paths:  # the job has pinned the data
                client.datasets.delete(dataset)
    output.say(f"Job {job['id']} scores with {job['model']}.")
    job = watch_own(client, job["id"])
    with transfer("Downloading") as on_progress:
        client.jobs.download(job["id"], out, on_progress=on_progress)
    counts = job["metrics"] or {}
    session.show(job, lambda _: output.line(f"Saved {counts['rows']:,} rows as {out}."))
    if failed := counts.get("failed_rows"):
        output.say(f"{failed:,} of them could not be read, and each has its reason in the file.")
        raise typer.Exit(Exit.SOME_ITEMS)
