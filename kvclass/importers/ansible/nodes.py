"""Turns the answers of `ansible-inventory` into nodes."""

import graphlib
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from kvclass.formats.files import Located
from kvclass.importers.ansible.scanning import Kind
from kvclass.importers.ansible.staging import Stage
from kvclass.importers.reading import Site
from kvclass.model import names
from kvclass.model.nodes import GROUP, HOST, Document

_ALL = "all"
_PRIORITY = "ansible_group_priority"
_TEMPLATE = re.compile(r"\{\{|\{%")
_VAULT = re.compile(r'\{"__ansible_vault":')
_RANGE = re.compile(r"\[[^\]]*\]")


class _Places:
    """Where each group and host is first named."""

    def __init__(self, stage: Stage) -> None:
        self._fallback = f"{stage.inventories[0][0]}:1"
        self._exact: dict[tuple[str, str], str] = {}
        self._ranges: list[tuple[re.Pattern[str], str]] = []
        for file, scan in stage.inventories:
            for kind, name, line in scan.names:
                if kind == HOST:
                    name = _without_port(name)
                self._exact.setdefault((kind, name), f"{file}:{line}")
                if kind == HOST and _RANGE.search(name):
                    pattern = r"\w+".join(map(re.escape, _RANGE.split(name)))
                    self._ranges.append((re.compile(pattern), f"{file}:{line}"))

    def of(self, kind: str, name: str) -> str:
        in_range = (at for pattern, at in self._ranges if kind == HOST and pattern.fullmatch(name))
        return self._exact.get((kind, name)) or next(in_range, self._fallback)


def _without_port(pattern: str) -> str:
    is_ipv6 = _RANGE.sub("", pattern).count(":") > 1
    return pattern if is_ipv6 else re.sub(r":\d+$", "", pattern)


def add_nodes(declared: Document, resolved: Document, stage: Stage, site: Site) -> None:
    own = declared.pop("_meta")["hostvars"]
    places = _Places(stage)
    parents: dict[str, list[str]] = {_ALL: []}
    memberships: dict[str, list[str]] = defaultdict(list)
    for name, group in declared.items():
        for child in group.get("children", ()):
            parents.setdefault(child, []).append(name)
        for host in group.get("hosts", ()):
            memberships[host].append(name)
    if "_meta" in parents:
        site.errors.append(f"{places.of(GROUP, '_meta')}: Ansible cannot list a group named _meta")
    variables = {name: declared.get(name, {}).get("vars", {}) for name in parents}
    in_files = _account_for_files(stage, {"group": parents, "host": memberships}, site)
    rank = _ranks(parents, variables, in_files)
    if not variables.get("ungrouped") and "children" not in declared.get("ungrouped", {}):
        parents.pop("ungrouped", None)
    ids = _group_ids(parents, memberships, places, site)

    def in_order(groups: Iterable[str]) -> list[str]:
        kept = (name for name in groups if name in ids and name != _ALL)
        return [ids[name] for name in sorted(kept, key=rank.__getitem__)]

    for name in sorted(parents, key=rank.__getitem__):
        document = _node(ids[name], GROUP, in_order(parents[name]), variables[name])
        site.items.append(Located(document, places.of(GROUP, name)))

    spellings: dict[str, tuple[str, Document]] = {}
    for name in sorted(memberships):
        # Above each group, `all` would come back with every later parent and undo the earlier.
        above = [ids[_ALL], *in_order(memberships[name])]
        document = _node(names.fold(name), HOST, above, own.get(name, {}))
        first, content = spellings.setdefault(names.fold(name), (name, document))
        if first == name:
            site.items.append(Located(document, places.of(HOST, name)))
            attribute = resolved["_meta"]["hostvars"].get(name, {})
            site.expected[names.fold(name)] = {"attribute": attribute}
        elif json.dumps(content) != json.dumps(document):  # The values are not checked yet.
            site.errors.append(_clash(HOST, name, first, places))
    _warn_of(_TEMPLATE, "Jinja templates are stored as text, and never evaluated", site)
    _warn_of(_VAULT, "Vault values keep their ciphertext, and Ansible will not get them", site)


def _node(node_id: str, kind: str, parent: list[str], attribute: Document) -> Document:
    return {"node_id": node_id, "kind": kind, "parent": parent, "attribute": attribute}


def _account_for_files(stage: Stage, known: dict[Kind, Collection[str]], site: Site) -> set[str]:
    """Reports on each file of variables. Gives the groups with a priority in such a file."""
    with_priority = set()
    for each in stage.vars_files:
        if not (owners := [name for name in each.owners() if name in known[each.kind]]):
            site.skipped.append(f"{each.file}:1: Ansible reads it for no {each.kind} here")
            continue
        site.errors += each.findings.errors
        site.warnings += each.findings.warnings
        site.skipped += each.findings.skipped
        if each.kind == GROUP and _PRIORITY in each.variables:
            with_priority.update(owners)
            site.warnings.append(f"{each.file}: {_PRIORITY} orders nothing in group_vars")
    return with_priority


def _ranks(
    parents: dict[str, list[str]], variables: dict[str, Document], in_files: set[str]
) -> dict[str, tuple[int, int, str]]:
    """Ansible's order of groups. Takes each priority that counts out of `variables`."""
    rank: dict[str, tuple[int, int, str]] = {}
    for name in graphlib.TopologicalSorter(parents).static_order():
        depth = max((rank[parent][0] + 1 for parent in parents[name]), default=0)
        rank[name] = (depth, 1 if name in in_files else variables[name].pop(_PRIORITY, 1), name)
    return rank


def _group_ids(
    groups: Collection[str], hosts: Iterable[str], places: _Places, site: Site
) -> dict[str, str]:
    # A group named `default` would classify every host that kvclass does not know.
    taken = {names.DEFAULT_GROUP, *map(names.fold, hosts)}
    ids: dict[str, str] = {}
    owners: dict[str, str] = {}
    for name in sorted(groups):
        node_id = names.fold(re.sub(r"[/\s]|\.\Z", "_", name))
        while node_id in taken:
            node_id += "_group"
        if node_id != names.fold(name):
            site.warnings.append(f"{places.of(GROUP, name)}: the group {name!r} is {node_id!r}")
        if (first := owners.setdefault(node_id, name)) != name:
            site.errors.append(_clash(GROUP, name, first, places))
        ids[name] = node_id
    return ids


def _clash(kind: str, name: str, first: str, places: _Places) -> str:
    return (
        f"{places.of(kind, name)}: the {kind} {name!r} and the {kind} {first!r} at"
        f" {places.of(kind, first)} would be one node; rename one of them"
    )


def _warn_of(pattern: re.Pattern[str], what: str, site: Site) -> None:
    found = {
        name
        for document, _ in site.items
        for name, value in document["attribute"].items()
        if pattern.search(json.dumps(value))
    }
    if found:
        site.warnings.append(f"{what}: {', '.join(sorted(found))}")
