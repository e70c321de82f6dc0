"""`kvclass export --split`: a file for each node and setting, to be kept in git."""

import hashlib
import tempfile
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from kvclass.access.secrets import REDACTED
from kvclass.cli import output
from kvclass.errors import Invalid, counted
from kvclass.formats import yaml_text
from kvclass.model.nodes import Document
from kvclass.sources.declarations import META_KEY

_LONGEST_STEM = 200
_SETTINGS = {"class_id": "classes", "attribute_id": "attributes"}


def split(documents: Iterable[Document], folder: Path) -> None:
    """The folder appears whole, or not at all."""
    folder = folder.resolve()
    if folder.exists() and any(folder.iterdir()):
        raise Invalid(f"{folder} is not empty; files of nodes that are gone would stay in it")
    folder.parent.mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    has_markers = False
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".kvclass-") as scratch:
        draft = Path(scratch, "export")
        draft.mkdir(mode=0o700)  # An admin's export holds the secrets.
        for document in documents:
            text = yaml_text.dump(_without_records(document))
            has_markers |= REDACTED in text
            file = draft / _path_of(document, taken)
            file.parent.mkdir(exist_ok=True)
            file.write_text(text, encoding="utf-8")
        draft.replace(folder)
    if has_markers:
        output.warn([f"sensitive values are written as {REDACTED}, which keeps the stored value"])
    output.note(f"{counted(len(taken), 'file')} written to {folder}")


def _without_records(document: Document) -> Document:
    """They change with each import, and say nothing that a person should edit."""
    meta = {key: value for key, value in document.get("meta", {}).items() if key != META_KEY}
    return {key: value for key, value in (document | {"meta": meta}).items() if _says(key, value)}


def _says(key: str, value: object) -> bool:
    return key != "meta" or bool(value)


def _path_of(document: Document, taken: set[str]) -> str:
    """The document holds the name, so the file's need only be safe, visible and unique."""
    key = next((key for key in _SETTINGS if key in document), "node_id")
    name, folder = document[key], _SETTINGS.get(key) or f"{document['kind']}s"
    stem = quote(name, safe="")
    stem = f"%2E{stem[1:]}" if stem.startswith(".") else stem
    # Some file systems ignore case.
    if len(stem) > _LONGEST_STEM or f"{folder}/{stem}".lower() in taken:
        stem = f"{stem[:_LONGEST_STEM]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    taken.add(f"{folder}/{stem}".lower())
    return f"{folder}/{stem}.yaml"
