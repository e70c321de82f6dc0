"""What could follow the start of a field's name or of a value. Case is ignored."""

import heapq
from collections.abc import Iterator, Mapping

from pyroaring import BitMap

from kvclass.facts.packing import Packed
from kvclass.fleet.turns import in_turns
from kvclass.model.nodes import Document
from kvclass.model.values import Json
from kvclass.query.leaves import Leaf, spelling, value_of
from kvclass.query.quoting import term, term_start
from kvclass.query.states import STATES
from kvclass.query.terms import read_term
from kvclass.query.tree import AGES, Field
from kvclass.search.columns import Branch
from kvclass.search.pace import Pace
from kvclass.search.snapshot import IndexSnapshot
from kvclass.store.facts import FactStore

_SAMPLED_HOSTS = 100
_DEEPEST_PATH = 5
_AGES = ("<1h", ">1h", ">1d", ">1w")
# Their values are names, which are worth offering before any host has them.
_LISTING_NAMES = ("class", "parent", "under", "has", "is")


def begins(prefix: str, field: Field) -> bool:
    """`os` also finds `fact.os.family`."""
    spellings = (field.path, f"{field.kind}.{field.path}") if field.path else (field.kind,)
    return any(text.casefold().startswith(prefix.casefold()) for text in spellings)


async def attribute_fields(snapshot: IndexSnapshot) -> set[Field]:
    """With the paths into hashes, but not into sensitive ones: their keys are values too."""
    paths = set(snapshot.attributes)
    async for name, key in in_turns(snapshot.attributes.items()):
        if name not in snapshot.hidden:
            paths.update(
                _branch_paths(name, key.own.root), _branch_paths(name, key.inheritable.root)
            )
    return {Field("attribute", path) for path in paths}


def _branch_paths(path: str, branch: Branch) -> Iterator[str]:
    yield path
    for key, below in branch.below.items():
        yield from _branch_paths(f"{path}.{key}", below)


async def fact_fields(store: FactStore, prefix: str, pace: Pace) -> set[Field]:
    """Of the hosts that sent facts last, since reading all facts takes too long for typing."""
    paths: dict[str, set[str]] = {"fact": set(), "trusted": set()}
    async for chunk in store.scan(await store.latest_senders(_SAMPLED_HOSTS)):
        pace.excuse()
        for _, blob, trusted in chunk:
            for kind, facts in (("fact", Packed(blob) if blob else {}), ("trusted", trusted)):
                for key in facts:
                    if _may_lead_to(prefix, key) or _may_lead_to(prefix, f"{kind}.{key}"):
                        _add_paths(paths[kind], key, facts[key], _DEEPEST_PATH)
            if pace.due():
                await pace.rest()
    return {Field(kind, path) for kind, found in paths.items() for path in found if path}


def _may_lead_to(prefix: str, path: str) -> bool:
    return path.casefold()[: len(prefix)] == prefix.casefold()[: len(path)]


def _add_paths(paths: set[str], path: str, value: Json, levels: int) -> None:
    if not isinstance(value, dict):
        paths.add(path)
    elif levels > 1:
        for key, inner in value.items():
            _add_paths(paths, f"{path}.{key}", inner, levels - 1)


async def value_counts(
    snapshot: IndexSnapshot, field: Field, prefix: str, nodes: BitMap
) -> dict[Leaf, int]:
    start = prefix.casefold().removeprefix("::" if field.kind == "class" else "")

    def is_wanted(leaf: Leaf) -> bool:
        is_hash = isinstance(leaf, bytes) and leaf.startswith(b"{")
        return not is_hash and spelling(leaf).casefold().startswith(start)

    if field.kind == "name":
        return dict.fromkeys(filter(is_wanted, snapshot.tables.numbering.sorted_names(nodes)), 1)
    if field.kind in AGES:
        ages = {age: read_term(f"{field.kind}:{age!s}") for age in filter(is_wanted, _AGES)}
        return {age: len(await snapshot.select(query, nodes)) for age, query in ages.items()}
    if field.kind == "attribute" and field.path in snapshot.hidden:
        return {}
    counts: dict[Leaf, int] = dict.fromkeys(filter(is_wanted, STATES * (field.kind == "is")), 0)
    async for leaf, members in in_turns((await snapshot.groups(field, is_wanted)).items()):
        if (count := members.intersection_cardinality(nodes)) or field.kind in _LISTING_NAMES:
            counts[leaf] = count
    return counts


def commonest(field: Field, counts: Mapping[Leaf, int], limit: int) -> list[Document]:
    def as_term(text: str) -> str:
        return term_start(field) + text if field.kind in AGES else term(field, text)

    leaves = heapq.nsmallest(limit, counts, key=lambda leaf: (-counts[leaf], spelling(leaf)))
    return [
        {"value": value_of(leaf), "count": counts[leaf], "term": as_term(spelling(leaf))}
        for leaf in leaves
    ]
