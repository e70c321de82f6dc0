"""Where a Redis URL says to look. It may hold passwords, so no message repeats it."""

import enum
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from kvclass.errors import Invalid


class Kind(enum.Enum):
    SENTINEL = "sentinel"
    CLUSTER = "cluster"


_DEFAULT_PORTS = {Kind.SENTINEL: 26379, Kind.CLUSTER: 6379}
_FORMS = {
    Kind.SENTINEL: "redis[s]+sentinel://[USER:PASSWORD@]HOST:PORT,HOST:PORT/NAME[/DB]",
    Kind.CLUSTER: "redis[s]+cluster://[USER:PASSWORD@]HOST:PORT,HOST:PORT",
}
_SCHEMES = {f"{base}+{kind.value}": (base, kind) for base in ("redis", "rediss") for kind in Kind}


class Node(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Location:
    """The servers to ask for the primary, and how to speak to them and to it."""

    kind: Kind
    seeds: tuple[Node, ...]
    name: str  # What the Sentinels call the primary.
    database: int
    scheme: str
    login: str = field(repr=False)
    seed_login: str = field(repr=False)
    options: str = field(repr=False)

    def primary_url(self, node: Node) -> str:
        return f"{self.scheme}://{self.login}@{node}/{self.database}?{self.options}"

    def seed_url(self, node: Node) -> str:
        return f"{self.scheme}://{self.seed_login}@{node}?{self.options}"


def parse(url: str) -> Location | None:
    """None for a URL that names one server."""
    scheme, _, rest = url.partition("://")
    if scheme not in _SCHEMES:
        return None
    base, kind = _SCHEMES[scheme]
    try:
        return _parse(base, kind, rest)
    except ValueError:
        raise Invalid(
            f"the Redis URL must look like {_FORMS[kind]}, "
            "with any of / ? # [ ] @ & in a password percent-encoded"
        ) from None


def _parse(scheme: str, kind: Kind, rest: str) -> Location:
    rest, _, query = rest.partition("?")
    authority, _, path = rest.partition("/")
    if "#" in rest + query or "@" in path + query:  # A password was taken for the host's end.
        raise ValueError
    login, _, hosts = authority.rpartition("@")
    urlsplit(f"//{login}@host")  # Or redis-py would refuse it later, and quote the password.
    seeds = tuple(dict.fromkeys(_node(text, _DEFAULT_PORTS[kind]) for text in hosts.split(",")))
    options = dict(parse_qsl(query, strict_parsing=True))
    name, database, seed_login = "", path.strip("/"), login
    if kind is Kind.SENTINEL:
        name, _, database = database.partition("/")
        parts = (options.pop(f"sentinel_{part}", "") for part in ("username", "password"))
        seed_login = ":".join(quote(part, safe="") for part in parts)
        if not name or not (database or "0").isdigit():
            raise ValueError
    elif database not in ("", "0"):
        raise ValueError
    return Location(
        kind,
        seeds,
        unquote(name),
        int(database or 0),
        scheme,
        login,
        seed_login,
        urlencode(options),
    )


def _node(text: str, default_port: int) -> Node:
    parts = urlsplit(f"//{text}")
    if not parts.hostname:
        raise ValueError
    return Node(parts.hostname, parts.port or default_port)
