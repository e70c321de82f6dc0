"""Reads the paths of an import, of which `-` is standard input."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from kvclass.errors import Invalid
from kvclass.formats import source
from kvclass.formats.files import SUFFIXES, Documents
from kvclass.importers.reading import Site

STDIN = Path("-")


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def bytes_of(path: Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if path == STDIN else path.read_bytes()
    except OSError as error:
        raise Invalid(f"cannot be read: {error.strerror}") from None


def read_each(paths: Iterable[Path], read: Callable[[bytes, str], Documents]) -> Site:
    """For formats in which each file stands alone. `read` takes a file's bytes and name."""

    def one(path: Path) -> Documents:
        try:
            data = bytes_of(path)
        except Invalid as error:
            return Documents(errors=[f"{name_of(path)}: {error.detail}"])
        return read(data, name_of(path))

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
