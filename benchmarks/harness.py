"""The reference fleet in a Redis and a gateway of our own, and the rows that sections report."""

import contextlib
import http.client
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tests.support import BIN, ROOT, Gateway, RedisServer, Reply

T = TypeVar("T")
MB = 1_000_000


class Row(NamedTuple):
    measure: str
    target: str
    figure: str
    met: bool


def at_most(measure: str, figure: float, target: float, unit: str) -> Row:
    return Row(measure, f"{target:g} {unit}", f"{figure:.2f} {unit}", figure <= target)


def note(text: str) -> None:
    """What lies behind a row. It goes to standard error, so that the table stands alone."""
    print(f"  {text}", file=sys.stderr, flush=True)


def require(condition: object, failure: str) -> None:
    """A figure for work that was not done would be worse than none."""
    if not condition:
        raise SystemExit(f"bench: {failure}")


def timed(action: Callable[..., T], *arguments: Any, **keywords: Any) -> tuple[float, T]:
    start = time.perf_counter()
    result = action(*arguments, **keywords)
    return time.perf_counter() - start, result


def run(*command: object, env: dict[str, str] | None = None, allow: int = 0) -> bytes:
    """`allow` is an exit status that is no failure either."""
    done = subprocess.run(
        list(map(str, command)),
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=600,
        check=False,
    )
    require(done.returncode in (0, allow), f"{command[0]} failed: {done.stderr.decode()}")
    return done.stdout


def family(pid: int) -> dict[int, int]:
    """A process and all its descendants, each with its resident bytes."""
    listing = run("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss=")
    processes = [tuple(map(int, line.split())) for line in listing.splitlines()]

    def below(root: int) -> Iterator[tuple[int, int]]:
        for process, parent, kib in processes:
            if process == root:
                yield process, kib * 1024
            elif parent == root:
                yield from below(process)

    return dict(below(pid))


def resident_bytes(pid: int) -> int:
    return sum(family(pid).values())


class Connection(http.client.HTTPConnection):
    """Kept open between requests."""

    def __init__(self, port: int) -> None:
        super().__init__("127.0.0.1", port, timeout=60)

    def ask(self, method: str, path: str, body: bytes | None = None) -> Reply:
        self.request(method, path, body)
        response = self.getresponse()
        return Reply(response.status, response.headers, response.read())


class Fleet(NamedTuple):
    folder: Path  # Also for a section's scratch files.
    file: Path
    hosts: dict[str, dict[str, Any]]
    groups: dict[str, dict[str, Any]]

    @classmethod
    def make(cls, hosts: int, folder: Path) -> "Fleet":
        fleet = cls(folder, folder / "fleet.jsonl", {}, {})
        fleet.file.write_bytes(run(sys.executable, ROOT / "scripts/make-fleet", hosts))
        for document in map(json.loads, fleet.file.read_bytes().splitlines()):
            nodes = fleet.groups if document.get("kind") == "group" else fleet.hosts
            nodes[document["node_id"]] = document
        return fleet


class Rig(NamedTuple):
    fleet: Fleet
    redis: RedisServer
    gateway: Gateway
    import_seconds: float


@contextlib.contextmanager
def durable_gateway() -> Iterator[tuple[RedisServer, Gateway]]:
    """Redis is as durable as the one that `kvclass serve` starts."""
    with (
        contextlib.closing(RedisServer()) as redis,
        # Some rows turn fsync off for a while, which would otherwise stop writes.
        contextlib.closing(
            Gateway("--redis", redis.url, "--workers", 1, "--allow-data-loss")
        ) as gateway,
    ):
        yield redis, gateway


@contextlib.contextmanager
def rig(fleet: Fleet) -> Iterator[Rig]:
    with durable_gateway() as (redis, gateway):
        env = {"KVCLASS_URL": gateway.url}
        seconds, _ = timed(run, BIN / "kvclass", "import", fleet.file, env=env)
        stored = gateway.get("/node", view="names").ok()
        require(set(stored) == {*fleet.hosts, *fleet.groups}, "the import left nodes out")
        yield Rig(fleet, redis, gateway, seconds)
