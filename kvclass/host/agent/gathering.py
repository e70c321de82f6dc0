"""A host's facts: all of them or none, since a missing fact would take classes away."""

from __future__ import annotations

import json
import os
import shutil
import stat
from argparse import Namespace
from typing import Any

from kvclass.host.agent.builtin_facts import builtin_facts
from kvclass.host.agent.commands import Commands
from kvclass.host.failures import Failure

FACTS_BYTES = 8 * 1024 * 1024
EXTRA_FACT_BYTES = 1024 * 1024
_ENVELOPES = (("name", "values"), ("certname", "facts"), ("trusted", "fact"))


def gather(settings: Namespace, commands: Commands) -> dict[str, Any] | bytes:
    """A facts file that the agent need not look into stays bytes, for the gateway to read."""
    facter = settings.facter or shutil.which("facter")
    if settings.facts:
        content = _read(settings.facts, FACTS_BYTES)
        if not content.strip():
            raise Failure(f"{settings.facts} holds no facts")
        if not (settings.rules or settings.fact_file or settings.fact_command):
            return content
        facts = _parse(content, settings.facts)
    elif facter:
        output = commands.run(facter, [facter, "--json"], settings.fact_timeout, FACTS_BYTES)
        facts = _parse(output, f"the output of {facter}")
    else:
        facts = builtin_facts(settings.name)
    for name, path in settings.fact_file:
        facts[name] = _value(_read(path, EXTRA_FACT_BYTES))
    for name, command in settings.fact_command:
        label, shell = f"the command for the fact {name}", ["/bin/sh", "-c", command]
        facts[name] = _value(commands.run(label, shell, settings.fact_timeout, EXTRA_FACT_BYTES))
    return facts


def _read(path: str, most_bytes: int) -> bytes:
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise Failure(f"{path} is not a regular file")
        content = file.read(most_bytes + 1)
    if len(content) > most_bytes:
        raise Failure(f"{path} is over the limit of {most_bytes} bytes")
    return content


def _parse(content: bytes, source: str) -> dict[str, Any]:
    try:
        facts = json.loads(content.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError) as error:
        raise Failure(f"{source} must be JSON: {error}") from None
    for mark, key in _ENVELOPES:
        if isinstance(facts, dict) and mark in facts and isinstance(facts.get(key), dict):
            facts = facts[key]
            break
    if not isinstance(facts, dict) or not facts:
        raise Failure(f"{source} holds no facts")
    return facts


def _value(content: bytes) -> str | list[str]:
    """One line is text. Several are a list, so that a search matches any of them."""
    lines = content.decode("utf-8-sig", "replace").strip("\r\n").splitlines()
    return lines if len(lines) > 1 else "".join(lines)
