"""Each target makes one odd input, and has a reader take it. Only an `InputError` may come out."""

import bz2
import gzip
import hashlib
import io
import lzma
import tarfile
import tempfile
import zipfile
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from pydantic import ValidationError

from sfumato_models.dataset import Upload
from sfumato_models.errors import DeviceError, InputError
from sfumato_models.inputs.archives import unpack
from sfumato_models.inputs.file import InputFile, ReadingRules
from sfumato_models.inputs.table_options import TableOptions
from sfumato_models.inputs.tables import read_tables
from sfumato_models.packages.reading import read_package
from sfumato_models.summary import summarise
from sfumato_models.tasks import find_task, load_model
from tests import every_task
from tests.brought_models import CHANNEL_MEANS, COLOURS, npz_file
from tests.fuzzing import mutations
from tests.samples import zip_of
from tests.tables import saved, workbook_of

RULES = ReadingRules(max_files=100, max_unpacked_bytes=16 << 20)

_MEMBERS = {"yes/a.txt": b"Yes.", "yes/ä.txt": b"Ja. " * 50, "no/" + "b" * 100 + ".txt": b"No."}
_ROWS = [
    ["id", "name", "price", "due"],
    ["007", "Bolt, M8", 1.5, "2025-01-31"],
    ["008", "Nüt", 1200, "2025-02-01"],
    ["009", "", -3, ""],
]
_TABLE_OPTION_WORDS = ["Sheet", "utf-16", "cp1252", "utf-7", "idna", "hex", ";", ",", "tab", "a"]


def archives(rng, folder):
    data = _odd_zip(rng) if rng.random() < 0.5 else _odd_tar(rng)
    upload = InputFile.from_bytes("upload", data, RULES)
    with unpack([upload]) as unpacked:
        assert sum(file.size for file in unpacked.files) <= RULES.max_unpacked_bytes
        for file in unpacked.files:
            assert len(file.read()) <= file.size
    orjson.dumps(summarise([Upload(upload)]).model_dump(mode="json"))


def tables(rng, folder):
    name, data = rng.choice(_sound_tables())
    if name.endswith(".xlsx") and rng.random() < 0.9:
        data = _with_an_odd_member(rng, data)
    else:
        data = rng.choice([mutations.of_bytes, mutations.of_text])(rng, data)
    options = _odd_options(rng, TableOptions, _TABLE_OPTION_WORDS) if rng.random() < 0.3 else {}
    dataset = [Upload(InputFile.from_bytes(name, data, RULES), _valid(TableOptions, options))]
    orjson.dumps(summarise(dataset).model_dump(mode="json"))
    for table in read_tables(dataset):
        for column in table.columns:
            for read in (table.texts, table.numbers, table.dates):
                with suppress(InputError):
                    assert len(read(column)) == len(table)


def manifests(rng, folder):
    """As people write them, beside a model of their own."""
    manifest, files = rng.choice(_hand_written_packages())
    manifest = orjson.dumps(mutations.of_json(rng, manifest))
    _read_package(files | {"manifest.json": manifest}, folder)


def downloads(rng, folder):
    """A trained version whose manifest, or one of whose files, was edited on the way."""
    task = rng.choice(sorted(every_task.CASES))
    files = dict(_trained_files(task))
    manifest = {"format": 1, "task": task, "options": {"seed": 0}, "metrics": {"accuracy": 1}}
    name = rng.choice(sorted(files))
    if name.endswith(".json"):
        files[name] = orjson.dumps(mutations.of_json(rng, orjson.loads(files[name])))
    elif name.endswith(".npz"):
        files[name] = _with_an_odd_array(rng, files[name])
    elif rng.random() < 0.5:
        files[name] = mutations.of_bytes(rng, files[name])
    manifest["files"] = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    if rng.random() < 0.2:
        manifest = mutations.of_json(rng, manifest)
    with suppress(DeviceError):  # an edited known output cannot be told from a faulty processor
        _read_package(files | {"manifest.json": orjson.dumps(manifest)}, folder)


def options(rng, folder):
    """What a job's submission does: parse the options, and map them to the dataset's columns."""
    _odd_job(rng, rng.choice(sorted(every_task.CASES)))


def jobs(rng, folder):
    """What passes at submission has to train, or to say what is wrong with the table."""
    task = rng.choice(sorted(name for name in every_task.CASES if _summary(name).columns))
    case = every_task.CASES[task]
    if rng.random() < 0.5:
        changes = {"options": _odd_job(rng, task)}
    else:
        lines = case.data.splitlines(keepends=True)[: rng.choice([2, 4, 12, 60, 200])]
        changes = {"data": lines[0] + mutations.of_text(rng, b"".join(lines[1:]))}
    trained = every_task.train(task, folder, replace(case, **changes))
    assert np.isfinite(list(trained.metrics.values())).all()
    load_model(task, trained.files, "cpu")


TARGETS = {
    target.__name__: target for target in (archives, tables, manifests, downloads, options, jobs)
}


def try_seed(target, seed):
    """Whether the seed's input was accepted."""
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        TARGETS[target](Random(seed), Path(folder))
        return True
    return False


def _odd_zip(rng):
    methods = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in _MEMBERS.items():
            entry = zipfile.ZipInfo(name)
            entry.compress_type = rng.choice(methods)
            with archive.open(entry, "w", force_zip64=rng.random() < 0.3) as member:
                member.write(data)
    return mutations.of_bytes(rng, buffer.getvalue())


