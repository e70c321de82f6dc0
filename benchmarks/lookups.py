"""How fast hosts are classified, and what the gateway's cache costs in memory."""

import contextlib
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from benchmarks import enc_program
from benchmarks.harness import (
    MB,
    Connection,
    Rig,
    Row,
    at_most,
    note,
    require,
    resident_bytes,
    run,
)
from chaos.ports import free_port
from tests.support import BIN, Gateway, RedisServer, wait_until

HERE = Path(__file__).parent
ROUNDS = 3
ROUND_SECONDS = 4


class Load(NamedTuple):
    per_second: float
    errors: int


def wrk(port: int, paths: Path, *headers: str) -> Load:
    options = ["-t1", "-c32", f"-d{ROUND_SECONDS}s", "-s", HERE / "every_path.lua"]
    options += [word for header in headers for word in ("-H", header)]
    output = run("wrk", *options, f"http://127.0.0.1:{port}", "--", paths)
    requests, microseconds, errors = map(int, output.splitlines()[-1].split())
    return Load(requests / microseconds * 1e6, errors)


def look_up(port: int, paths: list[str]) -> list[int]:
    """The size of each answer."""
    with contextlib.closing(Connection(port)) as connection:
        sizes = []
        for path in paths:
            reply = connection.ask("GET", path)
            require(reply.status == 200, f"{path} answered {reply.status}")
            sizes.append(len(reply.body))
        return sizes


@contextlib.contextmanager
def bare_server(size: int) -> Iterator[int]:
    port = free_port()
    command = [sys.executable, str(HERE / "bare_server.py"), str(port), str(size)]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: look_up(port, ["/enc/any"]), "the bare server")
            yield port
        finally:
            process.terminate()


def against_bare(measure: str, target: float, port: int, bare_port: int, paths: Path) -> Row:
    # Taking turns spreads any other load on the machine over both.
    rounds = [(wrk(port, paths), wrk(bare_port, paths)) for _ in range(ROUNDS)]
    return compared(measure, "bare aiohttp", target, rounds)


def compared(measure: str, baseline: str, target: float, rounds: list[tuple[Load, Load]]) -> Row:
    for ours, bare in rounds:
        note(f"{measure}: {ours.per_second:,.0f}/s, {baseline} {bare.per_second:,.0f}/s")
    rate = median(ours.per_second for ours, _ in rounds)
    bare_rate = median(bare.per_second for _, bare in rounds)
    errors = sum(ours.errors + bare.errors for ours, bare in rounds)
    figure = f"{rate / bare_rate:.2f} times ({rate:,.0f}/s against {bare_rate:,.0f}/s)"
    if errors:
        figure += f", {errors:,} errors"
    met = rate >= target * bare_rate and not errors
    return Row(f"{measure}, against {baseline}", f"at least {target} times", figure, met)


def with_a_token(rig: Rig, paths: list[str], listing: Path) -> Row:
    """On a copy of the fleet, since a store that has had a token stays closed."""
    with (
        contextlib.closing(RedisServer()) as redis,
        contextlib.closing(Gateway("--redis", redis.url)) as closed,
    ):
        run(BIN / "kvclass", "import", rig.fleet.file, env={"KVCLASS_URL": closed.url})
        look_up(closed.port, paths)
        for scope in ("admin", "enc"):
            secret = closed.post("/token", {"name": scope, "scope": scope}).ok()["token"]
            closed.headers = {"Authorization": f"Bearer {secret}"}
        header = f"Authorization: Bearer {secret}"
        rounds = [
            (wrk(closed.port, listing, header), wrk(rig.gateway.port, listing))
            for _ in range(ROUNDS)
        ]
    return compared("Cached /enc lookups with a token", "the open gateway", 0.85, rounds)


def with_an_access_log(rig: Rig, paths: list[str], listing: Path) -> Row:
    options = ("--access-log", rig.fleet.folder / "access.log", "--log-format", "json")
    with contextlib.closing(Gateway("--redis", rig.redis.url, *options)) as logging:
        look_up(logging.port, paths)
        rounds = [
            (wrk(logging.port, listing), wrk(rig.gateway.port, listing)) for _ in range(ROUNDS)
        ]
    return compared("Cached /enc lookups with the access log", "a gateway without", 0.8, rounds)


def measure(rig: Rig) -> Iterator[Row]:
    paths = [f"/enc/{host}" for host in rig.fleet.hosts]
    listing = rig.fleet.folder / "paths"
    listing.write_text("\n".join(paths))
    size = round(mean(look_up(rig.gateway.port, paths)))
    note(f"an answer has {size:,} bytes on average")
    with bare_server(size) as bare_port:
        yield against_bare("Cached /enc lookups", 0.9, rig.gateway.port, bare_port, listing)
        with contextlib.closing(Gateway("--redis", rig.redis.url, "--cache-mb", 0)) as uncached:
            yield against_bare("Uncached /enc lookups", 0.5, uncached.port, bare_port, listing)
    yield from enc_program.measure(rig)
    resident = resident_bytes(rig.gateway.process.pid) / MB
    yield at_most("Gateway memory (resident), every host cached", resident, 250, "MB")
    yield with_an_access_log(rig, paths, listing)
    yield with_a_token(rig, paths, listing)
