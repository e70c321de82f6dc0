"""What holds for every command: options, exit statuses, terminals and pipes."""

import contextlib
import json
import os
import pty
import re
import subprocess
import sys

import pytest

from chaos.ports import free_port
from tests.support import BIN

MARKUP = "[bold]x[/bold] [/nothing] :smile:"
ESCAPES = "\x1b]0;title\x07\x9b2J\u202e"


def on_terminal(gateway, *arguments):
    ours, theirs = pty.openpty()
    env = {**os.environ, "KVCLASS_URL": gateway.url, "TERM": "xterm", "COLUMNS": "200"}
    command = [BIN / "kvclass", *arguments]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0, shown
    return re.sub(r"\x1b\[[0-9;]*m", "", shown.decode())


@pytest.mark.parametrize("position", [0, 1, 2])
def test_shared_options_go_anywhere(kv, gateway, site, position):
    words = ["node", "list"]
    words[position:position] = ["--url", gateway.url, "--json"]
    result = kv(*words, env={"KVCLASS_URL": "not-this-one"})
    assert json.loads(result.stdout) == ["base", "web1", "web2"]


def test_a_comment_reaches_the_history(kv, store):
    kv("node", "set", "web1", "--comment", "ticket 12 & more")
    assert "ticket 12 & more" in str(store.contents())


def test_usage_errors(kv):
    assert "http://HOST:PORT" in kv("node", "list", "--url", "gateway:1", status=2).stderr
    assert "did you mean 'node'" in kv("nodes", status=2).stderr


@pytest.mark.parametrize("words", ["node list", "class add a b", "export", "check"])
def test_an_unreachable_gateway_is_status_3(kv, words):
    url = f"http://127.0.0.1:{free_port()}"
    result = kv(*words.split(), "--url", url, status=3)
    assert (result.stdout, url in result.stderr) == ("", True)


def test_stored_text_is_only_shown(kv, gateway):
    gateway.load({"node_id": "h", "description": MARKUP + ESCAPES, "attribute": {"k": ESCAPES}})
    table = on_terminal(gateway, "node", "show", "h")
    assert MARKUP in table
    assert re.search(r"field +value", table)
    others = ["node show h", "node show h --json", "attribute show k"]
    piped = [kv(*words.split()).stdout for words in others]
    for shown in (table, on_terminal(gateway, "export"), *piped):
        assert "title" in shown
        assert not re.search("[\x1b\x07\x9b\u202e]", shown)
    assert json.loads(piped[1])["attribute"]["k"] == ESCAPES


def test_a_long_table_is_complete(gateway):
    gateway.load(*({"node_id": f"h{i:03}", "attribute": {"n": i}} for i in range(600)))
    lines = on_terminal(gateway, "attribute", "show", "n").splitlines()
    assert (len(lines), lines[1], lines[-1]) == (602, "node  value", "h599  599")


@pytest.mark.parametrize("words", ["export", "node list"])
def test_a_closed_pipe_is_quiet(gateway, site, words):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "kvclass", "--url", gateway.url, *words.split()]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_closed_standard_input_is_an_empty_input(gateway):
    command = ["sh", "-c", '"$0" --url "$1" import - <&-', BIN / "kvclass", gateway.url]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, "no documents" in result.stderr) == (1, True)
