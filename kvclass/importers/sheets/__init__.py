"""CSV, TSV and xlsx: one host a row. A sheet speaks only of the columns that it has.

The three formats share one reader, which goes by content: a file's name often lies.
"""

import os
from pathlib import Path

from kvclass.errors import Invalid, KvclassError
from kvclass.formats import headings
from kvclass.formats.files import Located
from kvclass.formats.host_table import host_column, host_rows, no_header, read_table
from kvclass.formats.table import BadTable, Choices, Row, Table
from kvclass.importers.inputs import bytes_of, name_of
from kvclass.importers.reading import Request, Site
from kvclass.importers.sheets.columns import Header, Known, read_header
from kvclass.importers.sheets.rows import denied_classes, read_row
from kvclass.model import names, values
from kvclass.model.nodes import GROUP, Document
from kvclass.model.values import one_or_list


def has_suffix(path: Path, *suffixes: str) -> bool:
    return path.suffix.lower() in suffixes and not os.path.isdir(path)


def read(request: Request) -> Site:
    site, known = Site(), Known(request.stored())
    for path in request.paths:
        try:
            _add(_table(path, request.choices), request, known, site)
        except BadTable as error:
            site.errors += error.mistakes
    _keep_each_host_once(site)
    return site


def _table(path: Path, choices: Choices) -> Table:
    try:
        data = bytes_of(path)
    except Invalid as error:
        raise BadTable(f"{name_of(path)}: {error.detail}") from None
    return read_table(data, name_of(path), choices)


def _add(table: Table, request: Request, known: Known, site: Site) -> None:
    site.warnings += table.warnings
    chosen = request.choices.host_column
    start = headings.find_header(table.rows, chosen)
    if start is None:
        hint = "; a bare list of hosts is for `kvclass class set CLASS --from FILE`"
        raise no_header(table, chosen, after=hint * (len(table.rows[0].cells) == 1))
    where = table.where(table.rows[start])
    host = host_column(table, table.rows[start], chosen, known.attributes.by_lower)
    rows = list(host_rows(table, start, host, site.skipped))
    header = read_header(table.rows[start], host, rows, known)
    site.errors += (f"{where}: {mistake}" for mistake in header.mistakes)
    site.skipped += (f"{where}: {note}" for note in header.skipped)
    if site.coverage not in (None, header.coverage()):
        site.errors.append(f"{where}: the columns differ from the first file's; import it alone")
    site.coverage = site.coverage or header.coverage()

    if not rows:
        site.errors.append(f"{where}: there are no hosts below the header")
    resolved = _resolved(request) if header.is_a_search else {}
    found = [_read_row(table, row, header, known, resolved) for row in rows]
    if resolved and _changes_a_parent([it for it, _ in found], header, known, resolved):
        found = [_read_row(table, row, header, known, {}) for row in rows]
    for row, (document, mistakes) in zip(rows, found, strict=True):
        site.errors += (f"{table.where(row)}: {mistake}" for mistake in mistakes)
        if not document:
            continue
        name = document["node_id"]
        if name in resolved and name not in known.nodes and document.keys() == {"node_id", "kind"}:
            site.skipped.append(f"{table.where(row)}: {name}, which has only sent facts")
            continue  # Declaring it would turn its 404 into an empty classification.
        site.items.append(Located(document, table.where(row)))
        if denied := denied_classes(row, header):
            site.denied[name] = denied


def _read_row(
    table: Table, row: Row, header: Header, known: Known, resolved: dict[str, Document]
) -> tuple[Document, list[str]]:
    try:
        return read_row(table, row, header, known, resolved)
    except KvclassError as error:
        return {}, [error.detail]


def _resolved(request: Request) -> dict[str, Document]:
    return {
        entry["node_id"]: entry
        | {"parent": [*map(names.node_reference, one_or_list(entry["parent"]))]}
        for entry in request.resolved()
    }


def _changes_a_parent(
    documents: list[Document], header: Header, known: Known, resolved: dict[str, Document]
) -> bool:
    """Then hosts will inherit something else, so each must declare what its row says."""
    parents = {name for entry in resolved.values() for name in entry["parent"]}
    keys, attributes, classes = header.coverage()

    def covered(node: Document) -> Document:
        return {key: node.get(key) or None for key in keys - {"kind"}} | {
            "attribute": {k: v for k, v in node.get("attribute", {}).items() if k in attributes},
            "ticked": sorted(classes.intersection(node.get("class", ()))),
        }

    return any(
        not values.same(covered(it), covered(known.nodes.get(it["node_id"], {})))
        for it in documents
        if it.get("node_id") in parents or it.get("kind") == GROUP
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
