"""`kvclass freeze`"""

from collections.abc import Mapping
from typing import Any

import click

from kvclass.cli import output
from kvclass.cli.options import connect, gateway_options
from kvclass.errors import counted


@click.command()
@click.option("--status", is_flag=True, help="Only tell whether the store is frozen.")
@click.option("--lift", is_flag=True, help="End the freeze; hosts then catch up with the rules.")
@click.option("--comment", "-m", metavar="TEXT", help="Why. Those who are refused see it.")
@gateway_options
def freeze(status: bool, lift: bool, comment: str | None) -> None:
    """Let only admins write, and let rules move no host, until --lift."""
    if status + lift + (comment is not None) > 1:
        raise click.UsageError("give only one of --status, --lift and --comment")
    client = connect()
    result: Mapping[str, Any]
    if status:
        result = client.freeze_status()
        told = _status(result)
    elif lift:
        result = client.lift_freeze()
        told = "the freeze is lifted" if result["changed"] else "not frozen"
        if moved := result.get("moved"):
            told += f"; the rules moved {counted(moved, 'host')}"
    else:
        result = client.freeze(comment=comment)
        told = "frozen" if result["changed"] else f"already {_status(client.freeze_status())}"
    output.warn(result.get("warning", []))
    output.show_result(result, told)


def _status(found: Mapping[str, Any]) -> str:
    if not found["frozen"]:
        return "not frozen"
    actor = f" by {found['actor']}" if found["actor"] else ""
    return f"frozen since {found['since']}{actor}" + (found["comment"] and f": {found['comment']}")
