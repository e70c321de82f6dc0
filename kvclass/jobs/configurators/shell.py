"""Runs a command or a script. A host's values reach it as arguments or environment only."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module

import jinja2

from kvclass.errors import KvclassError
from kvclass.formats import json_reading, source
from kvclass.jobs.configurators import ansible_inventory, shell_guards, templates
from kvclass.jobs.configurators.handler import Handler, Input
from kvclass.jobs.configurators.shell_syntax import (
    ASSIGNMENT,
    INDIRECT,
    MARK,
    Command,
    Script,
    cut,
    number,
    variable,
)
from kvclass.jobs.task import Finished, HandlerError, Result, Task
from kvclass.model import values
from kvclass.model.values import Json

OPERATION_HOST = True
INPUTS = {
    "command": Input((str, list), rendered=False),
    "script": Input(str, rendered=False),
    "shell": Input(str, rendered=False),
    "env": Input(dict, rendered=False),
    "cwd": Input(str),
    "stdin": Input(),
    "success": Input((int, list), rendered=False),
    "connection": ansible_inventory.CONNECTION,
}

_SHELLS = {"sh": ["sh", "-ec"], "bash": ["bash", "-o", "pipefail", "-ec"]}
_BUILT_IN = {":", ".", "!", "cd", "command", "exec", "exit", "export", "set", "type", "umask"}


@dataclass
class _Plan:
    """What to run, with marks where the values go."""

    templates: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)  # Marks that a script takes from env.
    not_options: list[str] = field(default_factory=list)


def check(handler: Handler) -> list[str]:
    return list(_mistakes(handler))


def run(task: Task, handler: Handler) -> Result:
    inputs, names = handler.inputs, templates.context(task)
    plan = _plan(inputs)

    def fill(word: str) -> str:
        def value(mark: re.Match[str]) -> str:
            return templates.render_text(plan.templates[number(mark[0])], names, _where(inputs))

        return MARK.sub(value, word)

    argv = [fill(word) for word in plan.words]
    for word in plan.not_options:
        if (filled := fill(word.replace(INDIRECT, "$"))).startswith("-"):
            raise HandlerError(f"ssh would take the destination {filled!r} for an option")
    stated = inputs.get("env", {})
    env = {
        name: templates.render_text(value, names, f"inputs.env.{name}")
        for name, value in stated.items()
    } | {variable(mark): fill(mark) for mark in plan.variables}
    cwd, stdin = inputs.get("cwd"), inputs.get("stdin", "")
    stdin = stdin if isinstance(stdin, str) else values.text(stdin)
    if any("\0" in text for text in (*argv, *env.values(), cwd or "")):
        raise HandlerError("a value holds a NUL character, which only stdin can carry")
    if cwd == "":
        raise HandlerError("inputs.cwd is empty")

    # More people may read a job than its queue's files, so fixed settings are not shown.
    hidden = {name for name, value in stated.items() if not templates.is_template(value)}
    settings = [f"{name}={'...' if name in hidden else shlex.quote(env[name])}" for name in env]
    shown = " ".join([*settings, shlex.join(argv)])
    shown = f"cd {shlex.quote(cwd)} && {shown}" if cwd else shown
    host = handler.operation_host
    if task.job["dry_run"]:
        place = f" on {host}" if host else ""
        fed = f"with {len(stdin):,} characters on stdin\n" if stdin else ""
        message = f"would run{place}: {' '.join(shown.splitlines())}"
        return Result(True, message, f"{host or ''}$ {shown}\n{fed}")
    if host:
        ansible = import_module(f"{__package__}.ansible")
        finished = ansible.run_on_host(task, handler, host, argv, env, cwd, stdin)
    else:
        folder = task.folder / (cwd or "")
        if not folder.is_dir():
            raise HandlerError(f"inputs.cwd: there is no directory {cwd!r}")
        finished = task.run(argv, env=env, stdin=stdin, cwd=folder)
    return _result(finished, f"{host or ''}$ {shown}", _success(inputs))


def _result(finished: Finished, shown: str, success: list[int]) -> Result:
    stdout, stderr = finished.stdout.rstrip("\r\n"), finished.stderr.rstrip("\r\n")
    result: dict[str, Json] = {
        "returncode": finished.returncode,
        "stdout": stdout,
        "stderr": stderr,
    }
    try:
        result["json"] = json_reading.load(stdout)
    except (source.Mistake, KvclassError) as error:
        result["json"] = templates.missing(f"the command's stdout is not JSON: {error}")
    output = "".join(f"{part}\n" for part in (shown, stdout, stderr) if part)
    if finished.returncode in success:
        return Result(True, _last_line(stdout), output, result)
    code = finished.returncode
    ending = f"killed by signal {-code}" if code < 0 else f"exit status {code}"
    said = _last_line(stderr) or _last_line(stdout)
    return Result(False, f"{ending}: {said}" if said else ending, output, result)


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2][:200]


def _where(inputs: dict[str, Json]) -> str:
    return "inputs.script" if "script" in inputs else "the command"


def _success(inputs: dict[str, Json]) -> list[int]:
    codes = inputs.get("success", 0)
    return codes if isinstance(codes, list) else [codes]


def _plan(inputs: dict[str, Json]) -> _Plan:
    plan = _Plan()
    given = inputs["script" if "script" in inputs else "command"]
    if isinstance(given, list):
        plan.words = [cut(_word(item), plan.templates) for item in given]
        commands = [Command(plan.words)] if plan.words else []
    else:
        env = inputs.get("env", {})
        holding_values = [name for name in env if templates.is_template(env[name])]
        script = Script(cut(given, plan.templates), holding_values)
        commands = script.commands
        if "script" in inputs or "shell" in inputs or _needs_shell(script):
            plan.words = [*_SHELLS[inputs.get("shell", "sh").lower()], script.text.strip("\n")]
            plan.variables = script.marks
        elif commands:
            plan.words = commands[0].words
    if not plan.words or not (commands or plan.words[-1].strip()):
        raise HandlerError("it is empty")
    for command in commands:
        command.fed |= templates.is_template(inputs.get("stdin"))
        plan.not_options += shell_guards.check(command)
    return plan


def _needs_shell(script: Script) -> bool:
    programs = [command.words[0] for command in script.commands]
    special = any(word in _BUILT_IN or ASSIGNMENT.match(word) for word in programs)
    return script.needs_shell or special or len(programs) > 1


def _word(item: Json) -> str:
    if item is None or isinstance(item, list | dict):
        raise HandlerError(f"the argument {values.text(item)} must be text; quote it")
    return item if isinstance(item, str) else values.text(item)


def _mistakes(handler: Handler) -> Iterator[str]:
    inputs = handler.inputs
    # `on` or `no` in a list of arguments would reach the command as `true` or `false`.
    yield from (warning for warning in handler.warnings if "was read as" in warning)
    for name, value in inputs.get("env", {}).items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            yield f"inputs.env: {name!r} cannot be the name of a variable"
        if value is None:
            yield f'inputs.env.{name} has no value; write "" for an empty one'
        yield from templates.mistakes(value, f"inputs.env.{name}")
    if "connection" in inputs and handler.operation_host is None:
        yield "inputs.connection needs operation_host"
    yield from ansible_inventory.connection_mistakes(handler)
    if not _success(inputs) or any(type(code) is not int for code in _success(inputs)):
        yield "inputs.success must list exit statuses, such as [0, 1]"
    if ("command" in inputs) == ("script" in inputs):
        yield "Shell needs either inputs.command or inputs.script"
    elif inputs.get("shell", "sh").lower() not in _SHELLS:
        yield "inputs.shell must be sh or bash"
    elif "shell" in inputs and isinstance(inputs.get("command"), list):
        yield "inputs.shell cannot go with a list, which runs without a shell"
    else:
        try:
            for template in _plan(inputs).templates:
                yield from templates.mistakes(template, _where(inputs))
        except (HandlerError, jinja2.TemplateSyntaxError) as error:
            yield f"{_where(inputs)}: {error}"
