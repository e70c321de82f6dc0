"""Why a host matches a rule, or does not."""

import orjson

from kvclass.analysis.trace import Subject, words
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.resolver import UNSET
from kvclass.model.nodes import HOST, Document, Node
from kvclass.model.values import Json
from kvclass.query.evaluate import Lookup, holds, matches, negated
from kvclass.query.leaves import items
from kvclass.query.rule import parse_rule
from kvclass.query.tree import Term, signed_terms

_GROUPS_SHOWN = 20
_VALUES_SHOWN = 10
_CHARACTERS_SHOWN = 200


def matched_rules(graph: Graph, node: Node, facts: Lookup | None) -> list[Document]:
    """Also those that hold, but were skipped for being above another matched group."""
    above = {name for group in node.matched for name in graph.ancestors(graph.nodes[group])}
    skipped = [
        _rule(group, "skipped", facts)
        for group in _rule_groups(graph, above.difference(node.matched))
        if facts and matches(parse_rule(group.match or ""), facts)
    ]
    return skipped + [_rule(graph.nodes[name], "matched", facts) for name in node.matched]


def missed_rules(graph: Graph, node: Node, subject: Subject, facts: Lookup | None) -> Document:
    """The rule groups that give `subject`, themselves or by inheritance, and lack the host."""
    if node.kind != HOST:
        return {}
    groups = [
        group
        for group in _rule_groups(graph, graph.rule_groups - graph.ancestors(node))
        if _gives(graph, group, subject)
    ]
    shown = [_rule(group, "unmatched", facts) for group in groups[:_GROUPS_SHOWN]]
    return {"unmatched": {"rule": shown, "rules": len(groups)}} if groups else {}


def _rule_groups(graph: Graph, names: set[str]) -> list[Node]:
    return [graph.nodes[name] for name in sorted(names & graph.rule_groups)]


def _gives(graph: Graph, group: Node, subject: Subject) -> bool:
    word = dict(words(graph.view(group))).get(subject, UNSET)
    return word is True if subject.field == "class" else word is not UNSET


def _rule(group: Node, state: str, facts: Lookup | None) -> Document:
    found: Document = {"node_id": group.node_id, "state": state, "match": group.match}
    # A host stays in a group that has lost its rule until the next revision moves it.
    if facts and group.match:
        query = parse_rule(group.match)
        found |= _verdict(holds(query, facts))
        found["condition"] = [
            _condition(term, is_negated, facts) for term, is_negated in signed_terms(query)
        ]
    return found


def _condition(term: Term, is_negated: bool, facts: Lookup) -> Document:
    """Of a list, the items that fit decide the matter, so only they are shown."""
    had = list(items(facts(term.field)))
    fitting = [item for item in had if _fits(term, item)]
    verdict = holds(term, facts)
    return {
        "text": f"-{term.text}" if is_negated else term.text,
        **_verdict(negated(verdict) if is_negated else verdict),
        "value": [_shortened(item) for item in (fitting or had)[:_VALUES_SHOWN]],
        "values": len(had),
    }


def _verdict(verdict: bool | None) -> Document:
    return {"held": False, "undecided": True} if verdict is None else {"held": verdict}


def _fits(term: Term, item: Json) -> bool:
    return matches(term, lambda _: [item])


def _shortened(value: Json) -> Json:
    text = value if isinstance(value, str) else orjson.dumps(value).decode()
    return value if len(text) <= _CHARACTERS_SHOWN else text[:_CHARACTERS_SHOWN] + "..."
