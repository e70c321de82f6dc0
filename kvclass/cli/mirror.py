"""`kvclass mirror`"""

import click

from kvclass.cli.options import forwarded


@click.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def mirror(ctx: click.Context, arguments: tuple[str, ...]) -> None:
    """Keep every host's ENC answer in a folder, for outages."""
    from kvclass.host.mirror import main

    ctx.exit(main([*forwarded(), *arguments]))
