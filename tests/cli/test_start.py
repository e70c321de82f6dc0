"""Commands start without importing what they do not use."""

import subprocess
import sys

import click
import pytest

from kvclass.cli.main import COMMANDS, main
from kvclass.cli.summaries import SUMMARIES


def test_the_summaries_are_those_of_the_commands():
    context = click.Context(main)
    own = {name: main.get_command(context, name).get_short_help_str(66) for name in COMMANDS}
    assert own == SUMMARIES


@pytest.mark.parametrize("words", [["--help"], ["node", "show", "-h"], ["search", "-h"]])
def test_heavy_libraries_are_not_imported(words):
    command = [sys.executable, "-X", "importtime", "-m", "kvclass", *words]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in listing.splitlines()}
    assert "click" in imported
    assert not imported & {"yaml", "msgspec", "re2", "zstandard", "aiohttp", "redis"}


@pytest.mark.parametrize("words", [["node", "show", "web1"], ["search", "--count", "name:*"]])
def test_a_short_question_imports_nothing_slow(gateway, words):
    gateway.load({"node_id": "base", "kind": "group"}, {"node_id": "web1", "parent": "base"})
    command = [sys.executable, "-X", "importtime", "-m", "kvclass", "--url", gateway.url, *words]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    ours = {
        line.rpartition("|")[2].strip() for line in listing.partition(" click\n")[2].splitlines()
    }
    assert "kvclass.client" in ours
    assert not ours & {"http", "ssl", "email", "urllib", "hashlib", "gzip", "pathlib", "random"}
