"""Scores a dataset block by block, on all cores, and writes each block as soon as it is due."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

import pyarrow as pa
from threadpoolctl import threadpool_limits

from sfumato_models.dataset import Dataset
from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import name_key
from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.scoring.csv_file import CsvFile
from sfumato_models.scoring.parquet_file import ParquetFile
from sfumato_models.scoring.sources import open_source
from sfumato_models.scoring.task import ScoringOptions
from sfumato_models.task import Result, TrainingContext

_WRITERS: dict[str, type[CsvFile | ParquetFile]] = {"csv": CsvFile, "parquet": ParquetFile}


def score_dataset(dataset: Dataset, options: ScoringOptions, context: TrainingContext) -> Result:
    assert context.applied_model
    context.progress(0, "Reading")
    path = context.output_dir / f"scores.{options.format}"
    with (
        threadpool_limits(1, "blas"),  # blocks already run one a core
        open_source(dataset, context.applied_model(), options) as source,
        closing(_WRITERS[options.format](path, source.columns)) as file,
    ):

        def score(rows: range) -> tuple[Any, list[str]]:
            answers, errors = source.score(rows)
            names, columns = zip(*answers, ("error", pa.array(errors, pa.string())), strict=True)
            added = dict(zip(_distinct(names, source.columns), columns, strict=True))
            return file.encode(rows, added), [error for error in errors if error]

        everything, size = range(source.row_count), source.block_size
        blocks = [everything[start : start + size] for start in everything[::size]]
        failed_count, first_error = 0, ""
        for rows, (encoded, errors) in zip(blocks, map_on_cores(score, blocks), strict=True):
            file.write(encoded)
            failed_count += len(errors)
            first_error = first_error or next(iter(errors), "")
            context.progress(rows.stop / source.row_count, "Scoring")
    if failed_count == source.row_count:
        raise InputError(f"None of the {source.row_count:,} rows can be scored. {first_error}")
    return Result(path, {"rows": source.row_count, "failed_rows": failed_count})


def _distinct(names: Iterable[str], users: Iterable[str]) -> Iterator[str]:
    """The user's columns keep their names, and ours give way."""
    taken = set(map(name_key, users))
    for name in names:
        while name_key(name) in taken:
            name = f"model_{name}"
        taken.add(name_key(name))
        yield name
