"""The states and the id of a stored change: one that waits, ends, or goes in stages."""

import os
import re

UNFINISHED = ("proposed", "scheduled", "rolling", "paused", "temporary")
STATES = (*UNFINISHED, "done", "expired", "rejected", "aborted", "rolled_back", "conflict")
# Its write is not whole yet, though it may come to be.
NOT_WHOLE = ("proposed", "scheduled", "rolling", "paused")

_ID = re.compile(r"chg-[0-9a-f]{12}")


def new_id() -> str:
    return f"chg-{os.urandom(6).hex()}"


def is_id(text: str) -> bool:
    """Only gateways make such an id, so no other write can pass for a part of a stored change."""
    return bool(_ID.fullmatch(text))
