"""A private copy of the inventory for Ansible: in UTF-8, with no script and nothing to decrypt."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from kvclass.errors import Invalid
from kvclass.formats import source
from kvclass.importers.ansible.command import reads_ini_in_folders
from kvclass.importers.ansible.recognition import is_neighbour, is_roles_folder
from kvclass.importers.ansible.scanning import Kind, Scan, scan_ini, scan_yaml
from kvclass.importers.inputs import STDIN, bytes_of, name_of
from kvclass.importers.reading import Site

VARS_FOLDERS: dict[str, Kind] = {"group_vars": "group", "host_vars": "host"}

_YAML_SUFFIXES = (".yml", ".yaml", ".json")
_VARS_SUFFIXES = ("", *_YAML_SUFFIXES)  # Of these, Ansible reads the first that it finds.
_IGNORED = re.compile(r"(~|\.(py[co]|swp|bak|rpm|md|txt|rst|orig|cfg|retry))\Z")
_FIRST_LINE = re.compile(r"^[ \t]*([^\s#;].*)", re.M)
_STARTS_AS_YAML = re.compile(r"---|%YAML|\{|[^\s=\[]+:(\s|$)")
_STARTS_AS_SECTION = re.compile(r"\[[^\]\s,]+\]")
_VAULT = "$ANSIBLE_VAULT"


class VarsFile(NamedTuple):
    kind: Kind
    entry: Path  # What stands in group_vars or host_vars: this file, or a folder above it.
    file: Path
    variables: frozenset[str]
    findings: Site  # These count only if Ansible reads the file.

    def owners(self) -> tuple[str, ...]:
        """The names of the group or host that Ansible would read it for."""
        entry = self.entry
        if entry.suffix in _YAML_SUFFIXES:
            earlier = _VARS_SUFFIXES[: _VARS_SUFFIXES.index(entry.suffix)]
            if not any(os.path.exists(entry.parent / (entry.stem + end)) for end in earlier):
                return entry.name, entry.stem
        return (entry.name,)


class Stage:
    def __init__(self, root: Path, site: Site, *, skip_vaulted: bool = False) -> None:
        self.root = root.resolve()
        self.sources: list[Path] = []  # One folder for each path given.
        self.inventories: list[tuple[str, Scan]] = []
        self.vars_files: list[VarsFile] = []
        self.originals: dict[str, str] = {}  # By the path of the copy.
        self.added_lines: dict[str, int] = {}  # Before the first, by the original's name.
        self._site = site
        self._skip_vaulted = skip_vaulted

    def add(self, path: Path) -> None:
        copy = self.root / f"source{len(self.sources)}"
        self.sources.append(copy)
        # Without a file, Ansible would take a folder of variables for a failure.
        self._write(copy / "empty.hosts", "", path)
        is_folder = os.path.isdir(path)
        for file in self._inventory_files(path) if is_folder else [path]:
            self._add_inventory(file, copy)
        if path == STDIN:
            return
        home = path if is_folder else path.parent
        for name, kind in VARS_FOLDERS.items():
            if os.path.lexists(home / name):
                self._add_vars(home / name, kind, copy / name)
            if os.path.isdir(above := os.path.normpath(home / ".." / name)):
                self._site.warnings.append(
                    f"{above}: not read; only a {name} beside the inventory is part of it"
                )

    def _inventory_files(self, folder: Path) -> list[Path]:
        files = []
        for file in self._walk(folder, leave=(*VARS_FOLDERS, "vars_plugins")):
            if any(map(_IGNORED.search, file.relative_to(folder).parts)):
                self._skip(file, "Ansible ignores such a name in an inventory folder")
            elif is_neighbour(file):
                self._skip(
                    file, "it is not taken for an inventory; if it is one, name it as a PATH"
                )
            else:
                files.append(file)
        others = [file for file in files if file.suffix != ".ini"]
        if others and others != files and not reads_ini_in_folders():
            for file in files:
                if file.suffix == ".ini":
                    self._skip(file, "this Ansible ignores .ini in a folder; name it as a PATH")
            return others
        return files

    def _walk(
        self, folder: Path, leave: tuple[str, ...] = (), above: tuple[Path, ...] = ()
    ) -> Iterator[Path]:
        if folder.resolve() in above:
            self._site.errors.append(f"{folder}:1: this link leads to a folder that holds it")
            return
        for entry in self._entries(folder):
            if entry.name in leave:
                if entry.name not in VARS_FOLDERS:
                    self._skip(entry, "no plugin is run")
                elif above:
                    self._site.errors.append(
                        f"{entry}:1: only group_vars and host_vars at the top are read, so hosts"
                        f" would lack these variables; give {folder} as the PATH"
                    )
            elif leave and is_roles_folder(entry):
                self._skip(entry, "roles are not part of an inventory")
            elif os.path.isdir(entry):
                yield from self._walk(entry, leave, (*above, folder.resolve()))
            else:
                yield entry

    def _entries(self, folder: Path) -> list[Path]:
        try:
            return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
        except OSError as error:
            self._site.errors.append(f"{folder}:1: cannot be read: {error.strerror}")
            return []

    def _add_inventory(self, file: Path, copy: Path) -> None:
        name = name_of(file)
        text = _text(file, self._site)
        if text is None:
            return
        if text.startswith(_VAULT):
            self._site.errors.append(f"{name}:1: it is encrypted with Vault; nothing is decrypted")
        elif text.startswith("#!") and os.access(file, os.X_OK):
            self._site.errors.append(f"{name}:1: it is an inventory script, and none is run")
        elif not (first := _FIRST_LINE.search(text)):
            self._site.warnings.append(f"{name}:1: there is nothing in it")
        elif not _STARTS_AS_YAML.match(first[1]) and (
            file.suffix.lower() not in _YAML_SUFFIXES or _STARTS_AS_SECTION.match(first[1])
        ):
            self._keep(name, scan_ini(text), copy, ".hosts")
        elif scan := _scan(name, text, "group", self._site):
            plugin = next((at for *key, at in scan.names if key == ["group", "plugin"]), None)
            if plugin and re.search(r"^plugin:[ \t]+[\"'\w]", text, re.M):
                self._site.errors.append(
                    f"{name}:{plugin}: it configures an inventory plugin, and none is run"
                )
                return
            if not first[1].startswith(("---", "%YAML")):
                # If YAML fails, Ansible tries INI, which takes almost any word for a host.
                scan.text = f"---\n{scan.text}"
                self.added_lines[name] = 1
            self._keep(name, scan, copy, ".yml")

    def _keep(self, name: str, scan: Scan, copy: Path, suffix: str) -> None:
        self._write(copy / f"{len(self.inventories):06}{suffix}", scan.text, name)
        self.inventories.append((name, scan))
        self._site.warnings += scan.warnings(name)
        self._site.errors += (f"{name}:{line}: {cause}" for line, cause in scan.mistakes)

    def _add_vars(self, folder: Path, kind: Kind, copy: Path) -> None:
        for entry in self._entries(folder):
            is_folder = os.path.isdir(entry)
            if is_folder:
                (copy / entry.name).mkdir(parents=True)  # Even if empty, it hides NAME.yml.
            for file in self._walk(entry) if is_folder else [entry]:
                inner = file.relative_to(entry)
                if _is_ignored_inside(inner):
                    self._skip(file, "Ansible reads no variables from such a name")
                    continue
                # A host's name may end in anything, so only Ansible can tell if it reads this.
                findings = Site()
                scan = _vars_of(file, findings, self._skip_vaulted)
                findings.warnings += scan.warnings(str(file))
                self._write(copy / file.relative_to(folder), scan.text, file)
                variables = frozenset(name for _, name, _ in scan.names)
                self.vars_files.append(VarsFile(kind, entry, file, variables, findings))

    def _write(self, copy: Path, text: str, original: Path | str) -> None:
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(text.encode())
        self.originals[str(copy)] = str(original)

    def _skip(self, path: Path, reason: str) -> None:
        self._site.skipped.append(f"{path}:1: {reason}")


def _vars_of(file: Path, site: Site, skip_vaulted: bool) -> Scan:
    text = _text(file, site) or ""
    if text.startswith(_VAULT):
        said = f"{file}:1: it is encrypted with Vault, so no host gets its variables"
        if skip_vaulted:
            site.skipped.append(said)
        else:
            site.errors.append(
                f"{said}, and a value that it overrides would apply instead; move it beside your"
                " playbook, or give --skip-vaulted to import without it"
            )
        return Scan("")
    return _scan(str(file), text, "variable", site) or Scan("")


def _text(file: Path, site: Site) -> str | None:
    try:
        return source.decode(bytes_of(file))
    except Invalid as error:
        site.errors.append(f"{file}:1: {error.detail}")
    except source.Mistake as mistake:
        site.errors.append(f"{file}:{mistake.line}: {mistake.cause}")
    return None


def _scan(name: str, text: str, top: Kind, site: Site) -> Scan | None:
    try:
        scan = scan_yaml(text, top)
    except source.Mistake as mistake:
        if _is_json_object(text):  # Ansible tries JSON first, which allows a little more.
            return Scan(text)
        site.errors.append(f"{name}:{mistake.line}: {mistake.cause}")
        return None
    return scan


def _is_ignored_inside(inner: Path) -> bool:
    """`inner` is a file's path within the folder of one group or host."""
    return (
        inner.suffix not in _VARS_SUFFIXES
        or any(folder.suffix for folder in inner.parents)
        or any(part.endswith("~") for part in inner.parts)
    )


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
