"""The console in Chromium: each page on a cold cache, and the search table while it scrolls."""

import contextlib
import shutil
import time
from collections.abc import Iterator
from statistics import median
from typing import Any

from benchmarks.harness import Rig, Row, at_most, note, require
from tests.console.support import Console, chromium
from tests.jobs.support import push, write_queue

RUNS = 3
QUIET_SECONDS = 0.4
PATIENCE_SECONDS = 60
SCROLL_FRAMES = 240
FRAME_TARGET_MS = 34  # At 60 Hz, one frame may be skipped but not two in a row.
LISTED, WEBHOOKS, AUDITED = 60, 20, 300

# Every page, with the largest things in the fleet where it takes a name. A test finds any gap.
PAGES = (
    "#/",
    "#/search",
    "#/search?q=tier:production&fields=site,rack,owner,limits,class",
    "#/node/{host}",
    "#/node/base",
    "#/edit/{host}",
    "#/edit/base",
    "#/new",
    "#/classes",
    "#/class/profile::base00",
    "#/changes",
    "#/changes/{proposal}",
    "#/changes/{rollout}",
    "#/policy",
    "#/history",
    "#/history/{imported}",
    "#/history/{root_edit}",
    "#/jobs",
    "#/jobs?host={host}&status=WAITING",
    "#/jobs/{job}",
    "#/tokens",
    "#/audit",
    "#/webhooks",
    "#/login/0123456789abcdef",
    "#/api",
)

# `usableAt` is the frame since which the heading has been shown, with nothing in view loading.
_WATCH_PAGE = """
const inView = (element) =>
  element.checkVisibility() && element.getBoundingClientRect().top < innerHeight;
(function look() {
  const loading = document.querySelectorAll("main :is(.loading, .skeleton, [aria-busy=true])");
  const isUsable = document.querySelector("main h1") && ![...loading].some(inView);
  window.usableAt = isUsable ? window.usableAt ?? performance.now() : null;
  requestAnimationFrame(look);
})();"""

# Moves by `pixels` a frame, or else through the whole table; turns round at either end.
_SCROLL = """async (grid, [frames, pixels]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const end = grid.scrollHeight - grid.clientHeight;
  const times = [];
  let [before, waiting] = [await frame(), 0];
  for (let count = 1; count <= frames; count += 1) {
    const way = (count * (pixels ?? end / frames)) % (2 * end);
    grid.scrollTop = end - Math.abs(end - way);
    const now = await frame();
    times.push(now - before);
    waiting += grid.ariaBusy === "true";
    before = now;
  }
  return { times, waiting };
}"""


class Traffic:
    """What a page receives, headers included, as it crosses the network."""

    def __init__(self, page: Any) -> None:
        self.bytes = 0
        self._open: set[str] = set()
        self._last_event = time.monotonic()
        session = page.context.new_cdp_session(page)
        session.on("Network.requestWillBeSent", self._begin)
        session.on("Network.loadingFinished", self._end)
        session.on("Network.loadingFailed", self._end)
        session.send("Network.enable")
        session.send("Network.clearBrowserCache")

    def _begin(self, event: dict[str, Any]) -> None:
        if event.get("type") != "EventSource":  # /watch never ends.
            self._open.add(event["requestId"])
        self._last_event = time.monotonic()

    def _end(self, event: dict[str, Any]) -> None:
        self._open.discard(event["requestId"])
        self.bytes += event.get("encodedDataLength", 0)
        self._last_event = time.monotonic()

    @property
    def is_quiet(self) -> bool:
        return not self._open and time.monotonic() - self._last_event > QUIET_SECONDS


@contextlib.contextmanager
def opened(browser: Any, rig: Rig, route: str) -> Iterator[tuple[Any, Traffic]]:
    """The page in a new profile, once it has loaded all that it will."""
    console = Console(browser)
    try:
        page = console(rig.gateway, "favicon.svg")  # Anything but the console, until we listen.
        console.expect_status(404, "/favicon.ico")  # Asked for by that first page alone.
        page.add_init_script(_WATCH_PAGE)
        traffic = Traffic(page)
        page.goto(f"{rig.gateway.url}/ui/{route}")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (traffic.is_quiet and page.evaluate("window.usableAt")):
            require(time.monotonic() < deadline, f"{route} never became usable: {console.problems}")
            page.wait_for_timeout(100)
        require(page.locator("[data-page]").count(), f"{route} is no page")
        alerts = page.get_by_role("main").get_by_role("alert").all_inner_texts()
        require(not any(alerts), f"{route} shows an error: {alerts}")
        yield page, traffic
    finally:
        problems = console.close()
    require(not problems, f"{route}: {problems}")


