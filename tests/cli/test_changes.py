import contextlib
import json
import os
import pty
import select
import subprocess

import pytest

from kvclass.model import limits
from tests.checks import group, members, revision, unchanged
from tests.support import BIN

AUDIT = ("node", "set", "base", "--class", "audit")


def converse(gateway, *arguments, answer=lambda: "n"):
    """Runs `kvclass` on a terminal, calling `answer` if it asks. Gives its status and output."""
    ours, theirs = pty.openpty()
    command = [BIN / "kvclass", "--url", gateway.url, *arguments]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown, asked = b"", False
        # Linux ends a terminal's output with EIO.
        with contextlib.suppress(OSError), open(ours, "r+b", buffering=0) as terminal:
            while select.select([terminal], [], [], 60)[0] and (chunk := terminal.read(65536)):
                shown += chunk
                if b"[y/N]" in shown and not asked:
                    asked = terminal.write(answer().encode() + b"\n")
    return process.returncode, shown.decode()


@pytest.fixture
def crowd(gateway):
    hosts = ({"node_id": f"h{number}", "parent": "base"} for number in range(101))
    gateway.load(group("base"), {"node_id": "alone"}, *hosts)


def test_a_terminal_asks_before_a_large_change(gateway, store, crowd):
    with unchanged(store):
        status, shown = converse(gateway, *AUDIT)
    assert status == 1
    assert "101 gain audit; 1 is not affected" in shown
    assert converse(gateway, *AUDIT, answer=lambda: "y")[0] == 0
    assert len(members(store, "audit")) == 101


def test_only_the_confirmed_number_of_hosts_may_change(gateway, store, crowd):
    def agree_too_late():
        gateway.put("/node/late", {"parent": "base"}).ok()
        return "y"

    assert converse(gateway, *AUDIT, answer=agree_too_late)[0] == 1
    assert not members(store, "audit")


def test_nothing_is_asked_with_yes_for_100_hosts_or_in_a_pipe(gateway, store, kv, crowd):
    assert converse(gateway, *AUDIT, "--yes")[0] == 0
    kv("class", "delete", "audit")
    kv("node", "delete", "h0")
    assert converse(gateway, *AUDIT)[0] == 0
    assert revision(store) == 5


@pytest.mark.parametrize(
    "command",
    [
        "node set base -a port=23",
        "node put web2",
        "node delete web2",
        "node rename base root",
        "node delete --search class:web --yes",
        "class add db web2",
        "class set web web2",
        "class remove web web1",
        "class remove ntp web1 web2 --cancel",
        "class delete ntp",
        "import -",
        "revert 1",
    ],
)
def test_every_command_is_previewed_and_limited(kv, gateway, store, site, command):
    words, text = command.split(), '{"node_id": "web2"}'
    with unchanged(store):
        assert "nothing was written" in kv(*words, "--dry-run", input=text).stdout
        affected = json.loads(kv(*words, "--dry-run", "--json", input=text).stdout)["affected"]
        kv(*words, "--max-affected", affected - 1, input=text, status=1)
    kv(*words, "--max-affected", affected, "-m", "why", input=text)
    assert gateway.get("/history/2").ok()["comment"] == "why"


def test_an_import_is_limited_and_reverted_as_a_whole(kv, store, site, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_DOCUMENTS", 2)
    text = json.dumps([{"node_id": f"h{number}"} for number in range(5)])
    with unchanged(store):
        kv("import", "-", "--max-affected", 4, input=text, status=1)
    assert "kvclass revert 4" in kv("import", "-", "--max-affected", 5, input=text).stderr
    kv("revert", 4)
    assert kv("node", "list").stdout.split() == ["base", "web1", "web2"]


def test_decommissioning_by_search(kv, gateway, store, site):
    delete = ("node", "delete", "--search")
    with unchanged(store):
        kv(*delete, " ", "--yes", status=2)
        kv(*delete, "class:ntp", status=2)
        assert "warning" in kv(*delete, "class:ntp -rakc:r1", "--yes", status=1).stderr
        assert kv(*delete, "rack:r9", "--yes").stdout == "0 hosts deleted\n"
        assert "Change 2 hosts?" in converse(gateway, *delete, "class:ntp")[1]
    assert kv(*delete, "class:ntp", "--yes").stdout == "2 hosts deleted (revision 2)\n"
    kv("revert", 2)
    assert members(store, "ntp") == {"web1", "web2"}


def test_history_shows_differences_and_the_past(kv, site):
    kv(*AUDIT, "-a", "port=23", "--remove-class", "ntp", "-m", "why\x1b[2J")
    heading, *lines = kv("history", "--node", "web2", "--limit", 1).stdout.splitlines()
    assert heading.startswith("revision 2")
    assert heading.endswith("why\\x1b[2J")
    assert sorted(map(str.strip, lines)) == [
        "base: + class audit",
        "base: - class ntp",
        "base: attribute port: 22 -> 23",
    ]
    assert "web1: created" in kv("history", 1).stdout
    assert "port: 22" in kv("node", "show", "web2", "--at", 1).stdout
    assert "port: 22" in kv("node", "show", "base", "--declared", "--at", 1).stdout
    kv("node", "set", "base", "-a", "port=24")
    assert "--force" in kv("revert", 2, status=1).stderr
    assert kv("revert", 2, "--force").stdout == "reverted 2 (revision 4)\n"
