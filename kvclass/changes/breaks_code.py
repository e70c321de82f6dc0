"""Refuses a write that newly breaks a host against its Puppet code or an attribute's schema."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice

from kvclass.changes.base import Context, Write
from kvclass.changes.effects import Effect
from kvclass.errors import BreaksCode
from kvclass.fleet.code_causes import Causes, by_cause, classes_given, codes_in_use
from kvclass.fleet.code_findings import SCHEMA, Finding, Judge, Survey
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.graph import Graph
from kvclass.model import values
from kvclass.model.nodes import GROUP, HOST, Document, Node
from kvclass.model.values import Json

# To plan a write of so few hosts is quicker than to look through the fleet's declarations.
_FEW_HOSTS = 100
_MOST_CAUSES = 20
_EXAMPLES = 5
_HOSTS_PER_TURN = 500
# Facts are never refused, and the others only take classes away.
_HARMLESS = ("put_facts", "remove_member", "delete_class")
_FORESEEABLE = ("batch", "add_member", "set_members")


@dataclass
class _Touched:
    """What a write may make differ in the nodes below those that it edits."""

    classes: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    moves_nodes: bool = False  # Then any class or attribute may.

    def note(self, graph: Graph, old: Node | None, new: Node | None) -> None:
        if new is None:
            self.moves_nodes |= old is not None and graph.passes_on(old.node_id)
        elif old is None or _place(old) != _place(new) or new.kind not in (None, old.kind):
            self.moves_nodes = True
        else:
            self.classes |= {*new.classes} - {*old.classes} | {*old.cancel} - {*new.cancel}
            self.classes.update(_differing(old.class_parameter, new.class_parameter))
            self.attributes |= {*old.unset} - {*new.unset}
            self.attributes.update(_differing(old.attribute, new.attribute))

    def doubtful(
        self, judge: Judge, nodes: Collection[Node], above: Node | None = None
    ) -> tuple[set[str], set[str]]:
        classes, attributes = self.classes, self.attributes
        if self.moves_nodes:
            classes, attributes, above = (
                classes | classes_given(nodes),
                {*judge.graph.schemas},
                None,
            )
        return (
            judge.doubtful_classes(classes, nodes, above),
            judge.doubtful_attributes(attributes, nodes),
        )


def _place(node: Node) -> object:
    return node.parent, node.environment, node.match, node.priority


def _differing(old: Mapping[str, Json], new: Mapping[str, Json]) -> Iterator[str]:
    yield from old.keys() ^ new.keys()
    yield from (name for name in old.keys() & new.keys() if not values.same(old[name], new[name]))


def is_possible(context: Context, write: Write) -> bool:
    """From declarations alone, so that most writes need no plan. Errs towards yes."""
    graph, known, operation = context.graph, context.follower.environments, write.operation
    if context.options.unchecked or (operation and operation.name in _HARMLESS):
        return False
    request = operation.request if operation else {}
    if any("schema" in given for given in request.get("attribute", {}).values()):
        return True
    if not (known or graph.schemas):
        return False
    if operation is None or write.transition or operation.name not in _FORESEEABLE:
        return True
    touched, written = _Touched(), list(write.nodes)
    if operation.name == "batch":
        if request["attribute"] or request["class"] or len(request["put"]) != len(written):
            return True
        for node in written:
            touched.note(graph, graph.nodes.get(node.node_id), node)
        for name in request["delete"]:
            touched.note(graph, graph.nodes.get(name), None)
        edited = [*(node.node_id for node in written), *request["delete"]]
    elif "puppet" in request.get("settings", ()) and request["class"] in graph.tags:
        return True
    else:
        touched.classes.add(request["class"])
        touched.moves_nodes = request.get("unknown") == "create"
        edited = [request["node"]] if "node" in request else request.get("member", [])
    if not (touched.moves_nodes or touched.classes or touched.attributes & graph.schemas.keys()):
        return False
    are_hosts = not any(node.kind == GROUP for node in written)
    if len(edited) <= _FEW_HOSTS and are_hosts and not any(map(graph.passes_on, edited)):
        return True
    nodes = [*written, *graph.nodes.values()]
    above = (written[0] if written else graph.nodes.get(edited[0])) if len(edited) == 1 else None
    judge = Judge(graph, codes_in_use(known, nodes), graph.sensitive)
    return any(touched.doubtful(judge, nodes, above))


async def refuse_new(context: Context, effect: Effect, unjudged: frozenset[str]) -> None:
    """What was broken before does not stand in the way. `unjudged` values always pass."""
    before, after, impact, renames = effect
    known = context.follower.environments
    if context.options.unchecked or not (known or after.schemas):
        return
    touched = _Touched(set(before.tags - after.tags), set(impact.attributes))
    names = set(after.nodes if touched.classes or touched.attributes else impact.reached)
    for name in impact.edited:
        old, new = before.nodes.get(name), after.nodes.get(name)
        touched.note(before, old, new)
        touched.moves_nodes |= bool(old and new and old.matched != new.matched)
    nodes = after.nodes.values()
    codes = codes_in_use(known, (*nodes, *filter(None, map(before.nodes.get, impact.edited))))
    sensitive = before.sensitive | after.sensitive
    judge = Judge(after, codes, sensitive, unjudged)
    classes, attributes = touched.doubtful(judge, nodes)
    # With schemas of their own choosing, a planner could work out a secret.
    attributes -= impact.attributes & context.hidden
    if not (classes or attributes):
        return
    now = Survey(judge, classes, attributes)
    earlier = Survey(Judge(before, codes, sensitive), classes, attributes)

    pairs: dict[tuple[frozenset[Finding], frozenset[Finding]], list[str]] = {}
    reached = list(filter(None, map(after.nodes.get, names)))
    async for start in in_turns(range(0, len(reached), _HOSTS_PER_TURN)):
        for node in reached[start : start + _HOSTS_PER_TURN]:
            if found := now.of(node):
                old = before.nodes.get(renames.get(node.node_id, node.node_id))
                had = earlier.of(old) if old else frozenset()
                pairs.setdefault((had, found), []).append(node.node_id)
    alike: dict[frozenset[Finding], list[str]] = {}
    for (had, found), holders in pairs.items():
        old_causes = {finding.cause for finding in had}
        news = frozenset(finding for finding in found if finding.cause not in old_causes)
        alike.setdefault(news, []).extend(holders)
    _report(context, effect, judge, by_cause(alike))


def _report(context: Context, effect: Effect, judge: Judge, causes: Causes) -> None:
    after, may_read = effect.after, context.who.reads
    breaking: Causes = {}
    warnings: Causes = {}
    for finding, names in causes.items():
        hosts = [name for name in names if after.nodes[name].kind == HOST]
        if finding.breaks and (hosts or finding.kind == SCHEMA):
            breaking[finding] = names
        elif hosts:
            warnings[finding] = hosts
        elif groups := [name for name in names if _is_edited_and_empty(effect, name)]:
            warnings[finding] = groups

    def sentence(finding: Finding, names: list[str]) -> str:
        return f"{finding.message(judge.codes, suggest=may_read)} ({_counted(after, names)})"

    if not breaking:
        context.warn(*(sentence(*cause) for cause in islice(warnings.items(), _MOST_CAUSES)))
        return
    shown: list[Document] = []
    for finding, names in islice(breaking.items(), _MOST_CAUSES):
        hosts = [name for name in names if after.nodes[name].kind == HOST]
        message = finding.message(judge.codes, suggest=may_read)
        examples = (hosts or names)[: _EXAMPLES * may_read]
        shown.append(
            {"kind": finding.kind, "message": message, "hosts": len(hosts), "node": examples}
        )
    broken: set[str] = set().union(*breaking.values())
    sentences = [sentence(*cause) for cause in islice(breaking.items(), _EXAMPLES)]
    if len(breaking) == 1:
        sentences = [shown[0]["message"]]
    elif len(breaking) > _EXAMPLES:
        sentences.append(f"and {len(breaking) - _EXAMPLES:,} more causes")
    told = "; ".join(sentences)
    raise BreaksCode(
        f"this would break {_counted(after, broken)}: {told}{'.' * (told[-1] != '?')} "
        "To write it anyway, add unchecked=true",
        hosts=sum(after.nodes[name].kind == HOST for name in broken),
        cause=shown,
    )


def _is_edited_and_empty(effect: Effect, group: str) -> bool:
    """Hosts may join it by their facts, which are never refused."""
    after = effect.after
    return group in effect.impact.edited and not any(
        after.nodes[name].kind == HOST for name in after.descendants([group])
    )


def _counted(graph: Graph, names: Iterable[str]) -> str:
    kinds = Counter(graph.nodes[name].kind for name in names)
    kind = HOST if kinds[HOST] else GROUP
    return f"{kinds[kind]:,} {kind}{'s' * (kinds[kind] != 1)}"
