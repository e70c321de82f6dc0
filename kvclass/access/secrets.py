"""Which values are sensitive."""

from kvclass.fleet.graph import Graph
from kvclass.model import Entry


def sensitive_names(graph: Graph) -> frozenset[str]:
    settings = graph.attribute_settings
    return frozenset(name for name in settings if settings[name].get("sensitive"))


def is_sensitive_parameter(names: frozenset[str], class_id: str, parameter: str) -> bool:
    """A class parameter is marked by its own name, or as Hiera would name it."""
    return parameter in names or f"{class_id}::{parameter}" in names


def holds_secrets(names: frozenset[str], entry: Entry) -> bool:
    return not names.isdisjoint(entry["attribute"]) or any(
        is_sensitive_parameter(names, class_id, parameter)
        for class_id, given in entry.get("class_parameter", {}).items()
        for parameter in given
    )
