"""Lets a batch say what it was worked out from, so that it erases nothing written since."""

import hashlib

import orjson

from kvclass.model.nodes import Document

GUARD_KEY = "if_fingerprint"


def fingerprint(exported: Document | None) -> str | None:
    """The SHA-256 of a node's line in an export. A node that is not in it has none."""
    return None if exported is None else hashlib.sha256(orjson.dumps(exported)).hexdigest()
