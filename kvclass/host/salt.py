"""kvclass-salt: the program for Salt's `ext_nodes` top and its `cmd_json` pillar."""

from __future__ import annotations

import json
import sys

from kvclass.host import program
from kvclass.host.failures import Failure, Usage
from kvclass.host.host_data import host_data, parsed
from kvclass.host.lookup import Form, look_up
from kvclass.host.options import SHARED, SHARED_HELP, Options
from kvclass.host.transport import quote

HELP = f"""\
Usage: kvclass-salt top [OPTIONS] -- MINION
       kvclass-salt pillar [OPTIONS] -- MINION

Print a minion's states for master_tops' ext_nodes, or its pillar for cmd_json. While the gateway
is away, print its last answer. With no answer, the pillar holds `_errors`, which stops states.

  --saltenv NAME     top: the Salt environment of every minion
  --production NAME  top: the Salt environment of minions in `production`, such as base
{SHARED_HELP}"""

_TOP_OPTIONS = ("saltenv", "production")


class Top(Form):
    media_type = "application/json"

    def __init__(self, given: dict[str, str]) -> None:
        query = "&".join(f"{name}={quote(given[name])}" for name in _TOP_OPTIONS if name in given)
        self._query = f"?{query}" if query else ""
        self.key = f"salt-top{self._query}"

    def path(self, name: str) -> str:
        return f"/salt/top/{quote(name)}{self._query}"

    def is_classification(self, body: bytes) -> bool:
        top = parsed(body)
        return isinstance(top, dict) and isinstance(top.get("classes"), list)


class Pillar(Form):
    key = "salt-pillar"
    media_type = "application/json"

    def path(self, name: str) -> str:
        return f"/salt/pillar/{quote(name)}"

    def is_classification(self, body: bytes) -> bool:
        return bool(host_data(body))


def _look_up(options: Options, form: Form, notes: list[str]) -> bytes:
    if len(options.names) != 1 or not options.names[0]:
        raise Usage("give one minion id")
    return look_up(options.gateway(), options.cache(), form, options.names[0], notes)


def _top(arguments: list[str], notes: list[str]) -> bytes:
    if arguments[:1] != ["top"]:
        raise Usage("the first word must be top or pillar")
    options = Options(arguments[1:], (*SHARED, *_TOP_OPTIONS))
    return _look_up(options, Top(options.given), notes)


def _print_pillar(arguments: list[str]) -> int:
    """cmd_json ignores the exit status and parses stderr along with stdout, so all is JSON.

    It is ASCII too, since Salt decodes it by the locale.
    """
    notes: list[str] = []
    try:
        data = host_data(_look_up(Options(arguments), Pillar(), notes))
    except Failure as failure:
        print(json.dumps({"_errors": [f"kvclass-salt: {each}" for each in (*notes, failure)]}))
        return failure.exit_status
    print(json.dumps({"kvclass": {**data, "warning": notes} if notes else data}))
    return 0


def main() -> int:
    if sys.argv[1:2] in (["top"], ["pillar"]) and sys.argv[2:] in (["--help"], ["-h"]):
        del sys.argv[1]
    if sys.argv[1:2] == ["pillar"]:
        return _print_pillar(sys.argv[2:])
    return program.run("kvclass-salt", HELP, _top)
