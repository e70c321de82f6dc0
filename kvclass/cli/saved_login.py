"""The session that `kvclass login` keeps for a gateway, and that is sent to no other."""

import os
from datetime import datetime
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pathlib import Path


def _folder() -> str:
    return os.path.join(click.get_app_dir("kvclass"), "logins")


def _file(url: str) -> "Path":
    import hashlib  # Both are slow to import, and many users have no login.
    from pathlib import Path

    return Path(_folder(), hashlib.sha256(url.encode()).hexdigest())


def secret_for(url: str) -> str:
    """Empty if there is none, or if it has expired."""
    # Not Path.is_file, which raises for a service whose home it may not read.
    if not (os.path.isdir(_folder()) and os.path.isfile(_file(url))):
        return ""
    secret, _, expires = _file(url).read_text().partition(" ")
    is_current = datetime.fromisoformat(expires) > datetime.now().astimezone()
    return secret if is_current else ""


def save(url: str, secret: str, expires: str) -> None:
    from kvclass.client.private_file import replacing

    _file(url).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(_file(url)) as file:
        file.write(f"{secret} {expires}".encode())


def forget(url: str) -> None:
    _file(url).unlink(missing_ok=True)
