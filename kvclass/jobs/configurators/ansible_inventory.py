"""The inventory of one host that a handler's playbook runs on."""

import json
from collections.abc import Iterator

from kvclass.jobs.configurators import templates
from kvclass.jobs.configurators.handler import Handler, Input
from kvclass.jobs.configurators.reading import read_handler
from kvclass.jobs.task import HandlerError, Task
from kvclass.model import names
from kvclass.model.nodes import Entry
from kvclass.model.values import Json
from kvclass.render import ansible
from kvclass.render.ansible_names import host_fault, is_harmless
from kvclass.render.identifiers import is_address

# Rendered here, where it is known which settings hold a host's values.
CONNECTION = Input((dict, str), rendered=False)

_PASSWORDS = ("ansible_password", "ansible_become_password")
_MAY_BE_TEMPLATES = (
    *("host", "port", "user", "connection", "python_interpreter"),
    *("password", "become_password"),
)
_STAND_IN = "operation-host"


def inventory(task: Task, handler: Handler, host: str | None) -> Json:
    """For Ansible's YAML plugin. Without `host`, it is the job's."""
    entry, settings = _target(task, host)
    name = entry["node_id"]
    listed = json.loads(b"".join(ansible.inventory([ansible.Host(entry, entry["parent"])])))
    variables = listed.pop("_meta")["hostvars"][name] | settings | _connection(task, handler)
    groups = {group: {"hosts": {name: None}} for group in listed}
    return groups | {"all": {"hosts": {name: variables}}}


def connection_mistakes(handler: Handler) -> Iterator[str]:
    for name, value in _settings(handler).items():
        short = name.removeprefix("ansible_")
        where = f"inputs.connection.{short}"
        if not name.isidentifier():
            yield f"{where}: this is not the name of a setting"
        elif isinstance(value, dict | list) or value is None:
            yield f"{where} must be text, a number, true or false"
        elif templates.is_template(value) and short not in _MAY_BE_TEMPLATES:
            yield (
                f"{where} cannot be a template, as a host's value there could run code on the "
                f"worker; these can: {', '.join(_MAY_BE_TEMPLATES)}"
            )
        elif templates.is_template(value):
            yield from templates.mistakes(value, where)


def _target(task: Task, host: str | None) -> tuple[Entry, dict[str, Json]]:
    bare: Entry = {"node_id": _STAND_IN, "parent": [], "class": [], "attribute": {}}
    own = task.job["host"]
    if host == "localhost" == _written_host(task):
        return bare, {"ansible_connection": "local"}
    if host is None or (names.fold(host) == own and not host_fault(own)):
        if fault := host_fault(own):
            raise HandlerError(f"Ansible cannot take the host {own!r}: {fault}")
        return {**bare, **(task.job["after"] or task.job["before"] or {}), "node_id": own}, {}
    if not is_address(host):
        raise HandlerError(f"operation_host: {host!r:.80} is not a host name or address")
    if host_fault(host):  # Under its own name, it would be taken for the worker or for a group.
        return bare, {"ansible_host": host}
    return {**bare, "node_id": host}, {}


def _written_host(task: Task) -> str | None:
    """Only the handler's author may choose the worker itself, and never a host's value."""
    return read_handler((task.folder / task.name).read_bytes()).operation_host


def _settings(handler: Handler) -> dict[str, Json]:
    given = handler.inputs.get("connection", {})
    if isinstance(given, str):
        given = {"connection": given}
    return {
        "ansible_" + name.lower().replace("-", "_").removeprefix("ansible_"): value
        for name, value in given.items()
    }


def _connection(task: Task, handler: Handler) -> dict[str, Json]:
    if mistake := next(connection_mistakes(handler), None):
        raise HandlerError(mistake)
    settings = _settings(handler)
    for name, value in settings.items():
        if templates.is_template(value):
            where = f"inputs.connection.{name.removeprefix('ansible_')}"
            value = templates.render_text(value, templates.context(task), where)
            if name not in _PASSWORDS and not is_harmless(name, value):
                raise HandlerError(f"{where}: a template may not set it to {value!r:.80}")
        settings[name] = ansible.literal(value)
    return settings
