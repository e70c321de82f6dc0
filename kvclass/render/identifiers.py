"""Stored names as the identifiers and addresses that Ansible and Prometheus take."""

import ipaddress
import re
from collections.abc import Collection
from functools import lru_cache

_NOT_WORD = re.compile(r"[^A-Za-z0-9_]")
_HOST_NAME = re.compile(r"\w[\w.-]*")


@lru_cache(maxsize=16_384)
def word(name: str) -> str:
    return _NOT_WORD.sub("_", name)


def owners(names: Collection[str]) -> dict[str, str]:
    """The name behind each word: the one spelled just so, else the first by name."""
    found: dict[str, str] = {}
    for name in sorted(names):
        found.setdefault(word(name), word(name) if word(name) in names else name)
    return found


def is_address(text: str) -> bool:
    """A host name or an IP address, with nothing that a shell, URL or template would read."""
    if _HOST_NAME.fullmatch(text):
        return True
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return False
    return "%" not in text  # A zone may be any text.
