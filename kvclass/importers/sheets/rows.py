"""Turns a row into a node document."""

import math
import re
from collections.abc import Mapping

from kvclass.errors import Invalid, KvclassError
from kvclass.formats import cells, csv_text, json_reading, source
from kvclass.formats.host_table import check_shape, host_name
from kvclass.formats.source import Mistake
from kvclass.formats.table import Row, Table, check_result, trimmed
from kvclass.importers.sheets.columns import ATTRIBUTE, KEY, MEMBERSHIP, Column, Header, Known
from kvclass.model import names
from kvclass.model.nodes import GROUP, HOST, Document
from kvclass.model.values import Json

_BOOLEANS = {"true": True, "false": False}
_INTEGER = re.compile(r"0|-?[1-9][0-9]*+")
_DECIMAL = re.compile(r"-?[0-9]++(?:\.[0-9]++)?(?:e[-+][0-9]++)?")
_SHORTENED = re.compile(r"-?[0-9](?:[.,][0-9]+)?E\+[0-9]{2}")  # As Excel saves a long number.
_LINE_END = re.compile(r"\r\r?\n|\r")
_NAME_READERS = {
    "parent": names.node_reference,
    "class": names.class_name,
    "cancel": names.class_name,
}


def read_row(
    table: Table, row: Row, header: Header, known: Known, resolved: Mapping[str, Document]
) -> tuple[Document, list[str]]:
    """The document, which is empty if the row names no host, and the mistakes in the row.

    A cell that spells what the host declares, or has in `resolved`, leaves that as it is: it cannot
    tell the text "22" from the number, "" from nothing, or what is inherited from what is not.
    """
    mistakes = []
    try:
        name = host_name(row.cell(header.host), known.nodes)
    except KvclassError as error:
        name = ""
        mistakes.append(error.detail)
    stored, entry = known.nodes.get(name, {}), resolved.get(name, {})
    parents = (at for at, column in header.columns.items() if column == (KEY, "parent"))
    if not all(_spells(row.cell(at), (KEY, "parent"), entry) for at in parents):
        entry = {}  # It moves, so it will inherit something else.
    document = {"node_id": name, "kind": stored.get("kind", HOST)}
    edited = list(row.cells)
    for index, column in header.columns.items():
        cell, heading = row.cell(index), header.row.cells[index]
        try:
            if _spells(cell, column, stored) or _spells(cell, column, entry):
                _keep(document, column, stored)
                edited[index : index + 1] = [""] * (index < len(edited))
            elif cell:
                _check_digits(cell, _holder(entry, column.role).get(column.name))
                _add(document, column, cell, known)
            elif index >= len(row.cells) and _declares(stored, column):
                raise Invalid("the row ends before it; to remove the value, leave a blank cell")
        except KvclassError as error:
            mistakes.append(f"in the column {heading!r}: {error.detail}")
    try:
        check_shape(table, header.row, header.host, Row(row.line, edited))
    except Invalid as error:
        return {}, [error.detail]
    mistakes += (
        f"column {index + 1} has no heading for {source.shorten(cell)!r}"
        for index, cell in enumerate(row.cells)
        if cell and not header.row.cell(index)
    )
    for key in _NAME_READERS.keys() & document.keys():
        listed = dict.fromkeys(document[key])
        document[key] = list(listed) if key == "parent" else sorted(listed)
    inherited = {*entry.get("class", ())} - {*stored.get("class", ())}
    lists_all = (KEY, "class") in header.columns.values()
    if lists_all and inherited and inherited <= {*document.get("class", ())}:
        document["class"] = [it for it in document["class"] if it not in inherited]
    return document if name else {}, mistakes


def _holder(node: Document, role: str) -> Document:
    return node.get("attribute", {}) if role == ATTRIBUTE else {} if role == MEMBERSHIP else node


def _declares(node: Document, column: Column) -> bool:
    if column.role == MEMBERSHIP:
        return column.name in node.get("class", ())
    return column.name != "kind" and _holder(node, column.role).get(column.name, []) != []


def _spells(cell: str, column: tuple[str, str], node: Document) -> bool:
    role, name = column
    if name not in (holder := _holder(node, role)):
        return False
    spelled = trimmed(csv_text.cell(holder[name]))
    return spelled == cell or _LINE_END.sub("\n", spelled) == cell


def _check_digits(cell: str, had: Json) -> None:
    """A spreadsheet that opens a CSV takes digits for a number, and saves that."""
    remedy = "format the column as text before you fill it"
    if _SHORTENED.fullmatch(cell):
        raise Invalid(f"a spreadsheet has shortened this number to {cell}; {remedy}")
    is_digits = isinstance(had, str) and _DECIMAL.fullmatch(had) and _DECIMAL.fullmatch(cell)
    if is_digits and len(cell) < len(had) and float(had) == float(cell):
        raise Invalid(f"a spreadsheet may have turned the host's {had!r} into {cell}; {remedy}")


def _keep(document: Document, column: Column, stored: Document) -> None:
    role, name = column
    if name not in (holder := _holder(stored, role)):
        return
    if role == ATTRIBUTE:
        document.setdefault("attribute", {})[name] = holder[name]
    elif name in _NAME_READERS:
        document.setdefault(name, []).extend(holder[name])
    else:
        document[name] = holder[name]


def denied_classes(row: Row, header: Header) -> list[str]:
    """Those of which the row says no, rather than nothing."""
    return [
        name
        for index, (role, name) in header.columns.items()
        if role == MEMBERSHIP and cells.tick(row.cell(index)) in cells.NO
    ]


def _add(document: Document, column: Column, cell: str, known: Known) -> None:
    role, name = column
    if role == ATTRIBUTE:
        document.setdefault("attribute", {})[name] = _typed(cell)
        return
    check_result(cell)
    text = csv_text.unguard(cell)
    if role == MEMBERSHIP:
        if cells.is_ticked(cell):
            document.setdefault("class", []).append(name)
    elif name in _NAME_READERS:
        given = cells.listed(text, known.nodes if name == "parent" else known.classes.by_lower)
        if listed := list(map(_NAME_READERS[name], given)):
            document.setdefault(name, []).extend(listed)
    elif name != "kind":
        document[name] = text
    elif text.lower() in (HOST, GROUP):
        document[name] = text.lower()
    else:
        raise Invalid(f"{text!r:.60} is not host or group; for an attribute, use attribute:kind")


def _typed(cell: str) -> Json:
    """A number only when it prints back the same, so that 0750 and 2.10 stay text."""
    check_result(cell)
    text = csv_text.unguard(cell)
    if _INTEGER.fullmatch(cell):
        return int(cell) if source.fits_64_bits(cell) else cell
    if _DECIMAL.fullmatch(cell) and math.isfinite(number := float(cell)) and repr(number) == cell:
        return number
    if cell.startswith(("[", "{")):
        try:
            return json_reading.load(text)
        except Mistake as mistake:
            if json_reading.starts_like_json(text) or text.startswith('["'):
                raise Invalid(mistake.cause) from None
    return _BOOLEANS.get(cell.lower(), text)
