"""A host's classification as plain data, for Salt's pillar and Terraform's variables."""

from collections.abc import Collection

from kvclass.model.nodes import Document, Entry


def document(entry: Entry, tags: Collection[str]) -> Document:
    """All under one key: at the top, an attribute such as `schedule` would be an order to Salt.

    Every key is always there, so that a template or a Terraform type can rely on it.
    """
    return {
        "kvclass": {
            "node_id": entry["node_id"],
            "environment": entry.get("environment"),
            "class": entry["class"],
            "attribute": entry["attribute"],
            "class_parameter": entry.get("class_parameter", {}),
            "classified": True,
        }
    }
