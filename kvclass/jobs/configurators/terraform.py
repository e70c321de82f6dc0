"""Applies a configuration for a host with OpenTofu or Terraform, and destroys it on leave."""

import json
import re
import shutil
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from kvclass.jobs.configurators import templates, workspace
from kvclass.jobs.configurators.handler import Handler, Input
from kvclass.jobs.configurators.terraform_state import GRACE_SECONDS, State, checked_out
from kvclass.jobs.task import HandlerError, Result, Task
from kvclass.model.values import Json

# Variables are rendered here: a host that has left may have lost the attributes that they use.
INPUTS = {
    "main": Input((str, dict), required=True, rendered=False),
    "state": Input(str),
    "variables": Input((dict, str), rendered=False),
}
OTHER_INPUTS = Input(rendered=False)

_SOURCES = (".tf", ".tofu", ".tf.json", ".tofu.json")
_PLAN_HAS_CHANGES = 2
_ERROR = re.compile(r"^Error: (.+)", re.M)
_SUMMARY = re.compile(r"^(?:Apply complete!|Destroy complete!|Plan:|No changes\.).*", re.M)
_COUNTS = re.compile(r"[1-9]")
_BLOCK = re.compile(r'^\s*(?:terraform\s*\{\s*)?(backend|cloud|output)\b\s*"?([\w-]*)"?\s*\{', re.M)


def check(handler: Handler) -> list[str]:
    found = [] if handler.inputs["main"] else ["inputs.main is empty"]
    for name, value in _variable_inputs(handler).items():
        found += templates.mistakes(value, f"inputs.{name}")
    return found


def files(handler: Handler) -> dict[str, str]:
    return workspace.paths_among(handler, "main")


def run(task: Task, handler: Handler) -> Result:
    name = handler.inputs.get("state") or task.name
    used = _states_used(task.job["job_id"], task.job["lease"])
    if name in used:
        raise HandlerError(
            f"this job has used the state {name!r} already, and a second use would undo the "
            "first; give each its own inputs.state"
        )
    used.add(name)
    folder = _configuration(task, handler.inputs["main"])
    blocks = _blocks(folder)
    if any(kind != "output" for kind, _ in blocks):
        raise HandlerError("the gateway keeps each host's state; remove the backend or cloud block")
    with checked_out(task, name) as state:
        tool = _Tool(task, folder, state)
        # Null, so that the attributes written from them are removed.
        gone = dict.fromkeys([*state.outputs(), *(label for _, label in blocks)])
        try:
            changed = _converge(task, handler, tool, state)
        except HandlerError as error:
            return Result(False, str(error), state.note + tool.output)
        result: dict[str, Json] = {"changed": changed}
        if task.job["event"] == "leave":
            result["outputs"] = gone
        elif not task.job["dry_run"]:
            result["outputs"] = state.outputs()
        return Result(True, tool.summary, state.note + tool.output, result)


class _Tool:
    def __init__(self, task: Task, folder: Path, state: State) -> None:
        self._task, self._folder, self._state = task, folder, state
        self._own = workspace.new_folder(task)
        self._variables = self._own / "inputs.tfvars.json"
        self.output = self.summary = ""

    def prepare(self, variables: dict[str, Json]) -> None:
        # In this file, unlike a .tfvars or a .tf.json, `${x}` is plain text.
        self._variables.write_text(json.dumps(variables))
        backend = 'terraform {\n  backend "local" {}\n}\n'
        (self._folder / "zz_kvclass_override.tf").write_text(backend)
        self._run("init", f"-backend-config=path={self._state.path}")
        self.output = ""  # A page of advice for people at a terminal.

    def change(self, command: str, *options: str) -> int:
        return self._run(command, f"-var-file={self._variables}", *options)

    def _run(self, command: str, *options: str) -> int:
        program = next(filter(shutil.which, ("tofu", "terraform")), None)
        if not program:
            raise HandlerError("neither tofu nor terraform is on the worker's PATH")
        env = {
            "CHECKPOINT_DISABLE": "1",
            "TF_IN_AUTOMATION": "1",
            "TF_WORKSPACE": "default",  # Any other would keep its state somewhere else.
            "TF_DATA_DIR": str(self._own / "data"),
        }
        words = [program, command, "-input=false", "-no-color", *options]
        finished = self._task.run(
            words, env=env, cwd=self._folder, grace=GRACE_SECONDS, hold=[self._state.lock]
        )
        self.output += workspace.printed(finished)
        if finished.returncode not in ((0, _PLAN_HAS_CHANGES) if command == "plan" else (0,)):
            causes = "; ".join(dict.fromkeys(_ERROR.findall(finished.stderr)))
            raise HandlerError(f"{program} {command} failed: {causes or 'see its output'}")
        self.summary = (_SUMMARY.findall(finished.stdout) or ["Only outputs would change."])[-1]
        return finished.returncode


