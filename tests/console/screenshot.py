"""Makes the README's picture of the dashboard, on the demo."""

import argparse
import re
import shutil
import sys
from contextlib import closing
from pathlib import Path

from playwright.sync_api import expect

from tests.console.support import Console, chromium
from tests.support import ROOT, Gateway, RedisServer

MOST_BYTES = 200_000
VIEWPORT = {"width": 1360, "height": 916}


def main():
    parser = argparse.ArgumentParser(prog="screenshot", description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=ROOT / "docs/console.png")
    file = parser.parse_args().file
    if not (program := shutil.which("chromium")):
        sys.exit("screenshot: chromium is not installed")
    with (
        closing(RedisServer()) as redis,
        closing(Gateway("--redis", redis.url)) as gateway,
        chromium(program) as browser,
    ):
        made = gateway.run("python", ROOT / "scripts/make-demo", "--socket", redis.socket)
        if made.returncode:
            sys.exit(made.stderr)
        console = Console(browser)
        page = console(gateway, viewport=VIEWPORT)
        expect(page.get_by_role("list", name=re.compile("^Hosts by"))).to_have_count(4)
        expect(page.locator(".loading")).to_have_count(0)
        expect(page.get_by_role("list", name="The fleet in figures")).not_to_contain_text("\u2013")
        expect(page.locator(".live[data-link=live]")).to_be_visible()
        picture = page.screenshot(animations="disabled")
        if problems := console.close():
            sys.exit("\n".join(["screenshot: the page has errors", *problems]))
    if len(picture) > MOST_BYTES:
        sys.exit(f"screenshot: {len(picture)} bytes is over the limit of {MOST_BYTES}")
    file.write_bytes(picture)
    print(f"Wrote {file}: {len(picture) // 1000} kB")


if __name__ == "__main__":
    main()
