"""`kvclass node runs` and `kvclass wait`."""

import re
import time
from fractions import Fraction

import click

from kvclass.cli import output
from kvclass.cli.listing import list_options
from kvclass.cli.options import connect, gateway_options
from kvclass.cli.queries import QueryCommand, pointing_into
from kvclass.client import Client
from kvclass.errors import NotFound, Unavailable, counted
from kvclass.model.nodes import Document
from kvclass.model.times import age_seconds

_POLL_SECONDS = 1.0


@click.command()
@click.argument("name")
@list_options
def runs(name: str) -> None:
    """List a host's last runs, newest first."""
    found = connect().runs(name)
    headings = ["time", "status", "revision", "failed classes", "message"]
    output.show_listing(found, headings, map(_row, found), empty=f"{name} has reported no run")


def _row(run: Document) -> list[object]:
    status = " ".join([run["status"], *(f"({flag})" for flag in ("noop", "stale") if run[flag])])
    revision = "" if run["revision"] is None else run["revision"]
    time_text = run["time"][:19] + "Z"
    return [time_text, status, revision, ", ".join(run["failed_class"]), run.get("message", "")]


def _share(context: click.Context, option: click.Parameter, text: str) -> Fraction:
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,9})?%", text) or Fraction(text[:-1]) > 100:
        raise click.BadParameter("give a share up to 100%, such as 95%")
    return Fraction(text[:-1]) / 100


def _span(context: click.Context, option: click.Parameter, text: str) -> float:
    if (seconds := age_seconds(text)) is None:
        raise click.BadParameter("give a span such as 90s, 10m or 2h")
    return seconds


@click.command(cls=QueryCommand)
@click.argument("terms", nargs=-1, required=True, metavar="QUERY...")
@click.option("--applied", default="100%", callback=_share, metavar="SHARE", help="Default: 100%.")
@click.option("--timeout", default="1h", callback=_span, metavar="SPAN", help="Default: 1h.")
@gateway_options
def wait(terms: tuple[str, ...], applied: Fraction, timeout: float) -> None:
    """Wait until a share of the matching hosts have applied their classification.

    Exits with 1 if the time runs out first, or if no host matches.
    """
    query, deadline, client = " ".join(terms), time.monotonic() + timeout, connect()
    with pointing_into(query):
        output.warn(client.search_count(query).get("warning", []))
    shown = ""
    while True:
        try:
            counts = _counts(client, query)
        except Unavailable as error:
            if time.monotonic() >= deadline:
                raise
            progress = f"warning: {error.detail}"
        else:
            progress = (
                f"{counts['applied']:,} of {counted(counts['hosts'], 'host')} applied, "
                f"{counts['failing']:,} failing"
            )
            is_reached = counts["applied"] >= applied * counts["hosts"]
            if is_reached or time.monotonic() >= deadline:
                break
        if progress != shown:
            output.note(shown := progress)
        time.sleep(max(0, min(_POLL_SECONDS, deadline - time.monotonic())))
    output.show_result(
        {**counts, "reached": is_reached}, progress if is_reached else f"the time is up: {progress}"
    )
    click.get_current_context().exit(0 if is_reached else 1)


def _counts(client: Client, query: str) -> dict[str, int]:
    """From one report, so that they are of one moment."""
    report = client.report(["is"], query)
    if not report["total"]:
        raise NotFound("no host matches the query")
    by_state = {row["is"]: row["count"] for row in report["row"]}
    states = {state: by_state.get(state, 0) for state in ("applied", "behind", "failing")}
    return {"hosts": report["total"], **states}
