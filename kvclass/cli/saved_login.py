"""The session that `kvclass login` keeps for a gateway, and that is sent to no other."""

import hashlib
import os
from datetime import datetime
from pathlib import Path

import click


def _file(url: str) -> Path:
    return Path(click.get_app_dir("kvclass"), "logins", hashlib.sha256(url.encode()).hexdigest())


def secret_for(url: str) -> str:
    """Empty if there is none, or if it has expired."""
    # Not Path.is_file, which raises for a service whose home it may not read.
    if not os.path.isfile(_file(url)):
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
