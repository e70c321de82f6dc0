"""Gives a class another name, on every node in one revision."""

from collections.abc import Iterator

from kvclass.access.scopes import fits
from kvclass.changes.base import Change, Context, Write
from kvclass.changes.classes import warn_of_name
from kvclass.changes.preconditions import check_class
from kvclass.errors import Conflict, NotFound, some
from kvclass.inheritance.graph import Graph
from kvclass.model import names
from kvclass.model.nodes import AttributeSettings, ClassSettings
from kvclass.pe.nodes import config_data_of
from kvclass.query.parser import parse_stored
from kvclass.query.tree import terms
from kvclass.store import operations


class RenameClass(Change):
    """Its declarations, cancels, parameters, settings and sensitive marks follow."""

    class_id: str
    to: str

    async def build(self, context: Context) -> Write:
        old, new = names.class_name(self.class_id), names.class_name(self.to)
        queries, graph = await context.stored_queries(), context.graph
        stored = graph.class_settings.get(old)
        if stored is None:
            raise NotFound(f"there is no class {old!r}")
        check_class(context, old)
        if new == old:
            return Write(None)
        _check_queries(context, [it for it in queries if _tells_apart(queries[it], old, new)])
        warn_of_name(context, new)
        context.warn(*_left_behind(context, old, new))
        settings = ClassSettings(new, stored.get("description"), stored.get("puppet"))
        operation = operations.rename_class(old, settings, _marks(graph, old, new))
        # A mark that is made meanwhile must follow too.
        comment = f"rename of the class {old} to {new}"
        return Write(operation, position=context.replica.position, comment=comment)


def _check_queries(context: Context, differing: list[str]) -> None:
    """A queue would take the rename for hosts that leave, and run its handlers on them all."""
    if not differing:
        return
    told = f"the rename changes which hosts are found by {some(differing)}"
    if not context.options.force:
        advice = "let the query take both names first, or add force=true"
        raise Conflict(f"{told}; {advice}", retry_with="force=true", stored_query=differing)
    context.warn(told)


def _tells_apart(text: str, old: str, new: str) -> bool:
    """A term that fits both names does not make up for one that fits only one."""
    found = {
        (bool(term.matcher.pick([old])), bool(term.matcher.pick([new])))
        for term in terms(parse_stored(text))
        if term.field.kind == "class"
    }
    return ((True, False) in found) != ((False, True) in found)


def _marks(graph: Graph, old: str, new: str) -> Iterator[AttributeSettings]:
    """The old marks stay as well, since they cover the values in history."""
    for name in graph.sensitive:
        class_id, _, parameter = name.rpartition("::")
        if class_id == old:
            yield AttributeSettings(f"{new}::{parameter}", None, True, name in graph.by_facts)


def _left_behind(context: Context, old: str, new: str) -> Iterator[str]:
    """A rename never edits a token, which no revert could undo."""
    for lacks, has, verb in ((new, old, "lose"), (old, new, "gain")):
        tokens = sorted(
            holder.name
            for holder in context.follower.keyring.holders
            for patterns in (holder.classes, holder.self_classes)
            if fits(patterns, has) and not fits(patterns, lacks)
        )
        if tokens:
            named = f": {some(tokens)}" if context.who.is_admin else ""
            yield f"scopes are not renamed, so some tokens {verb} the right to this class{named}"
    groups = [node.node_id for node in context.graph.nodes.values() if old in config_data_of(node)]
    if groups:
        yield f"the config_data of {some(sorted(groups))} keeps the name {old}"
