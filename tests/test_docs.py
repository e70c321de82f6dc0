"""The README and the docs against the product: examples, links and commands."""

import os
import re
import subprocess
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

from kvclass.cli.main import main
from tests.support import BIN, ROOT, require_program

README = ROOT / "README.md"
DOCS = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [README, *DOCS, *sorted(ROOT.glob("examples/**/*.md"))]


def blocks(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def spans(page):
    return [span for block in blocks(page) for span in block.children or []]


def anchors(page):
    """Those that GitHub makes of the headings."""
    found, tokens = set(), blocks(page)
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            text = "".join(span.content for span in heading.children)
            anchor = plain = re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")
            repeats = 0
            while anchor in found:
                repeats += 1
                anchor = f"{plain}-{repeats}"
            found.add(anchor)
    return found


def relative_links(page):
    """Each as the file that it names, and the anchor in it."""
    for span in spans(page):
        if span.type in ("link_open", "image"):
            url = urlsplit(span.attrGet("href") or span.attrGet("src"))
            if not url.scheme:
                yield (page.parent / unquote(url.path or page.name)).resolve(), url.fragment


def examples(page):
    """Each command of the page's `console` blocks, with the output shown under it."""
    for block in blocks(page):
        if block.type == "fence" and block.info == "console":
            for step in re.split(r"^\$ ", block.content, flags=re.MULTILINE)[1:]:
                command, _, output = step.partition("\n")
                yield command, output


def subcommands(group, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from subcommands(command, (*path, name))
        else:
            yield " ".join((*path, name))


def test_the_readmes_examples_print_what_it_shows(start_gateway, tmp_path):
    require_program("curl")
    gateway = start_gateway()
    # The store that scripts/run leaves its reader with.
    hosts = re.search(r"^DEMO_HOSTS=(\d+)", (ROOT / "scripts/run").read_text(), re.MULTILINE)[1]
    demo = gateway.run("python", ROOT / "scripts/make-fleet", hosts)
    assert gateway.run("kvclass", "import", "-", input=demo.stdout).returncode == 0
    env = {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "KVCLASS_URL": gateway.url,
        "KVCLASS_CACHE_DIR": str(tmp_path / "cache"),
    }

    steps = list(examples(README))
    assert steps
    for command, shown in steps:
        ours = command.replace("localhost:8150", f"localhost:{gateway.port}")
        result = subprocess.run(
            ["sh", "-c", ours], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert result.returncode == 0, f"{command}\n{result.stderr}"
        assert result.stdout.splitlines() == shown.splitlines(), command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in set(relative_links(page))
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_every_page_is_within_two_links_of_the_readme():
    near = {target for target, _ in relative_links(README) if target in DOCS}
    further = {target for page in near for target, _ in relative_links(page)}
    assert set(DOCS) - near - further == set()


def test_every_subcommand_is_in_the_command_line_page():
    code = [span.content for span in spans(ROOT / "docs/cli.md") if span.type == "code_inline"]
    named = [text.removeprefix("kvclass ") + " " for text in code]
    commands = list(subcommands(main))
    assert "node set" in commands
    assert [name for name in commands if not any(t.startswith(name + " ") for t in named)] == []
