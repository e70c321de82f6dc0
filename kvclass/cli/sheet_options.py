"""The options of the commands that read a spreadsheet."""

import click

from kvclass.cli.options import Decorated
from kvclass.formats.table import HIDDEN_ROWS


def sheet_options(command: Decorated) -> Decorated:
    for decorate in (
        click.option(
            "--hidden-rows",
            type=click.Choice(HIDDEN_ROWS),
            help="What to do with a workbook's hidden and filtered rows. Default: refuse it.",
        ),
        click.option(
            "--host-column", metavar="HEADING", help="The column of a sheet that names the host."
        ),
        click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    ):
        command = decorate(command)
    return command
