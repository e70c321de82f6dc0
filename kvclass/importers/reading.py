"""What every importer is given, and what it gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from kvclass.formats.files import Documents
from kvclass.formats.table import NO_CHOICES, Choices
from kvclass.model.nodes import Document


class Request(NamedTuple):
    paths: tuple[Path, ...]  # Files or folders. `-` is standard input.
    node: str | None = None
    layout: tuple[str, ...] = ()
    choices: Choices = NO_CHOICES
    stored: Callable[[], Sequence[Document]] = tuple  # The store's declared export.
    skip_vaulted: bool = False
    resolved: Callable[[], Iterable[Document]] = tuple  # Its resolved export.


class Coverage(NamedTuple):
    """What a partial source, such as a sheet, speaks of. The rest of each node stays as it is."""

    keys: frozenset[str] = frozenset()  # Document keys, each as a whole: `class`, `parent`, ...
    attributes: frozenset[str] = frozenset()
    classes: frozenset[str] = frozenset()


@dataclass
class Site(Documents):
    """`expected` has, by host, what the source's own tool gives it: `class`, `attribute`,
    `class_parameter` and `environment`, each empty if left out. Where our inheritance gives
    something else, the import writes the difference on the host."""

    expected: dict[str, Document] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)  # Each is `FILE:LINE: what, and why`.
    coverage: Coverage | None = None
    denied: dict[str, list[str]] = field(default_factory=dict)  # By node: classes marked "no".
