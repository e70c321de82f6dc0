"""Turns a row into a node document."""

import math
import re

from kvclass import names
from kvclass.errors import Invalid, KvclassError
from kvclass.formats import csv_text, json_reading, source
from kvclass.formats.host_table import host_name
from kvclass.formats.source import Mistake
from kvclass.formats.table import Row, check_result, trimmed
from kvclass.importers.sheets.columns import ATTRIBUTE, MEMBERSHIP, Column, Header, Known
from kvclass.model import GROUP, HOST, Document
from kvclass.values import Json

_YES = frozenset(("yes", "y", "x", "true", "1", "on", "\u2713", "\u2714"))
_NO = frozenset(("no", "n", "-", "false", "0", "off"))
_BOOLEANS = {"true": True, "false": False}
_INTEGER = re.compile(r"0|-?[1-9][0-9]*+")
_DECIMAL = re.compile(r"-?[0-9]++(?:\.[0-9]++)?(?:e[-+][0-9]++)?")
_BETWEEN_NAMES = re.compile(r"[\s,;|]+")
_NAME_READERS = {
    "parent": names.node_reference,
    "class": names.class_name,
    "cancel": names.class_name,
}


def read_row(row: Row, header: Header, known: Known) -> tuple[Document, list[str]]:
    """The document, which is empty if the row names no host, and the mistakes in the row."""
    mistakes = []
    try:
        name = host_name(row.cell(header.host))
    except KvclassError as error:
        name = ""
        mistakes.append(error.detail)
    stored = known.nodes.get(name, {})
    document = {"node_id": name, "kind": stored.get("kind", HOST)}
    for index, cell in enumerate(row.cells):
        if not cell:
            continue
        if column := header.columns.get(index):
            try:
                _add(document, column, cell, stored)
            except KvclassError as error:
                mistakes.append(f"in the column {header.row.cells[index]!r}: {error.detail}")
        elif not header.row.cell(index):
            mistakes.append(f"column {index + 1} has no heading for {source.shorten(cell)!r}")
    for key in _NAME_READERS.keys() & document.keys():
        listed = dict.fromkeys(document[key])
        document[key] = list(listed) if key == "parent" else sorted(listed)
    return document if name else {}, mistakes


def denied_classes(row: Row, header: Header) -> list[str]:
    """Those of which the row says no, rather than nothing."""
    return [
        name
        for index, (role, name) in header.columns.items()
        if role == MEMBERSHIP and csv_text.unguard(row.cell(index)).lower() in _NO
    ]


def _add(document: Document, column: Column, cell: str, stored: Document) -> None:
    role, name = column
    if role == ATTRIBUTE:
        value = stored.get("attribute", {}).get(name)
        # A cell cannot tell the text "22" from the number, so a value that it spells stays.
        if value is None or trimmed(csv_text.cell(value)) != cell:
            value = _typed(cell)
        document.setdefault("attribute", {})[name] = value
        return
    check_result(cell)
    text = csv_text.unguard(cell)
    if role == MEMBERSHIP:
        if _is_ticked(text):
            document.setdefault("class", []).append(name)
    elif name in _NAME_READERS:
        if listed := list(map(_NAME_READERS[name], _listed(text))):
            document.setdefault(name, []).extend(listed)
    elif name != "kind":
        document[name] = text
    elif text.lower() in (HOST, GROUP):
        document[name] = text.lower()
    else:
        raise Invalid(f"{text!r:.60} is not host or group; for an attribute, use attribute:kind")


def _is_ticked(text: str) -> bool:
    if text.lower() not in _YES and text.lower() not in _NO:
        raise Invalid(f"{text!r:.60} is not yes, x or no")
    return text.lower() in _YES


def _listed(text: str) -> list[Json]:
    if not text.startswith("["):
        return [name for name in _BETWEEN_NAMES.split(text) if name]
    try:
        return list(json_reading.load(text))
    except Mistake as mistake:
        raise Invalid(f"{mistake.cause}; write names with commas and no brackets") from None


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
