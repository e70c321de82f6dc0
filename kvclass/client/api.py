"""One method for each route of the gateway."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, Unpack, cast
from urllib.parse import quote, urlencode

from kvclass import names
from kvclass.client.shapes import CheckResult, Declared, Document, WriteOptions, WriteResult
from kvclass.client.transport import Transport
from kvclass.errors import Invalid

DEFAULT_URL = "http://127.0.0.1:8150"

_NO_BODY = object()


class Client:
    """`url` and `token` default to KVCLASS_URL and KVCLASS_TOKEN; `timeout` is in seconds.

    A refusal is raised as one of `kvclass.errors`. `Unreachable` means that no gateway answered
    and nothing changed, `OutcomeUnknown` that a write was sent and its reply was lost.
    """

    def __init__(
        self, url: str | None = None, *, token: str | None = None, timeout: float = 60
    ) -> None:
        if url is None:
            url = os.environ.get("KVCLASS_URL") or DEFAULT_URL
        if token is None:
            token = os.environ.get("KVCLASS_TOKEN", "")
        self._transport = Transport(url.strip(), token.strip(), timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    # Nodes

    def nodes(
        self, *, kind: str | None = None, limit: int | None = None, after: str | None = None
    ) -> list[str]:
        """Names, sorted. For pages, give `limit`, and the last name seen as `after`."""
        found = self._get("/node", view="names", kind=kind, limit=limit, after=after)
        return cast(list[str], found)

    def node(self, name: str) -> Document:
        """The resolved entry, with inheritance applied."""
        return cast(Document, self._get(_node_path(name)))

    def declared(self, name: str) -> Declared:
        """What the node itself says, which `put_node` takes back."""
        reply = self._transport.read(_target(_node_path(name), {"view": "declared"}))
        return Declared(reply.json(), reply.headers["ETag"])

    def put_node(
        self,
        name: str,
        document: Mapping[str, Any],
        *,
        if_match: str | None = None,
        only_new: bool = False,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """Create or replace. With `only_new`, a node that exists is a PreconditionFailed."""
        path = _node_path(name)
        return self._write("PUT", path, options, document, if_match=if_match, only_new=only_new)

    def patch_node(
        self,
        name: str,
        patch: Mapping[str, Any] | list[Any],
        *,
        if_match: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """A mapping is a JSON Merge Patch, a list a JSON Patch."""
        return self._write("PATCH", _node_path(name), options, patch, if_match=if_match)

    def delete_node(
        self,
        name: str,
        *,
        force: bool = False,
        if_match: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """`force` deletes the `default` group even while hosts depend on it."""
        path = _node_path(name)
        return self._write("DELETE", path, options, if_match=if_match, force=force)

    def put_attribute(
        self,
        name: str,
        key: str,
        value: Any,
        *,
        if_match: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        path = _node_path(name) + _attribute_path(key)
        return self._write("PUT", path, options, value, if_match=if_match)

    def delete_attribute(
        self, name: str, key: str, *, if_match: str | None = None, **options: Unpack[WriteOptions]
    ) -> WriteResult:
        path = _node_path(name) + _attribute_path(key)
        return self._write("DELETE", path, options, if_match=if_match)

    def batch(
        self, documents: Iterable[Mapping[str, Any]], **options: Unpack[WriteOptions]
    ) -> WriteResult:
        """Nodes, deletions and settings, in any order, as one revision."""
        return self._write("POST", "/batch", options, list(documents))

    # Classes

    def classes(self, *, kind: str | None = None) -> list[Document]:
        return cast(list[Document], self._get("/class", kind=kind))

    def get_class(self, name: str, *, declared: bool = False, kind: str | None = None) -> Document:
        """Its settings and members; with `declared`, the nodes that declare it."""
        view = "declared" if declared else None
        return cast(Document, self._get(_class_path(name), view=view, kind=kind))

    def put_class(
        self,
        name: str,
        members: Iterable[str] | None = None,
        *,
        description: str | None = None,
        puppet: bool | None = None,
        unknown: str | None = None,
        allow_empty: bool = False,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """Create or change a class. Hosts that declare it and are not in `members` lose it."""
        body = _class_body(members, description, puppet)
        path = _class_path(name)
        return self._write("PUT", path, options, body, unknown=unknown, allow_empty=allow_empty)

    def add_members(
        self,
        name: str,
        members: Iterable[str],
        *,
        description: str | None = None,
        puppet: bool | None = None,
        unknown: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """Hosts that cancel the class are left as they are, and listed in `skipped`."""
        body = _class_body(members, description, puppet)
        return self._write("POST", _class_path(name), options, body, unknown=unknown)

    def add_member(self, name: str, node: str, **options: Unpack[WriteOptions]) -> WriteResult:
        """Unlike `add_members`, this clears the node's cancel."""
        return self._write("PUT", _member_path(name, node), options)

    def remove_member(
        self, name: str, node: str, *, cancel: bool = False, **options: Unpack[WriteOptions]
    ) -> WriteResult:
        """Raises StillInherited if the node would keep the class, unless `cancel` is given."""
        return self._write("DELETE", _member_path(name, node), options, cancel=cancel)

    def delete_class(self, name: str, **options: Unpack[WriteOptions]) -> WriteResult:
        return self._write("DELETE", _class_path(name), options)

    # Attributes across the fleet

    def attributes(self, *, kind: str | None = None) -> list[Document]:
        return cast(list[Document], self._get("/attribute", kind=kind))

    def attribute(self, key: str, *, kind: str | None = None) -> Document:
        """Its settings, and under `value` what each host resolves it to."""
        return cast(Document, self._get(_attribute_path(key), kind=kind))

    def configure_attribute(
        self,
        key: str,
        *,
        merge: str | None = None,
        sensitive: bool | None = None,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        body = _given(merge=merge, sensitive=sensitive)
        return self._write("PUT", _attribute_path(key), options, body)

    # Lookups

    def enc(self, name: str) -> Document:
        """What Puppet is told about the host."""
        return cast(Document, self._get(_node_path(name, "/enc/"), format="json"))

    def cfengine(self, name: str, *, context: str | None = None) -> str:
        """What CFEngine is told about the host, in its module protocol."""
        target = _target(_node_path(name, "/cfengine/"), {"context": context})
        return self._transport.read(target).body.decode()

    def augments(self, name: str, *, context: str | None = None) -> Document:
        path = _node_path(name, "/cfengine/")
        return cast(Document, self._get(path, format="augments", context=context))

    # The whole store

    def export(self, *, resolved: bool = False, kind: str | None = None) -> Iterator[Document]:
        """Every document of one revision, as they arrive."""
        return map(json.loads, self.export_lines(resolved=resolved, kind=kind))

    def export_lines(self, *, resolved: bool = False, kind: str | None = None) -> Iterator[bytes]:
        view = "resolved" if resolved else "declared"
        return self._transport.lines(_target("/export", {"view": view, "kind": kind}))

    def check(self) -> CheckResult:
        """Compare the indexes with the declarations."""
        return cast(CheckResult, self._get("/check"))

    def repair(self, **options: Unpack[WriteOptions]) -> CheckResult:
        return cast(CheckResult, self._write("POST", "/check", options))

    def _get(self, path: str, **query: object) -> Any:
        return self._transport.read(_target(path, query)).json()

    def _write(
        self,
        method: str,
        path: str,
        options: WriteOptions,
        body: Any = _NO_BODY,
        *,
        if_match: str | None = None,
        only_new: bool = False,
        **query: object,
    ) -> WriteResult:
        """Every write goes through here."""
        headers = _given(**{"If-Match": if_match, "If-None-Match": "*" if only_new else None})
        payload = None
        if body is not _NO_BODY:
            payload = _encode(body)
            headers["Content-Type"] = "application/json"
        reply = self._transport.write(method, _target(path, {**query, **options}), payload, headers)
        result: WriteResult = reply.json()
        if reply.status == 201:
            result.setdefault("created", 1)
        return result


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _class_body(
    members: Iterable[str] | None, description: str | None, puppet: bool | None
) -> Document:
    if members is not None:
        members = [members] if isinstance(members, str) else list(members)
    return _given(member=members, description=description, puppet=puppet)


def _encode(body: Any) -> bytes:
    try:
        return json.dumps(body, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError) as error:
        raise Invalid(f"this cannot be sent as JSON: {error}") from None


def _target(path: str, query: Mapping[str, object]) -> str:
    pairs = [
        (key, "true" if value is True else value)
        for key, value in query.items()
        if value is not None and value is not False
    ]
    return f"{path}?{urlencode(pairs, errors='replace')}" if pairs else path


def _segment(name: str) -> str:
    # Bare, `.` and `..` would be steps in the path.
    return name.replace(".", "%2E") if name in (".", "..") else quote(name, safe="")


def _node_path(name: str, route: str = "/node/") -> str:
    return route + _segment(names.node_reference(name))


def _class_path(name: str) -> str:
    return "/class/" + _segment(names.class_name(name))


def _member_path(name: str, node: str) -> str:
    return _class_path(name) + _node_path(node, "/member/")


def _attribute_path(key: str) -> str:
    return "/attribute/" + _segment(names.attribute_name(key))
