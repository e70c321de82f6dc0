"""A Redis URL from the user. It may hold a password, so no message repeats it."""

import re
from pathlib import Path
from urllib.parse import unquote_plus, urlsplit

from kvclass.errors import Invalid
from kvclass.store import location
from kvclass.store.server import Server

_FILE_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_SENTINEL_OPTIONS = ("sentinel_username", "sentinel_password")


def check(url: str) -> str:
    if not location.parse(url) and not _is_sound(url):
        raise Invalid(
            "the Redis URL must look like redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://..., "
            "redis+sentinel://..., redis+cluster://... or unix:///PATH, "
            "with any of / ? # [ ] in the password percent-encoded"
        )
    query = url.partition("?")[2]
    follows_password = False
    for option in filter(None, query.split("&")):
        name = unquote_plus(option.partition("=")[0])
        try:
            _check_option(url, name, option)
        except Invalid:
            if follows_password:  # The option may be that password's tail.
                raise Invalid(
                    "the Redis URL has an option after a password that is not usable; "
                    "any & in the password must be percent-encoded, as %26"
                ) from None
            raise
        follows_password |= name.endswith("password")
    return url


def _check_option(url: str, name: str, option: str) -> None:
    value = unquote_plus(option.partition("=")[2])
    if "=" not in option:
        raise Invalid("the Redis URL has an option without a value; write each as NAME=VALUE")
    if name == "decode_responses":
        raise Invalid(
            "the Redis URL has decode_responses, but kvclass reads Redis's replies as bytes; "
            "remove that option"
        )
    if name.startswith("ssl_") and not url.startswith("rediss"):
        raise Invalid(f"the Redis URL has {name}, so it must start with rediss")
    if name in _FILE_OPTIONS and not Path(value).is_file():
        raise Invalid(f"{name} in the Redis URL names {value}, which is not a file")
    if not (name in _SENTINEL_OPTIONS and "+sentinel://" in url):
        # Connects to nothing, and refuses what redis-py does not know.
        Server(f"{re.sub(r'[+:].*', '', url)}://localhost/0?{option}")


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
