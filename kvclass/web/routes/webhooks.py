"""/webhook: who is told of changes."""

from operator import itemgetter
from typing import TYPE_CHECKING, Annotated

import msgspec
from aiohttp import web
from yarl import URL

from kvclass.errors import Invalid, NotFound, OverLimit, did_you_mean
from kvclass.formats.structs import Body, Name, told
from kvclass.model import names
from kvclass.model.changes import STATES
from kvclass.model.nodes import Document
from kvclass.model.times import time_text
from kvclass.store.webhooks import Settings, Webhook, WebhookStore
from kvclass.web.access.auditing import audited
from kvclass.web.gateway import Gateway
from kvclass.web.http.call import Call
from kvclass.web.http.replies import page, reply
from kvclass.web.http.tables import table_reply
from kvclass.web.openapi import params
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import COUNT, NAME, OPTIONAL_TEXT, Schema, enum
from kvclass.web.routing import Routes
from kvclass.web.writes import without_revision, written
from kvclass.webhooks import messages, signing

if TYPE_CHECKING:
    from prometheus_client import Metric

_MOST_WEBHOOKS = 100
_MOST_PATTERNS = 100
_URL_CHARACTERS = 2048
_FORMATS = ("json", "slack")
_EVENTS = ("revision", "change", *(f"change.{it}" for it in ("approved", *STATES)))
_FIELDS = {
    "name": NAME, "url": str, "class": [str], "node": [str], "event": [str],
    "format": enum(*_FORMATS), "paused": bool, "state": enum("ok", "failing", "paused"),
    "waiting": COUNT, "delivered": COUNT, "dropped": COUNT, "failures": COUNT,
    "error": OPTIONAL_TEXT, "last_delivered": OPTIONAL_TEXT, "retry_at": OPTIONAL_TEXT,
}  # fmt: skip
_WEBHOOK = Schema(_FIELDS, name="Webhook")

routes = Routes(Param("webhook", "", NAME, example="chat"))


class NewWebhook(Body):
    what = "a webhook"
    url: Annotated[str, told("where to POST")]
    secret: Annotated[str | None, told("whsec_ and base64; else it is kept, or made")] = None
    classes: list[Name] = msgspec.field(default_factory=list, name="class")
    node: list[Name] = msgspec.field(default_factory=list)
    event: list[Name] = msgspec.field(default_factory=list)
    format: Annotated[str | None, told("json or slack")] = None
    paused: Annotated[bool, told("keeps its messages, and sends none")] = False

    def settings(self, secret: str) -> Settings:
        _check_url(self.url)
        signing.key_of(secret)
        if self.format not in (None, *_FORMATS):
            raise Invalid(f"format must be json or slack, not {self.format!r:.60}")
        if max(map(len, (self.classes, self.node, self.event))) > _MOST_PATTERNS:
            raise OverLimit(f"class, node and event each take at most {_MOST_PATTERNS} items")
        for event in self.event:
            if event not in _EVENTS:
                advice = did_you_mean(event, _EVENTS) or f"; the events are {', '.join(_EVENTS)}"
                raise Invalid(f"there is no event {event!r:.60}{advice}")
        classes, nodes = map(names.class_name, self.classes), map(names.node_id, self.node)
        filters = tuple(classes), tuple(nodes), tuple(self.event)
        return Settings(self.url, secret, *filters, self.format or "json", self.paused)


def _check_url(text: str) -> None:
    try:
        url = URL(text)
        is_sound = url.scheme in ("http", "https") and url.host and url.port
    except ValueError:
        is_sound = False
    if not is_sound or len(text) > _URL_CHARACTERS or " " in text or not text.isprintable():
        raise Invalid(f"url must be an http or https URL of at most {_URL_CHARACTERS} characters")


@routes.read("/webhook", *params.PAGING, reply=[_WEBHOOK], formats="json yaml csv")
async def list_webhooks(call: Call) -> web.Response:
    """List webhooks, each with how its deliveries are going."""
    rows = list(map(_document, (await _store(call).all()).values()))
    shown, headers = page(call, rows, itemgetter("name"))
    return await table_reply(call, tuple(_FIELDS), shown, headers=headers)


