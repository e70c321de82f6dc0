"""Reads the classes and type aliases of a Puppet environment, with Puppet's own parser."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from kvclass.errors import Invalid, Mistakes
from kvclass.model.nodes import Document

_SCRIPT = Path(__file__).with_name("read_code.rb")
_PUPPETS_RUBY = "/opt/puppetlabs/puppet/bin/ruby"
# Puppet Strings: `@param [Type] name text` or `@param name [Type] text`.
_PARAMETER = re.compile(r"@param\s+(?:\[.*?\]\s+)?\$?(\w+):?(?:[ \t]+\[.*?\](?!\S))?(.*)", re.S)
_LONGEST_DESCRIPTION = 1000


class UnreadableCode(Mistakes):
    ending = "in the Puppet code"


class Read(NamedTuple):
    document: Document  # For PUT /environment/NAME.
    module_path: list[str]


def read_environment(
    folder: Path, name: str, base_module_path: str | None = None, ruby: str | None = None
) -> Read:
    program = shutil.which(ruby) if ruby else shutil.which(_PUPPETS_RUBY) or shutil.which("ruby")
    if program is None:
        raise Invalid(f"reading Puppet code takes Puppet, and there is no program {ruby or 'ruby'}")
    command = [program, "-E", "UTF-8", str(_SCRIPT), str(folder.absolute()), name]
    command += [] if base_module_path is None else [base_module_path]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise Invalid(f"{program} could not read the code with Puppet (see --ruby): {cause}")
    found = json.loads(done.stdout)
    if found["error"]:
        raise UnreadableCode(found["error"])
    own = folder.absolute()
    if not any((own / part).exists() for part in ("environment.conf", "manifests", "modules")):
        raise Invalid(
            f"{folder} is not a Puppet environment: no environment.conf, manifests or modules"
        )
    classes = {name: _described(**given) for name, given in sorted(found["class"].items())}
    return Read({"class": classes, "alias": found["alias"]}, found["module_path"])


def _described(comment: str, parameter: Document) -> Document:
    text = re.sub(r"(?m)^[ \t]*#+", "", comment)
    overview, *tags = re.split(r"(?m)^[ \t]*(?=@\w)", text)
    for tag in tags:
        if tag.startswith("@summary"):
            overview = tag.removeprefix("@summary")
        elif (found := _PARAMETER.match(tag)) and found[1] in parameter:
            parameter[found[1]] |= _description(found[2])
    # Older modules open with a heading, such as `== Class: ntp`.
    overview = re.sub(r"(?m)^\s*(=+.*|-+|Class: .*)$", "", overview)
    return {**_description(overview), "parameter": parameter}


def _description(text: str) -> Document:
    words = re.split(r"\n\s*\n", text.strip())[0].split()
    return {"description": " ".join(words)[:_LONGEST_DESCRIPTION]} if words else {}
