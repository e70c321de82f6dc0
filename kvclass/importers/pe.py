"""Turns the output of PE's `GET /groups` into groups."""

from kvclass import limits
from kvclass.errors import KvclassError
from kvclass.formats import reading
from kvclass.formats.files import Documents, Located
from kvclass.model import Node
from kvclass.pe.tree import Tree, read_hierarchy


def read_groups(data: bytes, name: str) -> Documents:
    tree = Tree({})
    try:
        parsed = reading.parse(data, max_bytes=limits.BATCH_BYTES)
        tree.replace(read_hierarchy(parsed.value), now=None)
        nodes = [item for item in tree.writes() if isinstance(item, Node)]
    except KvclassError as error:
        return Documents(errors=[f"{name}: {error.detail}"])
    items = [
        Located(node.document(), f"{name}: the group {group['name']!r}")
        for node, group in zip(nodes, tree.groups.values(), strict=True)
    ]
    return Documents(items, [f"{name}: {warning}" for warning in parsed.warnings])
