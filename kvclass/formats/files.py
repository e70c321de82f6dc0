"""Reads the documents of an import: JSON Lines, JSON or YAML, from a file, a folder or a pipe."""

import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import NamedTuple

from kvclass.formats import json_reading, source, yaml_tree
from kvclass.formats.documents import TEXT_KEYS
from kvclass.formats.json_reading import NotJson
from kvclass.formats.source import Mistake, Place, Places
from kvclass.formats.yaml_typing import YamlTyper
from kvclass.model import limits
from kvclass.model.nodes import ID_KEYS
from kvclass.model.values import Json

_LINES_SUFFIXES = (".jsonl", ".ndjson")
_YAML_SUFFIXES = (".yaml", ".yml")
SUFFIXES = (".json", *_LINES_SUFFIXES, *_YAML_SUFFIXES)


# An object on one line and then another, which neither JSON nor YAML allows.
_STARTS_AS_LINES = re.compile(r'\s*+\{[ \t]*+"[^\n]*\}[ \t\r]*+\n[\s\ufeff]*+\{')


class Located(NamedTuple):
    document: Json
    where: str


@dataclass
class Documents:
    """With any error, `items` is incomplete and must not be imported."""

    items: list[Located] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def read_documents(path: Path) -> Documents:
    found = Documents()
    try:
        is_folder = path.is_dir()
    except OSError as error:
        return Documents(errors=[_unreadable(path, error)])
    for file in _files_under(path, found, {}) if is_folder else [path]:
        try:
            data = file.read_bytes()
        except OSError as error:
            found.errors.append(_unreadable(file, error))
            continue
        # In a name like web1.example.com, what follows the last dot is no extension.
        node_id = file.stem if file.suffix.lower() in SUFFIXES else None
        one = _Reader(str(file)).read(data, node_id)
        found.items += one.items
        found.warnings += one.warnings
        found.errors += one.errors
    if is_folder and not found.items and not found.errors:
        found.errors.append(f"{path}: no documents in any {', '.join(SUFFIXES)} file")
    return found


def read_stream(data: bytes, name: str) -> Documents:
    return _Reader(name).read(data, None)


def _files_under(folder: Path, found: Documents, seen: dict[Path, Path]) -> Iterator[Path]:
    """Follows links, and enters each folder once."""
    try:
        first = seen.setdefault(folder.resolve(), folder)
        entries = sorted(folder.iterdir())
    except OSError as error:
        found.errors.append(_unreadable(folder, error))
        return
    if first != folder:
        found.warnings.append(f"{folder}: skipped, because it is the same folder as {first}")
        return
    for entry in entries:
        if entry.name.startswith("."):
            continue
        try:
            mode = entry.stat().st_mode
        except OSError as error:
            found.errors.append(_unreadable(entry, error))
            continue
        if stat.S_ISDIR(mode):
            yield from _files_under(entry, found, seen)
        elif stat.S_ISREG(mode) and entry.suffix.lower() in SUFFIXES:
            yield entry
        else:
            found.warnings.append(f"{entry}: skipped; only {', '.join(SUFFIXES)} files are read")


def _unreadable(path: Path, error: OSError) -> str:
    return f"{path}: cannot be read: {error.strerror}"


class _Reader:
    """Reads one file. Its content decides the format; its name only settles doubts."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._suffix = PurePath(name).suffix.lower()
        self._found = Documents()
        self._has_list = False

    def read(self, data: bytes, node_id: str | None) -> Documents:
        found = self._found
        try:
            self._read_text(source.decode(data))
        except Mistake as mistake:
            self._report(mistake)
        if found.errors:
            return found
        if not found.items:
            # A failed export leaves an empty file; an empty list is at least deliberate.
            complaints = found.warnings if self._has_list else found.errors
            complaints.append(f"{self._name}:1: there are no documents in it")
        elif node_id and len(found.items) == 1 and not self._has_list:
            document, where = found.items[0]
            if isinstance(document, dict) and document.keys().isdisjoint(ID_KEYS):
                found.items[0] = Located({"node_id": node_id, **document}, where)
        return found

    def _read_text(self, text: str) -> None:
        if _STARTS_AS_LINES.match(text):
            self._read_lines(text)
            return
        try:
            spans = json_reading.document_spans(text)
        except NotJson as not_json:
            self._read_other(text, not_json)
            return
        self._has_list = text.lstrip().startswith("[")
        places = Places(text)
        for start, end in spans:
            self._add_json(text[start:end], places.at(start))

    def _read_other(self, text: str, not_json: NotJson) -> None:
        if self._suffix in _LINES_SUFFIXES:
            self._read_lines(text)
            return
        meant_as_json = self._suffix == ".json" or (
            self._suffix not in _YAML_SUFFIXES and json_reading.starts_like_json(text)
        )
        try:
            self._read_yaml(text)
        except yaml_tree.NotYaml:
            if meant_as_json:
                raise not_json from None
            raise
        if meant_as_json:
            self._found.warnings.append(f"{self._name}:{not_json.line}: {not_json.forgiven()}")

    def _read_lines(self, text: str) -> None:
        # Not splitlines(): JSON strings may hold U+2028 and its like.
        for number, line in enumerate(text.split("\n"), 1):
            line = line.removeprefix("\ufeff").rstrip(" \t\r")  # Joined files keep their marks.
            if line:
                self._add_json(line, (number, 1))

    def _add_json(self, text: str, place: Place) -> None:
        line, column = place
        try:
            self._found.items.append(Located(json_reading.load(text), f"{self._name}:{line}"))
        except Mistake as mistake:
            mistake.column += column - 1 if mistake.line == 1 else 0
            mistake.line += line - 1
            self._report(mistake)

    def _read_yaml(self, text: str) -> None:
        typer = YamlTyper(TEXT_KEYS)
        # A file may be of any size, since it is sent in batches. Only its aliases are bounded.
        for tree in yaml_tree.trees(text, max(limits.BATCH_BYTES, 8 * len(text))):
            for mistake in tree.mistakes:
                self._report(mistake)
            branches = [(tree.root, tree.place)]
            if isinstance(tree.root, list):
                self._has_list = True
                branches = list(zip(tree.root, tree.item_places, strict=True))
            for branch, place in branches:
                try:
                    document = typer.document(branch, place)
                except Mistake as mistake:
                    self._report(mistake)
                else:
                    self._found.items.append(Located(document, f"{self._name}:{place[0]}"))
        self._found.warnings += (f"{self._name}:{at}: {said}" for at, said in typer.warnings())

    def _report(self, mistake: Mistake) -> None:
        where = f"{self._name}:{mistake.line}"
        self._found.errors.append(f"{where}: {mistake.cause} (column {mistake.column})")
