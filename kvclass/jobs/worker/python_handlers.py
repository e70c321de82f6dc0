"""Python handlers run in a process that stays, one for each version of a queue."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path

import orjson

from kvclass.jobs.task import Result
from kvclass.jobs.worker.processes import Kept, Limit, Stopped, describe_exit
from kvclass.jobs.worker.text import MOST_OUTPUT, Capture
from kvclass.model.values import Json

_CHILD = str(Path(__file__).with_name("python_child.py"))
_MOST_PROCESSES = 8


class _Interpreter:
    def __init__(self, folder: Path) -> None:
        self._reply = bytearray()
        self._printed = Capture(MOST_OUTPUT)
        self.process = Kept(
            [sys.executable, "-B", "-P", _CHILD, str(folder)],
            {},
            folder,
            self._reply.extend,
            lambda chunk: self._printed.add(chunk),
            grace=1,
            leave_children=False,
        )

    def run(self, name: str, entry: Mapping[str, Json], limit: Limit) -> Result:
        self._reply.clear()
        self._printed = Capture(MOST_OUTPUT)
        request = orjson.dumps([name, entry], option=orjson.OPT_APPEND_NEWLINE)
        self.process.streams.send(self.process.stdin.fileno(), request)
        try:
            self.process.wait(limit, self._has_replied)
        except Stopped as stopped:
            stopped.output = self._printed.text()
            raise
        if not self._has_replied():
            ending = describe_exit(self.process.returncode())
            return Result(False, f"its process {ending}", self._printed.text())
        passed, message, outputs = json.loads(self._reply)  # orjson would round large integers.
        return Result(passed, message, self._printed.text(), dict(outputs), outputs)

    def _has_replied(self) -> bool:
        return self._reply.endswith(b"\n")


class PythonHandlers:
    def __init__(self) -> None:
        self._by_folder: dict[Path, _Interpreter] = {}  # The one used last comes last.

    def run(self, folder: Path, name: str, entry: Mapping[str, Json], limit: Limit) -> Result:
        kept = self._by_folder.pop(folder, None)
        if kept and (kept.process.has_ended or not kept.process.is_running()):
            kept.process.close()
            kept = None
        if len(self._by_folder) >= _MOST_PROCESSES:
            self.forget(next(iter(self._by_folder)))
        self._by_folder[folder] = interpreter = kept or _Interpreter(folder)
        return interpreter.run(name, entry, limit)

    def forget(self, folder: Path) -> None:
        if interpreter := self._by_folder.pop(folder, None):
            interpreter.process.close()

    def close(self) -> None:
        for folder in list(self._by_folder):
            self.forget(folder)
