"""What `is:` can ask of a host."""

from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import HOST, Node
from kvclass.query.leaves import spelling
from kvclass.query.matchers import Counted
from kvclass.query.tree import Term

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


def asks_of_runs(term: Term) -> bool:
    """Whether it is an `is:` that could mean a state of runs."""
    if term.field.kind != "is":
        return False
    if isinstance(term.matcher, Counted):
        return spelling(term.matcher.leaf) in RUN_STATES
    return bool(term.matcher.pick(list(RUN_STATES)))
