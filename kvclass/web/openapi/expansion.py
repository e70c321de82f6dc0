"""Expands the compact YAML files into OpenAPI 3.1. common.yaml explains their keys."""

import functools
import re
from http import HTTPStatus
from importlib import resources
from typing import Any

import orjson
import yaml

from kvclass import __version__
from kvclass.model.nodes import Document
from kvclass.web.extension import Extension

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_ROUTE_KEYS = frozenset({
    "summary", "query", "headers", "body", "optional_body", "reply", "media", "formats", "write",
    "status", "endless", "upload", "problem",
})  # fmt: skip
_WRITE_OPTIONS = ("comment", "change_id", "dry_run", "max_affected", "if_effect", "examples")
_FILE = {"type": "string", "format": "binary"}
_HOLDS_SCHEMAS = ("items", "additionalProperties", "allOf", "anyOf", "oneOf")


@functools.cache
def document(extensions: tuple[Extension, ...]) -> Document:
    sections = _read_families(extensions)
    paths: dict[str, Document] = {}
    for key, route in sections["routes"].items():
        if unknown := route.keys() - _ROUTE_KEYS:
            raise ValueError(f"{key} has the unknown key {min(unknown)!r}")
        *methods, path = key.split()
        for method in methods:
            paths.setdefault(path, {})[method.lower()] = _operation(method, path, route)
    parameters = {
        key: {"name": key, "in": "query", **given, "schema": _schema(given["schema"])}
        for key, given in sections["parameters"].items()
    }
    expanded = {
        "openapi": "3.1.0",
        "info": {"title": "kvclass", "version": __version__},
        "paths": dict(sorted(paths.items())),
        "components": {
            "schemas": {name: _schema(given) for name, given in sections["schemas"].items()},
            "parameters": parameters,
            "headers": sections["headers"],
        },
    }
    # The round trip unshares repeated parts, which the YAML form would write as aliases.
    return dict(orjson.loads(orjson.dumps(expanded)))


def _read_families(extensions: tuple[Extension, ...]) -> dict[str, Document]:
    sections: dict[str, Document] = {"routes": {}, "schemas": {}, "parameters": {}, "headers": {}}
    own = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    for file in (*own, *(extension.openapi for extension in extensions)):
        if not file.name.endswith(".yaml"):
            continue
        for section, members in yaml.load(file.read_bytes(), _LOADER).items():
            if repeated := sections[section].keys() & members.keys():
                raise ValueError(f"{file.name} defines {min(repeated)!r} again")
            sections[section] |= members
    return sections


def _operation(method: str, path: str, route: Document) -> Document:
    writes = route.get("write", method != "GET")
    named = [
        *(f"{name}_in_path" for name in re.findall(r"\{(\w+)\}", path)),
        *route.get("query", ()),
        *route.get("headers", ()),
        *(_WRITE_OPTIONS if writes else ()),
    ]
    formats = {"type": "string", "enum": route.get("formats", ["json", "yaml"])}
    operation = {
        "operationId": "_".join([method.lower(), *re.findall(r"\w+", path.replace("{", "by_"))]),
        "summary": route["summary"],
        "parameters": [
            *(_reference("parameters", name) for name in named),
            {"name": "format", "in": "query", "description": "Overrides Accept", "schema": formats},
        ],
        "responses": _responses(route, writes=writes),
    }
    if body := route.get("body") or route.get("optional_body"):
        operation["requestBody"] = {"required": "body" in route, "content": _json_or_yaml(body)}
    if upload := route.get("upload"):
        operation["requestBody"] = {"required": True, "content": {upload: {"schema": _FILE}}}
    if route.get("endless"):
        operation["x-endless"] = True
    return operation


def _responses(route: Document, *, writes: bool) -> Document:
    reply = route.get("reply", "Written" if writes else None)
    if writes:
        reply = {"anyOf": [reply, "DryRun"]}
    content = _json_or_yaml(reply) if reply else {}
    media = dict(route.get("media", {}))
    if "csv" in route.get("formats", ()):
        media["text/csv"] = "string"
    content |= {name: {"schema": _schema(given)} for name, given in media.items()}

    revision = {"X-Kvclass-Revision": _reference("headers", "X-Kvclass-Revision")}
    headers, statuses = dict(revision), [200, *route.get("status", ())]
    if "limit" in route.get("query", ()):
        headers["Link"] = _reference("headers", "Link")
    if {"after", "row_limit"} & set(route.get("query", ())):
        headers["X-Kvclass-Total"] = _reference("headers", "X-Kvclass-Total")
    if "If-None-Match" in route.get("headers", ()):
        headers["ETag"] = _reference("headers", "ETag")
        statuses += [] if writes else [304]
    responses: Document = {
        str(status): {"description": HTTPStatus(status).phrase, "headers": headers}
        | ({} if status in (204, 303, 304) else {"content": content})
        for status in statuses
    }
    problem = {"application/problem+json": {"schema": _schema("Problem")}}
    if "problem" in route:
        problem = {"application/json": {"schema": _schema(route["problem"])}}
    for status, meaning in (("4XX", "Refused; nothing was changed"), ("5XX", "Failed")):
        responses[status] = {"description": meaning, "headers": revision, "content": problem}
    return responses


def _json_or_yaml(given: Any) -> Document:
    return {name: {"schema": _schema(given)} for name in ("application/json", "application/yaml")}


def _schema(given: Any) -> Any:
    if isinstance(given, bool):
        return given
    if isinstance(given, list):
        (item,) = given
        return {"type": "array", "items": _schema(item)}
    if isinstance(given, str):
        return _reference("schemas", given) if given[0].isupper() else {"type": given}
    schema = dict(given)
    if fields := schema.pop("fields", None):
        schema["type"] = "object"
        schema["properties"] = {key.rstrip("?"): _schema(field) for key, field in fields.items()}
        schema["required"] = [key for key in fields if not key.endswith("?")]
    for key in _HOLDS_SCHEMAS:
        if key in schema:
            held = schema[key]
            schema[key] = list(map(_schema, held)) if key.endswith("Of") else _schema(held)
    return schema


def _reference(section: str, name: str) -> Document:
    return {"$ref": f"#/components/{section}/{name}"}
