"""What the store would refuse, found before any batch is sent. The store still has the last say."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from kvclass.errors import did_you_mean, some
from kvclass.inheritance.hierarchy import Hierarchy
from kvclass.model import limits
from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import GROUP

_MOST_SUGGESTIONS = 20  # Each compares a name with every group's.


def mistakes(
    before: Hierarchy,
    after: Hierarchy,
    where: Mapping[str, str],
    unreadable: Collection[str],
    *,
    force: bool = False,
) -> Iterator[str]:
    """`where` locates the input's nodes and deletions; `unreadable` ones are reported already."""
    yield from _absent_parents(before, after, where, unreadable)
    if not force:
        yield from _lost_default(before, after, where)
    yield from _cycles(after, where)
    yield from _too_deep(after, where)
    for name, place in where.items():
        node = after.nodes.get(name)
        if node and node.match and node.kind != GROUP:
            yield f"{place}: {name} is a host, and only a group can have a match"


def _absent_parents(
    before: Hierarchy, after: Hierarchy, where: Mapping[str, str], unreadable: Collection[str]
) -> Iterator[str]:
    absent = [name for name in after.children if name not in after.nodes and name not in unreadable]
    groups = [name for name, node in after.nodes.items() if node.kind == GROUP]
    for position, parent in enumerate(absent):
        children = [child for child in after.children[parent] if child not in unreadable]
        if parent in where and parent in before.nodes:
            if children:
                yield f"{where[parent]}: deleting {parent} would orphan {some(children)}"
        elif children := [child for child in children if child in where]:
            hint = did_you_mean(parent, groups) if position < _MOST_SUGGESTIONS else ""
            yield f"{where[children[0]]}: unknown parent {parent!r} of {some(children)}{hint}"


def _lost_default(before: Hierarchy, after: Hierarchy, where: Mapping[str, str]) -> Iterator[str]:
    if not before.has_default or after.has_default:
        return
    if hosts := [name for name in after.hosts_without_parents() if name != DEFAULT_GROUP]:
        yield (
            f"{where[DEFAULT_GROUP]}: the group {DEFAULT_GROUP} would go, but it is the only parent"
            f" of {some(hosts)}; if you mean that, use `kvclass node delete default --force`"
        )


def _cycles(after: Hierarchy, where: Mapping[str, str]) -> Iterator[str]:
    for cycle in after.cycles():
        start = next((i for i, name in enumerate(cycle) if name in where), 0)
        path = cycle[start:] + cycle[: start + 1]
        implicit = any(not after.nodes[name].parent for name in cycle)
        why = f" (a host with no parent inherits from {DEFAULT_GROUP})" if implicit else ""
        yield f"{where.get(path[0], 'the store')}: a cycle: {' -> '.join(path)}{why}"


def _too_deep(after: Hierarchy, where: Mapping[str, str]) -> Iterator[str]:
    below: dict[str, list[str]] = defaultdict(list)
    for name, depth in after.depth.items():
        if depth == limits.INHERITANCE_DEPTH + 1:
            below[after.longest_path(name)[1]].append(name)
    for nodes in below.values():
        path = after.longest_path(nodes[0])
        place = next((where[name] for name in path if name in where), "the store")
        yield (
            f"{place}: {some(nodes)} would be over the limit of {limits.INHERITANCE_DEPTH} for"
            f" inheritance depth: {' -> '.join([*path[:3], '...', path[-1]])}"
        )
