"""Checks a stored manifest, so that no worker is sent one that it must refuse."""

import re
from typing import Any

import orjson

from kvclass.errors import Invalid
from kvclass.jobs.shapes import Manifest

_SHA256 = re.compile(r"[0-9a-f]{64}")


def _is_file(given: Any) -> bool:
    return (
        isinstance(given, dict)
        and isinstance(given.get("path"), str)
        and isinstance(given.get("executable"), bool)
        and isinstance(given.get("sha256"), str)
        and bool(_SHA256.fullmatch(given["sha256"]))
    )


def read_manifest(data: bytes) -> Manifest:
    try:
        given = orjson.loads(data)
    except orjson.JSONDecodeError:
        raise Invalid("the manifest is not JSON") from None
    handlers, files = (map(given.get, ("handler", "file"))) if type(given) is dict else (0, 0)
    if not (isinstance(handlers, list) and isinstance(files, list) and all(map(_is_file, files))):
        raise Invalid(
            "a manifest has `handler`, a list of paths, and `file`, a list of "
            "{path, sha256, executable}"
        )
    paths = set()
    for path in (file["path"] for file in files):
        if "\0" in path or not {"", ".", ".."}.isdisjoint(path.split("/")):
            raise Invalid(f"the manifest's path {path!r} does not stay within the queue's folder")
        if path in paths:
            raise Invalid(f"the manifest has {path!r} twice")
        paths.add(path)
    for path in handlers:
        if not isinstance(path, str) or path not in paths:
            raise Invalid(f"the handler {path!r} is not among the manifest's files")
    return Manifest(handler=handlers, file=files)
