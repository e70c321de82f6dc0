"""Changes to Puppet Enterprise's groups. Each is one revision."""

import time

from kvclass.access.pe_secrets import as_seen_by
from kvclass.changes.base import Change, Context, Write
from kvclass.model import limits, names
from kvclass.model.nodes import Document
from kvclass.model.times import time_text
from kvclass.model.values import Json
from kvclass.pe import rules
from kvclass.pe.errors import Refusal, schema_violation
from kvclass.pe.groups import read_group, with_delta, with_id
from kvclass.pe.tree import Tree, read_hierarchy


class _TreeEdit(Change):
    def edit(self, tree: Tree, now: str, context: Context) -> Json:
        """Changes the tree, and gives the body of PE's reply."""
        raise NotImplementedError

    async def build(self, context: Context) -> Write:
        tree = Tree(as_seen_by(context.who, context.graph).nodes, context.graph.sensitive)
        context.result.pe_reply = self.edit(tree, time_text(time.time()), context)
        write = context.write(tree.writes())
        write.position = context.replica.position  # A child added meanwhile would keep its match.
        return write


class PutGroup(_TreeEdit):
    group: Json
    must_be_new: bool = False

    def edit(self, tree: Tree, now: str, context: Context) -> Json:
        group = read_group(self.group)
        if self.must_be_new and group["id"] in tree.groups:
            raise Refusal("uniqueness-violation", f"there is a group {group['id']} already")
        context.result.is_new = tree.put(group, now)
        return tree.groups[group["id"]]


class EditGroup(_TreeEdit):
    group_id: str
    delta: Json

    def edit(self, tree: Tree, now: str, context: Context) -> Json:
        delta = with_id(self.delta, self.group_id)
        tree.put(with_delta(tree.require(self.group_id), delta), now)
        return tree.groups[self.group_id]


class DeleteGroup(_TreeEdit):
    group_id: str

    def edit(self, tree: Tree, now: str, context: Context) -> None:
        tree.delete(self.group_id)


class PinNodes(_TreeEdit):
    group_id: str
    certnames: list[str]

    def edit(self, tree: Tree, now: str, context: Context) -> None:
        group = tree.require(self.group_id)
        tree.put(with_delta(group, {"rule": rules.pinned(group.get("rule"), self.certnames)}), now)


class UnpinNodes(_TreeEdit):
    group_id: str | None  # None stands for every group.
    certnames: list[str]

    def edit(self, tree: Tree, now: str, context: Context) -> Json:
        certnames = {names.fold(name): name for name in self.certnames}
        left: dict[str, list[Document]] = {}
        for group in [tree.require(self.group_id)] if self.group_id else list(tree.groups.values()):
            held = certnames.keys() & map(names.fold, rules.pins(group.get("rule")))
            if held:
                tree.put(with_delta(group, {"rule": rules.unpinned(group["rule"], held)}), now)
            for name in held:
                summary = {key: group[key] for key in ("id", "name", "environment")}
                left.setdefault(certnames[name], []).append(summary)
        return {"nodes": [{"name": name, "groups": left[name]} for name in sorted(left)]}


class ImportHierarchy(_TreeEdit):
    groups: Json

    def edit(self, tree: Tree, now: str, context: Context) -> None:
        groups = read_hierarchy(self.groups)
        if len(groups) > limits.BATCH_DOCUMENTS:
            raise schema_violation(f"the groups are over the limit of {limits.BATCH_DOCUMENTS:,}")
        tree.replace(groups, now)
