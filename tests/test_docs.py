"""The README and the docs against the product: links and commands."""

import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import click
import pytest

from kvclass import errors
from kvclass.cli.main import main
from kvclass.client import Client
from kvclass.server.app import ROUTES
from tests.manual import blocks
from tests.support import ROOT

README = ROOT / "README.md"
DOCS = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [README, *DOCS, *sorted(ROOT.glob("examples/**/*.md"))]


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


def subcommands(group, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from subcommands(command, (*path, name))
        else:
            yield " ".join((*path, name))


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


def index(page, heading):
    """What stands as code in the last column of the table under that heading."""
    section = (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    cells = re.findall(r"([^|]*)\|$", section, re.MULTILINE)
    return [name for cell in cells for name in re.findall("`(.*?)`", cell)]


def test_the_index_of_commands_is_whole():
    assert sorted(index("cli.md", "Commands")) == sorted(subcommands(main))


def test_the_index_of_client_methods_is_whole():
    methods = [name for name in dir(Client) if not name.startswith("_")]
    assert sorted(index("python.md", "Methods")) == methods


def test_the_index_of_routes_is_whole():
    listed = index("api.md", "Routes")

    def entry(path):
        return next((top for top in listed if f"{path}/".startswith(f"{top}/")), path)

    assert {entry(route.path) for route in ROUTES} == set(listed)


def test_every_problem_has_its_row():
    rows = re.findall(r"^\| (\d{3}) \| (.*?) \|", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    listed = {(int(status), code) for status, cell in rows for code in re.findall("`(.*?)`", cell)}
    kinds = [kind for kind in vars(errors).values() if isinstance(kind, type)]
    assert {(k.status, k.code) for k in kinds if issubclass(k, errors.KvclassError)} <= listed
