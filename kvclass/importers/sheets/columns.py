"""What each column of a sheet stands for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from kvclass.errors import Invalid, KvclassError
from kvclass.formats import csv_text, headings
from kvclass.formats.table import Row, check_result
from kvclass.importers.reading import Coverage
from kvclass.model import names
from kvclass.model.nodes import Document

KEY, ATTRIBUTE, MEMBERSHIP = "key", "attribute", "class"

_PREFIXED = re.compile(r"(class\s*:|attribute\s*[:.])\s*(.+)", re.I | re.S)
# Fields of a search, which our own CSV may have and a node cannot declare.
_OBSERVED = re.compile(
    r"(?:fact|trusted)\..+|last_run\.(?:status|age|failed_class)|looked_up|seen|under|(?-i:is|has)",
    re.I,
)
_SEARCHED = ("parent", "class", "environment")


class Spellings:
    """A heading's case says nothing, so a name is spelled as in the store, or in lower case."""

    def __init__(self, stored: set[str]) -> None:
        self._stored = stored
        self.by_lower = {name.lower(): name for name in sorted(stored)}

    def of(self, name: str) -> str | None:
        return name if name in self._stored else self.by_lower.get(name.lower())


class Known:
    """What the store has."""

    def __init__(self, export: Iterable[Document]) -> None:
        self.nodes = {it["node_id"]: it for it in export if "node_id" in it}
        nodes = self.nodes.values()
        self.classes = Spellings({name for it in nodes for name in it.get("class", ())})
        self.attributes = Spellings({name for it in nodes for name in it.get("attribute", ())})


class Column(NamedTuple):
    role: str
    name: str


@dataclass
class Header:
    row: Row
    host: int
    columns: dict[int, Column] = field(default_factory=dict)
    mistakes: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    @property
    def is_a_search(self) -> bool:
        """Whether it starts as a search's CSV does, which holds resolved values."""
        return self.row.cells[0] == "name" and self.host == 0

    def coverage(self) -> Coverage:
        def named(role: str) -> frozenset[str]:
            return frozenset(it.name for it in self.columns.values() if it.role == role)

        return Coverage(named(KEY), named(ATTRIBUTE), named(MEMBERSHIP))


def read_header(row: Row, host: int, rows: list[Row], known: Known) -> Header:
    header = Header(row, host)
    first: dict[Column, int] = {}
    for index, heading in enumerate(row.cells):
        if index == header.host or not heading:
            continue
        reason = _why_skipped(header, heading, known)
        if _is_unsearched(header, heading) and not any(it.cell(index) for it in rows):
            reason = f"which is blank, as a search leaves it; to clear, head it {heading.title()}"
        if reason:
            header.skipped.append(f"the column {heading!r}, {reason}")
            continue
        try:
            column = _column(heading, known)
        except KvclassError as error:
            header.mistakes.append(f"column {index + 1}: {error.detail}")
            continue
        earlier = first.setdefault(column, index)
        if earlier == index or column in ((KEY, "class"), (KEY, "parent")):
            header.columns[index] = column
        else:
            header.mistakes.append(
                f"columns {earlier + 1} and {index + 1} both stand for {column.name!r}"
            )
    return header


def _is_unsearched(header: Header, heading: str) -> bool:
    """To a search such a key is an attribute, so it is blank whatever the nodes declare."""
    is_key = headings.key_of(heading) not in (None, "node_id")
    return header.is_a_search and is_key and heading.islower() and heading not in _SEARCHED


def _why_skipped(header: Header, heading: str, known: Known) -> str | None:
    if heading == "#":
        return "which numbers the rows"
    # In a sheet that a person made, `created` is as good an attribute as any.
    if _OBSERVED.fullmatch(heading) or (header.is_a_search and heading == "created"):
        return "which a node cannot declare"
    whole, dot, _ = (name := heading.removeprefix("attribute.")).partition(".")
    if dot and known.attributes.of(whole) and not known.attributes.of(name):
        return f"which is only a part of the attribute {whole!r}"
    return None


def _column(heading: str, known: Known) -> Column:
    check_result(heading)
    name = " ".join(csv_text.unguard(heading).split())
    if prefixed := _PREFIXED.fullmatch(name):
        name = prefixed[2]
        if prefixed[1].lower().startswith("class"):
            name = names.class_name(name)
            return Column(MEMBERSHIP, known.classes.of(name) or name.lower())
    elif (key := headings.key_of(name)) and key != "node_id":
        if name not in _SEARCHED and known.attributes.of(name) == name:
            raise Invalid(
                f"{name!r} is also an attribute in the store; head it attribute:{name} for that,"
                f" or {key.capitalize()} for the node's {key}"
            )
        return Column(KEY, key)
    elif not known.attributes.of(name.replace(" ", "_")) and not known.attributes.of(name):
        _check_spelling(name)
    joined = name.replace(" ", "_")
    name = known.attributes.of(name) or known.attributes.of(joined) or joined.lower()
    return Column(ATTRIBUTE, names.attribute_name(name))


def _check_spelling(heading: str) -> None:
    prefix, colon, rest = heading.partition(":")
    meant = headings.misspelled_key(prefix)
    if rest and not rest.startswith(":") and headings.key_of(meant or prefix) == "class":
        meant = f"class{colon}{rest}"
    if meant:
        raise Invalid(
            f"the heading {heading!r} would be a new attribute; did you mean {meant!r}?"
            f" For an attribute, head it attribute:{heading}"
        )
