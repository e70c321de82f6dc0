"""The faults. Each lasts until the clients have felt it, and is then healed."""

import asyncio
import contextlib
import os
import random
import resource
import signal
from collections.abc import Awaitable, Callable, Iterator

from chaos import fleet
from chaos.drills import DRILLS
from chaos.history import ACKNOWLEDGED, REFUSED, UNKNOWN, Fault, History, number_of
from chaos.processes import Stuck, until
from chaos.rig import Rig


class Faults:
    def __init__(self, rig: Rig, history: History, seed: int) -> None:
        self._rig, self._history = rig, history
        self._random = random.Random(seed)

    async def kill_gateway(self, fault: Fault) -> None:
        """`kill -9`, and a new start."""
        fault.gateway = self._random.randrange(2)
        self._rig.gateways[fault.gateway].kill()
        await self._rig.start_gateway(fault.gateway)

    async def kill_redis(self, fault: Fault) -> None:
        """The primary restarts from its append-only file, with no failover."""
        self._rig.primary.kill()
        await self._stay_away(fault)
        await self._rig.start_store(self._rig.primary)

    async def kill_primary(self, fault: Fault) -> None:
        """The replica takes over, and the old primary returns as a replica."""
        self._rig.primary.kill()
        await self._stay_away(fault)
        await self._promote(fault)
        await self._rig.start_store(self._rig.replica)

    async def kill_lone_primary(self, fault: Fault) -> None:
        """The primary dies with writes that its replica never got."""
        primary, revisions = self._rig.primary, self._history.revisions
        # Set up with a user that does not exist, the replica cannot connect again.
        await self._rig.replica.client.config_set("masterauth", "unused")
        await self._rig.replica.client.config_set("masteruser", "nobody")
        await primary.client.client_kill_filter(_type="replica")
        cut_at = number_of(await primary.client.get("{kvclass}:revision"))
        known = set(revisions)
        await until(
            "writes that only the primary has",
            lambda: any(number_of(new) > cut_at + 1 for new in revisions.keys() - known),
        )
        primary.kill()
        await self._rig.replica.client.config_set("masteruser", "")
        await self._rig.replica.client.config_set("masterauth", "")
        await self._promote(fault)
        await self._rig.start_store(self._rig.replica)

    async def kill_unsynced_primary(self, fault: Fault) -> None:
        """Only the replica has its last writes."""
        await self._rig.primary.client.config_set("appendonly", "no")
        await self.writes_end(fleet.WRITERS, ACKNOWLEDGED)
        await self.kill_primary(fault)

    async def pause_redis(self, fault: Fault) -> None:
        """SIGSTOP, until both gateways have given up on the primary."""
        with self._paused():
            await self._stay_away(fault)

    async def pause_primary(self, fault: Fault) -> None:
        """It wakes up replaced, and for a moment still takes itself for the primary."""
        with self._paused():
            await self._promote(fault)

    async def drop_connections(self, fault: Fault) -> None:
        """The proxies cut the gateways' connections to Redis and the Sentinels."""
        for _ in range(8):
            for proxy in self._rig.proxies:
                fault.cut += proxy.cut()
            await asyncio.sleep(self._random.uniform(0, 0.1))

    async def black_hole(self, fault: Fault) -> None:
        """Every open connection swallows what it is sent, while new ones work."""
        # Many requests at once fill the pools.
        await asyncio.gather(*(self._call("GET", "/history?limit=1") for _ in range(40)))
        since, reads = self._history.now(), self._history.reads
        first = len(reads)
        fault.cut = sum(proxy.black_hole() for proxy in self._rig.proxies)
        fault.black_hole = since

        def both_are_fresh() -> bool:
            fresh = (r for r in reads[first:] if r.start > since and r.subject in fleet.HOSTS)
            return len({read.gateway for read in fresh if not read.stale}) == 2

        await until("fresh lookups on both gateways", both_are_fresh)

    async def lose_replies(self, fault: Fault) -> None:
        """The proxies pass writes on, and hang up in place of their replies."""
        for proxy in self._rig.proxies:
            proxy.loses_replies = True
        await self.writes_end((fleet.BATCH, fleet.GROUP, fleet.PATCH), UNKNOWN)
        for proxy in self._rig.proxies:
            proxy.loses_replies = False

    async def fill_memory(self, fault: Fault) -> None:
        """`maxmemory` is set below what Redis uses."""
        await self._rig.primary.client.config_set("maxmemory", 1)
        await self.writes_end(fleet.WRITERS, REFUSED)
        await self._rig.primary.client.config_set("maxmemory", 0)

    async def fill_disk(self, fault: Fault) -> None:
        """The log's next writes fail part way. With `appendfsync always`, Redis then exits."""
        primary = self._rig.primary
        logs = primary.folder.glob("appendonlydir/*.incr.aof")
        size = max((log.stat() for log in logs), key=lambda found: found.st_mtime).st_size
        limit = size + self._random.randrange(4000)
        resource.prlimit(primary.pid, resource.RLIMIT_FSIZE, (limit, limit))
        await until("Redis to run out of disk", primary.has_ended)
        await self._stay_away(fault)
        await self._rig.start_store(primary)

    async def restore(self, fault: Fault) -> None:
        """A backup, more writes, and a forced restore."""
        backup = await self._back_up(fault)
        await self.writes_end(fleet.WRITERS, ACKNOWLEDGED)
        await self._restore(fault, backup, self._history.now())

    async def empty_store(self, fault: Fault) -> None:
        """A backup, FLUSHALL, and a restore."""
        backup = await self._back_up(fault)
        lost_at = self._history.now()
        await self._rig.primary.client.flushall()
        await self._stay_away(fault)
        await self._restore(fault, backup, lost_at)

    async def writes_end(self, writers: tuple[str, ...], outcome: str) -> None:
        """Waits until each has begun a write, and seen it end so."""
        since, writes = self._history.now(), self._history.writes
        first = len(writes)

        def all_have() -> bool:
            ended = {w.writer for w in writes[first:] if w.start > since and w.outcome == outcome}
            return ended.issuperset(writers)

        await until(f"a write to be {outcome} for each of {', '.join(writers)}", all_have)

    async def _stay_away(self, fault: Fault) -> None:
        since, reads = self._history.now(), self._history.reads
        first = len(reads)

        def both_were_asked() -> bool:
            asked = {
                (r.gateway, r.subject in fleet.HOSTS)
                for r in reads[first:]
                if r.start > since and r.subject not in fleet.LANE_OF
            }
            return len(asked) == 4

        await until("lookups and probes to end on both gateways", both_were_asked)
        await asyncio.sleep(self._random.uniform(0.1, 0.3))
        fault.away = since, self._history.now()

    async def _promote(self, fault: Fault) -> None:
        await self._rig.fail_over()
        fault.promoted = True

    @contextlib.contextmanager
    def _paused(self) -> Iterator[None]:
        pid = self._rig.primary.pid
        os.kill(pid, signal.SIGSTOP)
        os.waitpid(pid, os.WUNTRACED)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    async def _back_up(self, fault: Fault) -> bytes:
        start = self._history.now()
        backup = await self._call("GET", "/backup")
        fault.backup = start, self._history.now()
        return backup

    async def _restore(self, fault: Fault, backup: bytes, start: float) -> None:
        await self._call("POST", "/restore?force=true", backup)
        fault.restore = start, self._history.now()

    async def _call(self, method: str, path: str, data: bytes | None = None) -> bytes:
        async with self._rig.request(self._random.randrange(2), method, path, data=data) as reply:
            body: bytes = await reply.read()
        if reply.status != 200:
            raise Stuck(f"{method} {path} gave {reply.status}: {body.decode()}")
        return body


FAULTS: dict[str, Callable[[Faults, Fault], Awaitable[None]]] = {
    "kill-gateway": Faults.kill_gateway,
    "kill-redis": Faults.kill_redis,
    "kill-primary": Faults.kill_primary,
    "kill-lone-primary": Faults.kill_lone_primary,
    "kill-unsynced-primary": Faults.kill_unsynced_primary,
    "pause-redis": Faults.pause_redis,
    "pause-primary": Faults.pause_primary,
    "drop-connections": Faults.drop_connections,
    "black-hole": Faults.black_hole,
    "lose-replies": Faults.lose_replies,
    "fill-memory": Faults.fill_memory,
    "fill-disk": Faults.fill_disk,
    "restore": Faults.restore,
    "empty-store": Faults.empty_store,
}
KINDS = (*FAULTS, *DRILLS)


def schedule(seed: int, count: int) -> list[str]:
    """Shuffled rounds, each with every kind once."""
    shuffler = random.Random(seed)
    rounds = range(count // len(KINDS) + 1)
    return [kind for _ in rounds for kind in shuffler.sample(KINDS, len(KINDS))][:count]
