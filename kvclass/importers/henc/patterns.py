"""A `--layout` pattern: a path within the tree, with placeholders such as `{location}`."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

import re2

from kvclass.errors import Invalid

_PLACEHOLDER = re.compile(r"\{([A-Za-z_][A-Za-z0-9_]*|host\.[1-9])\}")


class Pattern:
    def __init__(self, text: str) -> None:
        self.text = text
        path = PurePosixPath(text)
        pieces = _PLACEHOLDER.split(str(path))
        self._literals, self.placeholders = pieces[::2], pieces[1::2]
        if not path.parts or path.is_absolute() or ".." in path.parts or not text.isprintable():
            raise Invalid("it must be a path within the folder")
        if re.search(r"[{}*]", "".join(self._literals)):
            raise Invalid("write what varies as a placeholder, like {host} or {location}")
        # RE2, because several placeholders in one name would make Python's engine backtrack.
        self._regex = re2.compile("([^/]+?)".join(map(re2.escape, self._literals)))
        self.is_for_hosts = "host" in self.placeholders
        # Of two patterns that fit a file, the one that spells more of it out says what it is.
        self.precision = (len(_PLACEHOLDER.sub("", path.name)), len("".join(self._literals)))

    def match(self, file: str) -> dict[str, str] | None:
        found = self._regex.fullmatch(file)
        if not found:
            return None
        known = dict(zip(self.placeholders, found.groups(), strict=True))
        return known if self.fill(known) == file else None

    def fill(self, known: Mapping[str, str]) -> str:
        filled = [*(known[name] for name in self.placeholders), ""]
        return "".join(text + value for text, value in zip(self._literals, filled, strict=True))


def parts_of_name(host: str) -> dict[str, str]:
    parts = {f"host.{number}": part for number, part in enumerate(host.split("."), 1)}
    domain = host.partition(".")[2]
    return {"host": host, **parts, **({"domain": domain} if domain else {})}
