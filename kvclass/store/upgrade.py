"""Brings a store of format 1 to the current format, at `serve` and in a restore.

The steps only read, and note their edits in a Plan. One function call then makes them all, unless
something that was read has changed. So a store is always wholly of one format, however many
gateways start or die. History stays as it was written, and is respelled as it is read.
"""

import contextlib
import itertools
from typing import Any

import orjson

from kvclass.errors import Outdated
from kvclass.model.nodes import GROUP, Document
from kvclass.query.format_1 import respelled, respelled_field
from kvclass.store.connection import Link
from kvclass.store.facts import UPGRADED
from kvclass.store.functions import Functions
from kvclass.store.library import STORE_FORMAT
from kvclass.store.server import as_hash


class Plan:
    """Keys are named without the store's prefix."""

    def __init__(self, link: Link, prefix: str) -> None:
        self.notices: list[str] = []
        self._link, self._prefix = link, prefix
        self._reads: list[Document] = []
        self._writes: list[tuple[str, ...]] = []

    async def peek(self, command: str, key: str, *arguments: Any) -> Any:
        """A read that the upgrade does not check again."""
        return await self._link.read(command, f"{self._prefix}:{key}", *arguments)

    async def read(self, command: str, key: str, *arguments: str) -> Any:
        """Text, a number or None, which must be the same when the edits are made."""
        reply = await self.peek(command, key, *arguments)
        reply = reply.decode() if isinstance(reply, bytes) else reply
        whole = (command, f"{self._prefix}:{key}", *arguments)
        self._reads.append({"command": whole, "reply": reply})
        return reply

    def write(self, command: str, key: str, *arguments: str) -> None:
        self._writes.append((command, f"{self._prefix}:{key}", *arguments))

    def respell(self, owner: str, query: str) -> str:
        if (new := respelled(query)) != query:
            now, was = (text[:300] + "..." * (len(text) > 300) for text in (new, query))
            self.notices.append(f"to keep its meaning, {owner} is now {now}, not {was}")
        return new

    async def carry_out(self) -> None:
        texts = map(orjson.dumps, (self._reads, self._writes))
        # Like the rest of a start, it must work while replicas are missing.
        await Functions(self._link, self._prefix).write("kvclass_upgrade", *texts, replicated=False)


async def upgrade(link: Link, prefix: str) -> list[str]:
    """Gives what to tell the operator: nothing, if there is no store of an older format."""
    while True:
        plan = Plan(link, prefix)
        found = await plan.read("HGET", "meta", "format")
        if found is None or int(found) >= STORE_FORMAT:
            return []
        await plan.read("HGET", "meta", "store")
        for step in _STEPS:
            await step(plan)
        plan.write("HSET", "meta", "format", str(STORE_FORMAT))
        with contextlib.suppress(Outdated):
            await plan.carry_out()
            return [f"the store is upgraded from format {found} to {STORE_FORMAT}", *plan.notices]


def respell_change(change: list[Document]) -> None:
    """For a revision that was made in format 1, so that a revert brings back what a rule meant."""
    for item in change:
        for side in (item["before"], item["after"]) if "node_id" in item else ():
            if side and isinstance(side.get("match"), str):
                side["match"] = respelled(side["match"])


async def _rules(plan: Plan) -> None:
    # This moves with every edit of a rule, so it stands for all that is peeked at below.
    if await plan.read("HGET", "meta", "rules_changed") is None:
        return
    for name in sorted(await _groups(plan)):
        stored = await plan.peek("HGET", f"node:{name}", "match")
        with contextlib.suppress(orjson.JSONDecodeError):  # No rule, or one for `kvclass check`.
            match = plan.respell(f"the match of {name}", orjson.loads(stored or b""))
            plan.write("HSET", f"node:{name}", "match", orjson.dumps(match).decode())
    plan.write("HSET", "meta", "rules_applied", str(UPGRADED))
    when = "once the freeze is lifted" if await plan.peek("EXISTS", "freeze") else "now"
    plan.notices.append(f"every host is matched against the rules anew {when}")


async def _groups(plan: Plan) -> set[str]:
    groups, cursor = set(), None
    while cursor != b"0":
        cursor, some = await plan.peek("HSCAN", "nodes", cursor or 0, "COUNT", 1000)
        headers = as_hash(some).items()
        groups |= {name.decode() for name, it in headers if it.startswith(GROUP.encode())}
    return groups


async def _saved_reports(plan: Plan) -> None:
    await plan.read("SCARD", "records:report")
    for name in sorted(map(bytes.decode, await plan.peek("SMEMBERS", "records:report"))):
        key = f"record:report:{name}"
        if query := await plan.read("HGET", key, "q"):
            plan.write("HSET", key, "q", plan.respell(f"the q of the report {name}", query))
        by = await plan.read("HGET", key, "by") or ""
        if (new := ",".join(map(respelled_field, by.split(",")))) != by:
            plan.write("HSET", key, "by", new)
            plan.notices.append(f"to keep its meaning, the report {name} now counts by {new}")


async def _queues(plan: Plan) -> None:
    await plan.read("HLEN", "jobs:queues")
    for name in sorted(map(bytes.decode, await plan.peek("HKEYS", "jobs:queues"))):
        if not (stored := await plan.read("HGET", "jobs:queues", name)):
            continue
        queue = orjson.loads(stored)
        # Revisions that are still to be dispatched go by the former settings.
        for record in (queue, *queue.get("former", ())):
            settings = orjson.loads(record["settings"])
            owner = f"{'the' if record is queue else 'a former'} when of the queue {name}"
            settings["when"] = plan.respell(owner, settings["when"])
            record["settings"] = orjson.dumps(settings).decode()
        plan.write("HSET", "jobs:queues", name, orjson.dumps(queue).decode())


async def _created(plan: Plan) -> None:
    """From history. A node that is older than that gets the time of its oldest entry."""
    born: dict[str, bytes] = {}
    first, oldest = b"-", b""
    while entries := await plan.peek("XRANGE", "history", first, "+", "COUNT", 100):
        for fields in (as_hash(flat) for _, flat in entries):
            oldest = oldest or fields[b"time"]
            with contextlib.suppress(orjson.JSONDecodeError):  # It replaced a damaged value.
                _note_births(born, orjson.loads(fields[b"change"]), fields[b"time"], oldest)
        first = b"(" + entries[-1][0]
    names = [name.decode() for name in await plan.peek("HKEYS", "nodes")] if oldest else []
    for start in range(0, len(names), 1000):
        pairs = ((name, born.get(name, oldest).decode()) for name in names[start : start + 1000])
        plan.write("HSET", "created", *itertools.chain(*pairs))


def _note_births(born: dict[str, bytes], change: list[Document], at: bytes, oldest: bytes) -> None:
    for item in change:
        if "node_id" in item and item["before"] is None:
            born[item["node_id"]] = at
        elif "renamed" in item:
            born[item["after"]] = born.get(item["before"], oldest)


_STEPS = (_rules, _saved_reports, _queues, _created)
