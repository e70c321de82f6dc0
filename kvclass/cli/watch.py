"""`kvclass watch`"""

from itertools import islice

import click

from kvclass.cli import output
from kvclass.cli.options import connect, gateway_options, wants_json
from kvclass.errors import some
from kvclass.host.events import Event


@click.command()
@click.option("--node", metavar="NAME", help="Only when this host's classification changes.")
@click.option("--search", "-q", metavar="QUERY", help="Only when this search's result changes.")
@click.option("--after", metavar="ID", help="Resume after this event.")
@click.option("--count", type=click.IntRange(1), metavar="N", help="Stop after N events.")
@gateway_options
def watch(node: str | None, search: str | None, after: str | None, count: int | None) -> None:
    """Print changes as they happen, one a line. It reconnects and resumes by itself."""
    events = connect().watch(
        node=node,
        q=search,
        last_id=after,
        on_outage=lambda error: output.note(f"{error.detail}; trying again"),
    )
    for event in islice(filter(_is_news, events), count):
        if wants_json():
            click.echo(output.value_text({"id": event.id, "event": event.name, **event.data}))
        else:
            output.say(f"{event.id} {_describe(event)}")


def _is_news(event: Event) -> bool:
    if event.name == "ready":
        output.warn(event.data.get("warning", []))
        output.note(f"watching from revision {event.data['revision']}")
    return event.name != "ready"


def _describe(event: Event) -> str:
    data = event.data
    if event.name == "reset":
        return "reset: changes may have been missed"
    if "node_id" in data:
        entry = data["entry"]
        classes = ", ".join(entry["class"]) or "no classes" if entry else "not classified"
        return f"{data['node_id']}: {classes}"
    if "enter" in data:
        moves = ("enter", "leave", "change")
        return "; ".join(f"{move}: {some(data[move])}" for move in moves if data[move])
    shown = data["node"][:5]
    more = f" and {data['count'] - len(shown):,} more" if data["count"] > len(shown) else ""
    note = "".join(f"  {text}" for text in (data["actor"], data["comment"]) if text)
    return f"{', '.join(shown) or 'settings'}{more}{note}"
