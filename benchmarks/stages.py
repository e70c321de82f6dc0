"""What a change in stages costs: its steps, and the lookups meanwhile."""

import contextlib
from collections.abc import Iterator

from benchmarks.harness import Rig, Row, at_most, note, require, timed
from benchmarks.lookups import ROUNDS, Load, compared, look_up, wrk
from kvclass.changes.base import Change
from kvclass.changes.by_query import AddMembersByQuery
from kvclass.changes.nodes import PutNode
from kvclass.changes.staging import Complete, Reach, Stage, Withdraw
from tests.model.writers import Writer
from tests.support import Gateway


def measure(rig: Rig) -> Iterator[Row]:
    hosts = list(rig.fleet.hosts)
    half, base = hosts[::2], rig.fleet.groups["base"]
    more = {"class": [*base["class"], "canary"], "attribute": base["attribute"] | {"canary": 1}}
    of_root = PutNode("base", base | more)
    paths = [f"/enc/{host}" for host in hosts]
    listing = rig.fleet.folder / "paths"
    listing.write_text("\n".join(paths))
    with contextlib.closing(Writer(rig.redis.url)) as writer:

        def step(change: Change, has_it: bool) -> float:
            """Until the other gateway answers with it."""

            def run() -> None:
                writer.submit(change)
                answer = rig.gateway.get(paths[0], format="json").ok()
                require(("canary" in answer["classes"]) == has_it, "a lookup missed a step")

            seconds = timed(run)[0]
            waited, _ = timed(rig.gateway.get, "/search", q="class:canary", limit=1)
            note(f"{type(change).__name__}: {seconds:.2f} s; search caught up {waited:.2f} s later")
            return seconds

        def load(port: int) -> Load:
            if port == rig.gateway.port:
                look_up(port, paths)
            return wrk(port, listing)

        of_hosts = AddMembersByQuery("canary", "name:*", {})
        for what, change in (("the root", of_root), ("every host", of_hosts)):
            step(Stage("bench", change), False)
            seconds = step(Reach("bench", half), True)
            yield at_most(f"A staged edit of {what} reaches half of the hosts", seconds, 1, "s")
            seconds = step(Withdraw("bench"), False)
            yield at_most(f"A staged edit of {what} is withdrawn from there", seconds, 1, "s")
        with contextlib.closing(Gateway("--redis", rig.redis.url, "--cache-mb", 0)) as uncached:
            rounds: dict[Gateway, list[tuple[Load, Load]]] = {rig.gateway: [], uncached: []}
            for _ in range(ROUNDS):
                without = [load(gateway.port) for gateway in rounds]
                step(Stage("bench", of_root), False)
                step(Reach("bench", half), True)
                for (gateway, found), before in zip(rounds.items(), without, strict=True):
                    found.append((load(gateway.port), before))
                step(Withdraw("bench"), False)
        for what, found in zip(("Cached", "Uncached"), rounds.values(), strict=True):
            yield compared(f"{what} /enc lookups during a rollout", "none", 0.9, found)
        step(Stage("bench", of_root), False)
        step(Reach("bench", half), True)
        step(Complete("bench"), True)