def _converge(task: Task, handler: Handler, tool: _Tool, state: State) -> bool:
    """Says whether anything changed, or would."""
    leaving = task.job["event"] == "leave"
    if leaving and not state.exists:
        tool.summary = "Nothing to destroy: the host has no state."
        return False
    destroy = ["-destroy"] if leaving else []
    if task.job["dry_run"]:
        tool.prepare(_variables(task, handler))
        return tool.change("plan", "-detailed-exitcode", *destroy) == _PLAN_HAS_CHANGES
    with state.applying():
        tool.prepare(_variables(task, handler))
        tool.change("apply", "-auto-approve", *destroy)
    if leaving:
        state.delete()
    return bool(_COUNTS.search(tool.summary))


@lru_cache(maxsize=256)
def _states_used(job_id: str, lease: str) -> set[str]:
    return set()


def _variable_inputs(handler: Handler) -> dict[str, Json]:
    return {name: value for name, value in handler.inputs.items() if name not in ("main", "state")}


def _variables(task: Task, handler: Handler) -> dict[str, Json]:
    names = templates.context(task)
    if task.job["event"] == "leave" and (before := task.job["before"]):
        names |= {"entry": before, "attribute": before["attribute"]}
        names |= dict.fromkeys(("class", "classes"), before["class"])
    inputs = templates.render(_variable_inputs(handler), names, "inputs")
    if mistake := Input(dict).mistake("variables", inputs.get("variables", {})):
        raise HandlerError(mistake)
    return workspace.variables(replace(handler, inputs=inputs))


def _configuration(task: Task, main: Json) -> Path:
    """The root module, within a copy of the queue, so that paths to its other files hold."""
    root = workspace.copy_of_queue(task)
    if isinstance(main, dict):
        path, data = root / "main.tf.json", json.dumps(main).encode()
    elif workspace.is_inline(main):
        path, data = root / "main.tf", main.encode()
    elif (path := workspace.find(root, main)).is_file() and path.name.endswith(_SOURCES):
        data = path.read_bytes()
    elif path.is_dir() and _sources(path):
        return path
    else:  # Applied, an empty configuration would destroy all that the host has.
        raise HandlerError(f"inputs.main: {main!r} is no .tf file, nor a folder that has one")
    for other in _sources(path.parent):
        other.unlink()
    path.write_bytes(data)
    return path.parent


def _sources(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.name.endswith(_SOURCES) and path.is_file()]


def _blocks(folder: Path) -> list[tuple[str, str]]:
    """The kind and label of each backend, cloud and output block."""
    found: list[tuple[str, str]] = []
    for path in _sources(folder):
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if path.suffix != ".json":
            # An output has a label and a cloud has none; the reverse are a provider's own blocks.
            found += (
                pair for pair in _BLOCK.findall(text) if (pair[0] == "cloud") != bool(pair[1])
            )
            continue
        try:
            document = json.loads(text)
            found += (("output", label) for label in {**document.get("output", {})})
            found += ((kind, "") for kind in ("backend", "cloud") if kind in document["terraform"])
        except (ValueError, AttributeError, KeyError, TypeError):
            continue  # The tool says better what is wrong.
    return found
