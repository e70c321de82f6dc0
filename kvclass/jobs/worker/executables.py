"""Any program as a handler: JSON on stdin, and a verdict on stdout."""

import re
from collections.abc import Mapping

from kvclass.jobs.task import HandlerError, Result, Task
from kvclass.jobs.worker.processes import describe_exit
from kvclass.model import values
from kvclass.model.values import Json

_VERDICT = re.compile(r"^(PASSED|FAILED)(?::(.*)|\r?)$", re.MULTILINE)


def run_executable(task: Task, entry: Mapping[str, Json]) -> Result:
    path = task.folder / task.name
    if not path.stat().st_mode & 0o100:
        raise HandlerError(f"{task.name} is not executable, nor a .py or .yaml file")
    try:
        finished = task.run([str(path)], stdin=values.text(entry) + "\n")
    except HandlerError as error:
        if not str(error).startswith("cannot start"):
            raise
        with path.open("rb") as file:
            first = file.readline(200).decode(errors="replace").removesuffix("\n")
        raise HandlerError(
            f"cannot start {task.name}: {str(error).rpartition(': ')[2]}; its first line, "
            f"{first!r}, must be #! and a program that this worker has"
        ) from None
    output = finished.stdout + finished.stderr
    verdicts = _VERDICT.findall(finished.stdout)
    if failures := [message for word, message in verdicts if word == "FAILED"]:
        return Result(False, failures[-1].strip(), output)
    if finished.returncode:
        return Result(False, describe_exit(finished.returncode), output)
    if not verdicts:
        return Result(False, "printed neither PASSED:message nor FAILED:message", output)
    return Result(True, verdicts[-1][1].strip(), output)
