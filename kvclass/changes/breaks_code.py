"""Refuses a write that newly breaks a host against its Puppet code or an attribute's schema."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import filterfalse, islice

from kvclass.changes.base import Context, Write
from kvclass.changes.effects import Effect
from kvclass.errors import BreaksCode, counted
from kvclass.fleet.code_causes import Causes, by_cause, classes_given, codes_in_use, lots
from kvclass.fleet.code_findings import SCHEMA, Codes, Finding, Judge, Survey
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.graph import Graph
from kvclass.model import values
from kvclass.model.nodes import GROUP, HOST, Node
from kvclass.model.values import Json
from kvclass.pe.nodes import config_data_of

# To plan a write of so few hosts is quicker than to look through the fleet's declarations.
_FEW_HOSTS = 100
_MOST_CAUSES = 20
_EXAMPLES = 5
# Facts are never refused, and the others only take classes away.
HARMLESS = ("put_facts", "remove_member", "delete_class")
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
            if old.meta or new.meta:
                self.classes.update(_differing(config_data_of(old), config_data_of(new)))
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
    if context.options.unchecked or (operation and operation.name in HARMLESS):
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
    names = after.nodes if touched.classes or touched.attributes else impact.reached
    for name in impact.edited:
        old, new = before.nodes.get(name), after.nodes.get(name)
        touched.note(before, old, new)
        touched.moves_nodes |= bool(old and new and old.matched != new.matched)
    nodes = list(after.nodes.values())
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

    alike: dict[frozenset[Finding], list[str]] = {}
    groups = set()
    # A node that the write does not reach has nothing new, and picking out most of them is slow.
    is_most = 2 * len(names) > len(after.nodes)
    surveyed = nodes if is_most else [*filter(None, map(after.nodes.get, names))]
    async for lot in in_turns(await lots(surveyed, now, earlier)):
        node = after.nodes[lot[0]]
        found = now.of(node)
        if found and (old := before.nodes.get(renames.get(node.node_id, node.node_id))):
            found = _news(earlier.of(old), found)
        alike.setdefault(found, []).extend(lot)
        if node.kind == GROUP:
            groups.update(lot)
    _report(context, effect, codes, by_cause(alike), groups)


def _news(had: frozenset[Finding], found: frozenset[Finding]) -> frozenset[Finding]:
    if not had:
        return found
    causes = {finding.cause for finding in had}
    return frozenset(finding for finding in found if finding.cause not in causes)


def _report(
    context: Context, effect: Effect, codes: Codes, causes: Causes, groups: set[str]
) -> None:
    may_read = context.who.reads
    breaking: Causes = {}
    warnings: Causes = {}
    for finding, names in causes.items():
        hosts = list(filterfalse(groups.__contains__, names))
        if finding.breaks and (hosts or finding.kind == SCHEMA):
            breaking[finding] = hosts or names
        elif warned := hosts or [name for name in names if _is_edited_and_empty(effect, name)]:
            warnings[finding] = warned

    def hosts_among(names: Collection[str]) -> int:
        return len(names) - len(groups.intersection(names))

    def how_many(names: Collection[str]) -> str:
        count = hosts_among(names)
        return counted(count, HOST) if count else counted(len(names), GROUP)

    shown = [
        (finding.kind, finding.message(codes, suggest=may_read), names)
        for finding, names in islice((breaking or warnings).items(), _MOST_CAUSES)
    ]
    sentences = [f"{message} ({how_many(names)})" for _, message, names in shown]
    if not breaking:
        context.warn(*sentences)
        return
    broken: set[str] = set().union(*breaking.values())
    told = "; ".join(sentences[:_EXAMPLES]) if len(breaking) > 1 else shown[0][1]
    if len(breaking) > _EXAMPLES:
        told += f"; and {len(breaking) - _EXAMPLES:,} more"
    raise BreaksCode(
        f"this would break {how_many(broken)}: {told}{'.' * (told[-1] != '?')} "
        "To write it anyway, add unchecked=true",
        retry_with="unchecked=true",
        hosts=hosts_among(broken),
        cause=[
            {
                "kind": kind,
                "message": message,
                "hosts": hosts_among(names),
                "node": sorted(names)[:_EXAMPLES] if may_read else [],
            }
            for kind, message, names in shown
        ],
    )


def _is_edited_and_empty(effect: Effect, group: str) -> bool:
    """Hosts may join it by their facts, which are never refused."""
    after = effect.after
    return group in effect.impact.edited and not any(
        after.nodes[name].kind == HOST for name in after.descendants([group])
    )
