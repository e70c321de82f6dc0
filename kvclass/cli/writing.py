"""The one way that a command changes the store."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import click

from kvclass.cli import output, preview
from kvclass.cli.options import (
    Decorated,
    connect,
    gateway_options,
    shared,
    shared_option,
    wants_json,
)
from kvclass.cli.rollouts import ROLLOUT_OPTIONS
from kvclass.client import WriteOptions, WriteResult
from kvclass.errors import (
    BreaksCode,
    EffectChanged,
    KvclassError,
    NeedsApproval,
    TooManyAffected,
    UnsentFact,
    counted,
)
from kvclass.model.changes import NOT_WHOLE

Result = TypeVar("Result", bound=Mapping[str, Any])

_MOST_WARNINGS = 50
_MOST_HOSTS_UNASKED = 100


def write_options(command: Decorated) -> Decorated:
    """For a write to nodes or classes, which may wait, end, or go in stages."""
    for decorate in (
        immediate_write_options,
        *reversed(ROLLOUT_OPTIONS),
        shared_option(
            "--override", is_flag=True, help="As an admin, pass the policy. It needs --comment."
        ),
        shared_option(
            "--until",
            metavar="TIME",
            help="Undo it then: at a time, or a span such as 48h after it is made.",
        ),
        shared_option(
            "--start", metavar="TIME", help="Make it then: at a time, or after a span such as 2h."
        ),
        shared_option("--propose", is_flag=True, help="Keep it until someone else approves it."),
    ):
        command = decorate(command)
    return command


def immediate_write_options(command: Decorated) -> Decorated:
    for decorate in (
        gateway_options,
        shared_option("--yes", "-y", is_flag=True, help="Do not ask before a large change."),
        shared_option(
            "--max-affected",
            type=click.IntRange(0),
            metavar="N",
            help="Refuse the write if it would change more than N hosts.",
        ),
        shared_option(
            "--if-effect",
            metavar="DIGEST",
            help="Refuse the write unless it does just what the dry run with this effect did.",
        ),
        shared_option(
            "--examples",
            type=click.IntRange(0),
            metavar="N",
            help="List N hosts for each difference in a preview. Default: 3.",
        ),
        shared_option(
            "--unchecked",
            is_flag=True,
            help="Write it though it breaks the Puppet code or a schema.",
        ),
        shared_option("--dry-run", is_flag=True, help="Show what would change; write nothing."),
        shared_option(
            "--change-id", metavar="ID", help="Writes with the same ID are reverted as one change."
        ),
        shared_option("--comment", "-m", metavar="TEXT", help="Why, for the history."),
    ):
        command = decorate(command)
    return command


force_option = click.option(
    "--force",
    is_flag=True,
    help="Write it though it looks like a mistake, such as a mistyped fact.",
)


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty() and output.on_terminal()


def write(
    send: Callable[[WriteOptions], Result],
    describe: Callable[[Result], str],
    *,
    always_ask: bool = False,
    makes_revision: bool = True,
    force: bool = False,
) -> Result:
    """Send a write with the options that all writes share, and report on it.

    `send` may be called twice, first for a dry run.
    """
    options = WriteOptions(
        comment=shared("comment"),
        change_id=shared("change_id"),
        max_affected=shared("max_affected"),
        if_effect=shared("if_effect"),
        examples=shared("examples"),
        start=shared("start"),
        until=shared("until"),
        propose=bool(shared("propose")),
        override=bool(shared("override")),
        stages=shared("stages"),
        spread=shared("spread"),
        quorum=shared("quorum"),
        soak=shared("soak"),
        max_failed=shared("max_failed"),
    )
    if shared("unchecked"):
        options["unchecked"] = True
    if force:
        options["force"] = True
    try:
        if shared("dry_run"):
            options["dry_run"] = True
        elif can_ask() and not shared("yes"):
            foreseen = send({**options, "dry_run": True})
            if "needs_approval" not in foreseen:  # Then it is refused, with no question.
                options |= _agreed(foreseen, always_ask)
        result = send(options)
    except BreaksCode as error:
        error.detail += " (here: --unchecked)"
        raise
    except NeedsApproval as error:
        error.detail += " (here: --propose)"
        raise
    except UnsentFact as error:
        error.detail += " (here: --force)"
        raise
    except (TooManyAffected, EffectChanged) as error:
        for line in preview.lines(error.extra):
            output.note(line)
        raise
    _warn(result)
    if wants_json():
        output.show_json(result)
    elif options.get("dry_run"):
        for line in preview.lines(result):
            output.say(line)
        if makes_revision and result.get("affected"):
            output.note(f"to make just this change: --if-effect {result['effect']}")
        if "stages" in result:
            output.say(f"it would go in stages of {','.join(result['stages'])}")
        output.say(f"dry run, nothing was written: {describe(result)}")
    elif result.get("state") in NOT_WHOLE:
        output.say(standing(connect().change(result["change_id"])))
    else:
        # Otherwise the reply's revision is an earlier write's, and reverting it would undo that.
        is_own = makes_revision and result.get("changed")
        revision = f" (revision {result['revision']})" if is_own else ""
        output.say(describe(result) + revision)
        if result.get("state") == "temporary":
            output.say(standing(connect().change(result["change_id"])))
    return result


def standing(change: Mapping[str, Any]) -> str:
    """Where a stored change stands, in one line."""
    name, state = change["change_id"], change["state"]
    told = f"change {name} is {'in conflict' if state == 'conflict' else state.replace('_', ' ')}"
    if state == "temporary":
        told += f", until {change['until'][:19]}Z"
    elif state in NOT_WHOLE:
        start = f", to start at {change['start'][:19]}Z" if change["start"] else ""
        told += f" for {counted(change['affected'], 'host')}{start}"
    told += f": {change['cause']}" if change["cause"] else ""
    if state == "rolling":
        return f"{told}; follow it: kvclass change watch {name}"
    advice = f"; someone else can approve it: kvclass change approve {name}"
    return told + advice if state == "proposed" else told


def _agreed(foreseen: Mapping[str, Any], always_ask: bool) -> WriteOptions:
    """The write carries these limits, since the fleet may change before it is sent."""
    affected: int = foreseen.get("affected", 0)
    waits = shared("propose") or shared("start")  # A limit would hold again when it is made.
    if affected <= _MOST_HOSTS_UNASKED and not (always_ask and foreseen["changed"]):
        if waits:
            return {"if_effect": shared("if_effect") or foreseen["effect"]}
        limits = {_MOST_HOSTS_UNASKED, shared("max_affected")} - {None}
        return {"max_affected": min(limits)}
    _warn(foreseen)
    for line in preview.lines(foreseen):
        output.note(line)
    if not click.confirm(f"Change {counted(affected, 'host')}?", err=True):
        raise KvclassError("not confirmed; nothing was written")
    limit = shared("max_affected") if waits else affected
    return {"max_affected": limit, "if_effect": foreseen["effect"]}


def _warn(result: Mapping[str, Any]) -> None:
    warnings = result.get("warning", [])
    output.warn(warnings[:_MOST_WARNINGS])
    if len(warnings) > _MOST_WARNINGS:
        output.note(f"... and {len(warnings) - _MOST_WARNINGS:,} more; --json lists them all")


@contextlib.contextmanager
def hint(refusal: type[KvclassError], option: str) -> Iterator[None]:
    """The gateway gives its advice as query parameters; this adds the command's option."""
    try:
        yield
    except refusal as error:
        error.detail += f" (here: {option})"
        raise


def outcome(subject: str, verb: str = "updated") -> Callable[[WriteResult], str]:
    def describe(result: WriteResult) -> str:
        if not result["changed"]:
            return f"{subject}: unchanged"
        is_new = result.get("created") or (verb == "updated" and preview.creates_a_node(result))
        return f"{subject}: {'created' if is_new else verb}"

    return describe
