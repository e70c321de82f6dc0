"""kvclass-terraform: an `external` data source, and .tfvars.json files. It keeps no cache."""

from __future__ import annotations

import json
import sys

from kvclass.host import program
from kvclass.host.connection import Reply
from kvclass.host.failures import Refused, Unreachable, Usage
from kvclass.host.host_data import host_data, parsed
from kvclass.host.lookup import describe_reply
from kvclass.host.options import SHARED, SHARED_HELP, Options
from kvclass.host.transport import LookupConnection, quote

HELP = f"""\
Usage: kvclass-terraform external [OPTIONS]
       kvclass-terraform tfvars [OPTIONS] NAME

external answers the query on stdin, which has `node` (a host's name) or `q` (a search for hosts,
which fails on finding none unless `allow_empty` is true). tfvars prints a host's .tfvars.json.
An outage is an error: nothing is cached, whatever --cache-dir says.

  --variables A,B    tfvars: these attributes as variables, in place of the variable kvclass
{SHARED_HELP}"""

_QUERY_KEYS = ("node", "q", "allow_empty")


def _get(gateway: LookupConnection, path: str) -> Reply:
    reply = gateway.get(path, "application/json")
    if reply.status != 200:
        raise (Unreachable if reply.status >= 500 else Refused)(describe_reply(gateway, reply))
    return reply


def _host(gateway: LookupConnection, name: str) -> dict[str, object]:
    if not name:
        raise Usage("the host's name is empty")
    data = host_data(_get(gateway, f"/terraform/{quote(name)}").body)
    if not data:
        raise Unreachable(f"{gateway.url} sent something that is not a classification")
    return data


def _search(gateway: LookupConnection, text: str, allow_empty: bool) -> dict[str, object]:
    reply = _get(gateway, f"/search?view=names&q={quote(text)}")
    found, warning = parsed(reply.body), reply.headers.get("x-kvclass-warning", "")
    if not isinstance(found, list) or not all(isinstance(name, str) for name in found):
        raise Unreachable(f"{gateway.url} sent something that is not a list of hosts")
    # Fed to for_each, the empty result of a mistyped search would destroy every instance.
    if not found and not allow_empty:
        raise Refused(f"no host matches {text!r}; if that is right, set allow_empty = true")
    # Under a negation, a mistyped name matches every host.
    if warning and (found or "did you mean" in warning):
        raise Refused(f"q is too doubtful to build on: {warning}")
    return {"host": found, "count": len(found)}


def _read_query() -> dict[str, str]:
    query = parsed(sys.stdin.buffer.read())
    if not isinstance(query, dict) or not all(isinstance(each, str) for each in query.values()):
        raise Usage("stdin must hold the query, a JSON object of strings")
    for key, value in query.items():
        if key not in _QUERY_KEYS:
            raise Usage(f"the query has no key {key!r}; it takes {', '.join(_QUERY_KEYS)}")
        if any("\ud800" <= character <= "\udfff" for character in value):
            raise Usage(f"the query's {key} is not valid Unicode")
    if ("node" in query) == ("q" in query):
        raise Usage("the query must have either node or q")
    if query.get("allow_empty", "false") not in ("true", "false"):
        raise Usage("allow_empty must be true or false")
    return query


def _external(options: Options) -> dict[str, object]:
    if options.names:
        raise Usage("external takes no name; give node in the query")
    gateway, query = options.gateway(), _read_query()
    if "node" in query:
        data = _host(gateway, query["node"])
        data["environment"] = data.get("environment") or ""
    else:
        data = _search(gateway, query["q"], query.get("allow_empty") == "true")
    return {
        key: value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
        for key, value in data.items()
    }


def _tfvars(options: Options) -> dict[str, object]:
    if len(options.names) != 1:
        raise Usage("give one host name")
    data = _host(options.gateway(), options.names[0])
    if "variables" not in options.given:
        return {"kvclass": data}
    wanted = [name.strip() for name in options.given["variables"].split(",")]
    attributes = data.get("attribute")
    held = attributes if isinstance(attributes, dict) else {}
    # A variable that was left out would quietly take its default.
    if missing := [name for name in wanted if name not in held]:
        raise Refused(f"{options.names[0]} has no attribute {', '.join(map(repr, missing))}")
    return {name: held[name] for name in wanted}


def _answer(arguments: list[str], notes: list[str]) -> bytes:
    if arguments[:1] == ["external"]:
        document = _external(Options(arguments[1:]))
    elif arguments[:1] == ["tfvars"]:
        document = _tfvars(Options(arguments[1:], (*SHARED, "variables")))
    else:
        raise Usage("the first word must be external or tfvars")
    return f"{json.dumps(document, indent=2)}\n".encode()


def main() -> int:
    if sys.argv[1:2] in (["external"], ["tfvars"]) and sys.argv[2:] in (["--help"], ["-h"]):
        del sys.argv[1]
    return program.run("kvclass-terraform", HELP, _answer)
