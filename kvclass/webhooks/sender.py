"""Sends webhooks. Every gateway process has a sender, and one at a time serves each webhook."""

import asyncio
import contextlib
import functools
import logging
import os
from collections.abc import AsyncIterator
from itertools import islice
from typing import Protocol

import aiohttp
import orjson

from kvclass import __version__
from kvclass.errors import Unavailable
from kvclass.fleet.background import LeasedLoop
from kvclass.fleet.follower import Follower
from kvclass.fleet.replica import Replica
from kvclass.host.backoff import pauses
from kvclass.inheritance.graph import Impact
from kvclass.store.records import Revision
from kvclass.store.webhooks import Settings, WebhookStore
from kvclass.webhooks import messages, signing
from kvclass.webhooks.composer import Composer

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 15
_LONGEST_PAUSE_SECONDS = 300
_POLL_SECONDS = 0.25  # Steps that make no revision, and retries, wake nobody.
_REST_SECONDS = 0.02


class Following(Protocol):
    follower: Follower


class Sender:
    def __init__(self, gateway: Following) -> None:
        self._follower = gateway.follower
        self._webhooks = WebhookStore(self._follower.store)
        self._composer = Composer(self._follower)
        self._sending: dict[str, asyncio.Task[None]] = {}
        self._composing = LeasedLoop(
            self._compose, "webhooks' messages could not be made", idle_seconds=_POLL_SECONDS
        )
        self._starting = LeasedLoop(self._start_sending, "webhooks could not be sent")

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._follower.listeners.append(self)
        try:
            async with self._composing.running(), self._starting.running():
                yield
        finally:
            self._follower.listeners.remove(self)
            for task in self._sending.values():
                task.cancel()
            await asyncio.gather(*self._sending.values(), return_exceptions=True)

    def on_reset(self, replica: Replica) -> None:
        self._composing.wake()

    def on_revision(self, revision: Revision, impact: Impact) -> None:
        self._composing.wake()

    async def _compose(self) -> float:
        if not await self._webhooks.exist():
            self._composer.forget()
            return _POLL_SECONDS
        seen = await self._webhooks.overview()
        if any(webhook.is_due(seen.now) for webhook in seen.webhooks.values()):
            self._starting.wake()
        if seen.webhooks and (seen.steps or seen.done != seen.head):
            take = functools.partial(self._webhooks.take_lease, "")
            async with self._composing.lease(take) as is_ours:
                if not is_ours:
                    self._composer.forget()
                    return _POLL_SECONDS
                await self._composer.advance(seen)
            self._starting.wake()
            self._composing.wake()
        return _REST_SECONDS

    async def _start_sending(self) -> float:
        """Each webhook has a task of its own, so that a slow receiver holds up no other."""
        self._sending = {name: task for name, task in self._sending.items() if not task.done()}
        seen = await self._webhooks.overview()
        for name, webhook in seen.webhooks.items():
            if webhook.is_due(seen.now) and name not in self._sending:
                self._sending[name] = asyncio.create_task(self._send_waiting(name))
        return _REST_SECONDS

    async def _send_waiting(self, name: str) -> None:
        take = functools.partial(self._webhooks.take_lease, name)
        try:
            async with self._starting.lease(take, release=True) as is_ours:
                if is_ours:
                    async with _session() as session:
                        while await self._send_first(session, name):
                            pass
        except Unavailable:
            pass  # The message is still there.
        except Exception:
            log.exception("the webhook %s could not be sent", name)
            await asyncio.sleep(TIMEOUT_SECONDS)

    async def _send_first(self, session: aiohttp.ClientSession, name: str) -> bool:
        if not (due := await self._webhooks.due(name)):
            return False
        webhook, message = due
        if error := await _post(session, webhook.settings, message):
            failures = webhook.state.failures
            if not failures:
                log.warning("the webhook %s fails, and is tried again: %s", name, error)
            pause = next(islice(pauses(1, _LONGEST_PAUSE_SECONDS), failures, None))
            await self._webhooks.failed(name, message, error, pause)
        else:
            await self._webhooks.delivered(name, message)
        return True


def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
        headers={"User-Agent": f"kvclass/{__version__}", "Content-Type": "application/json"},
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
    )


async def _post(session: aiohttp.ClientSession, settings: Settings, stored: bytes) -> str | None:
    """Gives what went wrong, never with the URL, whose path is often a secret."""
    message = orjson.loads(stored)
    is_slack = settings.format == "slack"
    body = orjson.dumps({"text": messages.slack_text(message)}) if is_slack else stored
    headers = signing.headers(settings.secret, message["id"], body)
    try:
        async with session.post(
            settings.url, data=body, headers=headers, allow_redirects=False
        ) as reply:
            if 200 <= reply.status < 300:
                return None
            redirect = ", and redirects are not followed" * (300 <= reply.status < 400)
            return f"the receiver answered {reply.status}{redirect}"
    except TimeoutError:
        return f"no answer within {TIMEOUT_SECONDS} s"
    except aiohttp.ClientConnectorCertificateError as error:
        return f"the receiver's certificate is refused: {error.certificate_error}"
    except aiohttp.ClientConnectorError as error:
        is_plain = type(error) is aiohttp.ClientConnectorError and error.errno
        return f"cannot connect: {os.strerror(error.errno or 0) if is_plain else error.os_error}"
    except (aiohttp.ClientError, OSError, ValueError) as error:
        return f"the exchange failed: {type(error).__name__}"
