"""Each check yields messages about one node. A message names things, and never holds a value."""

from collections.abc import Callable, Collection, Iterator
from itertools import chain

from kvclass.analysis.host_overrides import Origins, Setting, same, settings
from kvclass.analysis.lint.pe import PeLintContext
from kvclass.fleet import exposure
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.resolver import UNSET, own_view
from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import GROUP, HOST, Node
from kvclass.model.values import Json
from kvclass.render.ansible_names import group_name

_NAMES: dict[str, Callable[[Node], tuple[str, ...]]] = {
    "node": lambda node: (node.node_id,),
    "class": lambda node: (*node.classes, *node.cancel, *node.class_parameter),
    "attribute": lambda node: (*node.attribute, *node.unset),
}


def _differ_by_case(names: set[str]) -> bool:
    return len(set(map(str.casefold, names))) < len(names)


class LintContext:
    """What the checks of one run share."""

    def __init__(self, graph: Graph, fact_names: Collection[str]) -> None:
        self.graph = graph
        self.fact_names = fact_names
        self.origins = Origins(graph)
        self.pe = PeLintContext(graph)
        self.spellings: dict[tuple[str, str], str] = {}
        self.kinds_with_twins = [
            kind
            for kind, names_of in _NAMES.items()
            if _differ_by_case(set(chain.from_iterable(map(names_of, graph.nodes.values()))))
        ]
        self.undone: dict[tuple[str, ...], list[tuple[tuple[str, str], str]]] = {}
        self.claimable = exposure.claimable(graph, exposure.guarded_names(graph))


def diamond(context: LintContext, node: Node) -> Iterator[str]:
    parents = context.graph.parents(node)
    if len(parents) < 2:
        return
    if parents not in context.undone:
        context.undone[parents] = list(_undone(context, node))
    for setting, message in context.undone[parents]:
        if setting not in settings(own_view(node)):
            yield message


def _undone(context: LintContext, node: Node) -> Iterator[tuple[tuple[str, str], str]]:
    graph = context.graph
    parents = graph.parents(node)
    winners: dict[Setting, str] = {}
    for parent in parents:
        winners |= context.origins.of(parent)
    for parent in parents[:-1]:
        for setting, loser in context.origins.of(parent).items():
            winner = winners[setting]
            if winner == loser or winner not in graph.ancestors(graph.nodes[loser]):
                continue
            lost, won = (settings(own_view(graph.nodes[name]))[setting] for name in (loser, winner))
            merges = setting.kind == "attribute" and setting.name in graph.merges
            if not same(lost, won) and not (merges and _is_merged(graph, setting.name, won, lost)):
                what = f"{loser!r} overrides the {setting.kind} {setting.name!r} of {winner!r}"
                yield setting, f"{what}, but a later parent brings it back"


def _is_merged(graph: Graph, name: str, won: Json, lost: Json) -> bool:
    """Whether all that the override said survives the merge."""
    merge = graph.merges[name]
    result = merge(lost, won)
    return (
        type(won) is type(lost)
        and ((isinstance(won, list) and result is not won) or same(merge(result, lost), result))
        and isinstance(won, list | dict)
        and result is not won
    )


def idle_cancel(context: LintContext, node: Node) -> Iterator[str]:
    if not (node.cancel or node.unset):
        return
    for kind, verb, names in (("class", "cancel", node.cancel), ("attribute", "unset", node.unset)):
        for name in names:
            if not any(_gives(context, other, kind, name) for other in _meeting(context, node)):
                yield f"the {verb} of {name!r} removes nothing"


def _meeting(context: LintContext, node: Node) -> Iterator[str]:
    """Its parents, and those that come before it for a descendant: it can cancel theirs too."""
    graph = context.graph
    yield from graph.parents(node)
    if below := graph.descendants([node.node_id]):
        line = below | {node.node_id}
        for parents in {graph.parents(graph.nodes[name]) for name in below}:
            last = max(place for place, name in enumerate(parents) if name in line)
            yield from parents[:last]


def _gives(context: LintContext, node_id: str, kind: str, name: str) -> bool:
    (view,) = context.graph.inherited(Node("", parent=(node_id,)))
    if kind == "class":
        return view.classes.get(name, False)
    return view.attribute.get(name, UNSET) is not UNSET


def empty_group(context: LintContext, node: Node) -> Iterator[str]:
    graph = context.graph
    if node.kind == GROUP and node.node_id != DEFAULT_GROUP:
        below = graph.descendants([node.node_id])
        if not any(graph.nodes[name].kind == HOST for name in below):
            yield "no host is in the group"


def letter_case(context: LintContext, node: Node) -> Iterator[str]:
    for kind in context.kinds_with_twins:
        for name in _NAMES[kind](node):
            if (first := context.spellings.setdefault((kind, name.casefold()), name)) != name:
                yield f"the {kind} names {first!r} and {name!r} differ only by case"


def ansible_group(context: LintContext, node: Node) -> Iterator[str]:
    as_parent = (node.node_id,) if context.graph.children(node.node_id) else ()
    for kind, names in (("class", node.classes), ("group", as_parent)):
        for name in names:
            group = group_name(kind, name)
            if (first := context.spellings.setdefault(("ansible", group), name)) != name:
                yield f"{first!r} and {name!r} both become the Ansible group {group}"


def shadowed_fact(context: LintContext, node: Node) -> Iterator[str]:
    for name in node.attribute:
        if name in context.fact_names:
            yield f"the attribute {name!r} shadows a fact"


def exposed_secret(context: LintContext, node: Node) -> Iterator[str]:
    """A host can claim any fact, and so join the group and look up what it gives."""
    for secret in context.claimable.get(node.node_id, ()):
        yield f"{secret} is open to any host that claims the facts in this rule; {exposure.REMEDY}"


CHECKS: dict[str, Callable[[LintContext, Node], Iterator[str]]] = {
    "diamond": diamond,
    "idle-cancel": idle_cancel,
    "empty-group": empty_group,
    "letter-case": letter_case,
    "ansible-group": ansible_group,
    "shadowed-fact": shadowed_fact,
    "pe-conflict": lambda context, node: iter(context.pe.conflicts(node)),
    "pe-drift": lambda context, node: context.pe.drift(node),
    "exposed-secret": exposed_secret,
}
