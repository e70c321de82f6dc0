"""Nodes, classes, attributes and lookups."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Unpack, cast

from kvclass.client.base import (
    BaseClient,
    attribute_path,
    class_path,
    member_path,
    node_path,
    with_query,
    without_none,
)
from kvclass.client.shapes import CheckResult, Declared, Document, Moment, WriteOptions, WriteResult

# Matches no node: a past document says nothing of who has changed the node since.
_PAST_ETAG = '"past"'


class FleetMethods(BaseClient):
    # Nodes

    def nodes(
        self, *, kind: str | None = None, limit: int | None = None, after: str | None = None
    ) -> list[str]:
        """Names, sorted. For pages, give `limit`, and the last name seen as `after`."""
        found = self._get("/node", view="names", kind=kind, limit=limit, after=after)
        return cast(list[str], found)

    def node(self, name: str, *, at: Moment | None = None) -> Document:
        """The resolved entry, with inheritance applied."""
        return cast(Document, self._get(node_path(name), at=at))

    def declared(self, name: str, *, at: Moment | None = None) -> Declared:
        """What the node itself says, which `put_node` takes back."""
        reply = self._transport.read(with_query(node_path(name), {"view": "declared", "at": at}))
        return Declared(reply.json(), reply.headers["etag"] if at is None else _PAST_ETAG)

    def put_node(
        self,
        name: str,
        document: Mapping[str, Any],
        *,
        if_match: str | None = None,
        only_new: bool = False,
        restate: Iterable[str] = (),
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """Create or replace. With `only_new`, a node that exists is a PreconditionFailed.

        `restate` names declarations, as in "/cancel/ntp", whose expiry it is to end or extend.
        """
        more: Document = {"if_match": if_match, "only_new": only_new, "restate": [*restate] or None}
        return self._write("PUT", node_path(name), options, document, **more)

    def patch_node(
        self,
        name: str,
        patch: Mapping[str, Any] | list[Any],
        *,
        if_match: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """A mapping is a JSON Merge Patch, a list a JSON Patch."""
        return self._write("PATCH", node_path(name), options, patch, if_match=if_match)

    def delete_node(
        self,
        name: str,
        *,
        if_match: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """`force` deletes the `default` group even while hosts depend on it."""
        path = node_path(name)
        return self._write("DELETE", path, options, if_match=if_match)

    def rename_node(self, name: str, to: str, **options: Unpack[WriteOptions]) -> WriteResult:
        """Its children follow, in one revision."""
        return self._write("POST", node_path(name) + "/rename", options, {"to": to})

    def put_attribute(
        self,
        name: str,
        key: str,
        value: Any,
        *,
        if_match: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        path = node_path(name) + attribute_path(key)
        return self._write("PUT", path, options, value, if_match=if_match)

    def delete_attribute(
        self, name: str, key: str, *, if_match: str | None = None, **options: Unpack[WriteOptions]
    ) -> WriteResult:
        path = node_path(name) + attribute_path(key)
        return self._write("DELETE", path, options, if_match=if_match)

    def batch(
        self,
        documents: Iterable[Mapping[str, Any]],
        *,
        source: str | None = None,
        from_export: bool = False,
        in_steps: bool = False,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """Nodes, deletions and settings, in any order, as one revision.

        With `in_steps`, an admin may send any number, as one change of several revisions.
        """
        path, given = "/import" if in_steps else "/batch", list(documents)
        return self._write("POST", path, options, given, source=source, from_export=from_export)

    def preview_batch(
        self,
        documents: Iterable[Mapping[str, Any]],
        *,
        source: str | None = None,
        from_export: bool = False,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """The dry run of more documents than one batch takes."""
        path, given = "/batch/preview", list(documents)
        return self._write("POST", path, options, given, source=source, from_export=from_export)

    # Classes

    def classes(self, *, kind: str | None = None) -> list[Document]:
        return cast(list[Document], self._get("/class", kind=kind))

    def get_class(self, name: str, *, declared: bool = False, kind: str | None = None) -> Document:
        """Its settings and members; with `declared`, the nodes that declare it."""
        view = "declared" if declared else None
        return cast(Document, self._get(class_path(name), view=view, kind=kind))

    def declared_class(self, name: str) -> Declared:
        """Its settings and the hosts that declare it, which `put_class` replaces."""
        query = {"view": "declared", "kind": "host"}
        reply = self._transport.read(with_query(class_path(name), query))
        return Declared(reply.json(), reply.headers["etag"])

    def put_class(
        self,
        name: str,
        members: Iterable[str] | None = None,
        *,
        description: str | None = None,
        puppet: bool | None = None,
        unknown: str | None = None,
        allow_empty: bool = False,
        source: str | None = None,
        if_match: str | None = None,
        only_new: bool = False,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """Create or change a class. Hosts that declare it and are not in `members` lose it.

        With `source`, only the hosts that the same source added can lose it.
        """
        body = _class_body(members, description, puppet)
        return self._write(
            "PUT",
            class_path(name),
            options,
            body,
            if_match=if_match,
            only_new=only_new,
            unknown=unknown,
            allow_empty=allow_empty,
            source=source,
        )

    def add_members(
        self,
        name: str,
        members: Iterable[str],
        *,
        description: str | None = None,
        puppet: bool | None = None,
        unknown: str | None = None,
        if_match: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """Hosts that cancel the class are left as they are, and listed in `skipped`."""
        body = _class_body(members, description, puppet)
        return self._write(
            "POST", class_path(name), options, body, if_match=if_match, unknown=unknown
        )

    def patch_class(
        self,
        name: str,
        *,
        add: Iterable[str] = (),
        remove: Iterable[str] = (),
        cancel: bool = False,
        unknown: str | None = None,
        if_match: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """`add_members` and `remove_member` for any number of nodes, as one revision."""
        path, body = class_path(name), {"add": _listed(add), "remove": _listed(remove)}
        return self._write(
            "PATCH", path, options, body, if_match=if_match, cancel=cancel, unknown=unknown
        )

    def rename_class(self, name: str, to: str, **options: Unpack[WriteOptions]) -> WriteResult:
        """`force` renames it though a queue or a saved report asks for it."""
        return self._write("POST", class_path(name) + "/rename", options, {"to": to})

    def add_member(
        self, name: str, node: str, *, uncancel: bool = False, **options: Unpack[WriteOptions]
    ) -> WriteResult:
        """Unlike `add_members`, this clears the node's cancel. With `uncancel` it does no more."""
        return self._write("PUT", member_path(name, node), options, uncancel=uncancel)

    def remove_member(
        self, name: str, node: str, *, cancel: bool = False, **options: Unpack[WriteOptions]
    ) -> WriteResult:
        """`cancel` keeps it out. Without that, a class it would keep raises StillInherited."""
        return self._write("DELETE", member_path(name, node), options, cancel=cancel)

    def delete_class(
        self, name: str, *, if_match: str | None = None, **options: Unpack[WriteOptions]
    ) -> WriteResult:
        return self._write("DELETE", class_path(name), options, if_match=if_match)

    # Attributes across the fleet

    def attributes(self, *, kind: str | None = None) -> list[Document]:
        return cast(list[Document], self._get("/attribute", kind=kind))

    def attribute(self, key: str, *, kind: str | None = None) -> Document:
        """Its settings, and under `value` what each host resolves it to."""
        return cast(Document, self._get(attribute_path(key), kind=kind))

    def configure_attribute(
        self,
        key: str,
        *,
        merge: str | None = None,
        sensitive: bool | None = None,
        by_facts: bool | None = None,
        schema: Mapping[str, Any] | bool | None = None,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """`schema` is a JSON Schema for its values. True, which takes anything, removes it."""
        body = without_none(merge=merge, sensitive=sensitive, by_facts=by_facts, schema=schema)
        return self._write("PUT", attribute_path(key), options, body)

    # Lookups

    def enc(self, name: str, *, at: Moment | None = None) -> Document:
        """What Puppet is told about the host."""
        return cast(Document, self._get(node_path(name, "/enc/"), format="json", at=at))

    def cfengine(self, name: str, *, context: str | None = None, at: Moment | None = None) -> str:
        """What CFEngine is told about the host, in its module protocol."""
        target = with_query(node_path(name, "/cfengine/"), {"context": context, "at": at})
        return self._transport.read(target).body.decode()

    def augments(
        self, name: str, *, context: str | None = None, at: Moment | None = None
    ) -> Document:
        path = node_path(name, "/cfengine/")
        return cast(Document, self._get(path, format="augments", context=context, at=at))

    # The whole store

    def export(self, *, resolved: bool = False, kind: str | None = None) -> Iterator[Document]:
        """Every document of one revision, as they arrive."""
        return map(json.loads, self.export_lines(resolved=resolved, kind=kind))

    def export_lines(self, *, resolved: bool = False, kind: str | None = None) -> Iterator[bytes]:
        view = "resolved" if resolved else "declared"
        return self._transport.lines(with_query("/export", {"view": view, "kind": kind}))

    def check(self) -> CheckResult:
        """Compare the indexes with the declarations."""
        return cast(CheckResult, self._get("/check"))

    def repair(self, **options: Unpack[WriteOptions]) -> CheckResult:
        return cast(CheckResult, self._write("POST", "/check", options))


def _class_body(
    members: Iterable[str] | None, description: str | None, puppet: bool | None
) -> Document:
    listed = None if members is None else _listed(members)
    return without_none(member=listed, description=description, puppet=puppet)


def _listed(members: Iterable[str]) -> list[str]:
    return [members] if isinstance(members, str) else list(members)
