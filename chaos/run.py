"""One run: start everything, throw the faults one by one, and let the clients finish."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable
from functools import partial
from pathlib import Path

import aiohttp

from chaos import fleet
from chaos.changes import Team
from chaos.checks.watches import watchers_behind
from chaos.clients import Clients
from chaos.drills import DRILLS, Drills
from chaos.faults import FAULTS, Faults, schedule
from chaos.history import ACKNOWLEDGED, Check, Fault, History
from chaos.private_store import PrivateStore
from chaos.processes import PATIENCE_SECONDS, Stuck, environment, until
from chaos.rig import KVCLASS, ROOT, Rig

_ALL_WRITERS = (*fleet.WRITERS, *fleet.IDLE_WRITERS)


async def run(
    seed: int, count: int, folder: Path, serving: list[str], say: Callable[[str], None]
) -> History:
    history = History()
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=PATIENCE_SECONDS)) as http,
        contextlib.aclosing(Rig(folder, http, serving)) as rig,
        contextlib.aclosing(PrivateStore(folder / "private", http)) as private,
    ):
        # aiohttp would silently send a request again when a connection that it reused is closed.
        http._retry_connection = False
        try:
            await rig.start()
            await _Run(rig, private, history, seed).go(schedule(seed, count), say)
        except* Stuck as group:
            history.stuck = str(group.exceptions[0])
    return history


class _Run:
    def __init__(self, rig: Rig, private: PrivateStore, history: History, seed: int) -> None:
        self._rig, self._history = rig, history
        self._clients, self._faults = Clients(rig, history, seed), Faults(rig, history, seed)
        self._drills, self._team = Drills(private, seed), Team(rig, history, seed)
        # Faults wait in turns for a rollout, and for a timed edit, to be under way.
        self._keys_of_changes = itertools.cycle(("staged", "temporary"))

    async def go(self, kinds: list[str], say: Callable[[str], None]) -> None:
        clients = self._clients
        async with self._rig.request(0, "POST", "/batch", json=fleet.documents()) as reply:
            if reply.status != 200:
                raise Stuck(f"the fleet was not stored: {await reply.text()}")
        await self._team.make_tokens()
        async with asyncio.TaskGroup() as tasks:
            team = tasks.create_task(self._team.work())
            writers = [tasks.create_task(clients.write(name)) for name in _ALL_WRITERS]
            subjects = fleet.HOSTS, fleet.PROBES, tuple(fleet.LANE_OF)
            readers = [clients.read(n, some) for n in (0, 1) for some in subjects]
            endless = [*readers, *map(clients.watch, fleet.WATCHERS), clients.audit()]
            others = [tasks.create_task(job) for job in endless]
            await self._recover()
            for number, kind in enumerate(kinds, 1):
                fault = await self._throw(kind)
                say(f"{number:4} {kind:18} {self._history.now() - fault.start:5.1f} s")
            clients.writing = self._team.proposing = False
            await asyncio.gather(*writers)
            await until("every stored change to finish", team.done)
            await self._finish()
            for task in others:
                task.cancel()

    async def _throw(self, kind: str) -> Fault:
        if kind not in DRILLS:
            key = f"{{kvclass}}:{next(self._keys_of_changes)}"
            await until(f"a change to make {key}", lambda: self._rig.primary.client.exists(key))
        fault = Fault(kind, self._history.now(), float("inf"))
        self._history.faults.append(fault)
        if kind in DRILLS:
            fault.findings = await self._drills.run(kind)
        else:
            fault.position = await self._clients.copy_revisions()
            await FAULTS[kind](self._faults, fault)
        fault.end = self._history.now()
        await self._recover()
        return fault

    async def _recover(self) -> None:
        await self._faults.writes_end(fleet.WRITERS, ACKNOWLEDGED)
        # After every fault, because a later restore would rebuild a damaged index.
        await asyncio.gather(
            *(until(f"gateway {n} to be current", partial(self._check, n)) for n in (0, 1))
        )
        await self._rig.settled()

    async def _check(self, gateway: int) -> bool:
        async with self._rig.request(gateway, "GET", "/check") as reply:
            if reply.status == 503:
                return False
            found = await reply.json(content_type=None)
        problems = found["problem"] if reply.status == 200 else [found["detail"]]
        self._history.checks.append(Check(self._history.now(), problems))
        return True

    async def _finish(self) -> None:
        history = self._history
        history.head = await self._clients.copy_revisions()
        await self._team.note_the_end()
        for gateway in (0, 1):
            for host in (*fleet.HOSTS, *fleet.LANE_OF):
                await self._clients.read_once(gateway, host)
        command = await asyncio.create_subprocess_exec(
            *(KVCLASS, "check"),
            env=environment(
                KVCLASS_URL=self._rig.url(0), KVCLASS_TOKEN=self._rig.token, PYTHONPATH=str(ROOT)
            ),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output = (await command.communicate())[0].decode()
        history.checks.append(Check(history.now(), [output] if command.returncode else []))
        await until("the watchers to catch up", lambda: not any(watchers_behind(history)))
