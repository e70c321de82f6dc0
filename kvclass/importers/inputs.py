"""For formats in which each file stands alone."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from kvclass.formats import source
from kvclass.formats.files import SUFFIXES, Documents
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


def document_text(path: Path) -> str:
    """The text of a JSON or YAML file, or nothing."""
    try:
        is_one = path.suffix.lower() in SUFFIXES and path.is_file()
        return source.decode(path.read_bytes()) if is_one else ""
    except (OSError, source.Mistake):
        return ""
