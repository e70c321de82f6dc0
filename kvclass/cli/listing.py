"""The options of every command that lists. `output` applies them to what it prints."""

import click

from kvclass.cli.options import Decorated, gateway_options, shared_option

csv_option = shared_option("--csv", is_flag=True, help="Print CSV.")
_limit_option = shared_option(
    "--limit", type=click.IntRange(1), metavar="N", help="List at most N. Default: all."
)


def list_options(command: Decorated) -> Decorated:
    return _limit_option(csv_option(gateway_options(command)))
