"""Reports cf-agent's runs from promise_summary.log, to which it adds a line as each one ends.

A lookup notes where the log ended, so the next line that spans its time is of its own run.
"""

from __future__ import annotations

import json
import os
import re
import time
from typing import Any

from kvclass.host.cache import Cache
from kvclass.host.connection import Reply
from kvclass.host.failures import Failure, Refused, Unreachable
from kvclass.host.lookup import describe_reply
from kvclass.host.transport import LookupConnection, quote

_FORM = "cfengine-runs"
_UNREADABLE_FORM = "cfengine-unreadable"  # Kept while the log has lines that cannot be read.
_MOST_BYTES = 16_384  # After a long outage, older runs than these no longer matter.
_LONGEST_SECONDS = 30 * 86_400
_LINE = re.compile(
    r"(\d+),(\d+): Outcome of version (.*) \(agent-\d+\): "
    r".*?([\d.]+)%.*?([\d.]+)%.*?([\d.]+)%"  # Kept, repaired and not repaired.
)
_FAILSAFE = re.compile(r"\(not specified\)|.*failsafe.*", re.IGNORECASE)


class SummaryLog:
    def __init__(self, path: str, gateway: LookupConnection, cache: Cache, name: str) -> None:
        self._path, self._gateway, self._cache, self._name = path, gateway, cache, name

    def begin_run(self, lookup: dict[str, object], reply: Reply | None, notes: list[str]) -> None:
        """Sends the former run, unless the gateway is silent. `lookup` is what this one is to say.

        It never fails, since that would cost the run its classes.
        """
        try:
            if reply:
                self.send(notes)
        except Failure as failure:
            notes.append(f"the last run was not reported: {failure}")
        try:
            size = os.path.getsize(self._path) if os.path.exists(self._path) else 0
            self._save({"offset": size, "time": time.time(), "lookup": lookup})
        except OSError as error:
            notes.append(f"this run will not be reported: {error}")

    def send(self, notes: list[str]) -> None:
        """The runs that have ended since the last lookup, each once."""
        try:
            self._send(notes)
        except OSError as error:
            raise Failure(str(error)) from None

    def _send(self, notes: list[str]) -> None:
        try:
            state = json.loads(self._cache.read(_FORM, self._name)[0])
            with open(self._path, "rb") as log:
                size = log.seek(0, os.SEEK_END)
                start = state["offset"] if state["offset"] <= size else 0  # It was rotated.
                state["offset"] = log.seek(max(start, size - _MOST_BYTES))
                lines = log.readlines()
        except FileNotFoundError:
            return
        lines = [line for line in lines if line.endswith(b"\n")]
        if whole := lines[state["offset"] > start :]:  # Skipping ahead may have cut the first.
            self._note_unreadable([line.decode(errors="replace") for line in whole], notes)
        for line in lines:
            run = _run(line.decode(errors="replace"), state)
            state["offset"] += len(line)
            failure = self._post(run) if run else None
            if not isinstance(failure, Unreachable):
                self._save(state)
            if failure:
                raise failure

    def _note_unreadable(self, lines: list[str], notes: list[str]) -> None:
        """Once, and again only after all new lines could be read."""
        unreadable = [line.strip() for line in lines if line.strip() and not _LINE.match(line)]
        if not unreadable:
            self._cache.drop(_UNREADABLE_FORM, self._name)
            return
        try:
            self._cache.read(_UNREADABLE_FORM, self._name)
        except OSError:
            notes.append(
                f"{self._path} has lines that cannot be read, so their runs are not reported; "
                f"the first is {unreadable[0][:200]!r}"
            )
            self._cache.write(_UNREADABLE_FORM, self._name, b"")

    def _post(self, run: dict[str, object]) -> Failure | None:
        path = f"/node/{quote(self._name)}/run"
        reply = self._gateway.request(path, "application/json", json.dumps(run).encode())
        kind = Unreachable if reply.status >= 500 else Refused
        return kind(describe_reply(self._gateway, reply)) if reply.status >= 300 else None

    def _save(self, state: dict[str, Any]) -> None:
        self._cache.write(_FORM, self._name, json.dumps(state).encode())


def _run(line: str, state: dict[str, Any]) -> dict[str, object] | None:
    """None for another policy's line, such as update.cf's. Takes the lookup out of `state`."""
    if not (found := _LINE.match(line)):
        return None
    start, end, version, _, repaired, failed = found.groups()
    run: dict[str, object] = {"duration": min(max(0, time.time() - int(start)), _LONGEST_SECONDS)}
    if "lookup" in state and int(start) <= state["time"] < int(end) + 1:
        if float(failed):
            run.update(status="failed", message=f"{failed}% of the promises were not repaired")
        else:
            run["status"] = "changed" if float(repaired) else "unchanged"
        return {**run, **state.pop("lookup")}
    if _FAILSAFE.fullmatch(version):
        message = "cf-agent ran its failsafe, or a policy with no version and no lookup"
        return {**run, "status": "failed", "message": message}
    return None
