"""`kvclass change`"""

import time
from collections.abc import Iterator

import click

from kvclass.cli import output, preview, rollouts
from kvclass.cli.history import described
from kvclass.cli.listing import list_options
from kvclass.cli.options import connect, gateway_options, shared, shared_option, wants_json
from kvclass.cli.writing import can_ask, standing
from kvclass.errors import KvclassError, Unavailable, counted
from kvclass.model.changes import NOT_WHOLE, STATES, UNFINISHED
from kvclass.model.nodes import Document

_LISTED = 100
_WATCH_SECONDS = 1.0
_WELL_ENDED = ("done", "temporary", "expired")
_VERBS = {
    "approve": "Approve someone else's change. On a terminal it shows the effect, and asks.",
    "reject": "Reject a proposed change.",
    "pause": "Hold a change until it is resumed.",
    "resume": "Let a paused change go on.",
    "promote": "Begin a change's next stage now.",
    "abort": "Drop a change, and undo what it has done.",
}


@click.group()
@gateway_options
def change() -> None:
    """Review and steer changes that wait, end, or go in stages."""


@change.command("list")
@click.option(
    "--state",
    "states",
    type=click.Choice(STATES, case_sensitive=False),
    multiple=True,
    help="Only changes in this state; may be repeated.",
)
@click.option("--unfinished", is_flag=True, help="Only those that have yet to act.")
@list_options
def list_changes(states: tuple[str, ...], unfinished: bool) -> None:
    """List changes, those that last changed state first."""
    limit = shared("limit") or _LISTED
    found = connect().changes((*states, *UNFINISHED * unfinished), limit=limit + 1)
    if len(found) > limit:
        found.pop()
        output.note(f"these are the newest {limit:,}; --limit lists more")
    keys = ("change_id", "state", "actor", "affected", "start", "until", "comment")
    rows = ([_cell(key, it[key]) for key in keys] for it in found)
    headings = ("Change", "State", "By", "Hosts", "Start", "Until", "Comment")
    output.show_listing(found, headings, rows, "no changes")


@change.command()
@click.argument("change_id", metavar="ID")
@gateway_options
def show(change_id: str) -> None:
    """Show a change: its edits, its effect, and all that has happened to it."""
    found = connect().change(change_id)
    if wants_json():
        output.show_json(found)
        return
    for line in _lines(found):
        output.say(line)


@change.command()
@click.argument("change_id", metavar="ID")
@gateway_options
def watch(change_id: str) -> None:
    """Follow a change until it is whole or has stopped. The exit status is 1 if it stopped."""
    client, told, shown = connect(), 0, ""
    found = client.change(change_id)
    while True:
        for event in () if wants_json() else found["event"][told:]:
            output.say(_event(event))
        told = len(found["event"])
        if not wants_json() and (progress := rollouts.progress(found)) not in ("", shown):
            output.say(shown := progress)
        if found["state"] not in NOT_WHOLE:
            break
        time.sleep(_WATCH_SECONDS)
        try:
            found = client.change(change_id)
        except Unavailable as error:  # The change outlasts a gateway's restart.
            output.note(f"still watching: {error.detail}")
    output.show_result(found, standing(found))
    if found["state"] not in _WELL_ENDED:
        click.get_current_context().exit(1)


def _add_verb(verb: str, told: str) -> None:
    def act(change_id: str, comment: str | None) -> None:
        client, version = connect(), None
        if verb == "approve" and can_ask() and not shared("yes"):
            version = _agreed(client.change(change_id))
        found = client.act_on_change(change_id, verb, comment=comment, if_version=version)
        output.show_result(found, standing(found))
        if found["state"] in ("conflict", "proposed"):
            click.get_current_context().exit(1)

    command = gateway_options(act)
    if verb == "approve":
        command = shared_option("--yes", "-y", is_flag=True, help="Do not ask.")(command)
    command = click.option("--comment", "-m", metavar="TEXT", help="Why, for the record.")(command)
    change.command(verb, help=told)(click.argument("change_id", metavar="ID")(command))


for _verb, _told in _VERBS.items():
    _add_verb(_verb, _told)


def _agreed(found: Document) -> int:
    """Gives the version that was shown."""
    if "approve" in found["may"]:  # Otherwise the gateway says why not.
        for line in _lines(found):
            output.note(line)
        if not click.confirm(f"Approve it for {counted(found['affected'], 'host')}?", err=True):
            raise KvclassError("not confirmed; the change still waits")
    return int(found["version"])


def _cell(key: str, value: object) -> object:
    return "" if value is None else f"{value!s:.19}Z" if key in ("start", "until") else value


def _lines(found: Document) -> Iterator[str]:
    yield standing(found)
    yield ": ".join(filter(None, (f"by {found['actor'] or 'an admin'}", found["comment"])))
    if found["state"] in NOT_WHOLE and (found["until"] or found["lasts"]):
        lasts = found["lasts"] and f"{found['lasts']:,.0f} s after it is made"
        yield f"it is undone {lasts or 'at ' + found['until'][:19] + 'Z'}"
    yield from (f"  {line}" for item in found["edit"] for line in described(item))
    if found["more_edits"]:
        yield f"  ... and edits of {found['more_edits']:,} more"
    for each in found["restated"]:
        yield f"  {each['subject']}: keeps {each['declaration']} beyond its present expiry"
    yield from preview.lines(found)
    yield from rollouts.lines(found)
    yield from map(_event, found["event"])


def _event(event: Document) -> str:
    words = [f"{event['time'][:19]}Z ", event["event"].replace("_", " ")]
    if "stage" in event:
        words.append(f"(stage {event['stage']}, which adds {counted(event['hosts'], 'host')})")
    if event.get("actor"):
        words.append(f"by {event['actor']}")
    if event.get("token_made_by"):
        words.append(f"(a token made by {event['token_made_by']})")
    if "revision" in event:
        words.append(f"in revision {event['revision']}")
    return ": ".join(filter(None, (" ".join(words), event.get("cause"), event.get("comment"))))
