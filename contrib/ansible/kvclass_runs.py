"""An Ansible callback that tells kvclass how each host's run went. See docs/runs.md."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote

from ansible import context
from ansible.module_utils.urls import open_url
from ansible.plugins.callback import CallbackBase

DOCUMENTATION = """
name: kvclass_runs
type: notification
short_description: Sends each host's run to kvclass
description: Takes the KVCLASS_* variables that kvclass-inventory takes.
"""

_LOOKUP_KEYS = ("revision", "store", "stale")
_CONNECTIONS = 8
_LONGEST_MESSAGE = 2000


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "notification"
    CALLBACK_NAME = "kvclass_runs"
    CALLBACK_NEEDS_ENABLED = True

    def __init__(self):
        super().__init__()
        self._began = time.monotonic()
        self._lookup = {}
        self._noop = False
        self._failures = {}
        self._outage = None

    def v2_playbook_on_play_start(self, play):
        group = play.get_variable_manager()._inventory.groups.get("kvclass_lookup")
        if group and not self._lookup:  # The first counts, if the inventory is refreshed.
            self._lookup = {key: group.vars[key] for key in _LOOKUP_KEYS if key in group.vars}
        self._noop = self._noop or bool(context.CLIARGS.get("check") or play.check_mode is True)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        if ignore_errors:
            return
        # Ansible 2.19 gave these their public names.
        host, task, outcome = (
            getattr(result, name if hasattr(result, name) else f"_{name}")
            for name in ("host", "task", "result")
        )
        self._failures[host.get_name()] = {
            "failed_class": [task._role.get_name()] if task._role else [],
            "message": f"{task.get_name()}: {outcome.get('msg', 'it failed')}"[:_LONGEST_MESSAGE],
        }

    def v2_runner_on_unreachable(self, result):
        self.v2_runner_on_failed(result)

    def v2_playbook_on_stats(self, stats):
        if not self._lookup:
            self._display.warning(
                "kvclass: runs need kvclass-inventory and KVCLASS_INVENTORY_RUNS=yes"
            )
            return
        runs = {host: self._run(host, stats.summarize(host)) for host in stats.processed}
        if _is_partial():
            runs = {host: run for host, run in runs.items() if run["status"] == "failed"}
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            faults = [fault for fault in pool.map(self._send, runs, runs.values()) if fault]
        if faults:
            self._display.warning(f"kvclass: {len(faults)} of the runs were not sent: {faults[0]}")

    def _run(self, host, counts):
        run = {**self._lookup, "noop": self._noop, "duration": time.monotonic() - self._began}
        if counts["failures"] or counts["unreachable"]:
            return {**run, "status": "failed", **self._failures.get(host, {})}
        return {**run, "status": "changed" if counts["changed"] else "unchanged"}

    def _send(self, host, run):
        """Gives what went wrong, if anything."""
        if self._outage:  # One timeout is enough for a whole fleet.
            return self._outage
        setting = os.environ.get
        url = (setting("KVCLASS_URL") or "http://127.0.0.1:8150").rstrip("/")
        try:
            file = setting("KVCLASS_TOKEN_FILE")
            token = setting("KVCLASS_TOKEN") or (file and Path(file).read_text().strip())
            authorization = {"Authorization": f"Bearer {token}"} if token else {}
            open_url(
                f"{url}/node/{quote(host, safe='')}/run",
                data=json.dumps(run),
                headers={"Content-Type": "application/json", **authorization},
                timeout=float(setting("KVCLASS_TIMEOUT") or 10),
                ca_path=setting("KVCLASS_CA"),
                client_cert=setting("KVCLASS_CERT"),
                client_key=setting("KVCLASS_KEY"),
                follow_redirects="none",
                use_proxy=False,
                use_netrc=False,
            ).close()
        except HTTPError as error:
            return f"{host}: {error.code} {error.read(500).decode(errors='replace')}"
        except OSError as error:
            self._outage = f"{url}: {error}"
        return self._outage


def _is_partial():
    """Whether tasks were left out, so that success does not show that all was applied."""
    given = context.CLIARGS
    has_tags = set(given.get("tags") or ["all"]) != {"all"}
    return has_tags or given.get("skip_tags") or given.get("start_at_task") or given.get("step")
