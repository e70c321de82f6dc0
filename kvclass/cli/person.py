"""`kvclass person`"""

import click

from kvclass.cli import output
from kvclass.cli.listing import list_options
from kvclass.cli.options import audit_notes, audit_options, connect, gateway_options, wants_json


@click.group()
@gateway_options
def person() -> None:
    """List the people who have signed in, and sign one out."""


@person.command("list")
@list_options
def list_people() -> None:
    """List people, with the scopes of their last sign-in."""
    found = connect().people()
    if wants_json():
        output.show_json(found)
    else:
        rows = ((p["name"], " ".join(p["scope"]), p["signed_in"], p["sessions"]) for p in found)
        output.show_table(["name", "scopes", "signed in", "sessions"], rows, empty="nobody")


@person.command()
@click.argument("name")
@audit_options
def revoke(name: str) -> None:
    """End a person's sessions, and take their scopes until they sign in again."""
    result = connect().revoke_person(name, **audit_notes())
    output.warn(result["warning"])
    if wants_json():
        output.show_json(result)
    else:
        output.say(f"{name}: signed out everywhere")
