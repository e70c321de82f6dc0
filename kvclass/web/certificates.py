"""The gateway's side of TLS, and who holds a connection's client certificate."""

import asyncio
import contextlib
import functools
import logging
import os
import ssl
from collections.abc import AsyncIterator, Callable, Sequence
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from aiohttp import web

from kvclass.access.certificate_scopes import holder_named
from kvclass.access.scopes import Principal
from kvclass.errors import Invalid, KvclassError, Unauthenticated
from kvclass.host.tls import present, trust
from kvclass.store.tasks import in_background
from kvclass.web.config import TlsConfig

if TYPE_CHECKING:
    from kvclass.access.revocations import Revocations

_POLL_SECONDS = 1.0

log = logging.getLogger(__name__)


class Certificates:
    """Raises KvclassError for files that cannot be used."""

    def __init__(self, config: TlsConfig) -> None:
        self._config = config
        self._holders: WeakKeyDictionary[ssl.SSLObject, Principal | None] = WeakKeyDictionary()
        self._crl_stamp = _stamp(config.crl)
        self._own_stamps = _stamp(config.cert), _stamp(config.key)
        try:
            self.context = _server_context(config)
            self._revocations = self._read_crl() if config.crl else None
        except ValueError as error:
            raise KvclassError(str(error)) from None

    def holder(self, request: web.Request) -> Principal | None:
        """None on a connection without a verified certificate."""
        connection = request.get_extra_info("ssl_object")
        if connection is None:
            return None
        try:
            holder = self._holders[connection]
        except KeyError:
            holder = self._holders[connection] = self._examine(connection)
        if holder and holder.has_expired:
            raise Unauthenticated("the client certificate has expired")
        return holder

    @contextlib.asynccontextmanager
    async def following_crl(self, listeners: Sequence[Callable[[], None]]) -> AsyncIterator[None]:
        self._warn_if_overdue()
        async with in_background(self._follow_crl(listeners)), in_background(self._follow_own()):
            yield

    async def _follow_own(self) -> None:
        config = self._config
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            stamps = _stamp(config.cert), _stamp(config.key)
            if stamps == self._own_stamps:
                continue
            self._own_stamps = stamps
            try:
                # Not into the live context, which a key that does not fit would leave broken.
                renewed = await asyncio.to_thread(_server_context, config)
            except (OSError, ValueError) as error:
                log.warning("%s; the last good certificate stays in use", error)
                continue
            self.context.sni_callback = functools.partial(_switch_to, renewed)
            log.info("the changed certificate in %s is in use", config.cert)

    def _examine(self, connection: ssl.SSLObject) -> Principal | None:
        fields: Any = connection.getpeercert()  # Empty unless it was verified.
        if not fields:
            return None
        der = connection.getpeercert(binary_form=True) or b""
        if self._revocations and (objection := self._revocations.objection_to(der)):
            raise Unauthenticated(f"the client certificate {objection}")
        found = [value for part in fields["subject"] for key, value in part if key == "commonName"]
        found = found or [value for key, value in fields.get("subjectAltName", ()) if key == "DNS"]
        if len(found) != 1:
            raise Unauthenticated("a client certificate needs one common name, or one DNS name")
        expires = ssl.cert_time_to_seconds(fields["notAfter"])
        try:
            return holder_named(found[0], self._config.grants, expires)
        except Invalid as error:
            raise Unauthenticated(error.detail) from None

    async def _follow_crl(self, listeners: Sequence[Callable[[], None]]) -> None:
        path = self._config.crl
        while path:
            await asyncio.sleep(_POLL_SECONDS)
            stamp = _stamp(path)
            if stamp == self._crl_stamp:
                continue
            self._crl_stamp = stamp
            try:
                self._revocations = await asyncio.to_thread(self._read_crl)
            except Exception as error:  # Whatever is wrong with this file, the next must be read.
                log.error("%s; the last good CRL stays in force", error)
                continue
            log.info("the changed CRL in %s is in force", path)
            self._warn_if_overdue()
            self._holders.clear()
            for listener in listeners:
                listener()

    def _read_crl(self) -> "Revocations":
        from kvclass.access.revocations import Revocations  # Only a CRL needs `cryptography`.

        return Revocations(self._config.ca, self._config.crl)

    def _warn_if_overdue(self) -> None:
        if self._revocations and self._revocations.is_overdue:
            log.warning("the CRL in %s is past its next update, but still used", self._config.crl)


def _server_context(config: TlsConfig) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.options |= ssl.OP_NO_RENEGOTIATION  # A connection keeps the certificate it began with.
    present(context, config.cert, config.key)
    if config.ca:
        trust(context, config.ca)
        context.verify_mode = ssl.CERT_OPTIONAL
    return context


def _switch_to(context: ssl.SSLContext, connection: ssl.SSLObject, *_: object) -> None:
    """OpenSSL calls this in every handshake, also when the client names no server."""
    connection.context = context


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
