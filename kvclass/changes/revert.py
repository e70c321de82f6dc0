"""Undoes a revision by a new write."""

from kvclass.changes import permanent
from kvclass.changes.base import Change, Context, Write
from kvclass.changes.transition import Transition
from kvclass.errors import ChangedSince, Conflict, Gone, some
from kvclass.fleet.turns import in_turns
from kvclass.history import past
from kvclass.inheritance.changes import inverse
from kvclass.inheritance.graph import Graph
from kvclass.model import values
from kvclass.model.changes import UNFINISHED, is_id
from kvclass.model.declarations import Slot, by_slot
from kvclass.model.nodes import ID_KEYS, Document
from kvclass.store.changes import ChangeStore, ended_by
from kvclass.store.records import Position, Revision
from kvclass.store.store import Store

Subject = tuple[str, str]


class Revert(Change):
    """Also undoes the other revisions that its actor made with its change_id."""

    revision: int
    restores = True

    async def build(self, context: Context) -> Write:
        store, transition = context.follower.store, Transition(context.replica)
        start = transition.head.position
        revisions = await _with_siblings(store, start, self.revision)
        conflicts: dict[Subject, set[Slot] | None] = {}
        is_unfinished = await _is_unfinished(store, revisions[0].change_id)
        for revision in revisions:
            if is_unfinished or revision.change_id in transition.before.staged:
                raise Conflict(
                    f"revision {self.revision} is part of the unfinished change "
                    f"{revision.change_id}; abort that instead",
                    change_id=revision.change_id,
                )
            change = [item for item in _keeping_marks(revision.change) if "staged_id" not in item]
            step = [_without_matches(item) for item in inverse(change)]
            if revision.undoes:
                step += _withdrawn_edits(revision, transition.before)
            async for item in in_turns(step):
                subject = _subject(item)
                if subject and (keys := _conflict(transition.after, subject, item)) != set():
                    conflicts[subject] = keys
            transition.apply(step)
            _drop_temporary_edits(context, transition, revision)
            transition.revived.update(
                it["node_id"] for it in step if "node_id" in it and it["before"] is None
            )
        numbers = context.result.reverted = [it.position.revision for it in revisions]
        if conflicts and not context.options.force:
            raise await _changed_since(store, start, numbers, conflicts)
        write = await Write.of(transition, f"revert of revision {self.revision}")
        write.reverts = numbers
        return write


def _drop_temporary_edits(context: Context, transition: Transition, revision: Revision) -> None:
    """The revision ended their expiry, so they would come back for good."""
    texts = {subject: permanent.old_texts(it) for subject, it in ended_by(revision).items()}
    new = sorted(name for name, olds in texts.items() if olds.get("kind", "") is None)
    if new and not context.options.force:
        raise Conflict(
            f"{some(new)} existed only for a while, and would come back for good; "
            "if that is meant, add force=true",
            retry_with="force=true",
        )
    texts = {subject: olds for subject, olds in texts.items() if olds and subject not in new}
    if texts:
        transition.apply(permanent.items_for(transition.after, texts))
        context.warn(f"what stood before the temporary edits of {some(sorted(texts))} comes back")


def _withdrawn_edits(revision: Revision, graph: Graph) -> list[Document]:
    """Those of a rollout that it rolled back, for the nodes that are still there."""
    return [
        {"node_id": name, "before": group["before"], "after": group["after"]}
        for item in revision.change
        if "staged_id" in item and item["after"] is None
        for group in item["before"]["edit"]
        for name in group["node"]
        if name in graph.nodes
    ]


async def _is_unfinished(store: Store, change_id: str) -> bool:
    found = await ChangeStore(store).read([change_id]) if is_id(change_id) else []
    return any(stored.state in UNFINISHED for stored in found)


async def _with_siblings(store: Store, start: Position, number: int) -> list[Revision]:
    """A revision and the others of the same change, newest first."""
    asked = await past.one_revision(store, number, start.revision)
    if not asked.change_id:
        return [asked]
    siblings, oldest = [], asked
    async for oldest in past.newest_first(store, start):
        if _same_change(oldest, asked):
            siblings.append(oldest)
    if _same_change(oldest, asked) and oldest.position.revision > 1:
        raise Gone(f"history may have lost the start of the change {asked.change_id}")
    return siblings


def _same_change(one: Revision, other: Revision) -> bool:
    """Callers choose their own ids, so two of them may choose the same.

    An expiry or a roll-back stands apart from what it undoes.
    """
    return (one.change_id, one.actor, one.undoes) == (other.change_id, other.actor, other.undoes)


def _keeping_marks(change: list[Document]) -> list[Document]:
    """The marks that came with a class's new name stay, since history has values under it."""
    if any("class_id" in item and item["after"] is None for item in change):
        return [it for it in change if not ("attribute_id" in it and _is_marked(it["after"]))]
    return change


def _is_marked(settings: Document | None) -> bool:
    return bool(settings and settings.get("sensitive"))


def _subject(item: Document) -> Subject | None:
    return next(((key, item[key]) for key in ID_KEYS if key in item), None)


def _without_matches(item: Document) -> Document:
    if "node_id" not in item or item["before"] is None or item["after"] is None:
        return item
    sides = {
        side: {key: value for key, value in item[side].items() if key != "matched"}
        for side in ("before", "after")
    }
    return {**item, **sides}


def _declarations(document: Document | None) -> dict[Slot, str]:
    """Each declaration apart, in a form that compares exactly."""
    return {slot: values.text(said) for slot, said in by_slot(document or {}).items()}


def _conflict(graph: Graph, subject: Subject, item: Document) -> set[Slot] | None:
    """The declarations that are neither as the revision left them nor already undone.

    None stands for the whole subject.
    """
    kind, name = subject
    if kind == "node_id":
        node = graph.nodes.get(name)
        current = node.document() if node else None
        if (
            node
            and item["before"] is None
            and node.unclassified
            and not (node.description or node.meta)
        ):
            return set()  # It has checked in since its deletion, which is nobody's work.
        if current is None:
            return set() if None in (item["before"], item["after"]) else None
    else:
        current = (graph.class_settings if kind == "class_id" else graph.attribute_settings).get(
            name
        )
    now, left, wanted = (
        _declarations(current),
        _declarations(item["before"]),
        _declarations(item["after"]),
    )
    if kind != "node_id" or None in (item["before"], item["after"]):
        return set() if now in (left, wanted) else None
    return {key for key in left | wanted if now.get(key) not in (left.get(key), wanted.get(key))}


async def _changed_since(
    store: Store, start: Position, undone: list[int], conflicts: dict[Subject, set[Slot] | None]
) -> ChangedSince:
    def clashes(item: Document) -> bool:
        subject = _subject(item)
        if subject not in conflicts:
            return False
        if None in (item["before"], item["after"]):
            return True
        touched, keys = (
            _declarations(item["before"]) | _declarations(item["after"]),
            conflicts[subject],
        )
        return bool(touched if keys is None else keys & touched.keys())

    later = [
        revision.position.revision
        async for revision in past.newest_first(store, start, min(undone))
        if revision.position.revision not in undone and any(map(clashes, revision.change))
    ][::-1]
    subjects = sorted(name for _, name in conflicts)
    return ChangedSince(
        f"later revisions ({some(list(map(str, later)))}) changed the same declarations of "
        f"{some(subjects)}; revert those first, or add force=true",
        retry_with="force=true",
        later=later,
    )
