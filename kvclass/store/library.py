"""Assembles the files of lua/ into one Redis Function library."""

import functools
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kvclass.model import limits, nodes

# What is stored. A change needs a step in upgrade.py; docs/redis.md describes the format.
STORE_FORMAT = 2

# Function names are shared by a whole server, so a gateway never replaces a higher version.
# Raise it in every release that changes the Lua.
VERSION = 2

_ENTRY_POINTS = (
    "public_api",
    "gateway_api",
    "access_api",
    "sessions",
    "environments",
    "backup",
    "upgrade",
    "webhooks",
    "changes_api",
)
_REQUIRE = re.compile(r'require\("(\w+)"\)')


def _folder() -> Path:
    package = Path(__file__).resolve().parent.parent
    checkout = package.parent / "lua"
    return package / "lua" if (package / "lua").is_dir() else checkout


def _read(folder: Path, name: str) -> str:
    return (folder / f"{name}.lua").read_text(encoding="utf-8")


def module(name: str) -> str:
    """The source of one file, for a script that shares it."""
    return _read(_folder(), name)


def _literal(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name} = {_literal(it)}" for name, it in value.items()) + "}"
    return "{" + ", ".join(map(repr, value)) + "}" if isinstance(value, tuple) else repr(value)


@functools.cache
def _modules() -> str:
    """With the modules `limits` and `fields`, which are made of Python's tables."""
    numbers = {name: value for name, value in vars(limits).items() if name.isupper()}
    fields = {
        "KEYS": nodes.NODE_KEYS,
        "TYPES": {key: field.type for key, field in nodes.FIELDS.items()},
        "IN_ENTRY": nodes.ENTRY_FIELDS,
        "NOTES": nodes.NOTE_FIELDS,
    }
    tables = {"limits": {**numbers, "STORE_FORMAT": STORE_FORMAT}, "fields": fields}
    made = {name: f"return {_literal(table)}" for name, table in tables.items()}
    return joined(_folder(), _ENTRY_POINTS, **made)


def joined(folder: Path, entry_points: Iterable[str], **sources: str) -> str:
    """Redis has no `require`, so each file becomes a function, after the ones that it needs."""

    def add(name: str) -> None:
        if name not in sources:
            text = _read(folder, name)
            for needed in _REQUIRE.findall(text):
                add(needed)
            sources[name] = text

    for name in entry_points:
        add(name)
    return "local modules = {}\nlocal function require(name) return modules[name] end\n" + "".join(
        f"modules.{name} = (function()\n{text}\nend)()\n" for name, text in sources.items()
    )


def digest() -> str:
    return hashlib.sha256(_modules().encode()).hexdigest()[:16]


def source() -> str:
    return (
        f"#!lua name=kvclass\n{_modules()}"
        'redis.register_function({function_name = "kvclass_version", flags = {"no-writes"},\n'
        f'  callback = function() return {{{VERSION}, "{digest()}"}} end}})\n'
    )