def waiting_jobs(rig: Rig) -> list[str]:
    """One for every host."""
    files = {
        "queue.yaml": "when: class:profile::audit\non: []\n",
        "10-nothing.py": "def handle(entry):\n    pass\n",
    }
    push(rig.gateway, write_queue(rig.fleet.folder / "audit", files))
    jobs: list[str] = rig.gateway.post("/queue/audit/run", {}).ok()["job"]
    require(len(jobs) == len(rig.fleet.hosts), f"{len(jobs)} jobs are not one for each host")
    return jobs


def stored_changes(rig: Rig) -> dict[str, str]:
    """Pages of proposals and exceptions, a policy, and two changes of every host."""
    gateway = rig.gateway
    for host in list(rig.fleet.hosts)[:LISTED]:
        gateway.patch(f"/node/{host}", {"attribute": {"debug": True}}, until="48h").ok()
        gateway.patch(f"/node/{host}", {"attribute": {"swap": False}}, propose="true").ok()
    proposal = gateway.patch("/node/base", {"attribute": {"motd": "new"}}, propose="true").ok()
    rollout = gateway.patch("/node/base", {"attribute": {"umask": "027"}}, stages="10%,50%").ok()
    policy = {
        "approve": {"above": 100, "node": list(rig.fleet.groups)[:20]},
        "stage": {"above": 50, "stages": ["1%", "10%"]},
    }
    gateway.put("/policy", policy).ok()
    return {"proposal": proposal["change_id"], "rollout": rollout["change_id"]}


def webhooks_and_audit_trail(rig: Rig) -> None:
    """The webhooks are paused, so nothing is sent. Each write of one is audited."""
    for number in range(AUDITED):
        webhook = {"url": rig.gateway.url, "class": [f"app{number}::*"], "paused": True}
        rig.gateway.put(f"/webhook/team{number % WEBHOOKS}", webhook).ok()


def routes(rig: Rig) -> list[str]:
    """Gives the pages something to show, and fills in their names."""
    names = {
        "host": next(iter(rig.fleet.hosts)),
        "imported": rig.gateway.get("/history", limit=1).ok()[0]["revision"],
        "root_edit": rig.gateway.put("/class/profile::audit/member/base").ok()["revision"],
        "job": waiting_jobs(rig)[0],
        **stored_changes(rig),
    }
    webhooks_and_audit_trail(rig)
    return [page.format_map(names) for page in PAGES]


def cold_load(browser: Any, rig: Rig, route: str) -> Iterator[Row]:
    seconds, sizes = [], []
    for _ in range(RUNS):
        with opened(browser, rig, route) as (page, traffic):
            seconds.append(page.evaluate("window.usableAt") / 1000)
            sizes.append(traffic.bytes / 1000)
    note(f"{route}: usable after {', '.join(f'{each:.2f}' for each in seconds)} s")
    yield at_most(f"`{route}` is usable", median(seconds), 1, "s")
    yield at_most(f"`{route}` downloads", max(sizes), 500, "kB")


def scrolling(browser: Any, rig: Rig) -> Iterator[Row]:
    hosts = sorted(rig.fleet.hosts)
    with opened(browser, rig, "#/search?fields=site,tier,rack,owner,parent") as (page, _):
        grid = page.get_by_role("grid")
        for manner, pixels in (("scrolled at 60 px a frame", 60), ("dragged to its end", None)):
            run = grid.evaluate(_SCROLL, [SCROLL_FRAMES, pixels])
            times = sorted(run["times"])
            note(
                f"table {manner}: median frame {median(times):.1f} ms, slowest {times[-1]:.1f} ms, "
                f"rows awaited in {run['waiting']} of {len(times)} frames"
            )
            p95 = times[len(times) * 95 // 100]
            yield at_most(f"Search table {manner}, p95 frame", p95, FRAME_TARGET_MS, "ms")
        grid.get_by_role("link", name=hosts[-1]).wait_for()


def measure(rig: Rig) -> Iterator[Row]:
    rig.gateway.get("/search", view="count").ok()  # Waits for the index.
    with chromium(shutil.which("chromium")) as browser:
        for route in routes(rig):
            yield from cold_load(browser, rig, route)
        yield from scrolling(browser, rig)
