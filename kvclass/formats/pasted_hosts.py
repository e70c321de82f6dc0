"""Host names as people paste them: with commas, spaces or lines between, or as a table."""

import contextlib
import re
from collections.abc import Container

from kvclass.formats import headings
from kvclass.formats.csv_reading import text_of
from kvclass.formats.host_table import is_workbook, read_table, uncommented
from kvclass.formats.table import BadTable, Choices, Row, Table, trimmed
from kvclass.model import names

_WORD = re.compile(r"""[^\s,;|"`]+""")


def read_pasted(data: bytes, name: str, hosts: Container[str], choices: Choices) -> Table:
    """A word such as `server` is no heading if it is among `hosts`, or stands beside one."""
    if is_workbook(data) or choices.host_column is not None:
        return read_table(data, name, choices)
    with contextlib.suppress(BadTable):  # Quotes need not be those of CSV.
        table = read_table(data, name)
        if _has_columns(table, hosts):
            return table
    whole, warnings = text_of(data, name)
    rows: list[Row] = []
    for number, line in enumerate(whole.splitlines(), 1):
        text = uncommented(Row(number, [line.strip()])).cells[0]
        if not rows and headings.key_of(text) == "node_id" and names.fold(text) not in hosts:
            continue
        words = (trimmed(word).strip("'[]") for word in _WORD.findall(text.removeprefix("- ")))
        rows += [Row(number, [word]) for word in words if word]
    return Table(name, [Row(0, ["node_id"]), *rows], warnings)


def _has_columns(table: Table, hosts: Container[str]) -> bool:
    header = headings.find_header(table.rows)
    if header is None or header + 1 == len(table.rows) or headings.width(table.rows[header]) < 2:
        return False
    cells = (cell for row in table.rows[: header + 1] for cell in row.cells)
    return not any(names.fold(cell) in hosts for cell in cells)
