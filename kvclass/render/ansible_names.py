"""How stored names are spelled for Ansible, and which of them it must not get."""

import re
from collections.abc import Callable
from functools import lru_cache

from kvclass.model.values import Json
from kvclass.render.identifiers import is_address, word

_GROUP_NAME = re.compile(r"all|ungrouped|(class|group)_\w+")
_CONTROLLER = ("localhost", "127.0.0.1", "::1")
_SETTING = re.compile(r"_*ansible_")
# Playbooks take these for Ansible's own variables, functions and keywords, or for ours.
_RESERVED = re.compile(
    r"inventory_(dir|file|hostname|hostname_short)|group_names|groups|hostvars|vars|omit"
    r"|play_hosts|playbook_dir|role_(name|names|path|uuid)|environment"
    r"|lookup|query|q|now|undef|range|dict|lipsum|cycler|joiner|namespace"
    r"|[Tt]rue|[Ff]alse|[Nn]one|not|self"
    r"|kvclass_(classes|class_parameters|environment|omitted)|__ansible_\w*"
)


def _text_like(pattern: str) -> Callable[[Json], bool]:
    compiled = re.compile(pattern, re.ASCII)
    return lambda value: isinstance(value, str) and bool(compiled.fullmatch(value))


_is_port = _text_like(r"\d{1,5}")
_is_user = _text_like(r"\w[\w.@-]*")

# Many settings run a command or read a file on the controller, and each plugin adds its own.
# So only these pass, with values that can do neither.
_HARMLESS_SETTINGS: dict[str, Callable[[Json], bool]] = {
    "ansible_host": lambda value: isinstance(value, str) and is_address(value),
    "ansible_port": lambda value: _is_port(str(value)),
    "ansible_user": _is_user,
    "ansible_connection": _text_like(r"ssh|winrm|psrp"),
    "ansible_python_interpreter": _text_like(
        r"auto(_silent)?|/usr/(local/)?bin/python[\d.]*|/usr/libexec/platform-python"
    ),
}


@lru_cache(maxsize=16_384)
def group_name(kind: str, name: str) -> str:
    """`kind` is class or group. The prefix keeps the two apart, and both from `all`."""
    return f"{kind}_{word(name)}"


def host_fault(name: str) -> str | None:
    if not is_address(name):
        return "its name is not a host name or address"
    if name in _CONTROLLER:
        return "it would stand in for the controller"
    if _GROUP_NAME.fullmatch(name):
        return "it would stand in for the group of that name"
    return None


def variable_fault(variable: str) -> str | None:
    if variable[0].isdigit():
        return "a variable cannot start with a digit"
    return "the name is reserved" if _RESERVED.fullmatch(variable) else None


def is_setting(variable: str) -> bool:
    return bool(_SETTING.match(variable))


def is_harmless(setting: str, value: Json) -> bool:
    return setting in _HARMLESS_SETTINGS and _HARMLESS_SETTINGS[setting](value)
