"""What kvclass-enc brings from Puppet Server's disk: a fact cache file, and trusted facts."""

import functools
import re
from collections.abc import Callable

import orjson

from kvclass.errors import Malformed
from kvclass.facts.reading import Upload, read_posted, read_server_files
from kvclass.model import values
from kvclass.model.nodes import Document
from kvclass.web.http.call import Call

_SECONDS = re.compile(r"[0-9]{1,12}(\.[0-9]+)?")


def body_reader(call: Call) -> Callable[[bytes], Upload]:
    """kvclass-enc sends the file as it is, so what it knows besides comes in the query."""
    written, trusted = call.text("written"), call.text("trusted")
    if written is None and trusted is None:
        return read_posted
    if written is not None and not _SECONDS.fullmatch(written):
        raise Malformed(f"written must be seconds since 1970, not {written!r:.60}")
    return functools.partial(
        read_server_files,
        written=None if written is None else float(written),
        trusted=None if trusted is None else _mapping(trusted),
    )


def _mapping(text: str) -> Document:
    try:
        trusted = orjson.loads(text)
    except orjson.JSONDecodeError:
        trusted = None
    if not isinstance(trusted, dict):
        raise Malformed("trusted must be a mapping in JSON")
    values.check(trusted, "trusted", depth=-1)
    return trusted
