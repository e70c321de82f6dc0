"""kvclass-inventory: Ansible's inventory script. It keeps no copy: an old list is a wrong one."""

from __future__ import annotations

import json
import os

from kvclass.host import program
from kvclass.host.connection import Reply
from kvclass.host.failures import Refused, Unreachable, Usage
from kvclass.host.lookup import describe_reply
from kvclass.host.options import CONNECTION, DEFAULT_TIMEOUT, TLS_HELP, Options
from kvclass.host.runs import lookup_of
from kvclass.host.transport import DEFAULT_URL, quote

HELP = f"""\
Usage: kvclass-inventory [OPTIONS] --list
       kvclass-inventory [OPTIONS] --host NAME

Print the inventory, or one host's variables, for Ansible.

  --query QUERY      only the hosts that match (KVCLASS_INVENTORY_QUERY)
  --allow NAMES      the ansible_* attributes to trust, with commas between
                     (KVCLASS_INVENTORY_ALLOW)
  --runs yes         add the group that the callback kvclass_runs needs (KVCLASS_INVENTORY_RUNS)
  --url URL          the gateway (KVCLASS_URL; default {DEFAULT_URL})
  --token-file FILE  holds the token (KVCLASS_TOKEN_FILE, or the token in KVCLASS_TOKEN)
{TLS_HELP}
  --timeout SECONDS  for the whole request (KVCLASS_TIMEOUT; default {DEFAULT_TIMEOUT})

Exit status: 0 answered, 1 refused or not found, 2 usage, 3 unreachable.
"""

_MAX_BYTES = 4 * 1024**3  # A host takes about 3 kB.


def _setting(options: Options, option: str) -> str | None:
    return options.given.get(option) or os.environ.get(f"KVCLASS_INVENTORY_{option.upper()}")


def _path(options: Options) -> str:
    given = {"q": _setting(options, "query"), "allow": _setting(options, "allow")}
    given["host"] = options.given.get("host")
    query = "&".join(f"{name}={quote(value)}" for name, value in given.items() if value)
    return "/inventory/ansible" + (f"?{query}" if query else "")


def _only_host(inventory: bytes) -> bytes:
    (variables,) = json.loads(inventory)["_meta"]["hostvars"].values()
    return json.dumps(variables).encode() + b"\n"


def _with_lookup(reply: Reply) -> bytes:
    """For the callback that reports runs. It is in a group of no hosts, so that none gets it."""
    group = json.dumps({"hosts": [], "vars": lookup_of(reply)})
    return b'%b,"kvclass_lookup":%b}\n' % (reply.body[:-2], group.encode())


def _answer(arguments: list[str], notes: list[str]) -> bytes:
    wants_list = "--list" in arguments
    others = [word for word in arguments if word != "--list"]
    options = Options(others, (*CONNECTION, "host", "query", "allow", "runs"))
    if options.names or wants_list == ("host" in options.given):
        raise Usage("give --list or --host NAME")
    gateway = options.gateway()
    gateway.max_bytes = _MAX_BYTES
    reply = gateway.get(_path(options), "application/json")
    if reply.status != 200:
        raise (Unreachable if reply.status >= 500 else Refused)(describe_reply(gateway, reply))
    if warning := reply.headers.get("x-kvclass-warning"):
        notes.append(warning)
    try:
        # Ansible would take any other object for an inventory with no hosts.
        if not (reply.body.startswith(b'{"_meta":{"hostvars":{') and reply.body.endswith(b"}}\n")):
            raise ValueError
        if not wants_list:
            return _only_host(reply.body)
        return _with_lookup(reply) if _setting(options, "runs") == "yes" else reply.body
    except ValueError:
        raise Unreachable(f"{gateway.url} sent something that is not an inventory") from None


def main() -> int:
    return program.run("kvclass-inventory", HELP, _answer)
