"""`kvclass lint` and `kvclass report exceptions`"""

import click

from kvclass.cli import output
from kvclass.cli.listing import list_options
from kvclass.cli.options import connect


@click.command()
@list_options
def lint() -> None:
    """Find what is allowed, but probably not meant. The exit status is 1 if there is any."""
    findings = connect().lint()
    rows = [(f["check"], f["message"], f["count"], ", ".join(f["node"][:5])) for f in findings]
    output.show_listing(findings, ("Check", "Finding", "Nodes", "Examples"), rows, "no findings")
    if findings:
        click.get_current_context().exit(1)


@click.command()
@list_options
def exceptions() -> None:
    """List every host that departs from its groups."""
    found = connect().exceptions()
    text = output.value_text
    rows: list[tuple[object, ...]] = [
        (r["host"], r["kind"], r["name"], text(r["value"]), text(r["inherited"]), r["source"])
        for r in found
    ]
    headings = ["Host", "Kind", "Name", "Value", "Inherited", "From"]
    notes = [row.get("temporary", {}) for row in found]
    if any(notes):
        headings += ["Until", "By", "Why"]
        told = ([note.get(key, "") for key in ("until", "actor", "comment")] for note in notes)
        rows = [(*row, *more) for row, more in zip(rows, told, strict=True)]
    output.show_listing(found, headings, rows, "no host departs from its groups")
