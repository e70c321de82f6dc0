"""Works out what an import must write, and in which order. Nothing here does any I/O."""

import contextlib
from collections.abc import Iterable
from typing import NamedTuple

from kvclass.errors import KvclassError, Mistakes
from kvclass.formats.documents import read_batch_item
from kvclass.formats.files import Documents, Located
from kvclass.formats.fingerprint import GUARD_KEY, fingerprint
from kvclass.inheritance import hierarchy_checks
from kvclass.inheritance.hierarchy import Hierarchy
from kvclass.model import names, values
from kvclass.model.nodes import (
    GROUP,
    HOST,
    UNSAID_SETTINGS,
    BatchItem,
    ClassSettings,
    Deletion,
    Document,
    Node,
)


class BadInput(Mistakes):
    code = "bad-input"
    ending = "in the input; nothing was written"


class Plan(NamedTuple):
    """`writes` has settings, then nodes after their parents, then deletions of children first."""

    writes: list[Located]
    unchanged: int
    source: str | None = None


class Stored:
    """A declared export, by subject."""

    def __init__(self, export: Iterable[Document]) -> None:
        self.documents: dict[str, Document] = {}
        self.nodes: dict[str, Node] = {}
        self.settings: dict[str, Document] = {}
        for document in export:
            if "node_id" in document:
                self.documents[document["node_id"]] = document
                self.nodes[document["node_id"]] = Node.from_stored({"kind": HOST, **document})
            else:
                self.settings[_subject(document)] = document
        # A `node:` token's export lacks the parents that an admin gave. These stand in for them.
        parents = {name for node in self.nodes.values() for name in node.parent}
        self.unseen = {name: Node(name, GROUP) for name in parents - self.nodes.keys()}


class _Entry(NamedTuple):
    item: BatchItem
    source: Located


class Input:
    """The documents of an import, each checked on its own, and each subject once."""

    def __init__(self, documents: Documents) -> None:
        self.mistakes = list(documents.errors)
        self.unreadable: set[str] = set()
        self.nodes: dict[str, _Entry] = {}
        self.settings: dict[str, _Entry] = {}
        for source in documents.items:
            self._add(source)
        if not documents.items and not self.mistakes:
            self.mistakes.append("there are no documents to import")

    def puts(self) -> list[tuple[Node, str]]:
        """Each node to write, and where it is from."""
        return [(it, source.where) for it, source in self.nodes.values() if isinstance(it, Node)]

    def put(self, item: Node | Deletion, where: str) -> None:
        """In place of what the input said of that node."""
        name = item.node_id
        document = item.document() if isinstance(item, Node) else {"node_id": name, "delete": True}
        try:
            self.nodes[name] = _Entry(read_batch_item(document), Located(document, where))
        except KvclassError as error:
            self.mistakes.append(f"{where}: {error.detail}")

    def keep(self, stored: Node, source: Located) -> None:
        """As `put`, for a node that stays as it is stored, and so needs no check."""
        self.nodes[stored.node_id] = _Entry(stored, source)

    def _add(self, source: Located) -> None:
        try:
            entry = _Entry(item := read_batch_item(source.document), source)
        except KvclassError as error:
            self.mistakes.append(f"{source.where}: {error.detail}")
            with contextlib.suppress(KvclassError, TypeError, KeyError):
                self.unreadable.add(names.node_id(source.document["node_id"]))
            return
        if isinstance(item, Node | Deletion):
            first = self.nodes.setdefault(item.node_id, entry)
        else:
            first = self.settings.setdefault(_subject(item._asdict()), entry)
        if first is not entry and not values.same(_content(first.item), _content(item)):
            self.mistakes.append(
                f"{source.where}: {_subject(source.document)} is also at {first.source.where},"
                f" as {_subject(first.source.document)}, with different content"
            )


def make_plan(documents: Documents, store: Iterable[Document]) -> Plan:
    """`store` is a declared export. Raises BadInput with every mistake that can be found."""
    return plan_for(Input(documents), Stored(store))


def plan_for(given: Input, store: Stored, *, guarded: bool = False) -> Plan:
    """With `guarded`, the gateway refuses to write a node that is no longer as `store` has it."""
    stored = store.nodes | {
        name: it for name, it in store.unseen.items() if name not in given.nodes
    }
    final = dict(stored)
    changed, deleted = [], []
    for name, (item, _) in given.nodes.items():
        old = stored.get(name)
        if item is old:
            continue
        if isinstance(item, Node):
            final[name] = new = item._replace(kind=item.kind or (old.kind if old else HOST))
            if old is None or not values.same(old.document(), new.document()):
                changed.append(name)
        else:  # Also if the export lacks it, as it does a host that has only sent facts.
            final.pop(name, None)
            deleted.append(name)

    before, after = Hierarchy(stored), Hierarchy(final)
    where = {name: entry.source.where for name, entry in given.nodes.items()}
    if mistakes := [
        *given.mistakes,
        *hierarchy_checks.mistakes(before, after, where, given.unreadable),
    ]:
        raise BadInput(list(dict.fromkeys(mistakes)))

    # Groups go with the settings: a later batch could not put a marked secret under a fact rule.
    early = {name for name, node in final.items() if node.kind == GROUP}.union(after.children)
    changed.sort(key=lambda name: (name not in early, after.depth[name]))
    deleted.sort(key=lambda name: -before.depth.get(name, 0))
    writes = [
        entry.source
        for subject, entry in given.settings.items()
        if not _already_set(entry.item, store.settings.get(subject))
    ]
    for name in changed + deleted:
        document, place = given.nodes[name].source
        if guarded:
            document = {**document, GUARD_KEY: fingerprint(store.documents.get(name))}
        writes.append(Located(document, place))
    return Plan(writes, len(given.nodes) + len(given.settings) - len(writes))


def _subject(document: Document) -> str:
    if "node_id" in document:
        return repr(document["node_id"])
    if "class_id" in document:
        return f"the class {document['class_id']!r}"
    return f"the attribute {document['attribute_id']!r}"


def _content(item: BatchItem) -> Document:
    return item.document() if isinstance(item, Node) else item._asdict()


def _already_set(settings: BatchItem, stored: Document | None) -> bool:
    if stored is None and isinstance(settings, ClassSettings):
        return False  # The class may be new: an export has only those with settings.
    current = UNSAID_SETTINGS | (stored or {})
    wanted = list(_content(settings).items())[1:]
    return all(value is None or value == current[key] for key, value in wanted)
