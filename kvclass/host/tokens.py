"""Where every program finds its token."""

from __future__ import annotations

import os

SESSION_PREFIX = "kvs_"  # Begins the secret of a session.


def find_token(path: str | None = None) -> str:
    """From `path`, else KVCLASS_TOKEN, else KVCLASS_TOKEN_FILE. A bad file is a ValueError."""
    token = "" if path else os.environ.get("KVCLASS_TOKEN", "").strip()
    path = path or os.environ.get("KVCLASS_TOKEN_FILE")
    if token or not path:
        return token
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            token = file.read(65_536).strip()
    except OSError as error:
        raise ValueError(f"cannot read the token file {path}: {error.strerror}") from None
    if not token:
        raise ValueError(f"the token file {path} is empty")
    return token
