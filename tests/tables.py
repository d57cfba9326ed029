"""Small tables as uploads."""

import io

import openpyxl

from sfumato_models.dataset import Upload
from sfumato_models.inputs.file import DEFAULT_RULES, InputFile
from sfumato_models.inputs.table_options import TableOptions
from sfumato_models.inputs.tables import read_table


def upload(content, name="a.csv", rules=DEFAULT_RULES, **options):
    data = content.encode() if isinstance(content, str) else content
    return Upload(InputFile.from_bytes(name, data, rules), TableOptions(**options))


def table_of(content, name="a.csv", **options):
    return read_table([upload(content, name, **options)])


def contents(table):
    return {name: table.texts(name) for name in table.columns}


def workbook_of(**sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return workbook


def saved(workbook):
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()
