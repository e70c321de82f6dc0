"""A queue's settings, as `queue.yaml` gives them."""

import re
from collections.abc import Mapping
from typing import Any, TypedDict

from kvclass.errors import Invalid, KvclassError, did_you_mean

EVENTS = ("enter", "leave", "change")

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_MOST_RETRIES = 100
_LONGEST_TIMEOUT = 24 * 3600
_HIGHEST_LIMIT = 10_000_000
_LONGEST_DESCRIPTION = 1000


class Settings(TypedDict):
    when: str
    on: list[str]
    remote: bool
    retries: int
    timeout: float  # Seconds, for each handler.
    limit: int  # More jobs than this within a minute pause the queue.
    secrets: bool
    description: str


_DEFAULTS = {
    "on": EVENTS,
    "remote": True,
    "retries": 2,
    "timeout": 300,
    "limit": 100,
    "secrets": False,
    "description": "",
}


def check_queue_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise Invalid(
            f"{name!r} cannot name a queue: use 1 to 64 letters, digits, '_', '.' or '-', "
            "starting with a letter or a digit"
        )
    return name


def read_settings(given: object) -> Settings:
    """With defaults for what is missing or null."""
    if not isinstance(given, Mapping):
        raise Invalid("a queue's settings are a mapping, with at least `when`")
    known = list(Settings.__annotations__)
    for key in given:
        if key not in known:
            raise Invalid(f"a queue has no setting {key!r}{did_you_mean(str(key), known)}")
    found = _DEFAULTS | {key: value for key, value in given.items() if value is not None}
    return Settings(
        when=_search(found.get("when")),
        on=_events(found["on"]),
        remote=_flag("remote", found["remote"]),
        retries=_whole("retries", found["retries"], 0, _MOST_RETRIES),
        timeout=_seconds(found["timeout"]),
        limit=_whole("limit", found["limit"], 1, _HIGHEST_LIMIT),
        secrets=_flag("secrets", found["secrets"]),
        description=_description(found["description"]),
    )


def _search(text: object) -> str:
    from kvclass.watch.result_changes import (
        parse_followed,  # Slow to import, and most commands skip it.
    )

    if not isinstance(text, str) or not text.strip():
        raise Invalid("a queue needs `when`, a search such as class:app::billing")
    try:
        parse_followed(text)
    except KvclassError as error:
        raise Invalid(f"when: {error.detail}", **error.extra) from None
    return text.strip()


def _events(given: Any) -> list[str]:
    """An empty list is for a queue that is only run by hand."""
    words = given.replace(",", " ").split() if isinstance(given, str) else given
    if not isinstance(words, list | tuple):
        raise Invalid("`on` is a list of enter, leave and change")
    names = [str(word).lower() for word in words]
    for name in names:
        if name not in EVENTS:
            hint = did_you_mean(name, EVENTS)
            raise Invalid(f"`on` takes enter, leave and change, not {name!r}{hint}")
    return [event for event in EVENTS if event in names]


def _flag(name: str, given: object) -> bool:
    if not isinstance(given, bool):
        raise Invalid(f"`{name}` is true or false, not {given!r}")
    return given


def _whole(name: str, given: object, least: int, most: int) -> int:
    if type(given) is not int or not least <= given <= most:
        raise Invalid(f"`{name}` is a whole number from {least} to {most:,}, not {given!r}")
    return given


def _seconds(given: Any) -> float:
    if type(given) not in (int, float) or not 0 < given <= _LONGEST_TIMEOUT:
        raise Invalid(
            f"`timeout` is a number of seconds, above 0 and up to {_LONGEST_TIMEOUT:,}, "
            f"not {given!r}"
        )
    seconds: float = given
    return seconds


def _description(given: object) -> str:
    if not isinstance(given, str) or len(given) > _LONGEST_DESCRIPTION:
        raise Invalid(f"`description` is text of up to {_LONGEST_DESCRIPTION:,} characters")
    return given.strip()
