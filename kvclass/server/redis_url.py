"""A Redis URL from the user. It may hold a password, so no message repeats it."""

from urllib.parse import urlsplit

from kvclass.errors import Invalid


def check(url: str) -> str:
    if not _is_sound(url):
        raise Invalid(
            "the Redis URL must look like redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://... "
            "or unix:///PATH, with any of / ? # [ ] in the password percent-encoded"
        )
    return url


def without_secrets(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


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
