"""`kvclass node diff`"""

from collections.abc import Iterator

import click

from kvclass.cli import output
from kvclass.cli.options import connect, gateway_options
from kvclass.model import names
from kvclass.model.nodes import Document, Entry
from kvclass.model.values import one_or_list

_FIELDS = ("parent", "environment", "class", "attribute", "class_parameter", "other")


@click.command()
@click.argument("a")
@click.argument("b", required=False)
@click.option("--since", metavar="WHEN", help="Compare A with itself at a revision, time or age.")
@gateway_options
def diff(a: str, b: str | None, since: str | None) -> None:
    """Compare two nodes, or one then and now, with all that they inherit."""
    if (b is None) == (since is None):
        raise click.UsageError("give either two nodes, or one and --since WHEN")
    client = connect()
    left, right = client.node(a, at=since), client.node(a if b is None else b)
    for entry in (left, right):
        entry["parent"] = [names.node_reference(uri) for uri in one_or_list(entry["parent"])]
    rows = sorted(_rows(left, right), key=lambda row: (_FIELDS.index(row["field"]), row["name"]))
    sides = (f"at {since}", "now") if since else (left["node_id"], right["node_id"])
    output.show_listing(
        rows,
        ["field", "name", *sides],
        ([row["field"], row["name"], _cell(row, "a"), _cell(row, "b")] for row in rows),
        empty="nothing has changed" if since else "they resolve alike",
    )


def _rows(left: Entry, right: Entry) -> Iterator[Document]:
    from kvclass.inheritance.difference import differences  # The other node commands do without it.

    for found in differences(left, right | {"node_id": left["node_id"]}):
        field = found.kind.rpartition("_")[2] if found.kind not in _FIELDS else found.kind
        steps = [step for step in (found.name, found.parameter) if step]
        row: Document = {"field": field, "name": "::".join(steps)}
        for side, entry in (("a", left), ("b", right)):
            held: Document = entry | {"class": dict.fromkeys(entry["class"], True)}
            *outer, last = steps if field == "other" else (field, *steps)
            for step in outer:
                held = held.get(step, {})
            if last in held:
                row[side] = held[last]
        yield row


def _cell(row: Document, side: str) -> str:
    if side not in row:
        return "-"
    if row["field"] == "parent":
        return ", ".join(row[side]) or "-"
    return "yes" if row["field"] == "class" else output.value_text(row[side])
