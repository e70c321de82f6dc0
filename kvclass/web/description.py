"""Builds the OpenAPI 3.1 description from what the routes declare.

A handler's docstring is public: its first line is the summary, and the rest is the description.
"""

import re
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

import msgspec
import orjson

from kvclass import __version__
from kvclass.model.nodes import Document
from kvclass.web.http.pe_replies import PREFIX as PE_PREFIX
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import DRY_RUN, NAME, PE_PROBLEM, PROBLEM, WRITTEN, Schema, any_of
from kvclass.web.routing import Route

_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object"}
_SCHEMAS = "#/components/schemas/{name}"
_FILE = Schema(str, format="binary")
_HEADERS = {
    "X-Kvclass-Revision": ("The revision that the reply is about", "integer"),
    "X-Kvclass-Total": ("How many items there are on all pages", "integer"),
    "ETag": ("For If-Match and If-None-Match", "string"),
    "Link": ("The next page while there is one", "string"),
}


def document(routes: Iterable[Route]) -> Document:
    builder, paths = _Builder(), dict[str, Document]()
    for route in sorted(routes, key=lambda route: route.path):
        paths.setdefault(route.path, {})[route.method.lower()] = builder.operation(route)
    headers = {
        name: {"description": text, "required": "Revision" in name, "schema": {"type": kind}}
        for name, (text, kind) in _HEADERS.items()
    }
    whole = {
        "openapi": "3.1.0",
        "info": {"title": "kvclass", "version": __version__},
        "paths": paths,
        "components": {"schemas": builder.named, "headers": headers},
    }
    # The round trip unshares repeated parts, which the YAML form would write as aliases.
    return dict(orjson.loads(orjson.dumps(whole)))


class _Builder:
    def __init__(self) -> None:
        self.named: Document = {}

    def operation(self, route: Route) -> Document:
        about, in_path = route.about, re.findall(r"\{(\w+)\}", route.path)
        known = {each.name: each for each in (*params.IN_PATH, *route.in_path)}
        formats = Schema(str, enum=about.get("formats", "json yaml").split())
        etags = (params.IF_MATCH, params.IF_NONE_MATCH)[not route.writes :]
        places = {
            "path": [known.get(name, Param(name, "", NAME)) for name in in_path],
            "query": [*route.parameters, Param("format", "Overrides Accept", formats)],
            "header": etags if about.get("etag") else (),
        }
        words = re.findall(r"\w+", route.path.replace("{", "by_"))
        first_line, _, details = (route.handler.__doc__ or "").partition("\n")
        operation: Document = {
            "operationId": "_".join([route.method.lower(), *words]),
            "summary": (about.get("summary") or first_line).removesuffix("."),
            "parameters": [self._parameter(each, at) for at in places for each in places[at]],
            "responses": self._responses(route),
        }
        if route.access.scope:
            details += f" It needs the scope {route.access.scope}."
        if details:
            operation["description"] = " ".join(details.split())
        if body := about.get("body") or about.get("optional_body"):
            operation["requestBody"] = {"required": "body" in about, "content": self._content(body)}
        if about.get("upload"):
            content = self._content(_FILE, "application/octet-stream")
            operation["requestBody"] = {"required": True, "content": content}
        return operation | ({"x-endless": True} if about.get("endless") else {})

    def _parameter(self, given: Param, place: str) -> Document:
        told = given._asdict() | {"in": place, "required": given.required or place == "path"}
        told = {key: value for key, value in told.items() if value}
        return told | {"schema": self._schema(given.schema)}

    def _responses(self, route: Route) -> Document:
        about = route.about
        reply = any_of(about.get("reply", WRITTEN), DRY_RUN) if route.writes else about.get("reply")
        content = self._content(reply) if reply else {}
        for media_type, schema in about.get("media", {}).items():
            content |= self._content(schema, media_type)
        if "csv" in about.get("formats", ""):
            content |= self._content(str, "text/csv")
        has = {
            "X-Kvclass-Revision": True,
            "Link": params.LIMIT in route.parameters,
            "X-Kvclass-Total": params.AFTER in route.parameters
            or params.ROW_LIMIT in route.parameters,
            "ETag": about.get("etag"),
        }
        headers = {name: {"$ref": f"#/components/headers/{name}"} for name in has if has[name]}
        statuses = [200, about.get("status"), has["ETag"] and not route.writes and 304]
        responses: Document = {
            str(status): {"description": HTTPStatus(status).phrase, "headers": headers}
            | ({} if status in (204, 303, 304) else {"content": content})
            for status in filter(None, statuses)
        }
        if params.PROPOSE in route.parameters:
            waits = {"description": "Stored, and not made yet", "content": self._content(WRITTEN)}
            responses["202"] = waits | {"headers": headers}
        problem = self._content(PROBLEM, "application/problem+json")
        if route.path.startswith(PE_PREFIX):
            problem = self._content(PE_PROBLEM, "application/json")
        revision = {"X-Kvclass-Revision": headers["X-Kvclass-Revision"]}
        for status, meaning in (("4XX", "Refused; nothing was changed"), ("5XX", "Failed")):
            responses[status] = {"description": meaning, "headers": revision, "content": problem}
        return responses

    def _content(self, given: object, *media_types: str) -> Document:
        media_types = media_types or ("application/json", "application/yaml")
        return {name: {"schema": self._schema(given)} for name in media_types}

    def _schema(self, given: Any) -> Document:
        if isinstance(given, list):
            return {"type": "array", "items": self._schema(*given)}
        if isinstance(given, dict):
            fields = {key.rstrip("?"): self._schema(field) for key, field in given.items()}
            required = [key for key in given if not key.endswith("?")]
            return {"type": "object", "properties": fields, "required": required}
        if isinstance(given, Schema):
            return self._from_keywords(given)
        if given in _TYPES:
            return {"type": _TYPES[given]}
        (schema,), named = msgspec.json.schema_components([given], ref_template=_SCHEMAS)
        for name, each in named.items():
            self._name(name, each)
        return schema

    def _from_keywords(self, given: Schema) -> Document:
        schema = {} if given.base is ... else self._schema(given.base)
        for key, held in given.keywords.items():
            if key.endswith("Of"):
                held = [self._schema(each) for each in held]
            elif key == "additionalProperties" and held is not False:
                held = self._schema(held)
            schema[key] = held
        return self._name(given.name, schema) if given.name else schema

    def _name(self, name: str, schema: Document) -> Document:
        if self.named.setdefault(name, schema) != schema:
            raise ValueError(f"two schemas have the name {name}")
        return {"$ref": _SCHEMAS.format(name=name)}
