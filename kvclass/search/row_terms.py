"""For a row of a report, the terms that find exactly its nodes."""

from collections.abc import Iterator, Sequence

import orjson
from pyroaring import BitMap

from kvclass.errors import Malformed
from kvclass.model import limits
from kvclass.query.leaves import NULL, Leaf, spelling
from kvclass.query.parser import parse
from kvclass.query.quoting import counted_term, term, term_start
from kvclass.query.tree import AGES, Field
from kvclass.search.counting import covering
from kvclass.search.observed import AGE_TERMS
from kvclass.search.snapshot import IndexSnapshot


async def row_terms(
    snapshot: IndexSnapshot,
    fields: Sequence[Field],
    nodes: BitMap,
    rows: Sequence[tuple[Leaf, ...]],
) -> list[str | None]:
    """None for a row whose values are too long for a query."""
    known: dict[tuple[Field, Leaf], str] = {}
    for place, field in enumerate(fields):
        groups = await covering(await snapshot.groups(field), nodes, snapshot.pace)
        for leaf in {row[place] for row in rows}:
            known[field, leaf] = await _term(snapshot, field, leaf, groups.get(leaf), nodes)
    texts = [" ".join(known[pair] for pair in zip(fields, row, strict=True)) for row in rows]
    return [text if len(text.encode()) <= limits.QUERY_BYTES else None for text in texts]


async def _term(
    snapshot: IndexSnapshot, field: Field, leaf: Leaf, members: BitMap | None, nodes: BitMap
) -> str:
    if field.kind in AGES:
        return ("-{0}:>=0s" if leaf == NULL else AGE_TERMS[spelling(leaf)]).format(field.kind)
    for text in _familiar(field, leaf):
        if len(text.encode()) <= limits.QUERY_BYTES:
            try:
                if await snapshot.select(parse(text), nodes) == members:
                    return text
            except Malformed:
                continue
    return counted_term(field, (orjson.dumps(leaf) if isinstance(leaf, str) else leaf).decode())


def _familiar(field: Field, leaf: Leaf) -> Iterator[str]:
    """What a person would type. It may find more, as 22 also finds "22"."""
    if leaf == NULL:
        yield "-is:default" if field.kind == "is" else f"-{term_start(field)}*"
    else:
        yield term(field, spelling(leaf))
    if field.kind == "attribute":
        yield ("-" if leaf == NULL else "") + term(Field("has"), field.path)
