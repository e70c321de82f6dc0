"""Chooses the reader for what an import is given."""

import os
from importlib import import_module

from kvclass.errors import Invalid
from kvclass.importers import own
from kvclass.importers.formats import FORMATS
from kvclass.importers.inputs import STDIN
from kvclass.importers.reading import Request, Site
from kvclass.model.nodes import NODE_KEYS
from kvclass.model.values import Json

OWN = "kvclass"


def read_as(name: str, request: Request) -> Site:
    site: Site = import_module(FORMATS[name]).read(request)
    return site


def read_any(request: Request) -> tuple[str, Site]:
    """The format's name, and what it read. What nothing recognises is read as our own documents."""
    ours = own.read(request) if all(map(own.recognises, request.paths)) else None
    is_sound = ours is not None and _has_only_documents(ours)
    if ours is not None and is_sound and not ours.warnings:
        return OWN, ours
    if ours is not None and STDIN in request.paths:
        if _is_foreign(ours):
            _hint(ours, "standard input is read as kvclass documents")
        return OWN, ours
    found = {
        name: paths
        for name, module in FORMATS.items()
        if name != OWN and (paths := [*filter(import_module(module).recognises, request.paths)])
    }
    if not found:
        site = own.read(request) if ours is None else ours
        if (ours is None and site.errors) or _is_foreign(site):
            _hint(site, "no other format was recognised, so this was read as kvclass documents")
        return OWN, site
    if is_sound:
        found[OWN] = list(request.paths)
    if len(found) > 1:
        choices = " or ".join(f"{name} ({paths[0]})" for name, paths in sorted(found.items()))
        raise Invalid(f"this could be {choices}; say which with --from. Nothing was written")
    ((name, paths),) = found.items()
    # A path that is absent is left to the reader, which may allow that.
    if other := [path for path in request.paths if path not in paths and os.path.exists(path)]:
        raise Invalid(
            f"{paths[0]} was recognised as {name}, but {other[0]} was not; import them one at a"
            " time, or give --from. Nothing was written"
        )
    return name, read_as(name, request)


def _hint(site: Site, what_happened: str) -> None:
    site.warnings.append(f"{what_happened}; --from takes {', '.join(sorted(FORMATS))}")


def _is_foreign(site: Site) -> bool:
    """It parsed, as most text does as YAML, but nothing in it resembles a document."""
    return bool(site.items) and not any(_resembles_document(item) for item, _ in site.items)


def _resembles_document(item: Json) -> bool:
    if not isinstance(item, dict):
        return False
    keys = item.keys() - {"node_id"}  # A file's name may have supplied that one.
    return not keys or not keys.isdisjoint((*NODE_KEYS, "delete", "class_id", "attribute_id"))


def _has_only_documents(site: Site) -> bool:
    return not site.errors and all(
        isinstance(document, dict)
        and (
            ("node_id" in document and document.keys() - NODE_KEYS <= {"delete"})
            or "class_id" in document
            or "attribute_id" in document
        )
        for document, _ in site.items
    )
