"""From the bytes of a CSV, TSV, xlsx or plain list to its hosts. Nothing here does any I/O."""

import re
from collections.abc import Callable, Collection, Container, Iterator
from typing import NamedTuple

from kvclass.errors import Invalid, KvclassError, some
from kvclass.formats import cells, csv_text, headings, source
from kvclass.formats.table import (
    HIDDEN_ROWS,
    NO_CHOICES,
    BadTable,
    Choices,
    Row,
    Table,
    check_result,
)
from kvclass.model import limits, names

_ZIP = b"PK\x03\x04"
_OLD_OR_LOCKED_WORKBOOK = b"\xd0\xcf\x11\xe0"
_TOTAL = re.compile(r"(?:grand |sub[ -]?)?totals?:?", re.I)
_NO_HOST = re.compile(rf"{_TOTAL.pattern}|sum:?|tbd|none|[-?]+", re.I)
_COMMENT = re.compile(r"(?:^|\s)#(?:\s|$)|^#(?![A-Z/0]+[!?]?$)")


class HostList(NamedTuple):
    hosts: list[str]  # Node ids, each once, in the file's order.
    warnings: list[str]


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLD_OR_LOCKED_WORKBOOK))


def read_table(
    data: bytes, name: str, choices: Choices = NO_CHOICES, max_bytes: int = limits.SHEET_BYTES
) -> Table:
    """The content decides the format. `max_bytes` also bounds what a workbook unpacks to."""
    if len(data) > max_bytes:
        raise BadTable(f"{name}: over the limit of {source.size(max_bytes)}")
    if data.startswith(_OLD_OR_LOCKED_WORKBOOK):
        raise BadTable(f"{name}: an .xls workbook, or one with a password; save it as xlsx or CSV")
    if data.startswith(_ZIP):
        from kvclass.formats.xlsx_reading import read_xlsx  # Slow to import.

        table = _without_hidden(read_xlsx(data, name, choices, max_bytes), choices.hidden_rows)
    elif choices.sheet is not None:
        raise BadTable(f"{name}: --sheet is for xlsx, and this is not a workbook")
    else:
        from kvclass.formats.csv_reading import read_csv  # Likewise.

        table = read_csv(data, name, choices.host_column)
    if not table.rows:
        raise BadTable(f"{table.name}:1: it is empty")
    return table


def _without_hidden(table: Table, choice: str | None) -> Table:
    """A filter may be what picks the hosts, or only have been left on."""
    hidden = [str(row.line) for row in table.rows if row.line in table.hidden]
    if hidden and choice is None:
        raise BadTable(
            f"{table.name}:{hidden[0]}: {len(hidden):,} of {len(table.rows):,} rows are hidden or"
            f" filtered out ({some(hidden)}); choose --hidden-rows skip or --hidden-rows include",
            choose="hidden_rows",
            choices=list(HIDDEN_ROWS),
        )
    if choice != "skip":
        return table
    return table._replace(rows=[row for row in table.rows if row.line not in table.hidden])


def read_host_list(
    data: bytes,
    name: str,
    choices: Choices = NO_CHOICES,
    class_id: str | None = None,
    max_bytes: int = limits.SHEET_BYTES,
) -> HostList:
    """One name a line, or a table's host column. Raises BadTable with every mistake."""
    table = read_table(data, name, choices, max_bytes)
    found, mistakes = sift_hosts(table, choices.host_column, class_id)
    if mistakes:
        raise BadTable(*mistakes)
    return found


def sift_hosts(
    table: Table, chosen: str | None, class_id: str | None, known: Container[str] = ()
) -> tuple[HostList, list[str]]:
    """The hosts of the sound rows, and what is wrong with each of the others.

    With `class_id`, a row that says no to that class is left out.
    """
    warnings, header = list(table.warnings), None
    start = headings.find_header(table.rows, chosen)
    if start is None:
        rows = [row for row in map(uncommented, table.rows) if any(row.cells)]
        used = {column for row in rows for column, cell in enumerate(row.cells) if cell}
        if chosen is not None or len(used) > 1:
            raise no_header(table, chosen, "there are several columns, and " * (chosen is None))
        column = min(used, default=0)
    else:
        header = table.rows[start]
        column = host_column(table, header, chosen)
        rows = list(host_rows(table, start, column, warnings))
    is_member = _membership(table, header, rows, column, class_id)
    hosts: dict[str, bool] = {}
    mistakes = []
    for row in rows:
        try:
            if header:
                check_shape(table, header, column, row)
            name, says = host_name(row.cell(column), known), is_member(row)
            if hosts.setdefault(name, says) != says:
                hosts[name] = False
                raise Invalid(f"one row of {name} says yes to {class_id}, and another no")
        except KvclassError as error:
            mistakes.append(f"{table.where(row)}: {error.detail}")
    if denied := [name for name, says in hosts.items() if not says]:
        warnings.append(f"{table.name}: not marked for {class_id}, so left out: {some(denied)}")
    if not (mistakes or any(hosts.values())):
        which = f" that are marked for {class_id}" * bool(denied)
        raise BadTable(f"{table.name}:1: there are no hosts in it{which}")
    return HostList([name for name, says in hosts.items() if says], warnings), mistakes


