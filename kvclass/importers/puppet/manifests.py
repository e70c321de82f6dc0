"""Finds the manifests, and gives their statements in the order in which Puppet takes them."""

import glob
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from kvclass.errors import Invalid
from kvclass.formats import source
from kvclass.formats.source import Mistake
from kvclass.importers.inputs import bytes_of, name_of
from kvclass.importers.puppet.syntax import Syntax, children, kind_of, line_of, read_statements
from kvclass.importers.reading import Site


class Statement(NamedTuple):
    syntax: Syntax
    file: str

    @property
    def where(self) -> str:
        return f"{self.file}:{line_of(self.syntax)}"


def manifests_in(folder: Path) -> list[Path]:
    """An environment's folder stands for its `manifests`, and not for its modules."""
    if (folder / "manifests").is_dir():
        folder /= "manifests"
    return _found(folder, "**/*.[pP][pP]")


def _found(folder: Path, pattern: str) -> list[Path]:
    names = sorted(glob.glob(pattern, root_dir=folder, recursive=True))
    return [folder / name for name in names if not (folder / name).is_dir()]


class Manifests:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._seen: set[Path] = set()

    def statements(self, paths: Iterable[Path]) -> Iterator[Statement]:
        for path in paths:
            files = manifests_in(path) if path.is_dir() else [path]
            if not files:
                self._site.errors.append(f"{path}: there is no .pp file in it")
            for file in files:
                yield from self._read(file)

    def _read(self, file: Path) -> Iterator[Statement]:
        name = name_of(file)
        try:
            data = bytes_of(file)
            if file.resolve() in self._seen:
                return
            self._seen.add(file.resolve())
            statements, mistakes = read_statements(source.decode(data))
        except Invalid as error:
            self._site.errors.append(f"{name}: {error.detail}")
            return
        except Mistake as mistake:
            statements, mistakes = [], [mistake]
        self._site.errors += (f"{name}:{one.line}: {one.cause}" for one in mistakes)
        own = []
        for syntax in statements:
            statement, parts = Statement(syntax, name), children(syntax)
            if kind_of(syntax) in ("command", "call") and parts[0] == "import":
                for pattern in parts[1:]:
                    yield from self._import(pattern, file.parent, statement.where)
            else:
                own.append(statement)
        yield from own  # Puppet 3 loads what a file imports before the file itself.

    def _import(self, pattern: Syntax, folder: Path, where: str) -> Iterator[Statement]:
        if kind_of(pattern) != "STRING" or "\0" in (text := str(pattern)):
            self._site.errors.append(f"{where}: import takes a plain, quoted file name")
            return
        files = _found(folder, text) or _found(folder, f"{text}.pp")
        if not files and text.endswith(".pp"):
            self._site.errors.append(f"{where}: there is no file {text!r} to import")
        elif not files:
            self._site.skipped.append(
                f"{where}: the import of {text!r}, which is taken for a module"
            )
        for file in files:
            if file.suffix == ".pp":
                yield from self._read(file)
            else:
                self._site.skipped.append(f"{where}: the import of {file}, which is no .pp file")
