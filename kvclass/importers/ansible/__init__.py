"""Ansible inventories, as `ansible-inventory` reads them. See docs/migration/ansible.md."""

import re
import tempfile
from pathlib import Path

from kvclass.formats import source
from kvclass.importers.ansible import config, nodes, program
from kvclass.importers.ansible.staging import VARS_FOLDERS, Stage
from kvclass.importers.reading import Request, Site

_USUAL_NAMES = ("hosts", "inventory")
_INI = re.compile(r"^\[[^\s\[\]:\"{},]+(:children|:vars)?\][ \t]*([#;].*)?\r?\n\s*[\w#;\[]", re.M)
# A group at the top, one of whose own keys is `hosts` or `children`.
_YAML = re.compile(
    r"^[^\s#-][^\n]*:[ \t]*(?:#.*)?\r?\n(?:[ \t]*+(?:#.*)?\r?\n)*+"
    r"(?=( ++))(?:\1vars:.*\n(?:\1 .*\n|[ \t]*+(?:#.*)?\r?\n)*+)?\1(?:hosts|children):",
    re.M,
)
_OUR_KEY = re.compile(r"^(node_id|kind|parent|class|classes|attribute|parameters):", re.M)
_HEAD_BYTES = 256 * 1024


def read(request: Request) -> Site:
    site = Site()
    hash_behaviour = config.hash_behaviour(request.paths, site)
    with tempfile.TemporaryDirectory(prefix="kvclass-ansible-") as folder:
        stage = Stage(Path(folder), site)
        for path in request.paths:
            stage.add(path)
        # Even after a mistake, so that those which only Ansible finds are listed with it.
        answers = program.ask(stage, hash_behaviour, site) if stage.inventories else None
    if answers:
        nodes.add_nodes(*answers, stage, site)
    else:
        site.errors += (error for file in stage.vars_files for error in file.findings.errors)
    if not site.expected and not site.errors:
        given = ", ".join(map(str, request.paths))
        site.errors.append(f"{given}:1: there are no hosts in this inventory")
    return site


def recognises(path: Path) -> bool:
    try:
        if not path.is_dir():
            return _is_inventory(path)
        return any((path / name).is_dir() for name in VARS_FOLDERS) or any(
            _is_inventory(file)
            for file in path.iterdir()
            if file.stem in _USUAL_NAMES or file.suffix == ".ini"
        )
    except (OSError, source.Mistake):
        return False


def _is_inventory(file: Path) -> bool:
    if not file.is_file() or file.suffix.lower() in (".json", ".jsonl", ".cfg", ".csv", ".pp"):
        return False
    with file.open("rb") as opened:
        head = opened.read(_HEAD_BYTES)
    # A cut may fall inside a character.
    text = source.decode(head) if len(head) < _HEAD_BYTES else head.decode(errors="ignore")
    return bool(_INI.search(text) or _YAML.search(text)) and not _OUR_KEY.search(text)
