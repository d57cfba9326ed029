"""A first look at an upload: what kind of data it holds, how much, and what is left out."""

from collections import Counter
from collections.abc import Sequence

from sfumato_models.dataset import LISTED_SKIPS, Dataset, DatasetSummary
from sfumato_models.errors import InputError
from sfumato_models.inputs.archives import Unpacked, unpack
from sfumato_models.inputs.file import Skipped
from sfumato_models.inputs.folders import PARTS, Kind, label_files, pick_files
from sfumato_models.inputs.table_files import is_table

_MANY_FILES = 10


def summarise(dataset: Dataset) -> DatasetSummary:
    """Of images and documents only the heads are read, so a job may find more to skip."""
    with unpack([upload.file for upload in dataset]) as unpacked:
        images = _summarise_folders(unpacked, "images")
        texts = _summarise_folders(unpacked, "texts")
        # Photos often come with a caption file each.
        likeliest = images if 2 * images.rows >= texts.rows else texts
        if _is_collection(likeliest, unpacked):
            return likeliest
        if tables := _summarise_tables(dataset, unpacked):
            return tables
    if not likeliest.rows:
        raise InputError(_nothing_usable(images.skipped))
    return likeliest


def _is_collection(summary: DatasetSummary, unpacked: Unpacked) -> bool:
    """Whether these files are the data: not a table's logo and notes, nor tables saved as .txt."""
    has_classes = sum(count > 1 for count in summary.classes.values()) > 1
    if not has_classes and summary.rows < max(_MANY_FILES, len(unpacked.files) / 3):
        return False
    if summary.kind == "images":
        return True
    documents, _ = pick_files(unpacked, "texts")
    sample = documents[:: len(documents) // _MANY_FILES + 1]
    return 2 * sum(map(is_table, sample)) <= len(sample)


def _summarise_folders(unpacked: Unpacked, kind: Kind) -> DatasetSummary:
    """Files without any labels count as rows: they can be scored, though not trained on."""
    files, skipped = pick_files(unpacked, kind)
    labelled, unlabelled = label_files(files)
    if labelled:
        skipped = unlabelled + skipped
    parts = Counter(item.part for item in labelled)
    return DatasetSummary(
        kind=kind,
        rows=len(labelled or files),
        classes=dict(sorted(Counter(item.label for item in labelled).items())),
        splits={part: parts[part] for part in PARTS if parts[part]},
        skipped=skipped[:LISTED_SKIPS],
        skipped_count=len(skipped),
    )


def _summarise_tables(dataset: Dataset, unpacked: Unpacked) -> DatasetSummary | None:
    others = [Skipped(file.name, "not a table") for file in unpacked.files if not is_table(file)]
    if len(others) == len(unpacked.files):
        return None

    from sfumato_models.inputs.tables import summarise_tables

    tables = summarise_tables(dataset)
    skipped = [*(skip for table in tables for skip in table.skipped), *others, *unpacked.skipped]
    return DatasetSummary(
        kind="tables",
        rows=sum(table.rows for table in tables),
        columns=list(dict.fromkeys(column.name for table in tables for column in table.columns)),
        tables=tables,
        skipped=skipped[:LISTED_SKIPS],
        skipped_count=len(skipped),
    )


def _nothing_usable(skipped: Sequence[Skipped]) -> str:
    found = ", ".join(f"{skip.name} ({skip.reason})" for skip in skipped[:3]) or "no files"
    return (
        "A dataset holds images, .txt documents, or tables as CSV, TSV, XLSX, JSON Lines or "
        f"Parquet, and this upload has none of them. It has {found}."
    )
