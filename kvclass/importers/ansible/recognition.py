"""Tells an inventory from the other files of a repository."""

import re
from pathlib import Path

from kvclass.formats import source

_USUAL_NAMES = ("hosts", "inventory")
_USUAL_SUFFIXES = ("", ".ini", ".yml", ".yaml")
# A section of hosts, unlike one of a settings file, does not start with `key =`.
_INI = re.compile(
    r"^\[[^\s\[\]:\"{},]+(?:(:vars)|:children)?\][ \t]*(?:[#;].*)?\r?\n"
    r"\s*+(?(1)|(?![\w.-]++[ \t]*=))[\w#;\[]",
    re.M,
)
# A group at the top, one of whose own keys is `hosts` or `children`.
_YAML = re.compile(
    r"^[^\s#-][^\n]*:[ \t]*(?:#.*)?\r?\n(?:[ \t]*+(?:#.*)?\r?\n)*+"
    r"(?=( ++))(?:\1vars:.*\n(?:\1 .*\n|[ \t]*+(?:#.*)?\r?\n)*+)?\1(?:hosts|children):",
    re.M,
)
# The same on one line, or as JSON.
_FLOW = re.compile(r"""^(?:\{\s*+)?[\w"'.-]++: *+\{\s*+["']?(?:hosts|children)["']?: *+\{""", re.M)
_HOST_LINE = re.compile(r"\w[\w.:\[\]-]*+(?<!:)(?:[ \t]++(?:\w++=|#).*)?")
_OUR_KEY = re.compile(r"^(node_id|kind|parent|class|classes|attribute|parameters):", re.M)
_OUR_ID = re.compile(r'"(?:node|class|attribute)_id"')
_NEIGHBOUR = re.compile(
    r"(?:(?:un)?licen[cs]e|copying|copyright|notice|readme|changelog|changes|authors|contributing"
    r"|contributors|codeowners|maintainers|todo|version)(?:[._-].*)?"
    r"|(?:gnu)?makefile|(?:vagrant|jenkins|docker|container|pip|gem|rake|just)file(?:\..*)?"
    r"|(?:requirements|galaxy)\.ya?ml|pyproject\.toml|tox\.ini|.*\.lock",
    re.I,
)
_PLAY = re.compile(r"^(?:- | {2})(?:hosts|(?:ansible\.builtin\.)?import_playbook):", re.M)
_STARTS_AS_LIST = re.compile(r"(?:[ \t]*+(?:#.*|---)?\r?\n)*+- ")
_HEAD_BYTES = 256 * 1024


def holds_inventory(folder: Path) -> bool:
    return any(
        is_inventory(file)
        for file in folder.iterdir()
        if file.stem in _USUAL_NAMES or file.suffix in _USUAL_SUFFIXES
    )


def is_inventory(file: Path) -> bool:
    if file.suffix.lower() in (".jsonl", ".cfg", ".csv", ".pp"):
        return False
    text = _head(file)
    if _OUR_KEY.search(text) or _OUR_ID.search(text):
        return False
    if _FLOW.search(text):
        return True
    if file.suffix.lower() == ".json":
        return False
    return bool(_INI.search(text) or _YAML.search(text)) or _is_list_of_hosts(file, text)


def is_neighbour(file: Path) -> bool:
    """A file that repositories have beside an inventory, and that Ansible would try as one."""
    if _NEIGHBOUR.fullmatch(file.name):
        return not is_inventory(file)
    text = _head(file)
    return bool(_STARTS_AS_LIST.match(text) and _PLAY.search(text))


def is_roles_folder(folder: Path) -> bool:
    return folder.name == "roles" and any(folder.glob("*/tasks"))


def _is_list_of_hosts(file: Path, text: str) -> bool:
    """Without a section, only its name tells it from any other list of words."""
    if file.name.removesuffix(".ini") not in _USUAL_NAMES:
        return False
    lines = [line for line in map(str.strip, text.splitlines()) if line and line[0] not in "#;"]
    return bool(lines) and all(map(_HOST_LINE.fullmatch, lines))


def _head(file: Path) -> str:
    try:
        if not file.is_file():
            return ""
        with file.open("rb") as opened:
            head = opened.read(_HEAD_BYTES)
        # A cut may fall inside a character.
        return source.decode(head) if len(head) < _HEAD_BYTES else head.decode(errors="ignore")
    except (OSError, source.Mistake):
        return ""
