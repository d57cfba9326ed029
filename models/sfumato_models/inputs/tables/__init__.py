"""The one table reader: CSV and its kin, Excel workbooks, JSON Lines and Parquet.

It loads Arrow, so import it where a table is first read.
"""

from sfumato_models.inputs.column_names import find_name, match_name, name_key
from sfumato_models.inputs.table_files import is_table
from sfumato_models.inputs.tables.reading import read_table, read_tables
from sfumato_models.inputs.tables.summary import summarise_tables
from sfumato_models.inputs.tables.table import Table
from sfumato_models.inputs.tables.values import parse_date, parse_number

__all__ = [
    "Table",
    "find_name",
    "is_table",
    "match_name",
    "name_key",
    "parse_date",
    "parse_number",
    "read_table",
    "read_tables",
    "summarise_tables",
]
