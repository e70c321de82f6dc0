"""Knows the document that Salt's pillar and Terraform's variables share."""

from __future__ import annotations

import json


def parsed(body: bytes) -> object:
    """A reply's body as JSON, or None if it is something else."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def host_data(body: bytes) -> dict[str, object]:
    """What is under the key `kvclass`. Empty unless the body is a whole classification."""
    document = parsed(body)
    data = document.get("kvclass") if isinstance(document, dict) else None
    return data if isinstance(data, dict) and data.get("classified") is True else {}
