"""Runs a playbook on the job's host, or one command on any host."""

import base64
import contextlib
import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from kvclass.formats import yaml_text
from kvclass.jobs.configurators import workspace
from kvclass.jobs.configurators.ansible_inventory import CONNECTION, connection_mistakes, inventory
from kvclass.jobs.configurators.handler import Handler, Input
from kvclass.jobs.task import Finished, HandlerError, Result, Task
from kvclass.model.values import Json
from kvclass.render.ansible import literal, omissions
from kvclass.render.ansible_names import is_setting

INPUTS = {
    "playbook": Input((list, dict, str), rendered=False),
    "tasks": Input((list, str), rendered=False),
    "connection": CONNECTION,
    "variables": Input(dict),
}
OTHER_INPUTS = Input()
OPERATION_HOST = True

_PLUGINS = Path(__file__).with_name("ansible_plugins")
_KEYS_OF_PLAYS = {"hosts", "tasks", "roles", "pre_tasks", "post_tasks"}
_IMPORTS = {"import_playbook", "ansible.builtin.import_playbook"}
_JOB_KEYS = ("host", "event", "queue", "job_id", "revision", "dry_run")
_ERROR = re.compile(r"^(?:ERROR!|\[ERROR\]:|ERROR:) *(.+)", re.M)
_ENVIRONMENT = {
    "ANSIBLE_GATHERING": "explicit",
    "ANSIBLE_INVENTORY_ENABLED": "yaml",
    "ANSIBLE_INVENTORY_UNPARSED_FAILED": "true",
    "ANSIBLE_RETRY_FILES_ENABLED": "false",
    "ANSIBLE_FORCE_COLOR": "false",
    "ANSIBLE_NOCOWS": "true",
}


class _PlaybookResult(NamedTuple):
    failure: str | None
    output: str
    summary: dict[str, Json]


def check(handler: Handler) -> list[str]:
    found = list(connection_mistakes(handler))
    given = [name for name in ("playbook", "tasks") if name in handler.inputs]
    if len(given) != 1:
        return [*found, "Ansible needs one of inputs.playbook and inputs.tasks"]
    steps = handler.inputs[given[0]]
    if not steps or (isinstance(steps, list) and not all(isinstance(s, dict) for s in steps)):
        found.append(f"inputs.{given[0]} must name a file, or list mappings")
    listed = handler.inputs.get("variables")
    names = [*handler.inputs, *(listed if isinstance(listed, dict) else ())]
    return found + _variable_mistakes(dict.fromkeys(names))


def files(handler: Handler) -> dict[str, str]:
    return workspace.paths_among(handler, "playbook", "tasks")


def run(task: Task, handler: Handler) -> Result:
    variables = workspace.variables(handler)
    if mistakes := _variable_mistakes(variables):
        raise HandlerError("; ".join(mistakes))
    job: Mapping[str, Json] = task.job
    variables["kvclass_job"] = {key: job[key] for key in _JOB_KEYS}
    root = workspace.copy_of_queue(task)
    playbook = _playbook(handler, root)
    played = _play(task, handler, handler.operation_host, root, playbook, variables)
    if played.failure:
        return Result(False, played.failure, played.output)
    ok, changed = played.summary["ok"], played.summary["changed"]
    message = f"{ok} ok, {changed} {'would change' if task.job['dry_run'] else 'changed'}"
    result = {"outputs": played.summary["outputs"], "changed": changed > 0}
    return Result(True, message, played.output, result)


def run_on_host(
    task: Task,
    handler: Handler,
    host: str,
    argv: Sequence[str],
    env: Mapping[str, str] | None = None,
    cwd: str | Path | None = None,
    stdin: str = "",
) -> Finished:
    """Raises HandlerError where the host cannot be reached, or the command cannot start."""
    order = {
        "argv": list(argv),
        "env": dict(env or {}),
        "cwd": str(cwd or ""),
        "stdin": stdin,
        "timeout": task.job["timeout"],
    }
    root = workspace.copy_of_queue(task)
    _install(root / "library", "kvclass_run.py")
    encoded = base64.b64encode(json.dumps(order).encode()).decode()
    tasks = [
        {"name": "Run the command", "kvclass_run": {"order": encoded}, "register": "kvclass_ran"},
        {"ansible.builtin.set_stats": {"data": {"outcome": "{{ kvclass_ran.outcome }}"}}},
    ]
    playbook = _write(root / "kvclass-playbook.yml", [{"hosts": "all", "tasks": tasks}])
    # Pipelining takes one exchange instead of four, and keeps the order off the host's disk.
    played = _play(task, handler, host, root, playbook, {}, {"ANSIBLE_PIPELINING": "true"})
    if played.failure or "outcome" not in played.summary["outputs"]:
        raise HandlerError(played.failure or f"Ansible did not run the command on {host}")
    outcome = json.loads(base64.b64decode(played.summary["outputs"]["outcome"]))
    if isinstance(outcome, str):
        raise HandlerError(f"cannot start {argv[0]} on {host}: {outcome}")
    return Finished(*outcome)


