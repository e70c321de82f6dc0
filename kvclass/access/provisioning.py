"""What the scope `provision:` allows: a new host under some groups, and nothing else."""

from kvclass.access.scopes import Principal, fits
from kvclass.errors import Forbidden
from kvclass.inheritance.graph import Graph
from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import GROUP, HOST, Document


def may_create(who: Principal, graph: Graph, name: str) -> bool:
    """Not the caller's own host, whose lookup would give it the groups' secrets."""
    return bool(who.provisions) and not (
        name in graph.nodes or name == DEFAULT_GROUP or name in who.hosts
    )


def authorise_new_host(who: Principal, graph: Graph, put: Document) -> None:
    """`put` is a node of a batch operation."""
    declares_more = (
        put.get("kind", HOST) != HOST
        or put["class"]
        or put["parameter"]
        or put["field"].keys() - {"description"}
        or False in put["attribute"].values()  # An unset.
    )
    if declares_more or not put["parent"]:
        raise Forbidden(
            "provision: creates a host with a parent, and at most attributes and a description; "
            f"anything else needs the scope node:{put['id']}"
        )
    for name in put["parent"]:
        parent = graph.nodes.get(name)
        if not (fits(who.provisions, name) and parent and parent.kind == GROUP):
            raise Forbidden(
                f"{who.name} may not create hosts under {name}; "
                f"it needs the scope provision:{name}, and a group of that name"
            )
