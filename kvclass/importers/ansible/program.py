"""Asks `ansible-inventory` for a staged inventory, and reads its complaints."""

import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

from kvclass.importers.ansible.command import PROGRAM, SECONDS, clean_environment, run_command
from kvclass.importers.ansible.staging import Stage
from kvclass.importers.reading import Site
from kvclass.model.nodes import Document
from kvclass.model.values import Json

_PLACES = ("HOME", "LOCAL_TEMP", "INVENTORY_PLUGINS", "VARS_PLUGINS", "COLLECTIONS_PATH")
_MESSAGE_START = re.compile(r"^(?:\[WARNING\]:|\[ERROR\]:|ERROR!)", re.M)
# With these, nothing was left out. Every other warning is an error.
_HARMLESS = re.compile(
    r"Found both group and host with same name|Could not sort JSON output"
    r"|Found variable using reserved name"
)
_ONLY_FOLLOWS = re.compile(r"Unable to parse \S+ as an inventory|No inventory was parsed")
_INI_ON_YAML = re.compile(
    r"Failed to parse (\S+\.yml with ini plugin|inventory with 'ini' plugin.* Origin: \S+\.yml\b)"
)
_PREAMBLE = re.compile(
    r"(\* )?Failed to parse \S+ with '?\w+'? plugin: (\S+:\d+: |Failed to parse inventory: )?"
)
_REPETITION = re.compile(r" (The error appears to be in|Failed to parse inventory with|Origin:) ")
# Since 2.19, these come without a line.
_CULPRIT = re.compile(r"(?:assignment, got: |Expected key=value, got: |for the tag ')([^\s']+)")
_LINE = re.compile(r"(?:\.hosts:|\.yml:|\bline (?=\d+,))(\d+)")


def ask(stage: Stage, settings: dict[str, str], site: Site) -> tuple[Document, Document] | None:
    """The inventory as it is declared, and as each host gets it."""
    first = stage.inventories[0][0]
    if not (program := shutil.which(PROGRAM)):
        site.errors.append(f"{first}:1: {PROGRAM} is needed to read it; install ansible-core")
        return None
    # Ansible also reads group_vars in the folder that it runs in.
    (empty := stage.root / "empty").mkdir()
    (config := stage.root / "ansible.cfg").touch()
    environment = clean_environment() | {f"ANSIBLE_{name}": str(empty) for name in _PLACES}
    environment |= {"ANSIBLE_CONFIG": str(config), **settings}
    command = [os.path.abspath(program), "--list", *(f"--inventory={s}" for s in stage.sources)]
    try:
        with ThreadPoolExecutor() as pool:
            commands = ([*command, "--export"], command)
            runs = list(pool.map(lambda line: run_command(line, environment, str(empty)), commands))
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = getattr(error, "strerror", None) or f"no answer in {SECONDS} s"
        site.errors.append(f"{first}:1: {PROGRAM} failed: {cause}")
        return None
    if errors := [error for run in runs for error in _complaints(run, stage)]:
        site.errors += dict.fromkeys(errors)
        return None
    try:
        declared, resolved = (json.loads(run.stdout, object_hook=_plain) for run in runs)
    except (ValueError, RecursionError) as error:
        site.errors.append(f"{first}:1: the answer of {PROGRAM} cannot be read: {error}")
        return None
    return declared, resolved


def _plain(mapping: Document) -> Json:
    """All stored text is plain, so `!unsafe` needs no mark. Ansible does not always sort keys."""
    if mapping.keys() == {"__ansible_unsafe"}:
        return mapping["__ansible_unsafe"]
    return dict(sorted(mapping.items()))


def _complaints(run: subprocess.CompletedProcess[bytes], stage: Stage) -> list[str]:
    said = _MESSAGE_START.split(run.stderr.decode(errors="replace"))
    if not run.returncode:
        del said[0]  # What a library printed; Ansible's own messages are marked.
    # Ansible wraps its lines, also after a hyphen in a path.
    messages = [" ".join(re.sub(r"(?<=\w-)\n", "", message).split()) for message in said]
    messages = [message for message in messages if message and not _HARMLESS.match(message)]
    causes = [m for m in messages if not _ONLY_FOLLOWS.match(m) and not _INI_ON_YAML.search(m)]
    if run.returncode and not messages:
        messages = [f"{PROGRAM} exited with {run.returncode}"]
    return [_located(message, stage) for message in causes or messages]


def _located(message: str, stage: Stage) -> str:
    """`FILE:LINE: cause`, in terms of the user's files."""
    copies = sorted((copy for copy in stage.originals if copy in message), key=len, reverse=True)
    file = stage.originals[copies[0]] if copies else stage.inventories[0][0]
    found = _LINE.search(message) if copies else None
    line = max(int(found[1]) - stage.added_lines.get(file, 0), 1) if found else 1
    if not found and (mention := _mention(message, stage, file if copies else None)):
        file, line = mention
    elif not found and (culprit := _CULPRIT.search(message)):
        line = _line_with(culprit[1], stage, file)
    message = _REPETITION.split(_PREAMBLE.sub("", message))[0]
    message = message.rpartition("Syntax Error while loading YAML. ")[2]
    message = re.sub(r"While constructing a mapping from .*?, found", "in this mapping is", message)
    for copy in copies:
        message = message.replace(copy, stage.originals[copy])
    return f"{file}:{line}: Ansible says: {message}"


def _line_with(word: str, stage: Stage, file: str) -> int:
    text = next((scan.text for name, scan in stage.inventories if name == file), "")
    found = re.search(rf"^[^#;\n]*?(?<!\S){re.escape(word)}(?!\S)", text, re.M)
    return text.count("\n", 0, found.end()) + 1 - stage.added_lines.get(file, 0) if found else 1


def _mention(message: str, stage: Stage, file: str | None) -> tuple[str, int] | None:
    """Where the group or host stands that a message names."""
    named = re.findall(r"""[('"]([^\s()'"]+)[)'"]""", message)
    return next(
        (
            (name, line)
            for name, scan in stage.inventories
            for _, subject, line in scan.names
            if subject in named and file in (None, name)
        ),
        None,
    )
