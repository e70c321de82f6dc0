"""What `is:` can ask of a host."""

from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import HOST, Node

UNCLASSIFIED, ONLY_DEFAULT = "unclassified", "default"
FAILING, BEHIND, APPLIED = RUN_STATES = ("failing", "behind", "applied")
STATES = (UNCLASSIFIED, ONLY_DEFAULT, *RUN_STATES)


def states(node: Node) -> list[str]:
    """Those that follow from its declarations."""
    if node.kind != HOST or node.matched or node.parent not in ((), (DEFAULT_GROUP,)):
        return []
    if node.unclassified:
        return [UNCLASSIFIED, ONLY_DEFAULT]
    gives = node.classes or node.attribute or node.class_parameter or node.environment
    return [] if gives or node.cancel or node.unset else [ONLY_DEFAULT]
