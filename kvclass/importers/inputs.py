"""For formats in which each file stands alone."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from kvclass.formats import source
from kvclass.formats.files import Documents
from kvclass.importers.reading import Site

STDIN = Path("-")


def read_each(paths: Iterable[Path], read: Callable[[bytes, str], Documents]) -> Site:
    """`read` takes a file's bytes and name."""

    def one(path: Path) -> Documents:
        if path == STDIN:
            return read(sys.stdin.buffer.read(), "standard input")
        try:
            data = path.read_bytes()
        except OSError as error:
            return Documents(errors=[f"{path}: cannot be read: {error.strerror}"])
        return read(data, str(path))

    return joined(map(one, paths))


def joined(parts: Iterable[Documents]) -> Site:
    site = Site()
    for part in parts:
        site.items += part.items
        site.warnings += part.warnings
        site.errors += part.errors
    return site


def json_text(path: Path) -> str:
    """The text of a .json file, or nothing."""
    try:
        is_json = path.suffix.lower() == ".json" and path.is_file()
        return source.decode(path.read_bytes()) if is_json else ""
    except (OSError, source.Mistake):
        return ""
