"""What PE's classifier says of a host. The values are kvclass's own answer."""

from collections.abc import Iterable

from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Document, Entry, Node
from kvclass.model.values import Json
from kvclass.pe.dollars import literal
from kvclass.pe.groups import Group, Setting, settings
from kvclass.pe.nodes import config_data_of, group_id_of, node_id_of, record_of
from kvclass.pe.tree import Tree
from kvclass.render.puppet import AGENT_SPECIFIED, enc_document


def classification(graph: Graph, node: Node, entry: Entry) -> Document:
    above = [name for name in graph.ancestors(node) if record_of(graph.nodes[name]) is not None]
    document = {
        "name": node.node_id,
        "groups": [group_id_of(name) for name in sorted(above)],
        **enc_document(entry, graph.tags),
        "config_data": config_data(graph, node) if above else {},
    }
    if entry.get("environment") == AGENT_SPECIFIED:
        document["environment"] = AGENT_SPECIFIED
    return document


def named_groups(graph: Graph, group_ids: list[str]) -> list[Document]:
    """As version 2 of the API lists a host's groups."""
    records = {key: record_of(graph.nodes[node_id_of(key)]) or {} for key in group_ids}
    named = [{"id": key, "name": str(record.get("name"))} for key, record in records.items()]
    return sorted(named, key=lambda group: group["name"])


def config_data(graph: Graph, node: Node) -> Document:
    return dict(literal(_config_data(graph, node, {})))


def _config_data(graph: Graph, node: Node, known: dict[str, Document]) -> Document:
    """Inherited in the order of everything else."""
    if node.node_id not in known:
        layers = [_config_data(graph, graph.nodes[name], known) for name in graph.parents(node)]
        laid: Document = {}
        for layer in (*layers, config_data_of(node)):
            laid |= {name: laid.get(name, {}) | given for name, given in layer.items()}
        known[node.node_id] = laid
    return known[node.node_id]


def leaves_of(tree: Tree, node: Node) -> list[Group]:
    """The PE groups that the host matches, without those above another."""
    ids = map(group_id_of, node.matched)
    return [tree.groups[key] for key in ids if key and key in tree.groups]


def offers(tree: Tree, leaves: list[Group]) -> dict[Setting, list[Document]]:
    """What each leaf says, or inherits, in PE's form for a conflict."""
    trumping = any(leaf["environment_trumps"] for leaf in leaves)
    found: dict[Setting, list[Document]] = {}
    for leaf in leaves:
        said = {
            setting: {"value": literal(value), "from": leaf, "defined_by": group}
            for group in tree.lineage(leaf)
            for setting, value in settings(group)
        }
        if trumping and not leaf["environment_trumps"]:
            del said["environment",]
        for setting, offer in said.items():
            found.setdefault(setting, []).append(offer)
    return found


def nested(pairs: Iterable[tuple[Setting, Json]]) -> Document:
    found: Document = {}
    for (*path, last), value in pairs:
        place = found
        for key in path:
            place = place.setdefault(key, {})
        place[last] = value
    return found
