"""Reads a queue's folder into settings, a manifest and files, or lists all its mistakes."""

import json
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from kvclass.errors import Invalid, Mistakes
from kvclass.formats import source
from kvclass.jobs.client import sha256
from kvclass.jobs.handler_checks import as_unix_script
from kvclass.jobs.limits import FILE_BYTES
from kvclass.jobs.queue_file import read_queue_file
from kvclass.jobs.references import mistakes_of_handlers
from kvclass.jobs.settings import Settings
from kvclass.jobs.shapes import File, Manifest

_SETTINGS_NAMES = ("queue.yaml", "queue.yml")
_MOST_FILES = 10_000
_KEPT = ".terraform.lock.hcl"  # It pins the providers.
_LEFT_OUT = {
    "a cache": r"__pycache__|\.terraform|.*\.pyc",
    "Terraform's state": r".*\.tfstate(\..*)?",
    "an editor's or a tool's backup": r".*~|#.*#|.*\.(bak|orig|rej|sw[op]|dpkg-\w+|rpm(new|save))",
    "hidden": r"\..*|thumbs\.db|desktop\.ini|.*:zone\.identifier",
}


class BadFolder(Mistakes):
    code = "bad-folder"
    ending = "in the folder; nothing was pushed"


@dataclass
class Folder:
    settings: Settings
    manifest: Manifest
    content: dict[str, bytes]  # By SHA-256. The manifest is there too.
    manifest_sha: str
    warnings: list[str]


def read_folder(root: Path) -> Folder:
    """Raises BadFolder. Nothing in the folder is run."""
    return _Reader(root).read()


class _Reader:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._real_root = Path(os.path.realpath(root))
        self._mistakes: list[str] = []  # These start with a path within the folder.
        self._warnings: list[str] = []
        self._manifest = Manifest(handler=[], file=[])
        self._content: dict[str, bytes] = {}

    def read(self) -> Folder:
        named = [name for name in sorted(os.listdir(self._root)) if name.lower() in _SETTINGS_NAMES]
        if not named:  # Before the walk: this may be someone's whole home folder.
            raise BadFolder([f"{self._root}: there is no queue.yaml in it"])
        self._mistakes += (f"{name}: there is {named[0]} too; keep one" for name in named[1:])
        found: dict[str, tuple[bytes, bool]] = {}
        for path, data, executable in self._files("", (self._real_root,)):
            found[path] = data, executable
            if len(found) > _MOST_FILES:
                raise BadFolder([f"{self._root}: it has more than {_MOST_FILES:,} files"])
        settings = self._settings(named[0], found)
        for path in sorted(found.keys() - named):
            self._add(path, *found[path])
        sent = {
            file["path"]: (self._content[file["sha256"]], file["executable"])
            for file in self._manifest["file"]
        }
        self._mistakes += mistakes_of_handlers(self._manifest["handler"], sent)
        mistakes = [os.path.join(self._root, mistake) for mistake in self._mistakes]
        if not self._manifest["handler"]:
            mistakes.append(
                f"{self._root}: there is no handler, a file whose name starts with a digit, "
                "such as 10-dns.py"
            )
        if mistakes or settings is None:
            raise BadFolder(mistakes)
        self._warn_of_order()
        encoded = json.dumps(self._manifest, sort_keys=True, separators=(",", ":")).encode()
        sha = sha256(encoded)
        warnings = [os.path.join(self._root, warning) for warning in self._warnings]
        return Folder(settings, self._manifest, {**self._content, sha: encoded}, sha, warnings)

    def _settings(self, name: str, found: dict[str, tuple[bytes, bool]]) -> Settings | None:
        if name not in found:
            if (self._root / name).is_dir():
                self._mistakes.append(f"{name}: this must be a file")
            return None
        settings, mistakes = read_queue_file(found[name][0])
        self._mistakes += (f"{name}:{line}: {cause}" for line, cause in mistakes)
        return settings

    def _add(self, path: str, data: bytes, executable: bool) -> None:
        if executable and (script := as_unix_script(data)) != data:
            self._warnings.append(f"{path}: sent with LF and no byte order mark, so that it runs")
            data = script
        if re.fullmatch(r"[0-9][^/]*", path):
            self._manifest["handler"].append(path)
        sha = sha256(data)
        self._content[sha] = data
        self._manifest["file"].append(File(path=path, sha256=sha, executable=executable))

    def _warn_of_order(self) -> None:
        numbered = [(int(re.split("[^0-9]", path)[0]), path) for path in self._manifest["handler"]]
        for (number, path), (next_number, following) in pairwise(numbered):
            if number > next_number:
                self._warnings.append(
                    f"{path}: runs before {following}, as names sort as text; "
                    "give the numbers the same width"
                )

    def _files(self, prefix: str, within: tuple[Path, ...]) -> Iterator[tuple[str, bytes, bool]]:
        """Follows links that stay in the folder. `within` holds the folders that lead here."""
        for name in sorted(os.listdir(within[-1])):
            path = prefix + name
            if reason := _left_out(name):
                self._warnings.append(f"{path}: left out, as it is {reason}")
                continue
            try:
                yield from self._entry(path, Path(os.path.realpath(within[-1] / name)), within)
            except OSError as error:
                self._mistakes.append(f"{path}: cannot be read: {error.strerror}")
            except Invalid as error:
                self._mistakes.append(f"{path}: {error.detail}")

    def _entry(
        self, path: str, real: Path, within: tuple[Path, ...]
    ) -> Iterator[tuple[str, bytes, bool]]:
        if not path.isprintable() or "\\" in path:
            raise Invalid("a name must be printable UTF-8, without a backslash")
        if not real.is_relative_to(self._real_root):
            raise Invalid(f"this link leads out of the folder, to {real}; copy the file in")
        status = real.stat()
        if stat.S_ISDIR(status.st_mode):
            if real in within:
                raise Invalid("this link leads to a folder that it is in")
            yield from self._files(path + "/", (*within, real))
        elif not stat.S_ISREG(status.st_mode):
            raise Invalid("this is not a regular file")
        elif status.st_size > FILE_BYTES:
            raise Invalid(f"this is over the limit of {source.size(FILE_BYTES)} for a file")
        else:
            yield path, real.read_bytes(), bool(status.st_mode & stat.S_IXUSR)


def _left_out(name: str) -> str | None:
    reasons = (why for why, names in _LEFT_OUT.items() if re.fullmatch(names, name, re.I | re.S))
    return None if name == _KEPT else next(reasons, None)
