"""Turns the output of PE's `GET /groups` into groups."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from kvclass.errors import KvclassError
from kvclass.formats import reading
from kvclass.formats.files import Documents, Located
from kvclass.importers.inputs import document_text, read_each
from kvclass.importers.reading import Request, Site
from kvclass.model import limits
from kvclass.model.nodes import GROUP, Document, Node
from kvclass.pe.groups import ROOT_ID, Group
from kvclass.pe.nodes import node_id_of
from kvclass.pe.tree import Tree, read_hierarchy


def read(request: Request) -> Site:
    return read_each(request.paths, lambda data, name: read_groups(data, name, request.stored()))


def recognises(path: Path) -> bool:
    text = document_text(path)
    return text.lstrip().startswith("[") and ROOT_ID in text and '"node_id"' not in text


def read_groups(data: bytes, name: str, stored: Sequence[Document]) -> Documents:
    """A match depends on the store too: on `default`, and for a group that stays, on new rules."""
    nodes = {it["node_id"]: Node.from_stored(it) for it in stored if it.get("kind") == GROUP}
    sensitive = {it["attribute_id"] for it in stored if it.get("sensitive")}
    try:
        parsed = reading.parse(data, max_bytes=limits.BATCH_BYTES)
        groups = read_hierarchy(parsed.value)
        for group in groups:
            nodes.pop(node_id_of(group["id"]), None)  # Replaced whole, even if it is damaged.
        tree = Tree(nodes, sensitive)
        if refused := list(_refusals(tree, groups)):
            return Documents(errors=[f"{name}: {detail}" for detail in refused])
        written = [item for item in tree.writes() if isinstance(item, Node)]
    except KvclassError as error:
        return Documents(errors=[f"{name}: {error.detail}"])
    named = {node_id_of(key): group["name"] for key, group in tree.groups.items()}
    items = [
        Located(node.document(), f"{name}: the group {named[node.node_id]!r}") for node in written
    ]
    return Documents(items, [f"{name}: {warning}" for warning in parsed.warnings])


def _refusals(tree: Tree, groups: list[Group]) -> Iterator[str]:
    """Puts every group in, so that one run names all that must be mended."""
    for group in groups:
        try:
            tree.put(group, now=None)
        except KvclassError as error:
            yield error.detail