def _variable_mistakes(variables: dict[str, Json]) -> list[str]:
    found = []
    for name, value in variables.items():
        if is_setting(name):
            found.append(f"{name} belongs under inputs.connection")
        elif not (name.isidentifier() and name.isascii()) or name == "kvclass_job":
            found.append(f"{name!r} cannot be the name of a variable in Ansible")
        else:
            reasons = omissions({"attribute": {name: value}})
            found += (reason.replace("attribute", "variable", 1) for reason in reasons)
    return found


def _playbook(handler: Handler, root: Path) -> Path:
    """An inline one is put at the top of the queue, where it finds `roles` and `templates`."""
    key = "playbook" if "playbook" in handler.inputs else "tasks"
    steps = handler.inputs[key]
    if isinstance(steps, str):
        if workspace.is_inline(steps):
            path = root / "kvclass-inline.yml"
            path.write_text(steps, encoding="utf-8")
        else:
            path = workspace.find(root, steps)
        if key == "playbook":
            return path
        steps = [{"ansible.builtin.import_tasks": str(path)}]
    steps = [steps] if isinstance(steps, dict) else steps
    if key == "tasks" or not any(step.keys() & (_KEYS_OF_PLAYS | _IMPORTS) for step in steps):
        steps = [{"tasks": steps}]
    plays = [step if step.keys() & _IMPORTS else {"hosts": "all", **step} for step in steps]
    return _write(root / "kvclass-playbook.yml", plays)


def _write(path: Path, plays: Json) -> Path:
    path.write_text(yaml_text.dump(plays), encoding="utf-8")
    return path


def _install(folder: Path, plugin: str) -> None:
    folder.mkdir(exist_ok=True)
    shutil.copyfile(_PLUGINS / plugin, folder / plugin)


def _play(
    task: Task,
    handler: Handler,
    host: str | None,
    root: Path,
    playbook: Path,
    variables: dict[str, Json],
    env: Mapping[str, str] | None = None,
) -> _PlaybookResult:
    own = workspace.new_folder(task)
    hosts, extra, summary = own / "hosts.json", own / "variables.json", own / "summary.json"
    hosts.write_text(json.dumps(inventory(task, handler, host)))
    extra.write_text(json.dumps(literal(variables)))
    _install(playbook.parent / "callback_plugins", "kvclass_summary.py")
    command = ["ansible-playbook", "--inventory", str(hosts), "--extra-vars", f"@{extra}"]
    command += ["--check", "--diff"] if task.job["dry_run"] else []
    with _own_connections() as sockets:
        places = {
            "KVCLASS_SUMMARY": str(summary),
            "ANSIBLE_LOCAL_TEMP": str(own / "tmp"),
            "ANSIBLE_SSH_CONTROL_PATH_DIR": sockets,
        }
        finished = task.run(
            [*command, str(playbook)], env={**_ENVIRONMENT, **places, **(env or {})}, cwd=root
        )
    told = json.loads(summary.read_bytes()) if summary.exists() else {}
    return _PlaybookResult(_failure(finished, told), workspace.printed(finished), told)


def _failure(finished: Finished, summary: dict[str, Json]) -> str | None:
    if finished.returncode or not summary:
        error = _ERROR.search(finished.stderr)
        cause = summary.get("failure") or (error and error[1])
        return " ".join(cause.split()) if cause else "ansible-playbook did not finish"
    # Ansible exits with 0 here.
    return None if summary["matched"] else "no play matched the host; write `hosts: all`"


@contextlib.contextmanager
def _own_connections() -> Iterator[str]:
    """A shared SSH connection would lend one handler another's login, and die at its timeout."""
    # Not in the scratch folder: a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="kvssh", dir="/tmp") as folder:
        try:
            yield folder
        finally:
            for socket in list(Path(folder).iterdir()):
                command = ["ssh", "-F", "/dev/null", "-S", str(socket), "-O", "exit", "host"]
                with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                    subprocess.run(command, input=b"", capture_output=True, timeout=5, check=False)
