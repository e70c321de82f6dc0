"""The hierarchy of PE groups, and the writes that change it."""

from collections.abc import Collection, Mapping

from kvclass.errors import KvclassError, NotFound, some
from kvclass.model import values
from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import GROUP, Deletion, Node
from kvclass.model.values import Json
from kvclass.pe import dollars, rules
from kvclass.pe.errors import Refusal, schema_violation
from kvclass.pe.groups import BOOKKEEPING, BY_CLASS, ROOT_ID, Group, new_root, read_group
from kvclass.pe.nodes import group_of, node_id_of, node_of, record_of


class Tree:
    """The root is always there, but is stored only along with the first write."""

    def __init__(self, nodes: Mapping[str, Node], sensitive: Collection[str] = ()) -> None:
        """`sensitive` names the values that a refused edit must not quote."""
        self._nodes, self._sensitive = nodes, sensitive
        found = [group_of(node, nodes) for node in nodes.values() if record_of(node) is not None]
        self._stored = {group["id"]: group for group in sorted(found, key=lambda it: it["id"])}
        self.groups = {ROOT_ID: {**new_root(), "serial_number": 0}, **self._stored}
        self._edited: set[str] = set()

    def require(self, group_id: str) -> Group:
        if group_id not in self.groups:
            raise NotFound(f"there is no group {group_id}")
        return self.groups[group_id]

    def lineage(self, group: Group) -> list[Group]:
        """The groups from the root down to `group`."""
        line = {group["id"]: group}
        while group["id"] != ROOT_ID:
            if group["parent"] not in self.groups:
                message = f"the parent {group['parent']} of {group['name']!r:.80} does not exist"
                raise Refusal("missing-parent", message, group)
            group = self.groups[group["parent"]]
            if group["id"] in line:
                path = " -> ".join(it["name"] for it in (*line.values(), group))
                raise Refusal("inheritance-cycle", f"a cycle: {path}", list(line.values()))
            line[group["id"]] = group
        return list(line.values())[::-1]

    def with_inherited(self, group: Group) -> Group:
        folded = dict(group)
        line = self.lineage(group)
        folded["variables"] = {key: value for it in line for key, value in it["variables"].items()}
        for key in BY_CLASS:
            if any(key in it for it in line):
                folded[key] = {}
                for name, given in (pair for it in line for pair in it.get(key, {}).items()):
                    folded[key][name] = folded[key].get(name, {}) | given
        return folded

    def rule_with_inherited(self, group: Group) -> Json:
        """The group's own rule first. None if it has none, since it then matches nothing."""
        found = [it["rule"] for it in reversed(self.lineage(group)) if "rule" in it]
        return ["and", *found] if "rule" in group else None

    def match(self, group: Group) -> str | None:
        """A group without a rule matches nothing itself, and does not narrow its children."""
        line = self.lineage(group)
        if "rule" not in group or (group["id"] == ROOT_ID and self._root_leaves_default(group)):
            return None
        return rules.match_of(it["rule"] for it in line if "rule" in it)

    def put(self, group: Group, now: str | None) -> bool:
        """Tells whether that changes the group. Without `now`, serial and time stay as given."""
        old = self.groups.get(group["id"])
        if group["id"] == ROOT_ID:
            _check_root(group)
        dollars.refuse_references(group, self._sensitive)
        self._edited.add(group["id"])
        if now and old and _content(old) == _content(group):
            return False
        if now and old:
            group = {**group, "serial_number": old["serial_number"] + 1, "last_edited": now}
        elif now:
            group = {"serial_number": 0, "last_edited": now, **group}
        self.groups[group["id"]] = group
        return True

    def delete(self, group_id: str) -> None:
        group = self.require(group_id)
        if group_id == ROOT_ID:
            raise Refusal("root-group-edit", "the root group cannot be deleted")
        if children := [it for it in self.groups.values() if it["parent"] == group_id]:
            message = f"{group['name']!r} has children: {some([it['name'] for it in children])}"
            raise Refusal("children-present", message, {"group": group, "children": children})
        del self.groups[group_id]

    def replace(self, groups: list[Group], now: str | None) -> None:
        wanted = {group["id"] for group in groups}
        self.groups = {key: group for key, group in self.groups.items() if key in wanted}
        for group in groups:
            self.put(group, now)

    def writes(self) -> list[Node | Deletion]:
        """The edited groups, and those below them, whose matches hold their ancestors' rules."""
        self._check_names()
        nodes: dict[str, Node] = {}
        for group_id, group in self.groups.items():
            old = self._nodes.get(node_id_of(group_id))
            is_new_root = group_id not in self._stored and bool(self._edited)
            try:
                if group_id in self._edited or is_new_root:
                    if old and record_of(old) is None:
                        raise Refusal("uniqueness-violation", f"{old.node_id} is another node")
                    nodes[group_id] = node_of(group, self.match(group), old)
                elif (
                    old
                    and any(it["id"] in self._edited for it in self.lineage(group))
                    and (match := self.match(group)) != old.match
                ):
                    nodes[group_id] = node_of(group, match, old)
            except KvclassError as error:
                error.detail = f"the group {group['name']!r:.80}: {error.detail}"
                raise
        gone = [Deletion(node_id_of(key)) for key in self._stored if key not in self.groups]
        return [*nodes.values(), *gone]

    def _check_names(self) -> None:
        seen: dict[tuple[str, str], str] = {}
        for group_id, group in self.groups.items():
            name, environment = key = group["name"], group["environment"]
            first = seen.setdefault(key, group_id)
            if first != group_id and not self._edited.isdisjoint((first, group_id)):
                message = f"the environment {environment!r} already has a group named {name!r:.80}"
                details = {"conflict": {"name": name, "environment": environment}}
                raise Refusal("uniqueness-violation", message, details)

    def _root_leaves_default(self, root: Group) -> bool:
        """A root that gives nothing must not take every host away from `default`."""
        default = self._nodes.get(DEFAULT_GROUP)
        gives = any(root.get(key) for key in ("variables", *BY_CLASS))
        is_plain = not gives and root["environment"] == new_root()["environment"]
        return is_plain and default is not None and default.kind == GROUP


def read_hierarchy(given: Json) -> list[Group]:
    if not isinstance(given, list):
        raise schema_violation("a hierarchy is a list of groups, as GET /groups gives it")
    groups: dict[str, Group] = {}
    for number, item in enumerate(given, 1):
        try:
            group = read_group(item)
        except KvclassError as error:
            name = item.get("name") if isinstance(item, dict) else None
            error.detail = f"group {number}{f' ({name!r:.80})' if name else ''}: {error.detail}"
            raise
        if groups.setdefault(group["id"], group) is not group:
            raise Refusal("uniqueness-violation", f"two groups have the id {group['id']}")
    if ROOT_ID not in groups:
        message = f"the hierarchy lacks the root group, {ROOT_ID}"
        raise Refusal("unreachable-groups", message, list(groups.values()))
    return list(groups.values())


def _check_root(group: Group) -> None:
    if not rules.matches_everyone(group.get("rule")):
        raise Refusal("root-rule-edit", "the root group's rule cannot be changed")
    if group["parent"] != ROOT_ID:
        raise Refusal("inheritance-cycle", "the root group must be its own parent", [group])


def _content(group: Group) -> bytes:
    return values.identity({key: group[key] for key in group if key not in BOOKKEEPING})
