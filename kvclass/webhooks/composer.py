"""Walks history and the steps of stored changes, and stores a message for each webhook."""

import logging

import orjson

from kvclass.errors import Gone, NotFound
from kvclass.fleet.follower import Follower
from kvclass.history import past
from kvclass.history.preview import nothing, preview
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Document
from kvclass.store.changes import ChangeStore, StoredChange
from kvclass.store.records import Head, Position, Revision
from kvclass.store.webhooks import STEPS_PER_READ, Overview, WebhookStore
from kvclass.webhooks import messages
from kvclass.webhooks.messages import News

log = logging.getLogger(__name__)

_REVISIONS_PER_READ = 32


class Composer:
    def __init__(self, follower: Follower) -> None:
        self._follower, self._store = follower, follower.store
        self._webhooks = WebhookStore(follower.store)
        # The fleet at a position, twice, so that a revision need not copy it.
        self._kept: tuple[Position, Graph, Graph] | None = None

    def forget(self) -> None:
        self._kept = None

    async def advance(self, seen: Overview) -> None:
        """Does a part of what is to be done."""
        done, head = seen.done.position, seen.head.position
        steps = [orjson.loads(text) for text in seen.steps]
        last = head.revision
        if len(steps) == STEPS_PER_READ:  # No revision may overtake the steps that were not read.
            last = min(last, steps[-1]["after"])
        revisions = await self._store.revisions(done.revision + 1, last, _REVISIONS_PER_READ)
        leads_on = revisions[0].previous == done if revisions else last <= done.revision
        leads_on &= done == head or done.revision < head.revision
        if not leads_on or seen.done.store != seen.head.store:
            await self._tell_of_gap(seen, done if leads_on else head)
            return
        due: list[tuple[int, list[News]]] = []
        taken = 0
        for revision in (None, *revisions):
            try:
                made = revision and await self._news_of(revision)
            except (Gone, NotFound):  # History moved meanwhile; the next look shows how.
                return
            done = revision.position if revision else done
            own: list[Document] = []
            while taken < len(steps) and (done == head or steps[taken]["after"] <= done.revision):
                own.append(steps[taken])
                taken += 1
            due += await self._with_steps(done.revision, made, own)
        addressed = [
            (name, news.message)
            for number, choices in due
            for name, webhook in seen.webhooks.items()
            if number > webhook.state.since
            and (news := next((it for it in choices if it.is_for(webhook.settings)), None))
        ]
        to = Head(seen.head.store, done)
        await self._webhooks.advance(seen, to, addressed, messages.overflow(), steps=taken)

    async def _with_steps(
        self, number: int, made: News | None, steps: list[Document]
    ) -> list[tuple[int, list[News]]]:
        """A revision and the step that made it are one message: the first that a webhook takes."""
        choices: list[News] = []
        later = []
        changes = await self._changes({step["change_id"] for step in steps})
        for step in steps:
            change_id = step["change_id"]
            is_same = made and step.get("revision") and made.message["change_id"] == change_id
            news = messages.of_step(step, changes.get(change_id), made if is_same else None)
            if is_same and not choices:
                choices.append(news)
            else:
                later.append((number + 1, [news]))
        return [(number, [*choices, made]), *later] if made else later

    async def _changes(self, change_ids: set[str]) -> dict[str, StoredChange]:
        found = await ChangeStore(self._store).read(sorted(change_ids), "effect")
        return {change.change_id: change for change in found}

    async def _news_of(self, revision: Revision) -> News:
        kept, self._kept = self._kept, None
        if any("reload" in item for item in revision.change):
            # A repair, of which history does not tell what it changed.
            graph = (await self._follower.current()).graph
            bare = revision._replace(change=[])
            message = messages.of_revision(bare, nothing(graph), graph, graph).message
            return News(message | {"cause": "a repair, whose effect is not known"})
        if kept and kept[0] == revision.previous:
            _, before, after = kept
        else:
            replica = await self._follower.current()
            before = await past.graph_at(self._store, replica, revision.previous.revision)
            after = before.copy()
        renames = {item["after"]: item["before"] for item in revision.change if "renamed" in item}
        effect = await preview(before, after, after.apply(revision.change), renames)
        news = messages.of_revision(revision, effect, before, after)
        before.apply(revision.change)
        self._kept = revision.position, before, after
        return news

    async def _tell_of_gap(self, seen: Overview, position: Position) -> None:
        cause = (
            f"the store was restored, failed over or trimmed its history after revision "
            f"{seen.done.position.revision}, so messages may be missing or undone"
        )
        log.warning("webhooks go on from revision %s: %s", position.revision, cause)
        message = messages.notice("gap", cause)
        await self._webhooks.advance(
            seen,
            Head(seen.head.store, position),
            [(name, message) for name in seen.webhooks],
            messages.overflow(),
            is_gap=True,
        )
