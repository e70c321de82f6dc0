"""The agent's three duties: to report, to keep the cache current, and to run --on-change."""

from __future__ import annotations

import json
import random
import threading
import time
from argparse import Namespace

from kvclass.host import class_rules
from kvclass.host.agent import answers, membership
from kvclass.host.agent.commands import Commands
from kvclass.host.agent.gathering import gather
from kvclass.host.agent.log import log
from kvclass.host.agent.runs import reported
from kvclass.host.agent.state import State
from kvclass.host.transport import quote

_UNFINISHED = "unfinished"  # Equals no digest, so the command is due whatever comes next.


class Duties:
    def __init__(self, settings: Namespace) -> None:
        self.settings = settings
        self.state = State(settings.state_dir, settings.name)
        self.commands = Commands()
        self.current = answers.UNCLASSIFIED
        self._lookup: dict[str, object] = {}
        self.refreshed = threading.Event()
        self._refreshing = threading.Lock()  # Or an older answer could overwrite a newer one.

    def report(self) -> None:
        settings = self.settings
        if self.state.applied is None:
            self.refresh()  # What the host had before is no change; what its facts bring is one.
        facts = gather(settings, self.commands)
        reply = settings.api.call("PUT", f"/node/{quote(settings.name)}/facts", facts)
        for warning in json.loads(reply).get("warning", ()):
            log(warning)
        if settings.rules and isinstance(facts, dict):
            wanted = class_rules.classes_for(class_rules.load(settings.rules), facts)
            membership.reconcile(settings.api, settings.name, wanted, self.state)

    def refresh(self) -> None:
        with self._refreshing:
            self.current, self._lookup = answers.refresh(self.settings)
            if self.state.applied is None:
                self.state.set_applied(self.current)
        self.refreshed.set()

    def apply(self) -> None:
        if not self._is_due():
            return
        time.sleep(random.uniform(0, self.settings.splay))
        with self._refreshing:
            if not self._is_due():
                return
            digest, lookup = self.current, self._lookup
        self.state.set_applied(_UNFINISHED)
        log("the classification changed; running --on-change")
        shell = ["/bin/sh", "-c", self.settings.on_change]
        with reported(self.settings, lookup):
            self.commands.run("--on-change", shell, self.settings.on_change_timeout)
        self.state.set_applied(digest)

    def _is_due(self) -> bool:
        nothing_new = (self.state.applied, answers.UNCLASSIFIED)
        return bool(self.settings.on_change) and self.current not in nothing_new
