"""CSV, TSV and xlsx: one host a row. A sheet speaks only of the columns that it has.

The three formats share one reader, which goes by content: a file's name often lies.
"""

import os
from pathlib import Path

from kvclass import values
from kvclass.errors import Invalid, KvclassError, some
from kvclass.formats import headings
from kvclass.formats.files import Located
from kvclass.formats.host_table import NO_HEADER, host_rows, read_table
from kvclass.formats.table import BadTable, Table
from kvclass.importers.inputs import bytes_of, name_of
from kvclass.importers.reading import Request, Site
from kvclass.importers.sheets.columns import Known, read_header
from kvclass.importers.sheets.rows import denied_classes, read_row


def has_suffix(path: Path, *suffixes: str) -> bool:
    return path.suffix.lower() in suffixes and not os.path.isdir(path)


def read(request: Request) -> Site:
    site, known = Site(), Known(request.stored())
    for path in request.paths:
        try:
            _add(_table(path, request.sheet), known, site)
        except BadTable as error:
            site.errors += error.mistakes
    _keep_each_host_once(site)
    return site


def _table(path: Path, sheet: str | None) -> Table:
    try:
        data = bytes_of(path)
    except Invalid as error:
        raise BadTable(f"{name_of(path)}: {error.detail}") from None
    return read_table(data, name_of(path), sheet)


def _add(table: Table, known: Known, site: Site) -> None:
    site.warnings += table.warnings
    start = headings.find_header(table.rows)
    if start is None:
        hint = "; a bare list of hosts is for `kvclass class set CLASS --from FILE`"
        first = table.rows[0]
        raise BadTable(f"{table.where(first)}: {NO_HEADER}{hint * (len(first.cells) == 1)}")
    where = table.where(table.rows[start])
    try:
        header = read_header(table.rows[start], known)
    except Invalid as error:
        raise BadTable(f"{where}: {error.detail}") from None
    site.errors += (f"{where}: {mistake}" for mistake in header.mistakes)
    site.skipped += (f"{where}: {note}" for note in header.skipped)
    if site.coverage not in (None, header.coverage()):
        site.errors.append(f"{where}: the columns differ from the first file's; import it alone")
    site.coverage = site.coverage or header.coverage()

    rows = list(host_rows(table, start, header.host, site.skipped))
    if not rows:
        site.errors.append(f"{where}: there are no hosts below the header")
    for row in rows:
        try:
            document, mistakes = read_row(row, header, known)
        except KvclassError as error:
            document, mistakes = {}, [error.detail]
        site.errors += (f"{table.where(row)}: {mistake}" for mistake in mistakes)
        if document:
            site.items.append(Located(document, table.where(row)))
            if denied := denied_classes(row, header):
                site.denied[document["node_id"]] = denied
    last = max(header.columns, default=0)
    if short := [str(row.line) for row in rows if len(row.cells) <= last]:
        site.warnings.append(
            f"{table.name}:{short[0]}: missing cells were read as blank, in line {some(short)}"
        )


def _keep_each_host_once(site: Site) -> None:
    firsts: dict[str, Located] = {}
    for item in site.items:
        name = item.document["node_id"]
        first = firsts.setdefault(name, item)
        if first is not item and values.identity(first.document) != values.identity(item.document):
            site.errors.append(
                f"{item.where}: {name!r} is also at {first.where}, with different content"
            )
    site.items = list(firsts.values())
