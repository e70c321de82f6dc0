"""Keeps a slip of the hand from becoming a new class, which no consumer would apply.

lua/class_names.lua holds redis-cli to the same.
"""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence

from kvclass.changes.base import Change, Context, Write, nodes_among
from kvclass.changes.batch import Batch, Import, exported_nodes
from kvclass.changes.class_rename import RenameClass
from kvclass.changes.classes import SetMembers, read_class
from kvclass.errors import Invalid, some
from kvclass.model import names
from kvclass.model.nodes import BatchItem, ClassSettings, Node
from kvclass.render.puppet import TAGS_PARAMETER, is_loadable

_STRAY = re.compile(r"""\A[\s"'\u200b\ufeff]+|[\s"'\u200b\ufeff.:]+\Z""")
_LIST_SEPARATOR = re.compile("[,;]")


def check(context: Context, change: Change, write: Write) -> None:
    known = context.graph.class_settings
    new = sorted(_named(write).difference(known))
    if not new:
        return
    made = _made(change)
    # Of two spellings, the stored one is right, and else the one that Puppet would use.
    spellings = {_key(name): name for name in (*new, *sorted(known))}
    slips = {
        name: f"the new class {name!r} looks like a slip; did you mean {meant}?"
        for name in new
        if name not in made and (meant := _meant(name, spellings))
    }
    if slips:
        raise Invalid(
            f"{some(list(slips.values()), separator=' ')} If a name is right, make the class "
            "first, with PUT /class/ID or `kvclass class set NAME`",
            new_class=list(slips),
        )
    if tags := [repr(name) for name in new if made.get(name, True) and not is_loadable(name)]:
        context.warn(
            f"Puppet cannot load a class named {some(tags, 20)}, so it applies nothing, "
            f"and only lists the name in {TAGS_PARAMETER}"
        )


def _named(write: Write) -> set[str]:
    if write.operation and write.operation.name in ("add_member", "set_members"):
        return {write.operation.request["class"]}
    if write.operation and write.operation.name == "rename_class":
        return {write.operation.request["to"]}
    return _named_by(write.nodes)


def _named_by(nodes: Iterable[Node]) -> set[str]:
    named: set[str] = set()
    for node in nodes:
        named.update(node.classes, node.cancel, node.class_parameter)
    return named


def _made(change: Change) -> dict[str, bool]:
    """The classes that the author clearly means, each with whether it is meant for Puppet."""
    items: Sequence[BatchItem] = ()
    if isinstance(change, SetMembers) and change.replace:
        items = [read_class(change.given, names.class_name(change.class_id))[0]]
    elif isinstance(change, RenameClass):
        items = [ClassSettings(names.class_name(change.to), None, None)]
    elif isinstance(change, Batch | Import):
        items = change.read.items
    exported = exported_nodes(change)  # An export has no document for a class without settings.
    made = dict.fromkeys(_named_by(it for it in nodes_among(items) if it.node_id in exported), True)
    return made | {
        it.class_id: it.puppet is not False for it in items if isinstance(it, ClassSettings)
    }


@functools.lru_cache(10_000)  # Each new class is compared with all that are known.
def _key(name: str) -> str:
    return re.sub(":+", "::", name.lower())


def _meant(name: str, spellings: Mapping[str, str]) -> str | None:
    words = name.split()
    is_list = len(words) > 1 and any(_key(word) in spellings for word in words)
    parts = _LIST_SEPARATOR.split(name)
    if is_list and len(parts) == 1:
        parts = words
    trimmed = filter(None, (_STRAY.sub("", part) for part in parts))
    meant = [part if part == _key(part) else spellings.get(_key(part), part) for part in trimmed]
    if meant in ([], [name]):
        return None
    return repr(meant[0]) if len(meant) == 1 else f"the list {meant!r}"
