"""`--layout`: a whole tree, where patterns stand for the list of files that policy would build."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kvclass.errors import Invalid, counted, some
from kvclass.importers.henc.groups import Builder
from kvclass.importers.henc.merging import merge
from kvclass.importers.henc.patterns import Pattern, parts_of_name
from kvclass.importers.henc.unfiled import candidates
from kvclass.importers.reading import Request, Site
from kvclass.model import names

_LEFTOVER = re.compile(r"(~|\.(bak|orig|rej|swp|cfsaved|cfnew)|(^|/)README(\.md|\.txt)?)$")


@dataclass
class _Host:
    known: dict[str, str]  # The placeholders that the paths of its files give.
    where: str
    files: dict[Pattern, str] = field(default_factory=dict)


def read_tree(request: Request) -> Site:
    top, layout, node = request.paths[0], request.layout, request.node
    builder = Builder()
    errors = builder.site.errors
    patterns = []
    for text in layout:
        try:
            patterns.append(Pattern(text))
        except Invalid as error:
            errors.append(f"--layout {text}: {error.detail}")
    if not errors and node is None and not any(pattern.is_for_hosts for pattern in patterns):
        errors.append("--layout: no pattern has {host}, so there are no hosts; add one, or --node")
    if not os.path.isdir(top):
        errors.append(f"{top}: --layout needs the folder at the top of the tree")
    if not errors:
        tree = _Tree(top, patterns, builder)
        tree.read(node)
        if node is None and not errors and any(map(_is_local, patterns)):
            tree.add_unfiled(candidates(request, patterns))
    return builder.finish()


def _is_local(pattern: Pattern) -> bool:
    """Whether its files are for some of the hosts, such as those of one location."""
    return bool(pattern.placeholders) and not pattern.is_for_hosts


class _Tree:
    def __init__(self, top: Path, patterns: list[Pattern], builder: Builder) -> None:
        self._top = top
        self._patterns = patterns
        self._builder = builder
        self._site = builder.site
        self._hosts: dict[str, _Host] = {}
        self._files: dict[str, None] = {}
        self._missing: Counter[str] = Counter()
        self._filled: set[Pattern] = set()

    def read(self, node: str | None) -> None:
        site = self._site
        for file in self._walk(self._top, frozenset()):
            self._place(file)
        if node is None:
            for file in self._files:
                self._builder.add_file(file, self._top / file)
        else:
            name = names.fold(node)
            self._hosts = {name: self._hosts.get(name, _Host({"host": name}, "--node"))}
        if not self._hosts:
            site.errors.append(f"{self._top}: no file fits a pattern that has {{host}}")
            return
        for host in self._hosts.values():
            self._add_host(host)
        site.errors += (
            f"--layout {pattern.text}: no host has a value for each of its placeholders"
            for pattern in self._patterns
            if pattern not in self._filled and not (pattern.is_for_hosts and node)
        )
        site.warnings += (
            f"{self._top / file}: there is no such file; ignored, as hENC does, for"
            f" {counted(count, 'host')}"
            for file, count in self._missing.items()
        )

    def add_unfiled(self, hosts: Iterable[tuple[str, dict[str, str]]]) -> None:
        """Only those that a location's file is for, since others may not be hENC's at all."""
        added = []
        for name, attributes in hosts:
            known = attributes | parts_of_name(name)
            files = {
                pattern: file
                for pattern in self._patterns
                if known.keys() >= set(pattern.placeholders)
                and (file := pattern.fill(known)) in self._files
            }
            if name not in self._hosts and any(map(_is_local, files)):
                self._builder.add_host(name, list(files.values()), f"{self._top}: {name}")
                added.append(name)
        if added:
            self._site.warnings.append(
                f"{self._top}: these stored hosts have no file of their own, and get their"
                f" location's defaults: {some(added)}"
            )

    def _walk(self, folder: Path, above: frozenset[Path]) -> Iterator[str]:
        """Follows links, since sites share a location's files that way."""
        try:
            real = folder.resolve()
            entries = [(path, path.is_dir(), path.is_file()) for path in sorted(folder.iterdir())]
        except OSError as error:
            self._site.errors.append(f"{folder}: cannot be read: {error.strerror}")
            return
        if real in above:
            self._site.skipped.append(f"{folder}: a link to a folder that holds it")
            return
        for path, is_folder, is_file in entries:
            file = path.relative_to(self._top).as_posix()
            if path.name.startswith(".") and not self._is_spelled_out(path.name):
                continue
            if is_folder:
                yield from self._walk(path, above | {real})
            elif not is_file:
                self._site.skipped.append(f"{path}: a broken link, or not a plain file")
            elif _LEFTOVER.search(file) and not self._is_spelled_out(path.name):
                self._site.skipped.append(f"{path}: a backup or a README")
            elif not file.isprintable():
                self._site.errors.append(f"{str(path)!r}: the name is not printable UTF-8")
            else:
                yield file

    def _is_spelled_out(self, name: str) -> bool:
        return any(name in pattern.text.split("/") for pattern in self._patterns)

    def _place(self, file: str) -> None:
        path = self._top / file
        fits = {p: known for p in self._patterns if (known := p.match(file)) is not None}
        if not fits:
            self._site.skipped.append(f"{path}: it fits no --layout pattern")
            return
        self._files[file] = None
        best = max(fits, key=lambda pattern: (pattern.precision, pattern.is_for_hosts))
        if not best.is_for_hosts:
            return
        if rival := next((p for p in fits if p.precision == best.precision and p != best), None):
            self._site.errors.append(
                f"{path}:1: it fits both {best.text} and {rival.text}; spell more of one out"
            )
            return
        known = fits[best]
        name = known["host"] = names.fold(known["host"])
        host = self._hosts.setdefault(name, _Host({}, f"{path}:1"))
        if best in host.files or any(host.known.get(k, v) != v for k, v in known.items()):
            self._site.errors.append(f"{path}:1: the host {name!r} is also at {host.where}")
            return
        host.files[best] = file
        host.known |= known

    def _add_host(self, host: _Host) -> None:
        name = host.known["host"]
        known = self._variables(host) | parts_of_name(name) | host.known
        files = []
        for pattern in self._patterns:
            if lacking := [key for key in pattern.placeholders if key not in known]:
                self._site.warnings.append(
                    f"{host.where}: {name!r} has no {{{lacking[0]}}}, so it gets no {pattern.text}"
                )
                continue
            self._filled.add(pattern)
            file = host.files.get(pattern) or pattern.fill(known)
            if file in self._files:
                self._builder.add_file(file, self._top / file)
                files.append(file)
            else:
                self._missing[file] += 1
        if files:
            self._builder.add_host(name, files, host.where)
        else:
            self._site.errors.append(f"{self._top}: none of the files of {name!r} exists")

    def _variables(self, host: _Host) -> dict[str, str]:
        """The strings that the host's own files set."""
        own = [host.files[pattern] for pattern in self._patterns if pattern in host.files]
        for file in own:
            self._builder.add_file(file, self._top / file)
        declared, _ = merge(line for file in own for line in self._builder.directives[file])
        strings = declared["attribute"].items()
        return {name: value.strip() for name, value in strings if isinstance(value, str)}
