"""What `is:` can ask of a host."""

from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import HOST, Node

UNCLASSIFIED, ONLY_DEFAULT = STATES = ("unclassified", "default")


def states(node: Node) -> list[str]:
    if node.kind != HOST or node.matched or node.parent not in ((), (DEFAULT_GROUP,)):
        return []
    if node.unclassified:
        return [UNCLASSIFIED, ONLY_DEFAULT]
    gives = node.classes or node.attribute or node.class_parameter or node.environment
    return [] if gives or node.cancel or node.unset else [ONLY_DEFAULT]
