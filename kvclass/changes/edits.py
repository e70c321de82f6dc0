"""Changes that set single declarations, and leave all others as they are by then."""

import asyncio
from typing import ClassVar

import orjson

from kvclass.access.secrets import redacted
from kvclass.changes import permanent
from kvclass.changes.base import Change, Context, Write
from kvclass.changes.batch import NEEDS_ADMIN_OR_SOURCE, in_steps
from kvclass.changes.rename import RenameNode
from kvclass.changes.restated import named
from kvclass.changes.transition import Transition
from kvclass.errors import Forbidden
from kvclass.inheritance import flat
from kvclass.model.nodes import (
    UNSAID_SETTINGS,
    AttributeSettings,
    BatchItem,
    ClassSettings,
    Deletion,
    Node,
)
from kvclass.store import operations

# By subject and key, as in inheritance/flat.py.
Edits = dict[str, dict[str, str | None]]

# Beyond this, copying the fleet costs little beside the write, and lets it go in steps.
_MOST_NODES_AT_ONCE = 500


class ApplyEdits(Change):
    """What a write of whole documents came down to when it was sent."""

    edits: Edits
    is_import: bool = False  # It may take several revisions.
    source: str | None = None  # What that may write was checked when it was sent.

    async def build(self, context: Context) -> Write:
        items = [self._item(context, subject) for subject in self.edits]
        if self.is_import:
            # The writer authorises only single operations, and rights may have shrunk since.
            if not (context.who.is_admin or self.source in context.who.sources):
                raise Forbidden(NEEDS_ADMIN_OR_SOURCE)
            write = await in_steps(context, items)
        else:
            write = context.write(items, (it for it in self.edits if "/" not in it))
        write.named = [named([subject], texts) for subject, texts in self.edits.items()]
        write.source, write.is_authorised = self.source or "", self.source in context.who.sources
        return write

    def _item(self, context: Context, subject: str) -> BatchItem:
        texts = self.edits[subject]
        section, is_settings, name = subject.partition("/")
        if is_settings:
            given = flat.settings_with(None, texts)
            given |= {key: UNSAID_SETTINGS[key] for key in texts.keys() - given}
            return (ClassSettings if section == "class" else AttributeSettings)(name, **given)
        node = context.graph.nodes.get(subject)
        if (
            node and context.hidden
        ):  # As the actor sees it, so that no other secret counts as given.
            shown = Node.from_stored(redacted(context.hidden, node.stored()))
            node = shown._replace(meta=node.meta)
        return flat.node_with(subject, node, texts) or Deletion(subject)


class Expire(Change):
    """Puts back what stood before a temporary change. It needs no rights, and passes no checks."""

    edits: Edits
    restores = True
    is_checked: ClassVar[bool] = False

    async def build(self, context: Context) -> Write:
        for subject, texts in self.edits.items():
            if former := texts.get("name"):
                return await RenameNode(subject, orjson.loads(former)).build(context)
        graph = context.graph
        revived = {name for name in self.edits if "/" not in name and name not in graph.nodes}
        if len(self.edits) > _MOST_NODES_AT_ONCE:
            transition = Transition(context.replica)
            transition.revived = revived
            items = await asyncio.to_thread(permanent.items_for, transition.before, self.edits)
            transition.apply(items)
            return await Write.of(transition, "")
        items = permanent.items_for(graph, self.edits)
        nodes = {it["node_id"]: it["after"] for it in items if "node_id" in it}
        operation = operations.transition(
            [
                (name, graph.nodes.get(name), it and Node.from_stored(it))
                for name, it in nodes.items()
            ],
            {it["class_id"]: it["after"] for it in items if "class_id" in it},
            {it["attribute_id"]: it["after"] for it in items if "attribute_id" in it},
            revive=[name for name in revived if nodes[name]],
        )
        return Write(operation, context.versions(nodes))
