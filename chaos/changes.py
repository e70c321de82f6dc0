"""Stored changes that run all through the faults: one rollout and one timed edit at any time.

The team acts on the states that it finds, since a restore or a failover can bring back any.
"""

import contextlib
import itertools
import random
from typing import Any

from chaos import fleet
from chaos.clients import CUT_OFF
from chaos.history import Attempt, History
from chaos.processes import Stuck, pause
from chaos.rig import Rig

_UNFINISHED = "proposed,scheduled,rolling,paused,temporary"
_VERB_FOR = {"proposed": "approve", "paused": "resume"}
_PAUSE_SECONDS = 0.25
_LEFTOVERS = ("staged*", "reached*", "temporary*", "change_due")


class _Refused(Exception):
    """By an outage, as a rule. The next round looks again."""


class Team:
    """A proposer, an approver, and hosts that look up and report."""

    def __init__(self, rig: Rig, history: History, seed: int) -> None:
        self.proposing = True
        self._rig, self._history = rig, history
        self._random = random.Random(seed)
        self._tokens: dict[str, str] = {}
        self._serials = {lane: itertools.count(1) for lane in fleet.LANES}

    async def make_tokens(self) -> None:
        # An admin may approve any change but its own.
        for name, scope in ((fleet.PROPOSER, "admin"), (fleet.APPROVER, "approve")):
            try:
                made = await self._call("POST", "/token", {"name": name, "scope": [scope]})
            except _Refused as error:
                raise Stuck(f"no token was made: {error}") from None
            self._tokens[name] = made["token"]

    async def work(self) -> None:
        """Ends when it proposes no more, and every change is finished."""
        while True:
            with contextlib.suppress(_Refused, *CUT_OFF):
                await self._report_runs()
                unfinished = await self._call("GET", "/change", state=_UNFINISHED)
                if not (unfinished or self.proposing):
                    return
                for lane in fleet.LANES:
                    own = [it for it in unfinished if it["comment"].startswith(lane)]
                    if own:
                        await self._help_on(min(own, key=lambda it: it["created"]))
                    elif self.proposing:
                        await self._propose(lane)
            await pause(_PAUSE_SECONDS)

    async def note_the_end(self) -> None:
        history, client = self._history, self._rig.primary.client
        history.changes = await self._call("GET", "/change", limit="10000")
        for pattern in _LEFTOVERS:
            history.leftovers += await client.keys(f"{{kvclass}}:{pattern}")
        for change in history.changes:
            key = f"{{kvclass}}:change:{change['change_id']}"
            held = {"body", "hosts"}.intersection(await client.hkeys(key))
            history.leftovers += [f"{field} of {key}" for field in sorted(held)]

    async def _propose(self, lane: str) -> None:
        serial = next(self._serials[lane])
        terms = {"propose": "true", "comment": f"{lane}:{serial}", **fleet.terms(lane, serial)}
        await self._call("POST", "/batch", fleet.release(lane, serial), fleet.PROPOSER, **terms)

    async def _help_on(self, change: dict[str, Any]) -> None:
        """The proposer always tries first."""
        change_id, state = change["change_id"], change["state"]
        verb = "promote" if state == "rolling" else _VERB_FOR.get(state)
        if verb is None:
            return
        path = f"/change/{change_id}/{verb}"
        status, _ = await self._send("POST", path, None, fleet.PROPOSER, {})
        self._history.attempts.append(Attempt(self._history.now(), change_id, verb, status))
        if state in _VERB_FOR:
            await self._call("POST", path, None, fleet.APPROVER)

    async def _report_runs(self) -> None:
        for host in fleet.CANARIES:
            gateway = self._random.randrange(2)
            async with self._rig.request(gateway, "GET", f"/enc/{host}?format=json") as reply:
                found = await reply.json(content_type=None)
            if reply.status != 200 or "X-Kvclass-Stale" in reply.headers:
                raise _Refused(host)
            fails = fleet.is_harmful(found["parameters"]["release"])
            revision = int(reply.headers["X-Kvclass-Revision"])
            run = {"status": "failed" if fails else "changed", "revision": revision}
            await self._call("POST", f"/node/{host}/run", run)

    async def _call(
        self, method: str, path: str, body: Any = None, who: str = "", **query: str
    ) -> Any:
        status, answer = await self._send(method, path, body, who, query)
        if status >= 300:
            raise _Refused(f"{method} {path} gave {status}: {answer}")
        return answer

    async def _send(
        self, method: str, path: str, body: Any, who: str, query: dict[str, str]
    ) -> tuple[int, Any]:
        headers = {"Authorization": f"Bearer {self._tokens[who]}"} if who else {}
        async with self._rig.request(
            self._random.randrange(2), method, path, json=body, params=query, headers=headers
        ) as reply:
            return reply.status, await reply.json(content_type=None)
