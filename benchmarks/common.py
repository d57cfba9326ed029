"""What every benchmark needs: its command line, its data files and a stopwatch."""

import argparse
import csv
import time
import zipfile
from pathlib import Path


def command_line(description, parts=(), *, reads_data=True):
    """A parser that takes `--data`, and `--only` to choose among the benchmark's parts."""
    parser = argparse.ArgumentParser(description=description)
    about = "the folder of public data" if reads_data else "not read: the data is simulated"
    parser.add_argument("--data", type=Path, required=reads_data, help=about)
    if parts:
        parser.add_argument("--only", "--parts", nargs="+", choices=parts, default=list(parts))
    return parser


def read_rows(*paths, **dialect):
    rows = []
    for path in paths:
        with path.open(newline="", encoding="utf-8-sig") as stream:
            rows += csv.DictReader(stream, **dialect)
    return rows


def read_members(path, endings=""):
    """A zip archive's files by name, in its own order."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.lower().endswith(endings)]
        return {name: archive.read(name) for name in names}


def timed(work, *args, **kwargs):
    started = time.perf_counter()
    result = work(*args, **kwargs)
    return result, time.perf_counter() - started
