"""kvclass-salt: the program for Salt's `ext_nodes` top and its `cmd_json` pillar."""

from __future__ import annotations

import json
import re
import shlex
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

  --fold             let the minions DB1 and db1. have what the node db1 has
  --saltenv NAME     top: the Salt environment of every minion
  --production NAME  top: the Salt environment of minions in `production`, such as base
{SHARED_HELP}"""

_TOP_OPTIONS = ("saltenv", "production")


class _Answer(Form):
    media_type = "application/json"
    part: str

    def __init__(self, minion: str, asked: dict[str, str]) -> None:
        query = "&".join(f"{name}={quote(value)}" for name, value in asked.items())
        self._query = f"?{query}" if query else ""
        self.key = f"salt-{self.part}{self._query}"
        if "fold" not in asked and re.search(r"[A-Z]|\.\Z", minion):
            self.key += "-unfolded"  # Copies go by the folded name, which is another minion's.

    def path(self, name: str) -> str:
        return f"/salt/{self.part}/{quote(name)}{self._query}"


class Top(_Answer):
    part = "top"

    def is_classification(self, body: bytes) -> bool:
        top = parsed(body)
        return isinstance(top, dict) and isinstance(top.get("classes"), list)


class Pillar(_Answer):
    part = "pillar"

    def is_classification(self, body: bytes) -> bool:
        return bool(host_data(body))


def _look_up(kind: type[_Answer], arguments: list[str], notes: list[str]) -> bytes:
    own = _TOP_OPTIONS if kind is Top else ()
    end = arguments.index("--") if "--" in arguments else len(arguments)
    words = [word for word in arguments[:end] if word != "--fold"]
    options = Options(words + arguments[end:], (*SHARED, *own))
    # cmd_json splits its command after putting the id in, so that the minion `'db1'` would ask as
    # db1. Given once in each kind of quotes, such an id comes out as two that differ.
    if len(set(options.names)) != 1 or not options.names[0]:
        raise Usage("give one minion id, which may hold no quotes or backslashes")
    minion = _unquoted(options.names[0]) if kind is Top else options.names[0]
    asked = {name: options.given[name] for name in own if name in options.given}
    if len(words) < end:
        asked["fold"] = "true"
    return look_up(options.gateway(), options.cache(), kind(minion, asked), minion, notes)


def _unquoted(minion: str) -> str:
    """ext_nodes quotes a non-ASCII id for a shell, up to twice, and then runs no shell."""
    for _ in range(2):
        inner = minion[1:-1].replace("'\"'\"'", "'")
        if inner and shlex.quote(inner) == minion:
            minion = inner
    return minion


def _top(arguments: list[str], notes: list[str]) -> bytes:
    if arguments[:1] != ["top"]:
        raise Usage("the first word must be top or pillar")
    return _look_up(Top, arguments[1:], notes)


def _print_pillar(arguments: list[str]) -> int:
    """cmd_json ignores the exit status and parses stderr along with stdout, so all is JSON.

    It is ASCII too, since Salt decodes it by the locale.
    """
    notes: list[str] = []
    try:
        data = host_data(_look_up(Pillar, arguments, notes))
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
