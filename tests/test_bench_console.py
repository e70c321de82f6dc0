"""Whatever page is added to the console, `scripts/bench` times it."""

import re

from benchmarks.console import PAGES
from kvclass.web.console.files import STATIC


def test_every_page_is_timed():
    offered = re.findall(r'\bpath: "(.*?)"', (STATIC / "lib/routes.js").read_text())
    timed = {re.sub(r"(?<=\w)/.+", "/:id", page[1:].partition("?")[0]) for page in PAGES}
    assert timed == set(offered), "see PAGES in benchmarks/console.py"
