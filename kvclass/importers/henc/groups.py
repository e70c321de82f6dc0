"""Builds the site: a group for each file, and hosts whose parents are their files in order."""

import re
from collections.abc import Sequence
from pathlib import Path

from kvclass.errors import KvclassError
from kvclass.formats.files import Located
from kvclass.importers.henc.lines import Directive, parse
from kvclass.importers.henc.merging import merge
from kvclass.importers.inputs import bytes_of, name_of
from kvclass.importers.reading import Site
from kvclass.model import names
from kvclass.model.nodes import GROUP, HOST, Document

FILE_KEY = "henc_file"


def group_id(file: str) -> str:
    """The prefix keeps a file from becoming its own host, or the group `default`."""
    return names.fold("henc." + re.sub(r"\s", "_", file).replace("/", "."))


class Builder:
    """A `file` is a path within the tree, with `/`. A group depends on its file alone."""

    def __init__(self) -> None:
        self.site = Site()
        self.directives: dict[str, list[Directive]] = {}
        self.groups: dict[str, Located] = {}

    def add_file(self, file: str, path: Path) -> None:
        if file in self.directives:
            return
        self.directives[file] = []
        shown = name_of(path)
        try:
            data = bytes_of(path)
            node_id = names.node_id(group_id(file))
        except KvclassError as error:
            self.site.errors.append(f"{shown}: {error.detail}")
            return
        self.directives[file] = parse(data, shown, self.site)
        if other := self.groups.get(node_id):
            self.site.errors.append(
                f"{shown}:1: this and {other.where} would both be the group {node_id!r};"
                " rename one of them"
            )
            return
        declared = {key: said for key, said in self._merge([file]).items() if said}
        document = {"node_id": node_id, "kind": GROUP, **declared, "meta": {FILE_KEY: file}}
        self.groups[node_id] = Located(document, f"{shown}:1")

    def add_host(self, name: str, files: Sequence[str], where: str) -> None:
        try:
            node_id = names.node_id(name)
        except KvclassError as error:
            self.site.errors.append(f"{where}: {error.detail}")
            return
        # Of a file that is listed twice, the last reading decides.
        parents = [*dict.fromkeys(map(group_id, reversed(files)))][::-1]
        host = {"node_id": node_id, "kind": HOST, "parent": parents}
        self.site.items.append(Located(host, where))
        merged = self._merge(files)
        self.site.expected[node_id] = {"class": merged["class"], "attribute": merged["attribute"]}

    def finish(self) -> Site:
        site = self.site
        site.items[:0] = self.groups.values()
        if not site.errors and not any(self.directives.values()):
            # A failed checkout or module leaves empty files, which would declassify the hosts.
            first = site.items[0].where
            site.errors.append(f"{first}: there is no hENC directive in this or any other file")
        site.errors = [*dict.fromkeys(site.errors)]
        return site

    def _merge(self, files: Sequence[str]) -> Document:
        declared, errors = merge(line for file in files for line in self.directives[file])
        self.site.errors += errors
        return declared
