"""A Redis URL from the user. It may hold a password, so no message repeats it."""

from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from kvclass.errors import Invalid
from kvclass.store import location

_FILE_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")


def check(url: str) -> str:
    if not location.parse(url) and not _is_sound(url):
        raise Invalid(
            "the Redis URL must look like redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://..., "
            "redis+sentinel://..., redis+cluster://... or unix:///PATH, "
            "with any of / ? # [ ] in the password percent-encoded"
        )
    for name, value in parse_qsl(url.partition("?")[2]):
        if name.startswith("ssl_") and not url.startswith("rediss"):
            raise Invalid(f"the Redis URL has {name}, so it must start with rediss")
        if name in _FILE_OPTIONS and not Path(value).is_file():
            raise Invalid(f"{name} in the Redis URL names {value}, which is not a file")
    return url


def without_secrets(url: str) -> str:
    scheme, _, rest = url.partition("?")[0].partition("://")
    authority, slash, path = rest.partition("/")
    return f"{scheme}://{authority.rpartition('@')[2]}{slash}{path}"


def _is_sound(url: str) -> bool:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return False
    # Signs that a character in the password was taken for the end of the host.
    if parts.fragment or ("@" in parts.query and "password=" not in parts.query):
        return False
    if url.startswith("unix://"):
        return bool(parts.path) and not parts.hostname and port is None
    # Clients ignore a database that is not a number, and would quietly use database 0.
    database = parts.path.strip("/") or "0"
    return url.startswith(("redis://", "rediss://")) and bool(parts.hostname) and database.isdigit()