def _membership(
    table: Table, header: Row | None, rows: list[Row], host: int, class_id: str | None
) -> Callable[[Row], bool]:
    """Whether a row is for the class: by the class's own column, if the table has one."""
    if header is None or class_id is None:
        return lambda _: True
    wanted, ticks, lists = class_id.lower(), [], []
    for column, heading in enumerate(header.cells):
        prefix, _, rest = heading.partition(":")
        key = headings.key_of(headings.misspelled_key(prefix) or prefix)
        if key == "class" and rest.strip().removeprefix("::").lower() == wanted:
            ticks.append(column)
        elif key in ("class", "cancel") and not rest:
            lists.append((key, column))
        elif column != host and heading.lower().replace(" ", "_") == wanted:
            said = {cells.tick(row.cell(column)) for row in rows}
            ticks += [column] * bool(said & (cells.YES | cells.NO))
    if len(ticks) > 1:
        raise BadTable(f"{table.where(header)}: more than one column stands for {class_id}")
    if ticks:
        return lambda row: cells.is_ticked(row.cell(ticks[0]))
    for key in ("class", "cancel"):
        columns = [column for its_key, column in lists if its_key == key]
        naming = [row for row in rows if any(_names(row.cell(it), wanted) for it in columns)]
        if naming and (key == "cancel" or len(naming) < len(rows)):
            raise BadTable(
                f"{table.where(naming[0])}: the column {header.cells[columns[0]]!r} names"
                f" {class_id} in {len(naming):,} of {len(rows):,} rows, so it is not clear which"
                f" hosts are meant; delete that column, or mark them in a column class:{class_id}"
            )
    return lambda _: True


def _names(cell: str, class_id: str) -> bool:
    return any(word.strip('[]"').lower() == class_id for word in cells.words_of(cell))


def no_header(table: Table, chosen: str | None, before: str = "", after: str = "") -> BadTable:
    likeliest = max(table.rows[: headings.SEARCHED_ROWS], key=headings.width)
    choices = list(dict.fromkeys(filter(None, likeliest.cells)))
    cause = "no heading names the host column; head it host, or name it with --host-column"
    if chosen is not None:
        cause = f"no column is headed {chosen!r:.60}; there are {some(list(map(repr, choices)))}"
    where = table.where(likeliest)
    return BadTable(f"{where}: {before}{cause}{after}", choose="host_column", choices=choices)


def host_column(
    table: Table, header: Row, chosen: str | None, attributes: Collection[str] = ()
) -> int:
    """A guess between two columns could create a whole fleet under the wrong names."""
    columns = headings.host_columns(header, chosen, attributes)
    if len(columns) == 1:
        return columns[0]
    choices = [header.cells[column] for column in columns]
    remedy = "choose one with --host-column" if len(set(choices)) > 1 else "rename or delete one"
    raise BadTable(
        f"{table.where(header)}: the columns {some(list(map(repr, choices)), 5, ' and ')} could"
        f" each name the host; {remedy}",
        choose="host_column",
        choices=list(dict.fromkeys(choices)),
    )


def check_shape(table: Table, header: Row, host: int, row: Row) -> None:
    """A delimiter or a quote that was meant as text moves the cells, or swallows rows."""
    delimiter, width = table.delimiter, len(header.cells)
    if not delimiter:
        return
    if len(row.cells) > width and (width > 1 or any(row.cells[1:])):
        raise Invalid(
            f"this row has {len(row.cells)} cells under {width} headings; put quotes around a"
            f" cell that holds {delimiter!r}"
        )
    for count, line in enumerate(delimiter.join(row.cells).split("\n")[1:], 1):
        parts = line.split(delimiter)
        if len(parts) == width and re.fullmatch(r"\s*[\w.-]+\s*", parts[host]):
            raise Invalid(
                f"a quote opens here and takes in line {row.line + count}, which looks like a row;"
                " remove the quote, or if the cell is meant so, save the file as xlsx"
            )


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


def host_name(cell: str, known: Container[str] = ()) -> str:
    check_result(cell)
    if not cell:
        raise Invalid("this row has no host name")
    if re.search(r'[,;|"`]', cell):
        raise Invalid(f"{source.shorten(cell)!r} is not one host name")
    text = csv_text.unguard(cell)
    if _NO_HOST.fullmatch(text) and names.fold(text) not in known:
        raise Invalid(
            f"{text!r:.60} does not look like a host; delete the row, or if it is one, end its"
            " name with a dot"
        )
    return names.node_reference(text)


def _words(row: Row) -> list[str]:
    return [cell.lower() for cell in row.cells if cell]


def uncommented(row: Row) -> Row:
    for column, cell in enumerate(row.cells):
        if comment := _COMMENT.search(cell):
            return Row(row.line, [*row.cells[:column], cell[: comment.start()].rstrip()])
    return row
