"""Makes the README's picture of the dashboard, on a synthetic fleet."""

import argparse
import shutil
import sys
from contextlib import closing
from pathlib import Path

from playwright.sync_api import expect

from tests.console.support import Console, chromium, create_token, load_fleet
from tests.support import ROOT, Gateway, RedisServer

HOSTS = 600
MOST_BYTES = 200_000
VIEWPORT = {"width": 1360, "height": 916}
CHANGES = [
    ("site_ams/attribute/proxy", "proxy2.ams.example.com", "Move Amsterdam to the new proxy"),
    ("role_003/attribute/listen_port", 8443, "Serve app003 over TLS"),
    ("env_staging/attribute/paging", True, "Page for staging during the release"),
    ("base/attribute/ssh_port", 2222, "Move SSH off port 22"),
]


def stage(gateway):
    """Returns an admin's token."""
    token = create_token(gateway, "ops", "admin")
    hosts = [node["node_id"] for node in load_fleet(gateway, HOSTS) if "kind" not in node]
    systems = ["Debian", "RedHat", "Debian", "windows", "Debian", "RedHat", "Suse"]
    for number, host in enumerate([*hosts[8:], "new1.example.com", "new2.example.com"]):
        gateway.put(f"/node/{host}/facts", {"os": {"family": systems[number % 7]}}).ok()
    gateway.put("/class/profile::audit/member/env_production", comment="Audit production").ok()
    gateway.put(f"/node/{hosts[0]}/attribute/monitored", False, comment="Mute for a disk swap").ok()
    for route, value, comment in CHANGES:
        gateway.put(f"/node/{route}", value, comment=comment).ok()
    return token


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
        console = Console(browser)
        page = console(gateway, token=stage(gateway), viewport=VIEWPORT)
        expect(page.get_by_role("list", name="Hosts by")).to_have_count(4)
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
