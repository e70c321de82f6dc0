"""kvclass and its peers behind the same questions. Each returns (seconds, answer).

Answers are put in one shape after the clock has stopped, so that they can be compared.
"""

import contextlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from benchmarks.harness import Rig, require, run, timed
from kvclass.client import Client
from tests.support import BIN, exact, python_for_reclass

Timed = tuple[float, Any]
ASK_PEER = Path(__file__).with_name("ask_peer.py")
EDITED_GROUP = "base"


class Peer(NamedTuple):
    name: str
    library: str
    python: str
    libraries: str = ""


def reclass_peers() -> list[Peer]:
    """On 3.9 reclass works in full; on Debian's Python it has libyaml, but no references."""
    program = shutil.which("reclass")
    require(program, "--peers needs Debian's reclass: apt install reclass")
    old = python_for_reclass()
    require(old, "--peers needs python3.9 on PATH, or in .tools/python39, where .ci/run puts it")
    prefix = Path(program).resolve().parents[1]
    return [
        Peer("reclass, Python 3.9", "reclass", old, f"{prefix}/lib/python3/dist-packages"),
        Peer("reclass, Debian's Python", "reclass", f"{prefix}/bin/python3"),
    ]


def reclass_rs_peer() -> Peer:
    found = importlib.util.find_spec("reclass_rs")
    require(found, "--peers needs reclass-rs: .venv/bin/pip install -e '.[peers]'")
    return Peer("reclass-rs", "reclass-rs", sys.executable)


def view(classes: Any, attributes: dict[str, Any], environment: str) -> Any:
    return exact([sorted(classes), attributes, environment])


def entry_view(entry: dict[str, Any]) -> Any:
    return view(entry["class"], entry["attribute"], entry["environment"])


def export_views(entries: list[dict[str, Any]]) -> dict[str, Any]:
    return {entry["node_id"]: entry_view(entry) for entry in entries}


def peer_view(classes: list[str], parameters: dict[str, Any]) -> Any:
    own = {key: value for key, value in parameters.items() if key != "_reclass_"}
    environment = own.pop("environment", None)
    return view(classes, own, environment)


class KvclassCommands:
    def __init__(self, rig: Rig) -> None:
        cache = rig.fleet.folder / "cache"
        self.env = {"KVCLASS_URL": rig.gateway.url, "KVCLASS_CACHE_DIR": str(cache)}

    def kvclass(self, *arguments: str) -> tuple[float, bytes]:
        return timed(run, BIN / "kvclass", *arguments, env=self.env)

    def enc(self, name: str) -> Timed:
        seconds, output = timed(run, BIN / "kvclass-enc", name, env=self.env)
        enc = yaml.safe_load(output)
        tags = enc["parameters"].pop("kvclass_tags")
        return seconds, view([*enc["classes"], *tags], enc["parameters"], enc["environment"])

    def host(self, name: str) -> Timed:
        seconds, output = self.kvclass("--json", "node", "show", name)
        return seconds, entry_view(json.loads(output))

    def hosts(self) -> Timed:
        seconds, output = self.kvclass("export", "--resolved", "--kind", "host")
        return seconds, export_views([json.loads(line) for line in output.splitlines()])

    def members(self, new_class: str) -> Timed:
        editing, _ = self.kvclass("class", "add", new_class, EDITED_GROUP)
        asking, output = self.kvclass("class", "show", new_class)
        return editing + asking, sorted(output.decode().split())


class KvclassCalls:
    """The Python client, on an open connection."""

    def __init__(self, client: Client) -> None:
        self.client = client

    def host(self, name: str) -> Timed:
        seconds, entry = timed(self.client.node, name)
        return seconds, entry_view(entry)

    def hosts(self) -> Timed:
        seconds, entries = timed(self.client.search, "")
        return seconds, export_views(entries)

    def members(self, new_class: str) -> Timed:
        editing, _ = timed(self.client.add_member, new_class, EDITED_GROUP)
        asking, answer = timed(self.client.get_class, new_class)
        return editing + asking, sorted(answer["member"])


class PeerCommands:
    """A fresh process for each question."""

    def __init__(self, peer: Peer, inventory: Path) -> None:
        self.command = [peer.python, str(ASK_PEER), peer.library, str(inventory)]
        self.edited = inventory / f"classes/{EDITED_GROUP}.yml"
        self.env = {}
        if peer.libraries:
            # Debian compiles its libraries for its own Python only.
            bytecode = str(inventory / "bytecode")
            self.env = {"PYTHONPATH": peer.libraries, "PYTHONPYCACHEPREFIX": bytecode}
            self.env["PYTHONDONTWRITEBYTECODE"] = ""

    def ask(self, *question: str) -> Timed:
        seconds, output = timed(run, *self.command, *question, env=self.env)
        return seconds, json.loads(output)

    def host(self, name: str) -> Timed:
        seconds, answer = self.ask("host", name)
        return seconds, peer_view(*answer)

    enc = host

    def hosts(self) -> Timed:
        seconds, answers = self.ask("hosts")
        return seconds, {name: peer_view(*answer) for name, answer in answers.items()}

    def members(self, new_class: str) -> Timed:
        group = yaml.safe_load(self.edited.read_text())
        group["applications"].append(new_class)
        editing, _ = timed(self.edited.write_text, yaml.safe_dump(group))
        asking, names = self.ask("members", new_class)
        return editing + asking, sorted(names)


class PeerCalls(PeerCommands):
    """One process that stays, and times each library call from the inside."""

    @contextlib.contextmanager
    def running(self) -> Iterator["PeerCalls"]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(self.command, env=os.environ | self.env, **pipes) as self.process:
            yield self

    def ask(self, *question: str) -> Timed:
        print(*question, file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        require(reply, f"{self.command[2]} ended without an answer")
        return tuple(json.loads(reply))
