"""`unset` takes whole attributes, so `users.bo` would leave `bo` in `users` without a word."""

from collections.abc import Iterable

from kvclass.errors import Invalid
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.resolver import lay
from kvclass.model.nodes import Node


def has_dotted_unset(node: Node) -> bool:
    return any("." in name for name in node.unset)


def refuse_keys_of_hashes(before: Graph, after: Graph, edited: Iterable[str]) -> None:
    for node in filter(has_dotted_unset, filter(None, map(after.nodes.get, edited))):
        old = before.nodes.get(node.node_id)
        held = {**lay(after.inherited(node), after.merges).attribute, **node.attribute}
        for name in set(node.unset).difference(old.unset if old else (), held):
            whole = name.partition(".")[0]
            merges = after.attribute_settings.get(whole, {}).get("merge") == "deep"
            if merges or isinstance(held.get(whole), dict):
                raise Invalid(
                    f"{node.node_id} unsets {name}, but unset takes whole attributes, so {whole} "
                    f"would stay as it is. Set that key of {whole} to null, or take it out where "
                    "it is declared. If an attribute really has this name, add force=true",
                    retry_with="force=true",
                )
