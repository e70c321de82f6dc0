"""Fits a node with too many parents, by putting empty groups between."""

import hashlib

from kvclass.formats.files import Located
from kvclass.importers.reading import Site
from kvclass.model import limits
from kvclass.model.nodes import GROUP, Document


def bundle_parents(site: Site, prefix: str) -> None:
    """Keeps the parents' order. Nodes with the same run of parents share its group."""
    bundles: dict[str, Located] = {}

    def bundle(parents: list[str], where: str) -> str:
        node_id = f"{prefix}:parents:{hashlib.sha256(' '.join(parents).encode()).hexdigest()[:16]}"
        document: Document = {"node_id": node_id, "kind": GROUP, "parent": parents}
        bundles.setdefault(node_id, Located(document, where))
        return node_id

    for document, where in site.items:
        while len(parents := document.get("parent", [])) > limits.PARENTS:
            starts = range(0, len(parents), limits.PARENTS)
            document["parent"] = [bundle(parents[at : at + limits.PARENTS], where) for at in starts]
    site.items += bundles.values()
