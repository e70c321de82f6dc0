"""`kvclass token` and `kvclass whoami`"""

import time
from pathlib import Path

import click
from click.core import ParameterSource

from kvclass.cli import output
from kvclass.cli.listing import list_options
from kvclass.cli.options import audit_notes, audit_options, connect, gateway_options, wants_json
from kvclass.client.shapes import Document


@click.group()
@gateway_options
def token() -> None:
    """Create, list, rotate and revoke tokens."""


@token.command()
@click.argument("name")
@click.option(
    "--scope",
    "-s",
    "scopes",
    multiple=True,
    required=True,
    metavar="SCOPE",
    help="admin, read, plan, approve, enc, class:GLOB, node:GLOB, host:NAME, self-class:GLOB, "
    "source:NAME, provision:GLOB, worker or worker:GLOB. Repeat for more.",
)
@click.option("--expires", metavar="WHEN", help="A span such as 90d, or a time. Default: never.")
@click.option(
    "--max-affected",
    type=click.IntRange(0),
    metavar="N",
    help="Refuse each write with this token that would change more than N hosts.",
)
@audit_options
def create(
    name: str, scopes: tuple[str, ...], expires: str | None, max_affected: int | None
) -> None:
    """Create a token, and print its secret, once.

    The first token must be admin, and closes the gateway for good.
    """
    _show_new(
        connect().create_token(
            name, scopes, expires=expires, most_affected=max_affected, **audit_notes()
        )
    )


@token.command("list")
@list_options
def list_tokens() -> None:
    """List the tokens, without their secrets."""
    found = connect().tokens()
    rows = (
        (
            row["name"],
            *_terms(row),
            row["created"],
            row["created_by"],
            row["last_used"] or "never",
        )
        for row in found
    )
    headings = ["name", "scopes", "expires", "max affected", "created", "by", "last used"]
    output.show_listing(found, headings, rows, empty="no tokens")


@token.command()
@click.argument("name")
@click.option(
    "--overlap", metavar="SPAN", help="How long the old secret works. Default: not at all."
)
@click.option("--expires", metavar="WHEN", help="A new expiry. Default: the present one.")
@audit_options
def rotate(name: str, overlap: str | None, expires: str | None) -> None:
    """Give a token a new secret, and print it, once."""
    rotated = connect().rotate_token(name, overlap=overlap, expires=expires, **audit_notes())
    _show_new(rotated, "rotated")
    if not wants_json():
        ends = rotated["overlap_ends"]
        output.note(f"the old secret works until {ends}" if ends else "the old secret has ended")


@token.command()
@click.argument("name")
@audit_options
def revoke(name: str) -> None:
    """Revoke a token on every gateway."""
    result = connect().revoke_token(name, **audit_notes())
    output.warn(result["warning"])
    output.show_result(result, f"{name}: revoked")


@token.command()
@click.argument("name", required=False)
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="KVCLASS_DATA",
    help="The data folder of `kvclass serve`, running or not.",
)
@click.option("--redis", metavar="URL", envvar="KVCLASS_REDIS", help="Or its Redis.")
@click.option(
    "--namespace",
    default="kvclass",
    envvar="KVCLASS_NAMESPACE",
    help="As for serve. Default: kvclass.",
)
def recover(name: str | None, data: Path | None, redis: str | None, namespace: str) -> None:
    """After a lock-out, make an admin token straight in Redis."""
    from kvclass.server.recovery import recover_admin  # The other commands do without a store.

    source_of = click.get_current_context().get_parameter_source
    given = {key: place for key, place in (("data", data), ("redis", redis)) if place}
    typed = [place for key, place in given.items() if source_of(key) == ParameterSource.COMMANDLINE]
    places = typed or list(given.values())
    if len(places) != 1:
        raise click.UsageError("name the store with either --data FOLDER or --redis URL")
    name = name or time.strftime("recovered-%Y%m%d-%H%M%S", time.gmtime())
    _show_new({"name": name, "token": recover_admin(places[0], namespace, name)})


@click.command()
@gateway_options
def whoami() -> None:
    """Show whom the gateway takes you for."""
    who = connect().whoami()
    if wants_json():
        output.show_json(who)
    elif who["open"]:
        output.say(f"the gateway is open, with no token yet; you have the scope {who['scope'][0]}")
    else:
        headings = ["name", "scopes", "expires", "max affected"]
        output.show_table(headings, [(who["name"], *_terms(who))])


def _terms(holder: Document) -> tuple[object, ...]:
    most = holder["max_affected"]
    return " ".join(holder["scope"]), holder["expires"] or "never", "any" if most is None else most


def _show_new(created: Document, done: str = "created") -> None:
    """Only the secret goes to standard output, so that a script can capture it."""
    output.warn(created.get("warning", []))
    if wants_json():
        output.show_json(created)
    else:
        output.note(f"{done} {created['name']}; its secret is shown only this once")
        output.say(created["token"])
