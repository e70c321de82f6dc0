"""One request, as a handler reads it."""

import re
from collections.abc import Callable, Collection
from typing import TypeVar

from aiohttp import web

from kvclass.access.scopes import NOBODY
from kvclass.errors import Malformed
from kvclass.fleet.follower import Resolved
from kvclass.fleet.replica import Replica
from kvclass.formats import reading
from kvclass.formats.structs import Body
from kvclass.model import limits, names
from kvclass.model.nodes import GROUP, HOST
from kvclass.model.values import Json
from kvclass.web.body_limits import INLINE_BYTES
from kvclass.web.gateway import Gateway

T = TypeVar("T")
B = TypeVar("B", bound=Body)

_HOST = re.compile(r"[A-Za-z0-9._:\[\]%~-]+")
_FLAGS = {"true": True, "1": True, "yes": True, "": True, "false": False, "0": False, "no": False}


class Call:
    __slots__ = (
        "_node",
        "ahead",
        "dry_run",
        "gateway",
        "is_fresh",
        "max_affected",
        "request",
        "revision",
        "warnings",
        "who",
    )

    def __init__(self, request: web.Request, gateway: Gateway, node: str = "") -> None:
        self._node = node  # Once it is known to be a name in its one spelling.
        self.request = request
        self.gateway = gateway
        self.revision: int | None = None  # What the reply is about, once that is known.
        self.warnings: list[str] = []
        self.who = NOBODY
        self.is_fresh = False  # A freshness round has passed, and nothing was written since.
        self.ahead: Resolved | None = None  # What that round brought, until a revision is made.
        self.dry_run = False
        self.max_affected: int | None = None

    def read_write_options(self) -> None:
        self.dry_run, self.max_affected = self.flag("dry_run"), self.number("max_affected")

    async def current(self) -> Replica:
        """The fleet with every acknowledged write. It moves on at the next `await`."""
        checked, self.is_fresh = self.is_fresh, False
        replica = await self.gateway.follower.current(checked)
        self.revision = replica.position.revision
        return replica

    @property
    def node_id(self) -> str:
        self._node = self._node or names.node_id(self.request.match_info["node"])
        return self._node

    @property
    def class_id(self) -> str:
        return names.class_name(self.request.match_info["class"])

    @property
    def attribute_id(self) -> str:
        return names.attribute_name(self.request.match_info["attribute"])

    @property
    def origin(self) -> str:
        if not _HOST.fullmatch(self.request.host):
            raise Malformed("the Host header is not a host name or address")
        return f"{'https' if self.is_secure else 'http'}://{self.request.host}"

    @property
    def is_secure(self) -> bool:
        """Whether the client spoke TLS, if only to a proxy. This grants no right."""
        request = self.request
        first_hop = request.forwarded[0].get("proto") if request.forwarded else None
        scheme = first_hop or request.headers.get("X-Forwarded-Proto", "").partition(",")[0]
        from_page = request.headers.get("Origin", "").startswith("https://")
        return request.secure or from_page or scheme.strip().lower() == "https"

    def text(self, name: str) -> str | None:
        given = self.request.query.getall(name, [])
        if len(given) > 1:
            raise Malformed(f"the parameter {name} is given more than once")
        return given[0] if given else None

    def choice(self, name: str, choices: Collection[str], default: str) -> str:
        given = self.text(name)
        if given is None:
            return default
        if given.lower() not in choices:
            raise Malformed(f"{name} must be one of {', '.join(choices)}, not {given!r:.60}")
        return given.lower()

    def flag(self, name: str) -> bool:
        given = self.text(name)
        if given is not None and given.lower() not in _FLAGS:
            raise Malformed(f"{name} must be true or false, not {given!r:.60}")
        return given is not None and _FLAGS[given.lower()]

    def number(self, name: str, least: int = 0) -> int | None:
        given = self.text(name)
        if given is None:
            return None
        if not (given.isascii() and given.isdigit() and len(given) < 19 and int(given) >= least):
            raise Malformed(f"{name} must be a whole number from {least} up, not {given!r:.60}")
        return int(given)

    def kind(self, default: str = HOST) -> str:
        return self.choice("kind", (HOST, GROUP, "all"), default)

    async def raw_body(self, max_bytes: int) -> bytes:
        if not self.request.content.is_eof():
            # The caller's token may be revoked while the rest comes.
            self.is_fresh, self.ahead = False, None
        return await self.gateway.bodies.receive(self.request, max_bytes)

    async def struct(
        self, kind: type[B], max_bytes: int = limits.DOCUMENT_BYTES, optional: bool = False
    ) -> B:
        keys = kind.text_keys()
        return await self.body(kind.read, text_keys=keys, max_bytes=max_bytes, optional=optional)

    async def body(
        self,
        read: Callable[[Json], T],
        *,
        text_keys: Collection[str] = (),
        max_bytes: int = limits.DOCUMENT_BYTES,
        optional: bool = False,
    ) -> T:
        """The JSON or YAML body, through `read`. An `optional` one that is missing reads as {}."""
        data = await self.raw_body(max_bytes)
        if optional and not data.strip():
            return read({})

        def parse() -> T:
            media_type = self.request.headers.get("Content-Type", "")
            parsed = reading.parse(
                data, media_type=media_type, text_keys=text_keys, max_bytes=max_bytes
            )
            self.warnings += parsed.warnings
            return read(parsed.value)

        # A short YAML text can expand to the limit through its aliases.
        is_small = len(data) <= INLINE_BYTES and b"*" not in data
        return parse() if is_small else await self.gateway.bodies.parse(len(data), parse)
