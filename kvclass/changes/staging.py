"""Brings a change to some hosts first, and then to all of them or to none.

`graph.staged[ID].reached` has the hosts that a change has reached, and `effect_of` tells which it
affects. Each revision gets the change's id as its change_id, unless the options have another.

`Stage` is authorised and checked as the change in it is. The other three are open to any actor,
so whoever submits them for a user decides on that user's right.

A class that only a staged change names is shown with its members, but is not stored in the list of
classes. The search index holds what reached hosts inherit from staged edits as their own.
"""

import dataclasses
import re
from typing import ClassVar

from kvclass.changes.base import Change, Context, Write
from kvclass.changes.kinds import AnyChange
from kvclass.changes.staged_edits import unstageable
from kvclass.errors import Invalid, NotFound
from kvclass.history.preview import Preview, preview
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.staged import reaching
from kvclass.model import names
from kvclass.model.nodes import HOST
from kvclass.store import operations

_CHANGE_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


class Stage(Change):
    """Stores `change` without bringing it to any host. Its preview is that of `change` itself.

    If that changes nothing, the result says so, and there is no staged change.
    """

    change_id: str
    change: AnyChange

    async def build(self, context: Context) -> Write:
        if not _CHANGE_ID.fullmatch(self.change_id):
            raise Invalid(
                f"a staged change's id is up to 64 of A-Za-z0-9_.-: {self.change_id!r:.80}"
            )
        write = await self.change.build(context)
        if write.sends_facts:
            raise unstageable("sending facts")
        if write.operation and write.operation.name in ("delete_class", "rename_class"):
            raise unstageable("deleting or renaming a class")
        return dataclasses.replace(write, change_id=self.change_id, stages=self.change)


class Reach(Change):
    """Adds hosts to those reached. The result has how many it `added`, and the `unknown` names."""

    change_id: str
    hosts: list[str]
    is_checked: ClassVar[bool] = False

    async def build(self, context: Context) -> Write:
        hosts = list(dict.fromkeys(map(names.node_id, self.hosts)))
        return Write(operations.reach(self.change_id, hosts), change_id=self.change_id)


class Complete(Change):
    """Makes the edits for all hosts, and leaves nothing of the staged change."""

    change_id: str
    is_checked: ClassVar[bool] = False

    async def build(self, context: Context) -> Write:
        return Write(operations.complete(self.change_id), change_id=self.change_id)


class Withdraw(Change):
    """Takes the change from all hosts, also in a freeze or with Redis at its memory limit."""

    change_id: str
    is_checked: ClassVar[bool] = False

    async def build(self, context: Context) -> Write:
        return Write(operations.withdraw(self.change_id), change_id=self.change_id)


async def effect_of(graph: Graph, change_id: str, examples: int = 3) -> Preview:
    """What the change does to each host that it affects, reached or not. Nothing is redacted."""
    if change_id not in graph.staged:
        raise NotFound(f"there is no staged change {change_id!r}")
    staged, before = graph.staged[change_id], graph.copy()
    before.apply([reaching(change_id, gone=staged.reached)])
    below = before.reached_by(set(staged.edits))
    after = before.copy()
    hosts = [name for name in below if after.nodes[name].kind == HOST]
    impact = after.apply([reaching(change_id, come=hosts)])
    return await preview(before, after, impact, examples=examples)
