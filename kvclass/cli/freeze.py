"""`kvclass freeze`"""

from collections.abc import Mapping
from typing import Any

import click

from kvclass.cli import output
from kvclass.cli.options import audit_notes, audit_options, connect
from kvclass.errors import counted


@click.command()
@click.option("--status", is_flag=True, help="Only tell whether the store is frozen.")
@click.option("--lift", is_flag=True, help="End the freeze; hosts then catch up with the rules.")
@audit_options
def freeze(status: bool, lift: bool) -> None:
    """Let only admins write, and let rules move no host, until --lift.

    Those who are refused see the comment.
    """
    if status and (lift or any(audit_notes().values())):
        raise click.UsageError("--status takes no --lift, --comment or --change-id")
    client = connect()
    result: Mapping[str, Any]
    if status:
        result = client.freeze_status()
        told = _status(result)
    elif lift:
        result = client.lift_freeze(**audit_notes())
        told = "the freeze is lifted" if result["changed"] else "not frozen"
        if moved := result.get("moved"):
            told += f"; the rules moved {counted(moved, 'host')}"
    else:
        result = client.freeze(**audit_notes())
        told = "frozen" if result["changed"] else f"already {_status(client.freeze_status())}"
    output.warn(result.get("warning", []))
    output.show_result(result, told)


def _status(found: Mapping[str, Any]) -> str:
    if not found["frozen"]:
        return "not frozen"
    actor = f" by {found['actor']}" if found["actor"] else ""
    return f"frozen since {found['since']}{actor}" + (found["comment"] and f": {found['comment']}")
