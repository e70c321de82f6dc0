"""Assembles the files of lua/ into one Redis Function library."""

import functools
import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from kvclass.model import limits

# What is stored. A change needs a step in upgrade.py; docs/redis.md describes the format.
STORE_FORMAT = 2

# Function names are shared by a whole server, so a gateway never replaces a higher version.
# Raise it in every release that changes the Lua.
VERSION = 2

_ENTRY_POINTS = ("public_api", "gateway_api", "access_api", "backup", "upgrade")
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


def _limits_module() -> str:
    numbers = {name: value for name, value in vars(limits).items() if name.isupper()}
    numbers["STORE_FORMAT"] = STORE_FORMAT
    return "return {" + ", ".join(f"{name} = {value}" for name, value in numbers.items()) + "}"


@functools.cache
def _modules() -> str:
    return joined(_folder(), _ENTRY_POINTS, limits=_limits_module())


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
