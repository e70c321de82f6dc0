"""The command line, laid over the configuration file."""

from __future__ import annotations

import argparse
import json
import os

from kvclass.host import tls
from kvclass.host.api import Api
from kvclass.host.cfengine import full_host_name
from kvclass.host.failures import Usage
from kvclass.host.options import DEFAULT_TIMEOUT, SHARED, Options
from kvclass.host.transport import DEFAULT_URL

FORMS = ("enc", "module", "augments")
_LONGEST_SECONDS = 7 * 86_400


def _seconds(text: str) -> float:
    try:
        if 0 <= float(text) <= _LONGEST_SECONDS:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} must be seconds, up to {_LONGEST_SECONDS}")


def _positive_seconds(text: str) -> float:
    if not _seconds(text):
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def _pair(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name or not value:
        raise argparse.ArgumentTypeError(f"{text!r} must be NAME=VALUE")
    return name, value


def _filled(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("needs a value")
    return text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kvclass agent",
        description="Send this host's facts, and keep its cached classification current.",
        epilog="Exit status: 0 done, 1 refused, not found or failed, 2 usage, 3 unreachable.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--once", action="store_true", help="do everything once and exit, for cron")
    for option, value, text in (
        ("config", "FILE", "these options as JSON, or as YAML with PyYAML"),
        ("name", "NAME", "the host (default: its full name)"),
        ("url", "URL", f"the gateway (KVCLASS_URL; default {DEFAULT_URL})"),
        ("token-file", "FILE", "holds the token (KVCLASS_TOKEN_FILE, or KVCLASS_TOKEN)"),
        *((option, "FILE", text) for option, text in tls.OPTIONS.items()),
        ("timeout", "SECONDS", f"for a request (KVCLASS_TIMEOUT; default {DEFAULT_TIMEOUT})"),
        ("cache-dir", "DIR", "as for kvclass-enc (KVCLASS_CACHE_DIR)"),
        (
            "state-dir",
            "DIR",
            "the agent's own records (KVCLASS_STATE_DIR; default /var/lib/kvclass-agent for root, "
            "else ~/.local/state/kvclass)",
        ),
        ("facts", "FILE", "send these facts instead of Facter's"),
        ("facter", "PATH", "Facter (default: found on PATH, else built-in facts)"),
        ("rules", "FILE", "assign classes by the rules in this file"),
        ("on-change", "COMMAND", "a shell command to run when the classification changes"),
    ):
        add(f"--{option}", type=_filled, metavar=value, help=text)
    for option, value, text in (
        ("fact-file", "NAME=FILE", "send a file's lines as a fact"),
        ("fact-command", "NAME=COMMAND", "send a shell command's lines as a fact"),
    ):
        add(f"--{option}", type=_pair, action="append", default=[], metavar=value, help=text)
    for option, kind, default, text in (
        ("interval", _positive_seconds, 1800, "between sendings of facts"),
        ("fact-timeout", _positive_seconds, 120, "for Facter, and for each fact command"),
        ("splay", _seconds, 30, "the longest random wait before --on-change"),
        ("on-change-timeout", _positive_seconds, 3600, "for --on-change"),
        ("silence", _positive_seconds, 60, "without a heartbeat, after which to reconnect"),
    ):
        text += f" (default {default})"
        add(f"--{option}", type=kind, default=default, metavar="SECONDS", help=text)
    add(
        "--report",
        choices=("yes", "no"),
        default="yes",
        help="send --on-change as a run (default yes)",
    )
    add("--form", choices=FORMS, action="append", help="an answer to cache (default: all)")
    add("--context", type=_filled, default="kvclass", help="as for kvclass-cfengine")
    return parser


def _read_config(path: str) -> object:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        if text.lstrip().startswith("{") or path.lower().endswith(".json"):
            return json.loads(text)
    except (OSError, ValueError) as error:
        raise Usage(f"cannot read {path}: {error}") from None
    try:
        import yaml
    except ImportError:
        raise Usage(f"{path} is not JSON, and YAML needs PyYAML") from None
    try:
        return (
            yaml.load(text, yaml.BaseLoader) or {}
        )  # Everything stays text, as on a command line.
    except yaml.YAMLError as error:
        raise Usage(f"cannot read {path}: {error}") from None


def _config_arguments(path: str, known: set[str]) -> list[str]:
    config = _read_config(path)
    if not isinstance(config, dict):
        raise Usage(f"{path} must map options to values")
    arguments = []
    for key, value in config.items():
        option = key.lower().replace("_", "-")
        if option.replace("-", "_") not in known:
            raise Usage(f"{path}: unknown setting {key!r}")
        named = isinstance(value, dict) and option in ("fact-file", "fact-command")
        several = isinstance(value, list) and option == "form"
        for name, item in value.items() if named else enumerate(value if several else [value]):
            if type(item) not in (str, int, float):
                raise Usage(f"{path}: {key} takes text or a number, not {json.dumps(item)}")
            arguments.append(f"--{option}={name}={item}" if named else f"--{option}={item}")
    return arguments


def _default_state_folder() -> str:
    if os.geteuid() == 0:
        return "/var/lib/kvclass-agent"
    base = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return os.path.join(base, "kvclass")


def read_settings(arguments: list[str]) -> argparse.Namespace:
    """The options, with their defaults filled in, and `api` and `cache`."""
    parser = _parser()
    settings = parser.parse_args(arguments)
    if settings.config:
        known = set(vars(settings)) - {"config", "once"}
        settings = parser.parse_args(_config_arguments(settings.config, known) + arguments)
    given = {option: getattr(settings, option.replace("-", "_")) for option in SHARED}
    shared = Options([f"--{option}={value}" for option, value in given.items() if value])
    settings.api = Api.of(shared.gateway())
    settings.api.silence = settings.silence
    settings.cache = shared.cache()
    settings.name = settings.name or full_host_name()
    settings.state_dir = (
        settings.state_dir or os.environ.get("KVCLASS_STATE_DIR") or _default_state_folder()
    )
    return settings
