"""From the bytes of a CSV, TSV, xlsx or plain list to its hosts. Nothing here does any I/O."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kvclass import limits, names
from kvclass.errors import Invalid, KvclassError
from kvclass.formats import csv_text, headings, source
from kvclass.formats.csv_reading import read_csv
from kvclass.formats.table import BadTable, Row, Table, check_result

NO_HEADER = "no heading names the host column; head it host, hostname, name, node, fqdn or server"

_ZIP = b"PK\x03\x04"
_OLD_OR_LOCKED_WORKBOOK = b"\xd0\xcf\x11\xe0"
_TOTAL = re.compile(r"(?:grand )?totals?:?", re.I)
_COMMENT = re.compile(r"(?:^|\s)#(?:\s|$)|^#(?![A-Z/0]+[!?]?$)")


class HostList(NamedTuple):
    hosts: list[str]  # Node ids, each once, in the file's order.
    warnings: list[str]


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLD_OR_LOCKED_WORKBOOK))


def read_table(
    data: bytes, name: str, sheet: str | None = None, max_bytes: int = limits.SHEET_BYTES
) -> Table:
    """The content decides the format. `max_bytes` also bounds what a workbook unpacks to."""
    if len(data) > max_bytes:
        raise BadTable(f"{name}: over the limit of {source.size(max_bytes)}")
    if data.startswith(_OLD_OR_LOCKED_WORKBOOK):
        raise BadTable(f"{name}: an .xls workbook, or one with a password; save it as xlsx or CSV")
    if data.startswith(_ZIP):
        from kvclass.formats.xlsx_reading import read_xlsx  # Slow to import.

        table = read_xlsx(data, name, sheet, max_bytes)
    elif sheet is not None:
        raise BadTable(f"{name}: --sheet is for xlsx, and this is not a workbook")
    else:
        table = read_csv(data, name)
    if not table.rows:
        raise BadTable(f"{table.name}:1: it is empty")
    return table


def read_host_list(
    data: bytes, name: str, sheet: str | None = None, max_bytes: int = limits.SHEET_BYTES
) -> HostList:
    """One name a line, or a table's host column. Raises BadTable with every mistake."""
    found, mistakes = sift_hosts(read_table(data, name, sheet, max_bytes))
    if mistakes:
        raise BadTable(*mistakes)
    return found


def sift_hosts(table: Table) -> tuple[HostList, list[str]]:
    """The hosts of the sound rows, and what is wrong with each of the others."""
    warnings = list(table.warnings)
    header = headings.find_header(table.rows)
    if header is None:
        rows = [uncommented(row) for row in table.rows]
        rows = [row for row in rows if any(row.cells)]
        column = _only_column(table, rows)
    else:
        try:
            column = headings.host_column(table.rows[header])
        except Invalid as error:
            raise BadTable(f"{table.where(table.rows[header])}: {error.detail}") from None
        rows = list(host_rows(table, header, column, warnings))
    hosts, mistakes = {}, []
    for row in rows:
        try:
            hosts[host_name(row.cell(column))] = True
        except KvclassError as error:
            mistakes.append(f"{table.where(row)}: {error.detail}")
    if not (mistakes or hosts):
        raise BadTable(f"{table.name}:1: there are no hosts in it")
    return HostList(list(hosts), warnings), mistakes


def host_rows(table: Table, header: int, column: int, skipped: list[str]) -> Iterator[Row]:
    """The rows below the header, but for comments, totals and the header's repeats."""
    for row in table.rows[:header]:
        title = source.shorten(next(filter(None, row.cells)))
        skipped.append(f"{table.where(row)}: {title!r} is above the header, so taken for a title")
    heading = table.rows[header].cells[column].lower()
    words = _words(table.rows[header])
    for row in table.rows[header + 1 :]:
        host = row.cell(column)
        if _COMMENT.match(host or row.cells[0]):
            skipped.append(f"{table.where(row)}: a comment")
        elif host.lower() == heading and _words(row) == words:
            skipped.append(f"{table.where(row)}: the header again")
        elif row is table.rows[-1] and _TOTAL.fullmatch(host or row.cells[0]):
            skipped.append(f"{table.where(row)}: a row of totals")
        else:
            yield row


def host_name(cell: str) -> str:
    check_result(cell)
    if not cell:
        raise Invalid("this row has no host name")
    if re.search(r'[,;|"`]', cell):
        raise Invalid(f"{source.shorten(cell)!r} is not one host name")
    return names.node_reference(csv_text.unguard(cell))


def _words(row: Row) -> list[str]:
    return [cell.lower() for cell in row.cells if cell]


def uncommented(row: Row) -> Row:
    for column, cell in enumerate(row.cells):
        if comment := _COMMENT.search(cell):
            return Row(row.line, [*row.cells[:column], cell[: comment.start()].rstrip()])
    return row


def _only_column(table: Table, rows: list[Row]) -> int:
    used: set[int] = set()
    for row in rows:
        used.update(column for column, cell in enumerate(row.cells) if cell)
        if len(used) > 1:
            raise BadTable(f"{table.where(row)}: there are several columns, and {NO_HEADER}")
    return min(used, default=0)
