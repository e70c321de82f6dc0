"""Reads `workers.yaml`."""

import os
import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from kvclass.errors import Invalid, KvclassError
from kvclass.formats import documents, reading, source
from kvclass.model.values import one_or_list

MOST_WORKERS = 256

_FILES_HERE = ("identity", "known_hosts", "ssh_config", "token_file")
_TOKEN_SOURCES = ("token_env", "token_file")
_NUMBERS = {"port": 65_535, "count": MOST_WORKERS}

# ssh would take a leading `-` for an option, and may hand a name to a ProxyCommand's shell.
_NAME = re.compile(r"[A-Za-z0-9_:][A-Za-z0-9_.:@-]*")


@dataclass(frozen=True)
class Remote:
    host: str
    user: str | None = None
    port: int | None = None
    identity: str | None = None
    known_hosts: str | None = None
    ssh_config: str | None = None
    count: int = 1
    command: str = "kvclass"
    url: str | None = None
    ca: str | None = None
    cache_dir: str | None = None
    queue: tuple[str, ...] = ()
    token_env: str | None = None
    token_file: str | None = None

    def token(self) -> str:
        if self.token_file:
            place = self.token_file
            try:
                token = source.decode(Path(place).read_bytes()).strip()
            except source.Mistake:
                token = ""
        else:
            place = f"the variable {self.token_env}"
            token = os.environ.get(self.token_env or "", "").strip()
        if not re.fullmatch("[!-~]+", token):
            raise Invalid(f"{self.host}: {place} must hold a token, and nothing else")
        return token


class Config(NamedTuple):
    local: int
    remote: list[Remote]


_KEYS = [field.name for field in fields(Remote)]


def read_config(path: Path) -> Config:
    try:
        given = reading.parse(path.read_bytes(), media_type="application/yaml").value
        documents.expect_keys(given, ("local", "defaults", "remote"), "the file")
        defaults = _settings(given.get("defaults") or {}, "defaults", path.parent)
        remotes = [
            _remote(entry, f"remote {number}", defaults, path.parent)
            for number, entry in enumerate(one_or_list(given.get("remote")), 1)
        ]
        return Config(_number(given.get("local") or 0, "local", 0, MOST_WORKERS), remotes)
    except KvclassError as error:
        raise Invalid(f"{path}: {error.detail}") from None


def _remote(entry: object, where: str, defaults: dict[str, Any], base: Path) -> Remote:
    own = _settings({"host": entry} if isinstance(entry, str) else entry, where, base)
    if any(key in own for key in _TOKEN_SOURCES):
        defaults = {key: value for key, value in defaults.items() if key not in _TOKEN_SOURCES}
    settings = defaults | own
    if "host" not in settings:
        raise Invalid(f"{where} needs a host")
    if sum(key in settings for key in _TOKEN_SOURCES) != 1:
        raise Invalid(f"{where} needs one of token_env and token_file")
    return Remote(**settings)


def _settings(given: Any, where: str, base: Path) -> dict[str, Any]:
    if isinstance(given, dict) and "token" in given:
        raise Invalid(f"{where}: keep the token out of this file; use token_env or token_file")
    documents.expect_keys(given, _KEYS, where)
    return {
        key: _value(key, value, f"{where}: {key}", base)
        for key, value in given.items()
        if value is not None
    }


def _value(key: str, value: object, where: str, base: Path) -> object:
    if key in _NUMBERS:
        return _number(value, where, 1, _NUMBERS[key])
    if key == "queue":
        return tuple(_text(name, where) for name in one_or_list(value))
    text = _text(value, where)
    if key in ("host", "user") and not _NAME.fullmatch(text):
        raise Invalid(f"{where}: {text!r} is not a name")
    if key == "host" and text.count(":") == 1:
        raise Invalid(f"{where}: give the port of {text!r} in `port`")
    if key == "token_env" and not re.fullmatch("[A-Z_][A-Z0-9_]*", text):
        raise Invalid(f"{where} is the name of a variable in capitals, without $")
    if key in _FILES_HERE:
        path = (base / os.path.expanduser(text)).absolute()
        if not path.exists():
            raise Invalid(f"{where}: there is no file {path}")
        return str(path)
    return text


def _text(value: object, where: str) -> str:
    if not isinstance(value, str) or not value.strip() or not value.strip().isprintable():
        raise Invalid(f"{where} must be one line of text, not {value!r:.60}")
    return value.strip()


def _number(value: object, where: str, least: int, most: int) -> int:
    if isinstance(value, str) and re.fullmatch("[0-9]{1,9}", value):
        value = int(value)
    if type(value) is not int or not least <= value <= most:
        raise Invalid(f"{where} must be a whole number from {least} to {most}, not {value!r:.60}")
    return value
