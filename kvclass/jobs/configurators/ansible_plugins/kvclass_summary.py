# mypy: ignore-errors
"""A callback that writes how the run went to the file $KVCLASS_SUMMARY, as JSON."""

import json
import os

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "kvclass_summary"
    CALLBACK_NEEDS_ENABLED = False

    matched = 0
    failure = ""

    def v2_playbook_on_play_start(self, play):
        self.matched += 1

    def v2_playbook_on_no_hosts_matched(self):
        self.matched -= 1

    def v2_runner_on_failed(self, result, ignore_errors=False):
        if not ignore_errors:
            self.failure = f"{result.task_name}: {_cause(result)}"

    def v2_runner_on_unreachable(self, result):
        self.failure = f"{result._host.get_name()} is unreachable: {_cause(result)}"

    def v2_playbook_on_stats(self, stats):
        outputs = {}
        for found in stats.custom.values():
            outputs.update(found)
        summary = {
            "matched": self.matched > 0,
            "failure": self.failure,
            "ok": sum(stats.ok.values()),
            "changed": sum(stats.changed.values()),
            "outputs": outputs,
        }
        with open(os.environ["KVCLASS_SUMMARY"], "w") as file:
            json.dump(summary, file, default=str)


def _cause(result):
    return result._result.get("msg") or "it failed"
