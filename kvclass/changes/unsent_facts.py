"""Finds a rule that would move hosts because of a fact that no host has, as a mistyped one."""

from collections.abc import AsyncIterator, Iterable, Sequence

from kvclass.errors import UnsentFact, did_you_mean, some
from kvclass.facts.packing import Packed
from kvclass.facts.subject import subject
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import HOST, Node
from kvclass.query.evaluate import Lookup, matches
from kvclass.query.rule import parse_rule
from kvclass.query.tree import Field, signed_terms
from kvclass.store.facts import FactStore


async def refuse_moves_by_unsent_facts(
    store: FactStore, graph: Graph, written: Iterable[Node]
) -> None:
    """`graph` is the fleet before the write. It is not read after the first `await`."""
    edits = [
        (node.node_id, old, node.match)
        for node in written
        if node.match and node.match != (old := graph.nodes.get(node.node_id, Node("")).match)
    ]
    unsent = {field for _, old, new in edits for field, _ in _facts_in(new) - _facts_in(old)}
    if not unsent:
        return
    hosts = [name for name, node in graph.nodes.items() if node.kind == HOST]
    async for _, host in _senders(store, hosts):
        if not (unsent := {field for field in unsent if not host(field)}):
            return
    for group, old, new in edits:
        doubtful = {pair for pair in _facts_in(new) - _facts_in(old) if pair[0] in unsent}
        # Unless it is negated, such a fact can only keep hosts out.
        is_negated = any(is_negated for _, is_negated in doubtful)
        if not (is_negated or (doubtful and old)):
            continue
        moving = []
        async for name, host in _senders(store, hosts):
            was, now = bool(old and matches(parse_rule(old), host)), matches(parse_rule(new), host)
            if was != now and (was or is_negated):
                moving.append(name)
        if moving:
            field = min(doubtful)[0]
            raise UnsentFact(
                f"no host has sent {field.kind}.{field.path:.80}, and the rule of {group!r} would "
                f"move {some(sorted(moving), 3)}; if the name is right, add force=true"
                + await _hint(store, moving[0], field),
                retry_with="force=true",
            )


def _facts_in(rule: str | None) -> set[tuple[Field, bool]]:
    """The facts that a rule tests, each with whether the test is negated."""
    signed = signed_terms(parse_rule(rule)) if rule else ()
    return {(term.field, is_negated) for term, is_negated in signed if term.field.kind != "name"}


async def _senders(store: FactStore, hosts: Sequence[str]) -> AsyncIterator[tuple[str, Lookup]]:
    async for chunk in store.scan(hosts):
        async for name, blob, trusted in in_turns(chunk):
            if blob:
                yield name, subject(name, Packed(blob), trusted)


async def _hint(store: FactStore, host: str, field: Field) -> str:
    """From the names that one host has, at the first step of the path that it lacks."""
    stored = await store.read(host)
    if not (stored and stored.blob):
        return ""
    place, path = Packed(stored.blob) if field.kind == "fact" else stored.trusted, f"{field.kind}."
    for step in field.path.split("."):
        if not isinstance(below := place.get(step), dict):
            return did_you_mean(path + step[:80], (path + key for key in place))
        place, path = below, f"{path}{step}."
    return ""
