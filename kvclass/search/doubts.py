"""Warnings about a query that parses, but hardly selects what its writer meant.

A mistyped name matches nothing, and so its negation matches every host.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from pyroaring import BitMap

from kvclass.errors import did_you_mean
from kvclass.model.near_names import slips
from kvclass.model.nodes import HOST
from kvclass.query import versions
from kvclass.query.leaves import Leaf, spelling, steps
from kvclass.query.matchers import (
    AnyOf,
    Comparison,
    Counted,
    Exact,
    Glob,
    Matcher,
    Network,
    OneOf,
    VersionComparison,
)
from kvclass.query.quoting import decimal, field_name, term_start
from kvclass.query.tree import (
    FACTS,
    PLAIN_FIELDS,
    RUN_FIELDS,
    And,
    Field,
    Query,
    Term,
    signed_terms,
    terms,
)
from kvclass.search.columns import Branch, pick, union
from kvclass.search.snapshot import IndexSnapshot
from kvclass.search.tables import Tables

_MOST = 5
_LONGEST_NAME = 80
_MOST_PATHS = 2000
_NOUNS = {
    "class": "there is no class",
    "name": "there is no node",
    "parent": "there is no node",
    "under": "there is no node",
    "environment": "no node has the environment",
    "has": "no node has the attribute",
}
# Wildcards, ranges and the like of other languages.
_FOREIGN = re.compile(r"[?%\[\]{}~^;&$!\\+=<>'/]|\.\.|\.\*|^[-:]")
_RANGE = re.compile(r"([0-9]{1,18})-([0-9]{1,18})")


async def doubts(snapshot: IndexSnapshot, query: Query, columns: Iterable[Field] = ()) -> list[str]:
    """`columns` are further fields to check, such as those of a report."""
    found = [await _of_field(snapshot, field) for field in columns]
    for term, is_negated in dict.fromkeys(signed_terms(query)):
        if sum(map(bool, found)) >= _MOST:
            found.append(f"after {_MOST} warnings, the rest of the query is not checked")
            break
        found.append(await _of_term(snapshot, term, is_negated))
    found.append(await _of_undecided(snapshot, query))
    return list(dict.fromkeys(filter(None, found)))


async def _of_undecided(snapshot: IndexSnapshot, query: Query) -> str | None:
    kinds = {term.field.kind for term, is_negated in signed_terms(query) if is_negated}
    if kinds.isdisjoint(FACTS):
        return None
    hosts = snapshot.tables.of_kind(HOST)
    left_out = await snapshot.select(query, hosts, or_undecided=True)
    left_out = left_out - await snapshot.select(query, hosts)
    if not left_out:
        return None
    what, senders = (
        ("trusted facts", "trusted.certname:*") if "trusted" in kinds else ("facts", "seen:>=0s")
    )
    return (
        f"hosts that have sent no {what} are left out ({len(left_out):,} of them); "
        f"to mean only the others, add {senders}"
    )


async def rule_doubts(snapshot: IndexSnapshot, rule: Query) -> list[str]:
    """A rule may well name hosts and facts that are yet to come, so only its values count."""
    sent = [
        term
        for term in terms(rule)
        if term.field.kind != "name" and not await snapshot.is_unsent(term.field)
    ]
    return await doubts(snapshot, And(tuple(sent)))


async def _of_term(snapshot: IndexSnapshot, term: Term, is_negated: bool) -> str | None:
    field, matcher = term.field, term.matcher
    if doubt := await _of_field(snapshot, field):
        return doubt
    if field.kind in ("is", "seen", *RUN_FIELDS) or isinstance(matcher, Counted):
        return None
    if field.kind == "text":
        return await _of_full_text(snapshot, term, is_negated)
    if field.kind in _NOUNS:
        for part in _alternatives(matcher):
            if doubt := await _of_name(snapshot, field, part, term.text, is_negated):
                return doubt
        return None
    if isinstance(matcher, AnyOf) and isinstance(first := matcher.parts[0], Comparison):
        return await _of_comparison(snapshot, term, first.sign)
    if isinstance(matcher, AnyOf) and await _finds(snapshot, field, matcher.parts[-1]):
        return None  # The commas are part of a value.
    for part in _alternatives(matcher):
        if doubt := await _of_value(snapshot, term, part):
            return doubt
    return None


def _alternatives(matcher: Matcher) -> list[Matcher]:
    """The items of a list, without the whole text that it also stands for."""
    if isinstance(matcher, OneOf):
        return [*map(Exact, sorted(matcher.texts))]
    if not isinstance(matcher, AnyOf) or isinstance(matcher.parts[-1], Network | VersionComparison):
        return [matcher]
    return [part for part in matcher.parts if "," not in _text(part)] or [matcher]


def _text(matcher: Matcher) -> str:
    if isinstance(matcher, Glob):
        return "*".join(matcher.pieces)
    return matcher.text if isinstance(matcher, Exact) else ""


async def _finds(snapshot: IndexSnapshot, field: Field, matcher: Matcher) -> bool:
    return bool(await snapshot.select(Term(field, matcher), snapshot.tables.of_kind("all")))


async def _of_field(snapshot: IndexSnapshot, field: Field) -> str | None:
    if field.kind in ("fact", "trusted"):
        is_unsent = await snapshot.is_unsent(field)
        return f"no host has sent {field.kind}.{field.path:.80}" if is_unsent else None
    if field.kind != "attribute":
        return None
    for name, _ in steps(field.path, snapshot.hidden):
        return f"{name!r:.80} is sensitive: its values are redacted, and match no search"
    if is_set(snapshot.tables, field.path):
        return None
    hint = _hint(snapshot, field.path, [*PLAIN_FIELDS, *_paths(snapshot, field.path)])
    return f"no node has the field {field.path!r:.80}{hint}"


def is_set(tables: Tables, path: str) -> bool:
    attributes = tables.keys["attribute"]
    keys = [(attributes[name], rest) for name, rest in steps(path, attributes)]
    return any(any(it.root.at(rest)) for key, rest in keys for it in (key.own, key.inheritable))


def _is_field(snapshot: IndexSnapshot, name: str) -> bool:
    return Field.named(name).kind != "attribute" or any(steps(name, snapshot.attributes))


def _paths(snapshot: IndexSnapshot, near: str) -> list[str]:
    """The attributes, and the paths into the one that `near` starts with."""

    def below(path: str, branch: Branch) -> Iterator[str]:
        for key, inner in list(branch.below.items())[:_MOST_PATHS]:
            yield f"{path}.{key}"
            if near.startswith(f"{path}.{key}."):
                yield from below(f"{path}.{key}", inner)

    keys = snapshot.attributes
    inside = (below(name, keys[name].own.root) for name, _ in steps(near, keys))
    return [*keys, *(path for paths in inside for path in paths)]


def _hint(snapshot: IndexSnapshot, name: str, known: Iterable[str]) -> str:
    return did_you_mean(name[:_LONGEST_NAME], known) if snapshot.suggests else ""


async def _of_name(
    snapshot: IndexSnapshot, field: Field, matcher: Matcher, written: str, is_negated: bool
) -> str | None:
    tables, kind = snapshot.tables, field.kind
    if not isinstance(matcher, Exact):
        # That a pattern finds no host is an answer. A class need not have members to be meant.
        if (kind == "name" and not is_negated) or await _finds(snapshot, field, matcher):
            return None
        if kind == "class" and await pick(matcher, list(snapshot.classes), snapshot.pace):
            return None
        return f"{written:.80} matches nothing"
    name = matcher.text
    known: Iterable[str]
    if kind == "class":
        if name in (known := snapshot.classes):
            return None
    elif kind == "has":
        if name in snapshot.hidden:
            return None
        if any(steps(name, snapshot.hidden)):
            return await _of_field(snapshot, Field("attribute", name))
        if is_set(snapshot.tables, name):
            return None
        known = _paths(snapshot, name)
    elif kind == "environment":
        if await _finds(snapshot, field, matcher):
            return None
        known = map(spelling, await snapshot.groups(field))
    elif name in tables.numbering.numbers:
        return None
    else:  # Comparing it with every name of a fleet would take too long.
        known = tables.numbering.numbers.keys() & slips(name[:_LONGEST_NAME])
        if kind != "name":
            known |= {tables.numbering.names[number] for number in tables.parents[:_MOST_PATHS]}
    return f"{_NOUNS[kind]} {name!r:.80}{_hint(snapshot, name, known)}"


async def _of_full_text(snapshot: IndexSnapshot, term: Term, is_negated: bool) -> str | None:
    is_field = _is_field(snapshot, term.text)
    if not (is_negated or is_field) or await _finds(snapshot, term.field, term.matcher):
        return None
    hint = f"; for the field, write {term.text:.80}:VALUE" if is_field else ""
    return f"no node has the text {term.text:.80}{hint}"


async def _of_comparison(snapshot: IndexSnapshot, term: Term, sign: str) -> str | None:
    """For a bound that is a decimal and a version, like 11.10."""
    bound = term.text.rpartition(sign)[2]
    order = versions.order(bound)
    if not order or "." not in bound:
        return None
    as_version = VersionComparison(sign, order)

    def is_disputed(leaf: Leaf) -> bool:
        is_both = versions.is_plain_number(spelling(leaf))
        return bool(is_both) and as_version.pick([leaf]) != term.matcher.pick([leaf])

    if not (disputed := await _groups(snapshot, term.field, is_disputed)):
        return None
    # One item of a list may be disputed while another decides.
    among = union(disputed.values())
    if await snapshot.select(term, among) == await snapshot.select(
        Term(term.field, as_version), among
    ):
        return None
    start = term_start(term.field) + sign
    return (
        f"{term.text:.80} finds other hosts as a decimal than as a version; "
        f"write {start}v{bound} for versions, or {start}{decimal(bound)} for decimals"
    )


async def _of_value(snapshot: IndexSnapshot, term: Term, matcher: Matcher) -> str | None:
    """A value that no node has is an ordinary question, unless it looks like a slip."""
    field, text = term.field, _text(matcher)
    if not (text and snapshot.suggests) or await _finds(snapshot, field, matcher):
        return None
    lack = f"no node has the value {text!r:.80} in {field_name(field):.80}"
    if not term.text.endswith('"'):
        start = term_start(field)
        if (ends := _RANGE.fullmatch(text)) and int(ends[1]) < int(ends[2]):
            return f"{lack}; for a range, write {start}>={ends[1]} {start}<={ends[2]}"
        if ":" in text and _is_field(snapshot, text.partition(":")[0]):
            return f"{lack}; put a space between terms"
        if _FOREIGN.search(text):
            return f"{lack}; * is the only wildcard, and a network is written like 10.0.0.0/8"
        if text.lower() in ("null", "none", "nil"):
            return f"{lack}; for hosts without a value, write -{start}*"
    if not isinstance(matcher, Exact) or len(text) > _LONGEST_NAME:
        return None
    # Racks, ports and two-letter codes differ by one character on purpose.
    wanted, letters = text.lower(), re.sub("[0-9]", "", text.lower())
    near = set(slips(wanted))

    def is_near(leaf: Leaf) -> bool:
        other = spelling(leaf).lower()
        if other == wanted or other not in near:
            return other == wanted
        others = re.sub("[0-9]", "", other)
        return others != letters and max(len(others), len(letters)) > 2

    if others := await _groups(snapshot, field, is_near):
        return f"{lack}; did you mean {min(map(spelling, others))!r}?"
    return None


async def _groups(
    snapshot: IndexSnapshot, field: Field, wanted: Callable[[Leaf], bool]
) -> dict[Leaf, BitMap]:
    """Nothing for a fact whose values are too large to keep."""
    return {} if snapshot.is_bulky(field) else await snapshot.groups(field, wanted)
