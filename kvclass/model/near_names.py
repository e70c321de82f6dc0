"""Which hosts an unknown name may stand for."""

import string
from collections.abc import Iterator

_MOST = 3
_LETTERS = string.ascii_lowercase + string.digits + ".-_"


class NearNames:
    """By look-ups, since difflib would compare each name with the whole fleet."""

    def __init__(self, hosts: set[str]) -> None:
        self._hosts = hosts
        self._by_short_name: dict[str, list[str]] = {}
        for host in sorted(hosts):
            self._by_short_name.setdefault(host.partition(".")[0], []).append(host)

    def to(self, name: str) -> list[str]:
        """Those with its short name; else the one that is a single slip away, if just one is."""
        short_name = name.partition(".")[0]
        if not short_name.isdigit() and (namesakes := self._by_short_name.get(short_name)):
            return sorted(namesakes, key=lambda host: not host.startswith(name))[:_MOST]
        variants = set(slips(name))
        near = variants & self._hosts
        near.update(*map(self._by_short_name.__getitem__, variants & self._by_short_name.keys()))
        return list(near) if len(near) == 1 else []


def slips(name: str, letters: str = _LETTERS) -> Iterator[str]:
    """With one character dropped, added, changed or swapped with the next."""
    for place in range(len(name) + 1):
        head, tail = name[:place], name[place:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[:1] + tail[2:]
        for letter in letters:
            yield head + letter + tail
            yield head + letter + tail[1:]
