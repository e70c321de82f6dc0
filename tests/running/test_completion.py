"""Completion, by pressing Tab in a real bash."""

import os
import pty
import select
import socket
import subprocess

import pytest

from tests.support import BIN, require_program

ODD = "odd $(touch made) 'name' x"


@pytest.fixture
def typed(gateway, tmp_path):
    """Types a command with tabs in it, and gives the words that the shell then makes of it."""
    ours, theirs = pty.openpty()
    env = {"PATH": f"{BIN}:/usr/bin:/bin", "KVCLASS_URL": gateway.url, "HOME": str(tmp_path)}
    bash = subprocess.Popen(
        [require_program("bash"), "--norc", "-i"],
        env=env | {"TERM": "dumb", "LANG": "C.UTF-8"},
        cwd=tmp_path,
        start_new_session=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
    )

    def type_in(keys):
        os.write(ours, keys.encode())
        seen = b""
        while b"=42=" not in seen:
            assert select.select([ours], [], [], 30)[0], seen
            seen += os.read(ours, 4096)

    def words(line):
        # Ctrl-A goes to the start of the line, and Ctrl-E to its end.
        type_in(f"{line}\x01printf '%s\\n' \x05 >words; echo =$((6*7))=\n")
        return (tmp_path / "words").read_text().splitlines()[1:]

    type_in('eval "$(kvclass completion bash)"; echo =$((6*7))=\n')
    yield words
    bash.kill()
    bash.wait()
    os.close(ours)
    os.close(theirs)


def test_bash_completes_commands_options_files_nodes_and_classes(gateway, typed, tmp_path):
    gateway.load(
        {"node_id": "webservers", "kind": "group", "class": ["app::billing", ODD]},
        {"node_id": "web01.example.com", "parent": "webservers"},
    )
    (tmp_path / "fleet.yaml").touch()
    for line, last in {
        "kvclass expl\t": "explain",
        "kvclass serve --conf\t": "--config",
        "kvclass import fle\t": "fleet.yaml",
        "kvclass explain w\t": "web01.example.com",
        "kvclass node show webs\t": "webservers",
        "kvclass node set a --parent webs\t": "webservers",
        "kvclass class add app::\t": "app::billing",
        "kvclass class add app::billing web0\t": "web01.example.com",
        "kvclass history --class=app::b\t": "--class=app::billing",
        "kvclass class show od\t": ODD,
        'kvclass class show "od\t': ODD,
    }.items():
        assert typed(line)[-1] == last, line
    assert not (tmp_path / "made").exists()


def test_a_silent_gateway_gives_the_prompt_back(gateway, typed):
    gateway.put("/node/web1", {}).ok()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert typed(f"kvclass --url {url} node show we\t")[-1] == "we"