def _odd_tar(rng):
    """Headers get sound checksums after the change, or the reader would stop at those."""
    blocks, dialect = [], rng.choice([tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
    for name, data in _MEMBERS.items():
        entry = tarfile.TarInfo(name)
        entry.size = len(data)
        if rng.random() < 0.3:
            _spoil_tar_entry(rng, entry)
        blocks += [entry.tobuf(dialect), data.ljust(tarfile.BLOCKSIZE, b"\0")]
    compress = rng.choice([bytes, bytes, lambda data: gzip.compress(data, mtime=0), bz2.compress])
    compress = compress if rng.random() < 0.9 else lambda data: lzma.compress(data, preset=0)
    data = compress(b"".join(blocks) + bytes(2 * tarfile.BLOCKSIZE))
    return mutations.of_bytes(rng, data) if rng.random() < 0.4 else data


def _spoil_tar_entry(rng, entry):
    sparse = [f"GNU.sparse.{field}" for field in ("map", "size", "realsize", "major", "minor")]
    match rng.randrange(3):
        case 0:
            entry.type = bytes([rng.choice(b"01235LKSxg")])
            entry.size = rng.choice([0, entry.size, 2**30, 2**33 - 1])
        case 1:
            entry.name = rng.choice(mutations.ODD_TEXTS)
        case 2:
            fields = rng.sample(["size", "path", "mtime", "hdrcharset", *sparse], 3)
            values = [*mutations.ODD_TEXTS, "1", "-512", "0,4", "0,-4"]
            entry.pax_headers = {field: rng.choice(values) for field in fields}


def _with_an_odd_member(rng, data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist() if "xl/" in name}
    name = rng.choice([*members, *["xl/worksheets/sheet1.xml"] * 5])
    members[name] = rng.choice([mutations.of_bytes, *[mutations.of_text] * 3])(rng, members[name])
    return zip_of(members | {"[Content_Types].xml": "<Types/>"})


def _with_an_odd_array(rng, data):
    arrays = dict(np.load(io.BytesIO(data)))
    array = arrays.pop(name := rng.choice(sorted(arrays)))
    flat = array.ravel()
    choices = [flat[:0], flat[:-1], array[None], array.astype(str), np.zeros_like(array), None]
    odd = rng.choice([*choices, np.full(array.shape, rng.choice([-1, 2**40, np.nan]))])
    return npz_file(**arrays | ({} if odd is None else {name: odd}))


def _read_package(members, folder):
    package = read_package(InputFile.from_bytes("model.zip", zip_of(members), RULES), folder)
    orjson.dumps(package.manifest.model_dump())


def _odd_options(rng, kind, words):
    schema = kind.model_json_schema()
    drawn = mutations.from_schema(rng, schema, words, schema.get("$defs"))
    return drawn if isinstance(drawn, dict) else {}


def _odd_job(rng, task_name):
    task, summary = find_task(task_name), _summary(task_name)
    words = [*summary.columns, *map(str.upper, summary.columns), "EUR", "2023-06-01"]
    fields = every_task.CASES[task_name].options | _odd_options(rng, task.options, words)
    task.check(summary, _valid(task.options, fields))
    return fields


def _valid(kind, fields):
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise InputError(str(error)) from error


@cache
def _summary(task):
    case = every_task.CASES[task]
    return summarise([Upload(InputFile.from_bytes(case.file_name, case.data))])


@cache
def _trained_files(task):
    with tempfile.TemporaryDirectory() as folder:
        files = every_task.train(task, Path(folder)).files
        return {name: file.path.read_bytes() for name, file in files.items()}


@cache
def _sound_tables():
    records = [dict(zip(_ROWS[0], row, strict=True)) for row in _ROWS[1:]]
    pyarrow.csv.write_csv(pa.Table.from_pylist(records), comma := io.BytesIO())
    pyarrow.parquet.write_table(pa.Table.from_pylist(records), parquet := io.BytesIO())
    sap_list = "Orders\n-------\n|Name|Menge  |Datum     |\n-------\n|A   |1.200,5-|31.01.2025|\n"
    return [
        ("a.csv", comma.getvalue()),
        ("a.csv", "Preise\r\n\r\nnr;preis;tag\r\n1;1,50 €;31.01.25\r\nSumme;1,5;".encode("cp1252")),
        ("a.xls", "a\tb\r\n1\t2/3/2025 4:05 PM\r\n".encode("utf-16")),
        ("a.txt", sap_list.encode()),
        ("a.jsonl", b"\n".join(map(orjson.dumps, records))),
        ("a.json", orjson.dumps(records)),
        ("a.parquet", parquet.getvalue()),
        *[("a.xlsx", saved(_workbook()))] * 2,
    ]


def _workbook():
    workbook = workbook_of(Sheet=[*_ROWS, ["010", True, "=1/0", date(2025, 3, 1)]])
    workbook["Sheet"].merge_cells("B3:B4")
    return workbook


@cache
def _hand_written_packages():
    pixels = {"width": 2, "height": 2, "channels": "grey", "layout": "nhwc", "scale": 0.1}
    colours = {"width": 8, "height": 8, "mean": [0, 0, 0], "std": 1, "crop_fraction": 0.9}
    layers = [{"weights": "W", "bias": "b", "activation": "softmax"}]
    described = {"format": 1, "output": "y", "scores": "logits", "batchable": True}
    return [
        ({"labels": COLOURS, "preprocessing": colours} | described, {"m.onnx": CHANNEL_MEANS}),
        (
            {"labels": "labels.txt", "layers": layers, "preprocessing": pixels},
            {"m.npz": npz_file(W=np.ones((4, 2)), b=np.ones(2)), "labels.txt": "a\nb\n"},
        ),
    ]
