"""`kvclass webhook`"""

import sys
import time
from collections.abc import Mapping
from typing import Any, TextIO
from urllib.parse import urlsplit

import click

from kvclass.cli import output
from kvclass.cli.listing import list_options
from kvclass.cli.options import audit_notes, audit_options, connect, gateway_options, wants_json
from kvclass.errors import KvclassError, NotFound

_TEST_SECONDS = 20
_COLUMNS = ("name", "receiver", "state", "waiting", "dropped", "last_delivered", "error")


@click.group()
@gateway_options
def webhook() -> None:
    """Tell chat rooms and other programs of changes."""


@webhook.command("list")
@list_options
def list_webhooks() -> None:
    """List the webhooks, with how their deliveries are going."""
    found = connect().webhooks()
    if wants_json():
        output.show_json(found)
        return
    # The rest of a URL is often a secret.
    shown = (row | {"receiver": urlsplit(row["url"]).netloc.rpartition("@")[2]} for row in found)
    rows = [["" if row[key] is None else row[key] for key in _COLUMNS] for row in shown]
    output.show_table(_COLUMNS, rows, empty="no webhooks")


@webhook.command("set")
@click.argument("name")
@click.argument("receiver", metavar="[URL]", required=False)
@click.option("--class", "classes", metavar="CLASS", multiple=True, help="Only these; * fits any.")
@click.option("--node", "nodes", metavar="NODE", multiple=True, help="Only these; * fits any.")
@click.option("--event", "events", multiple=True, help="Only revision, change or change.STATE.")
@click.option("--everything", is_flag=True, help="Drop the filters that it has.")
@click.option(
    "--format",
    type=click.Choice(["json", "slack"]),
    help="slack sends {text}. A new webhook sends json.",
)
@click.option("--secret-file", type=click.File(), help="Holds the secret; else one is made.")
@click.option("--pause/--resume", "paused", default=None, help="Keep its messages, or send them.")
@audit_options
def set_webhook(
    name: str,
    receiver: str | None,
    everything: bool,
    secret_file: TextIO | None,
    **given: Any,
) -> None:
    """Create a webhook, or change some of its settings. With - the URL is read from stdin."""
    client = connect()
    try:
        old = client.webhook(name)
    except NotFound:
        if receiver is None:
            raise
        old = {}
    keys = {"format": "format", "paused": "paused"}
    if not everything:
        keys |= {"classes": "class", "nodes": "node", "events": "event"}
    settings = {option: old[key] for option, key in keys.items() if old}
    settings |= {option: value for option, value in given.items() if value not in (None, ())}
    if receiver == "-":
        receiver = sys.stdin.readline().strip()
    result = client.put_webhook(
        name,
        old["url"] if receiver is None else receiver,
        secret=secret_file.read().strip() if secret_file else None,
        **audit_notes(),
        **settings,
    )
    if "secret" in result and not wants_json():
        output.note(f"created the webhook {name}; its secret is shown only now")
        output.say(result["secret"])
    else:
        _tell(result, f"saved the webhook {name}" if result["changed"] else "nothing changed")


@webhook.command()
@click.argument("name")
@audit_options
def delete(name: str) -> None:
    """Remove a webhook, with the messages that wait for it."""
    _tell(connect().delete_webhook(name, **audit_notes()), f"deleted the webhook {name}")


@webhook.command()
@click.argument("name")
@gateway_options
def test(name: str) -> None:
    """Send what waits and a test message, and fail unless the receiver takes them."""
    client, deadline = connect(), time.monotonic() + _TEST_SECONDS
    if client.webhook(name)["paused"]:
        raise KvclassError(f"the webhook is paused; run kvclass webhook set {name} --resume")
    client.test_webhook(name)
    while (found := client.webhook(name))["waiting"]:
        if found["retry_at"]:
            raise KvclassError(f"{found['error']}; the gateway keeps trying")
        if time.monotonic() > deadline:
            raise KvclassError(f"{found['waiting']:,} messages are still waiting")
        time.sleep(0.1)
    _tell(found, "delivered")


def _tell(result: Mapping[str, Any], told: str) -> None:
    if wants_json():
        output.show_json(result)
    else:
        output.say(told)
