"""A source's list of a class's hosts, which leaves the members that others made alone."""

import asyncio

from kvclass.changes.base import Change, Context, Write
from kvclass.changes.classes import Unknown, read_class, retired_among, warn_of_name
from kvclass.changes.preconditions import check_class
from kvclass.changes.transition import Transition
from kvclass.errors import Conflict, Forbidden, Invalid, RemovesMost, UnknownNodes, some
from kvclass.inheritance.graph import Graph
from kvclass.model import limits, names
from kvclass.model.nodes import GROUP, HOST, ClassSettings, Node
from kvclass.model.values import Json
from kvclass.sources.ownership import Source, source_name
from kvclass.store import operations


class SyncMembers(Change):
    """As `SetMembers` with `replace`, but only the hosts that the source added can lose it."""

    class_id: str
    given: Json
    source: str
    unknown: Unknown = "refuse"
    allow_empty: bool = False
    force: bool = False

    async def build(self, context: Context) -> Write:
        settings, members = read_class(self.given, names.class_name(self.class_id))
        class_id, source = settings.class_id, Source(source_name(self.source))
        if members is None or settings != ClassSettings(class_id):
            raise Invalid("with source, give member and no settings")
        context.authorise(operations.set_members(settings, members, {"unknown": self.unknown}))
        position = check_class(context, class_id)
        warn_of_name(context, class_id)
        retired = retired_among(context, members)
        members = [name for name in members if name not in retired]
        transition = Transition(context.replica)
        nodes = await asyncio.to_thread(self._nodes, context, transition.before, class_id, members)
        who = context.who
        if not (who.is_admin or context.only_plans or source.name in who.sources):
            # A write in an import's name would pass for that import's, and hide drift from it.
            for node in nodes:
                if any(it[0] != "class" for it in source.written(node)):
                    raise Forbidden(f"{source.name} imports {node.node_id}; choose another source")
        if not nodes:
            return Write(None)
        context.result.is_new = class_id not in transition.before.class_settings
        transition.replace((node.node_id, node) for node in nodes)
        write = await Write.of(transition, "")
        write.position, write.source, write.is_authorised = position, source.name, True
        return write

    def _nodes(
        self, context: Context, graph: Graph, class_id: str, members: list[str]
    ) -> list[Node]:
        source, result, it = Source(self.source), context.result, ("class", class_id)
        unknown = [name for name in members if name not in graph.nodes]
        if unknown and self.unknown == "refuse":
            raise UnknownNodes(
                f"unknown nodes: {some(unknown, 20)}; to go on, add unknown=skip or unknown=create",
                retry_with="unknown=skip",
                unknown=unknown,
            )
        listed = [graph.nodes[name] for name in members if name in graph.nodes]
        if groups := [node.node_id for node in listed if node.kind == GROUP]:
            raise Invalid(f"a source lists hosts, and not the groups {some(groups)}")
        if self.unknown == "create":
            listed, unknown = listed + [Node(name, HOST) for name in unknown], []
        result.unknown = unknown
        result.skipped = [node.node_id for node in listed if class_id in node.cancel]
        joining = [
            source.joined(node, class_id)
            for node in listed
            if class_id not in node.cancel and not graph.view(node).classes.get(class_id)
        ]
        # One that another source listed first must stay when that source drops it.
        sharing = [
            source.joined(node, class_id)
            for node in listed
            if class_id in node.classes and source.only_others_wrote(node, it)
        ]
        names_listed = set(members)
        had = [node for node in graph.of_kind(HOST) if it in source.written(node)]
        leaving = [node for node in had if node.node_id not in names_listed]
        if leaving and not self.allow_empty:
            extent = f"this would take {class_id} from {len(leaving)} of the {len(had)} hosts"
            if len(listed) == len(result.skipped):
                raise Conflict(
                    f"{extent} of {source.name}; if that is meant, add allow_empty=true",
                    retry_with="allow_empty=true",
                )
            if not self.force and len(leaving) > max(limits.UNFORCED_REMOVALS, len(had) / 2):
                raise RemovesMost(
                    f"{extent} of {source.name}; if that is meant, add force=true",
                    retry_with="force=true",
                    removed=len(leaving),
                    declaring=len(had),
                )
        left = [source.left(node, class_id) for node in leaving]
        result.added = len(joining)
        result.removed = sum(
            old.classes != new.classes for old, new in zip(leaving, left, strict=True)
        )
        return joining + sharing + left