@routes.read("/webhook/{webhook}", reply=_WEBHOOK)
async def read_webhook(call: Call) -> web.Response:
    """Read a webhook, without its secret."""
    return reply(call, _document(await _existing(call)))


@routes.write("PUT", "/webhook/{webhook}", body=NewWebhook, status=201)
async def put_webhook(call: Call) -> web.Response:
    """Create or replace a webhook. A secret that the gateway makes is in this reply alone."""
    name, given = _name(call), await call.struct(NewWebhook)
    result = await without_revision(call)
    webhooks = await _store(call).all()
    before = webhooks[name].settings if name in webhooks else None
    if not before and len(webhooks) >= _MOST_WEBHOOKS:
        raise OverLimit(f"there may be at most {_MOST_WEBHOOKS} webhooks")
    secret = before.secret if before and given.secret is None else given.secret
    settings = given.settings(signing.new_secret() if secret is None else secret)
    if not call.dry_run:
        await _store(call).put(name, settings)
    if settings != before:
        new, old = msgspec.to_builtins(settings), msgspec.to_builtins(before) or {}
        changed = [key for key in new if new[key] != old.get(key)]
        await audited(call, "webhook.set", name, host=URL(settings.url).host, changed=changed)
    made: Document = {"secret": settings.secret} if secret is None and not call.dry_run else {}
    return written(call, result, changed=settings != before, created=not before, **made)


@routes.write("DELETE", "/webhook/{webhook}")
async def delete_webhook(call: Call) -> web.Response:
    """Remove a webhook, with the messages that wait for it."""
    result, webhook = await without_revision(call), await _existing(call)
    if not call.dry_run:
        await _store(call).delete(webhook.name)
    await audited(call, "webhook.delete", webhook.name, waiting=webhook.waiting)
    return written(call, result)


@routes.write("POST", "/webhook/{webhook}/test")
async def test_webhook(call: Call) -> web.Response:
    """Send a test message, after those that wait. One that has failed is tried again at once."""
    result, webhook = await without_revision(call), await _existing(call)
    if webhook.settings.paused:
        call.warnings.append("the webhook is paused, so the message waits")
    if not call.dry_run:
        message = messages.notice("test", "this is a test of the webhook")
        await _store(call).add(webhook.name, message, messages.overflow())
    return written(call, result)


async def webhook_metrics(gateway: Gateway) -> "list[Metric]":
    from prometheus_client.core import CounterMetricFamily as Counter
    from prometheus_client.core import GaugeMetricFamily as Gauge

    by = ["webhook"]
    waiting = Gauge("kvclass_webhook_waiting", "Messages not yet delivered.", labels=by)
    failing = Gauge("kvclass_webhook_failing", "1 while the receiver fails.", labels=by)
    dropped = Counter("kvclass_webhook_dropped", "Messages for which there was no room.", labels=by)
    for name, webhook in (await WebhookStore(gateway.store).all()).items():
        waiting.add_metric([name], webhook.waiting)
        failing.add_metric([name], _state(webhook) == "failing")
        dropped.add_metric([name], webhook.state.dropped)
    return [waiting, failing, dropped]


def _store(call: Call) -> WebhookStore:
    return WebhookStore(call.gateway.store)


def _name(call: Call) -> str:
    return names.plain_name(call.request.match_info["webhook"], "a webhook's name")


async def _existing(call: Call) -> Webhook:
    name, webhooks = _name(call), await _store(call).all()
    if name not in webhooks:
        raise NotFound(f"there is no webhook {name!r}{did_you_mean(name, webhooks)}")
    return webhooks[name]


def _state(webhook: Webhook) -> str:
    return "paused" if webhook.settings.paused else "failing" if webhook.state.failures else "ok"


def _document(webhook: Webhook) -> Document:
    whole = msgspec.to_builtins(webhook.settings) | msgspec.to_builtins(webhook.state)
    whole |= {"name": webhook.name, "state": _state(webhook), "waiting": webhook.waiting}
    whole |= {key: list(whole[key]) for key in ("class", "node", "event")}
    for key in ("last_delivered", "retry_at"):
        whole[key] = time_text(whole[key]) if whole[key] else None
    return {key: whole[key] for key in _FIELDS}
