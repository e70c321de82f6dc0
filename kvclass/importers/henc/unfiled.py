"""The stored hosts that have no file in the tree, and that an import may give their defaults."""

from collections.abc import Iterator, Sequence

from kvclass.importers.henc.groups import FILE_KEY
from kvclass.importers.henc.patterns import Pattern
from kvclass.importers.reading import Request
from kvclass.model.nodes import GROUP, Node
from kvclass.sources.declarations import RECORDS, declarations_of


def candidates(
    request: Request, patterns: Sequence[Pattern]
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each with its text attributes. It declares nothing, or inherits only from shared files."""
    stored = {it["node_id"]: Node.from_stored(it) for it in request.stored() if "node_id" in it}

    def is_shared_file(name: str) -> bool:
        file = (stored[name].meta or {}).get(FILE_KEY) if name in stored else None
        fits = [it for it in patterns if isinstance(file, str) and it.match(file) is not None]
        return bool(fits) and not max(fits, key=lambda it: it.precision).is_for_hosts

    for entry in request.resolved():
        node = stored.get(entry["node_id"]) or Node(entry["node_id"])
        is_bare = not declarations_of(node).keys() - {RECORDS}
        is_ours = bool(node.parent) and all(map(is_shared_file, node.parent))
        if node.kind != GROUP and (is_bare or is_ours):
            texts = {key: it for key, it in entry["attribute"].items() if isinstance(it, str)}
            yield node.node_id, texts
