"""What the methods of every route share: the connection, paths, reads and writes."""

import json
import os
from collections.abc import Mapping
from typing import Any, Self

from kvclass.client.shapes import WriteOptions, WriteResult
from kvclass.client.transport import Transport
from kvclass.errors import Invalid
from kvclass.host.tls import ClientTls
from kvclass.host.tokens import find_token
from kvclass.host.transport import DEFAULT_URL, quote
from kvclass.model import names

File = str | os.PathLike[str] | None

_NO_BODY = object()


class BaseClient:
    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        timeout: float = 60,
        ca: File = None,
        cert: File = None,
        key: File = None,
    ) -> None:
        if url is None:
            url = os.environ.get("KVCLASS_URL") or DEFAULT_URL
        if token is None:
            token = find_token()
        tls = ClientTls(*(None if file is None else os.fspath(file) for file in (ca, cert, key)))
        self._transport = Transport(url.strip(), token.strip(), timeout, tls)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def _get(self, path: str, **query: object) -> Any:
        return self._transport.read(with_query(path, query)).json()

    def _ask(self, path: str, question: Any) -> Any:
        return self._transport.read(path, _encode(question)).json()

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
        headers = without_none(**{"If-Match": if_match, "If-None-Match": "*" if only_new else None})
        payload = None
        if body is not _NO_BODY:
            payload = _encode(body)
            headers["Content-Type"] = "application/json"
        if not isinstance(stages := options.get("stages"), str | None):
            options = options | {"stages": ",".join(map(str, stages))}
        reply = self._transport.write(
            method, with_query(path, {**query, **options}), payload, headers
        )
        result: WriteResult = reply.json()
        if reply.status == 201:
            result.setdefault("created", 1)
        return result


def without_none(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _encode(body: Any) -> bytes:
    try:
        return json.dumps(body, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError) as error:
        raise Invalid(f"this cannot be sent as JSON: {error}") from None


def with_query(path: str, query: Mapping[str, object]) -> str:
    pairs = [
        f"{key}={_parameter(item)}"
        for key, value in query.items()
        if value is not None and value is not False
        for item in (value if isinstance(value, list | tuple | set) else [value])
    ]
    return f"{path}?{'&'.join(pairs)}" if pairs else path


def _parameter(value: object) -> str:
    return "true" if value is True else quote(str(value).encode(errors="replace").decode())


def segment(name: str) -> str:
    # Bare, `.` and `..` would be steps in the path.
    return name.replace(".", "%2E") if name in (".", "..") else quote(name)


def node_path(name: str, route: str = "/node/") -> str:
    return route + segment(names.node_reference(name))


def class_path(name: str) -> str:
    return "/class/" + segment(names.class_name(name))


def member_path(name: str, node: str) -> str:
    return class_path(name) + node_path(node, "/member/")


def attribute_path(key: str) -> str:
    return "/attribute/" + segment(names.attribute_name(key))
